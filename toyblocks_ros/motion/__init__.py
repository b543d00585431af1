"""Collision-checked arm motions, and where to put the wrist camera."""
