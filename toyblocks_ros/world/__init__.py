"""Blocks, scenes, the table and the success rules."""
