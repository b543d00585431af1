"""From RGB-D frames to block poses and faces."""
