# The MuJoCo twin with every default. docs/twin.md lists what a copy of this file can change.
version: 1
kind: twin
calibration: twin
