# openpi's pi05_droid, given the whole task. It never says that it has finished, so a trial lasts
# until its time limit.
version: 1
high_level: none
low_level: remote
latency: 0
view: camera
actions:
  url: ws://127.0.0.1:8000
  schedule: blocking
  steps: 8              # as openpi's own DROID client plays of each chunk
  latency: 0.1
  kind: velocity
  scale: 0.8            # rad/s that DROID's arms reach for a command of 1
  limit: 1
  rate: 15
  gripper: {open: 0, closed: 1, state: fraction}
  play_mode: false
  images: letterboxed
  keys:
    front: observation/exterior_image_1_left
    wrist: observation/wrist_image_left
    joints: observation/joint_position
    gripper: observation/gripper_position
    prompt: prompt
  prompt: stack the blocks $word, from top to bottom
