# Molmo 2 with motion-planned skills, which upstream calls the low-level oracle.
version: 1
high_level: molmo
low_level: skills
trained_on: upstream
latency: 1.0
molmo:
  weights: ~/.cache/toyblocks/Molmo2-4B-tb
