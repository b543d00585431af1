"""A safe motion that shows a new rig's dynamics."""
