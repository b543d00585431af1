# Both published levels on upstream's server, started with --hl model.
version: 1
high_level: molmo
low_level: remote
presses: true         # it flips a block by pressing and dragging
latency: 1.0
molmo:
  url: ws://127.0.0.1:8000
  asked: every_chunk
actions:
  url: ws://127.0.0.1:8000
  schedule: blocking
  steps: 25
  latency: 0.1
  kind: absolute
  rate: 25
  gripper: {open: 1, closed: -1, state: angle}
  play_mode: true
  images: batched
  crop: 0.95
  keys: {front: front_rgb, wrist: gripper_rgb, state: agent_pos, prompt: task_name, heatmap: target_heatmap}
