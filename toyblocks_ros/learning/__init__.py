"""Demonstrations from the twin, and training ManiFlow on them."""
