"""What an examiner does: inspect, tell talkers apart, build a population, compare, verify, search and link."""
