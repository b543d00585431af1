"""Playing logs again on the twin, and finding where the two part."""
