"""The calibration sweep: the arm shows a board to its cameras from poses that it chooses."""
