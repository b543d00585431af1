"""Low levels that answer an observation with a chunk of actions."""
