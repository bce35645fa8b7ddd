"""Synthetic recordings, and the scripts that make them."""
