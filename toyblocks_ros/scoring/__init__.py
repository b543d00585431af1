"""Scoring world models and policies, with no robot."""
