# The board of upstream's own calibration. It needs A3, and images 1920 wide.
version: 1
kind: charuco
squares: [14, 9]
square_m: 0.02
marker_m: 0.015
dictionary: DICT_5X5_1000
legacy: false
