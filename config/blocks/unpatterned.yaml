# Written by draw_toyblocks.py.
version: 1
edge: 0.04
mass: 0.064
patterned: false
blocks:
  - label: A
    split: held_out
    faces:
      front: toyblocks/A-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: B
    split: held_out
    faces:
      front: toyblocks/B-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: C
    faces:
      front: toyblocks/C-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: D
    faces:
      front: toyblocks/D-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: E
    faces:
      front: toyblocks/E-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: F
    faces:
      front: toyblocks/F-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: G
    faces:
      front: toyblocks/G-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: H
    upside_down: true
    faces:
      front: toyblocks/H-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: I
    split: held_out
    upside_down: true
    faces:
      front: toyblocks/I-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: J
    faces:
      front: toyblocks/J-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: K
    faces:
      front: toyblocks/K-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: L
    faces:
      front: toyblocks/L-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: M
    faces:
      front: toyblocks/M-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: N
    upside_down: true
    faces:
      front: toyblocks/N-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: O
    split: held_out
    upside_down: true
    faces:
      front: toyblocks/O-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: P
    faces:
      front: toyblocks/P-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: Q
    faces:
      front: toyblocks/Q-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: R
    split: held_out
    faces:
      front: toyblocks/R-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: S
    upside_down: true
    faces:
      front: toyblocks/S-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: T
    split: held_out
    faces:
      front: toyblocks/T-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: U
    faces:
      front: toyblocks/U-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: V
    faces:
      front: toyblocks/V-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: W
    faces:
      front: toyblocks/W-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: X
    upside_down: true
    faces:
      front: toyblocks/X-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: Y
    faces:
      front: toyblocks/Y-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: Z
    upside_down: true
    faces:
      front: toyblocks/Z-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: 1
    faces:
      front: toyblocks/1-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: 2
    split: held_out
    faces:
      front: toyblocks/2-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: 3
    faces:
      front: toyblocks/3-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: 4
    split: held_out
    faces:
      front: toyblocks/4-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
  - label: 5
    faces:
      front: toyblocks/5-front.png
      back: toyblocks/ornament.png
      left: toyblocks/ornament.png
      right: toyblocks/ornament.png
      top: toyblocks/ornament.png
      bottom: toyblocks/ornament.png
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
