# The published hierarchy, run as upstream evaluates it in simulation. See docs/learned.md.
version: 1
high_level: molmo
low_level: maniflow
trained_on: upstream
presses: true         # it flips a block by pressing and dragging
latency: 1.0          # what the twin allows for one answer of Molmo's
view: training
molmo:
  weights: ~/.cache/toyblocks/Molmo2-4B-tb
  asked: every_chunk
actions:
  weights: allenai/maniflow-tb
  schedule: blocking
  steps: 25
  latency: 0.1
  kind: absolute
  rate: 25
  gripper: {open: 1, closed: -1, state: angle}   # upstream's real robot sends a `fraction`
  play_mode: true
  crop: 0.95
