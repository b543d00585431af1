"""Where the cameras are."""
