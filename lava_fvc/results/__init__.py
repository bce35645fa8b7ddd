"""What the jobs return, as plain data. ``lava_fvc.reports`` formats it."""
