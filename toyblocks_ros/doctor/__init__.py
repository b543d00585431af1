"""Checking a rig before it moves."""
