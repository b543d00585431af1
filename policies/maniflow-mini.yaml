# The built-in planner, with a small ManiFlow that learned on the twin alone. It has met no real arm.
# On the twin it picks in 99% of new scenes, places in 100%, flips in 89% and rotates in 98%.
# docs/measurements.md has the method, and docs/training.md its design and limits. The recipe:
#
#   tasks="easy flip rotate stack easy unstack --frames decisions --variation 0.2 --workers 2"
#   toyblocks collect $tasks --count 600 --seed 1 --out a
#   toyblocks collect $tasks --count 900 --seed 2 --out b
#   toyblocks train a b --mirror --steps 7000 --out mini
version: 1
high_level: planner
low_level: maniflow
trained_on: toyblocks
table_height: 0.01
latency: 0.2
view: aligned
actions:
  weights: maniflow-mini
  schedule: blocking
  steps: 400
  may_be_shorter: true
  latency: 0.04
  gripper: {open: 1, closed: -1, state: angle, gradual: true}
  images: whole
  keys: {front: front_rgb, wrist: gripper_rgb, state: agent_pos, prompt: task_name, point: point}
