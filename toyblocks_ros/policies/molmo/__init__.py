"""Molmo 2 as the high level."""
