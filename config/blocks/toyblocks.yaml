# Written by draw_toyblocks.py.
version: 1
edge: 0.04
mass: 0.064
blocks:
  - label: A
    split: held_out
    faces:
      front: toyblocks/A-front.png
      back: toyblocks/A-back.png
      left: toyblocks/A-left.png
      right: toyblocks/A-right.png
      top: toyblocks/A-top.png
      bottom: toyblocks/A-bottom.png
  - label: B
    split: held_out
    faces:
      front: toyblocks/B-front.png
      back: toyblocks/B-back.png
      left: toyblocks/B-left.png
      right: toyblocks/B-right.png
      top: toyblocks/B-top.png
      bottom: toyblocks/B-bottom.png
  - label: C
    lower_case: true
    faces:
      front: toyblocks/C-front.png
      back: toyblocks/C-back.png
      left: toyblocks/C-left.png
      right: toyblocks/C-right.png
      top: toyblocks/C-top.png
      bottom: toyblocks/C-bottom.png
  - label: D
    faces:
      front: toyblocks/D-front.png
      back: toyblocks/D-back.png
      left: toyblocks/D-left.png
      right: toyblocks/D-right.png
      top: toyblocks/D-top.png
      bottom: toyblocks/D-bottom.png
  - label: E
    faces:
      front: toyblocks/E-front.png
      back: toyblocks/E-back.png
      left: toyblocks/E-left.png
      right: toyblocks/E-right.png
      top: toyblocks/E-top.png
      bottom: toyblocks/E-bottom.png
  - label: F
    faces:
      front: toyblocks/F-front.png
      back: toyblocks/F-back.png
      left: toyblocks/F-left.png
      right: toyblocks/F-right.png
      top: toyblocks/F-top.png
      bottom: toyblocks/F-bottom.png
  - label: G
    faces:
      front: toyblocks/G-front.png
      back: toyblocks/G-back.png
      left: toyblocks/G-left.png
      right: toyblocks/G-right.png
      top: toyblocks/G-top.png
      bottom: toyblocks/G-bottom.png
  - label: H
    upside_down: true
    faces:
      front: toyblocks/H-front.png
      back: toyblocks/H-back.png
      left: toyblocks/H-left.png
      right: toyblocks/H-right.png
      top: toyblocks/H-top.png
      bottom: toyblocks/H-bottom.png
  - label: I
    split: held_out
    upside_down: true
    faces:
      front: toyblocks/I-front.png
      back: toyblocks/I-back.png
      left: toyblocks/I-left.png
      right: toyblocks/I-right.png
      top: toyblocks/I-top.png
      bottom: toyblocks/I-bottom.png
  - label: J
    faces:
      front: toyblocks/J-front.png
      back: toyblocks/J-back.png
      left: toyblocks/J-left.png
      right: toyblocks/J-right.png
      top: toyblocks/J-top.png
      bottom: toyblocks/J-bottom.png
  - label: K
    faces:
      front: toyblocks/K-front.png
      back: toyblocks/K-back.png
      left: toyblocks/K-left.png
      right: toyblocks/K-right.png
      top: toyblocks/K-top.png
      bottom: toyblocks/K-bottom.png
  - label: L
    faces:
      front: toyblocks/L-front.png
      back: toyblocks/L-back.png
      left: toyblocks/L-left.png
      right: toyblocks/L-right.png
      top: toyblocks/L-top.png
      bottom: toyblocks/L-bottom.png
  - label: M
    faces:
      front: toyblocks/M-front.png
      back: toyblocks/M-back.png
      left: toyblocks/M-left.png
      right: toyblocks/M-right.png
      top: toyblocks/M-top.png
      bottom: toyblocks/M-bottom.png
  - label: N
    upside_down: true
    faces:
      front: toyblocks/N-front.png
      back: toyblocks/N-back.png
      left: toyblocks/N-left.png
      right: toyblocks/N-right.png
      top: toyblocks/N-top.png
      bottom: toyblocks/N-bottom.png
  - label: O
    split: held_out
    upside_down: true
    lower_case: true
    faces:
      front: toyblocks/O-front.png
      back: toyblocks/O-back.png
      left: toyblocks/O-left.png
      right: toyblocks/O-right.png
      top: toyblocks/O-top.png
      bottom: toyblocks/O-bottom.png
  - label: P
    lower_case: true
    faces:
      front: toyblocks/P-front.png
      back: toyblocks/P-back.png
      left: toyblocks/P-left.png
      right: toyblocks/P-right.png
      top: toyblocks/P-top.png
      bottom: toyblocks/P-bottom.png
  - label: Q
    faces:
      front: toyblocks/Q-front.png
      back: toyblocks/Q-back.png
      left: toyblocks/Q-left.png
      right: toyblocks/Q-right.png
      top: toyblocks/Q-top.png
      bottom: toyblocks/Q-bottom.png
  - label: R
    split: held_out
    faces:
      front: toyblocks/R-front.png
      back: toyblocks/R-back.png
      left: toyblocks/R-left.png
      right: toyblocks/R-right.png
      top: toyblocks/R-top.png
      bottom: toyblocks/R-bottom.png
  - label: S
    upside_down: true
    lower_case: true
    faces:
      front: toyblocks/S-front.png
      back: toyblocks/S-back.png
      left: toyblocks/S-left.png
      right: toyblocks/S-right.png
      top: toyblocks/S-top.png
      bottom: toyblocks/S-bottom.png
  - label: T
    split: held_out
    faces:
      front: toyblocks/T-front.png
      back: toyblocks/T-back.png
      left: toyblocks/T-left.png
      right: toyblocks/T-right.png
      top: toyblocks/T-top.png
      bottom: toyblocks/T-bottom.png
  - label: U
    lower_case: true
    faces:
      front: toyblocks/U-front.png
      back: toyblocks/U-back.png
      left: toyblocks/U-left.png
      right: toyblocks/U-right.png
      top: toyblocks/U-top.png
      bottom: toyblocks/U-bottom.png
  - label: V
    lower_case: true
    faces:
      front: toyblocks/V-front.png
      back: toyblocks/V-back.png
      left: toyblocks/V-left.png
      right: toyblocks/V-right.png
      top: toyblocks/V-top.png
      bottom: toyblocks/V-bottom.png
  - label: W
    lower_case: true
    faces:
      front: toyblocks/W-front.png
      back: toyblocks/W-back.png
      left: toyblocks/W-left.png
      right: toyblocks/W-right.png
      top: toyblocks/W-top.png
      bottom: toyblocks/W-bottom.png
  - label: X
    upside_down: true
    lower_case: true
    faces:
      front: toyblocks/X-front.png
      back: toyblocks/X-back.png
      left: toyblocks/X-left.png
      right: toyblocks/X-right.png
      top: toyblocks/X-top.png
      bottom: toyblocks/X-bottom.png
  - label: Y
    faces:
      front: toyblocks/Y-front.png
      back: toyblocks/Y-back.png
      left: toyblocks/Y-left.png
      right: toyblocks/Y-right.png
      top: toyblocks/Y-top.png
      bottom: toyblocks/Y-bottom.png
  - label: Z
    upside_down: true
    lower_case: true
    faces:
      front: toyblocks/Z-front.png
      back: toyblocks/Z-back.png
      left: toyblocks/Z-left.png
      right: toyblocks/Z-right.png
      top: toyblocks/Z-top.png
      bottom: toyblocks/Z-bottom.png
  - label: 1
    faces:
      front: toyblocks/1-front.png
      back: toyblocks/1-back.png
      left: toyblocks/1-left.png
      right: toyblocks/1-right.png
      top: toyblocks/1-top.png
      bottom: toyblocks/1-bottom.png
  - label: 2
    split: held_out
    faces:
      front: toyblocks/2-front.png
      back: toyblocks/2-back.png
      left: toyblocks/2-left.png
      right: toyblocks/2-right.png
      top: toyblocks/2-top.png
      bottom: toyblocks/2-bottom.png
  - label: 3
    faces:
      front: toyblocks/3-front.png
      back: toyblocks/3-back.png
      left: toyblocks/3-left.png
      right: toyblocks/3-right.png
      top: toyblocks/3-top.png
      bottom: toyblocks/3-bottom.png
  - label: 4
    split: held_out
    faces:
      front: toyblocks/4-front.png
      back: toyblocks/4-back.png
      left: toyblocks/4-left.png
      right: toyblocks/4-right.png
      top: toyblocks/4-top.png
      bottom: toyblocks/4-bottom.png
  - label: 5
    faces:
      front: toyblocks/5-front.png
      back: toyblocks/5-back.png
      left: toyblocks/5-left.png
      right: toyblocks/5-right.png
      top: toyblocks/5-top.png
      bottom: toyblocks/5-bottom.png
  - label: red
    colour: [1, 0, 0]
  - label: blue
    colour: [0, 0, 1]
  - label: green
    colour: [0, 1, 0]
  - label: white
    colour: [1, 1, 1]
  - label: yellow
    split: held_out
    colour: [1, 1, 0]
  - label: pink
    split: held_out
    colour: [1, 0.4, 0.7]
  - label: gray
    split: held_out
    colour: [0.5, 0.5, 0.5]
  - label: purple
    split: held_out
    colour: [0.5, 0, 1]
