# MolmoAct2-DROID on its own HTTP server, given the whole task. Behind an openpi server, change the
# URL to ws://. It never says that it has finished, so a trial lasts until its time limit.
version: 1
high_level: none
low_level: remote
latency: 0
view: camera
actions:
  url: http://127.0.0.1:8000/act
  schedule: blocking
  steps: 15
  latency: 0.2
  kind: absolute
  rate: 15
  gripper: {open: 0, closed: 1, state: fraction}
  play_mode: false
  images: whole
  keys: {front: external_cam, wrist: wrist_cam, state: state, prompt: instruction}
  prompt: stack the blocks $word, from top to bottom
