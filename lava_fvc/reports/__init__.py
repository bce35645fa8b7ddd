"""Results as HTML reports, console text and pictures."""
