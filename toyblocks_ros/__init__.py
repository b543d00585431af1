"""Take a ToyBlocks manipulation policy from simulation to a real arm."""

import os

__version__ = "0.1.0"

# MuJoCo reads this once, on import, and its own default needs a display.
os.environ.setdefault("MUJOCO_GL", "egl")
