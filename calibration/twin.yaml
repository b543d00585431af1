# Upstream's camera poses. The twin's cameras stand a little off these, differently in each trial.
# Each is the camera's optical frame (x right, y down, z forward) in its parent. Quaternions are
# x, y, z, w.
version: 1
front:
  parent: base
  child: front_color_optical_frame
  translation: [0.944958, 0.000714, 0.48414]
  quaternion: [0.6272114, 0.6272114, -0.3265056, -0.3265056]
wrist:
  parent: gripper_base
  child: wrist_color_optical_frame
  translation: [0.031, 0.074, 0.022]
  quaternion: [0.005634, -0.169037, 0.985593, -0.000966]
