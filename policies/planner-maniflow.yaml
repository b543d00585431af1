# The built-in planner with the published ManiFlow, computing each chunk while the last one plays.
version: 1
high_level: planner
low_level: maniflow
trained_on: upstream
presses: true         # it flips a block by pressing and dragging
latency: 0.2
actions:
  weights: allenai/maniflow-tb
  schedule: overlapped
  steps: 50
  latency: 0.1
  crop: 0.95
