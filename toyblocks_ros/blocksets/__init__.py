"""Making block sets: labels to print, and sets from photos or from upstream's assets."""
