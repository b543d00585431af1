"""The robot turns each block over, and the front camera takes its six faces."""
