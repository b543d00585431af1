"""The ManiFlow that two cores can train: the same DiT-X, with inputs and actions that are easy."""
