# 250 by 175 mm, which fits on A4 and Letter. Its markers are large enough for the front camera.
version: 1
kind: charuco
squares: [10, 7]
square_m: 0.025
marker_m: 0.018
dictionary: DICT_4X4_50
legacy: false
