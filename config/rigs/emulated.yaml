# The real drivers against the twin, through the devices' own protocols. It arms itself.
version: 1
kind: emulated
calibration: twin
