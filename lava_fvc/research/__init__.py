"""What a researcher does: score, validate, trace, cost and export."""
