"""The graph's wiring, and the two ways to carry it: one process, or ROS 2."""
