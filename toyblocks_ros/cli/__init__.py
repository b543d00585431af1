"""The `toyblocks` command."""
