"""Running, judging, logging and counting trials."""
