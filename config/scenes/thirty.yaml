version: 1
scenes:
- word: GEM
  blocks:
  - {block: M, x: 0.501, y: -0.19, yaw_deg: -24.0}
  - {block: G, x: 0.429, y: -0.209, yaw_deg: 25.0}
  - {block: white, 'on': G, yaw_deg: 29.0}
  - {block: C, x: 0.61, y: 0.106, yaw_deg: 29.0}
  - {block: '5', 'on': C, yaw_deg: 11.0}
  - {block: E, x: 0.534, y: -0.034, yaw_deg: -12.0}
- word: SUP
  blocks:
  - {block: green, x: 0.517, y: 0.08, yaw_deg: 4.0}
  - {block: S, x: 0.532, y: 0.218, yaw_deg: 5.0}
  - {block: U, x: 0.592, y: 0.098, yaw_deg: -4.0}
  - {block: '3', x: 0.615, y: -0.075, yaw_deg: -7.0}
  - {block: '5', 'on': '3', yaw_deg: 30.0}
  - {block: white, x: 0.442, y: -0.046, yaw_deg: 14.0}
  - {block: G, 'on': white, yaw_deg: -7.0}
  - {block: P, x: 0.532, y: -0.088, yaw_deg: 1.0}
- word: END
  blocks:
  - {block: D, x: 0.491, y: 0.071, yaw_deg: -12.0}
  - {block: red, x: 0.594, y: -0.227, yaw_deg: 30.0}
  - {block: green, x: 0.456, y: -0.039, yaw_deg: 25.0}
  - {block: blue, x: 0.485, y: -0.236, yaw_deg: -21.0}
  - {block: N, 'on': blue, yaw_deg: -26.0}
  - {block: '3', x: 0.408, y: 0.235, yaw_deg: 28.0}
  - {block: E, x: 0.576, y: 0.102, yaw_deg: 17.0}
  - {block: H, x: 0.471, y: -0.116, yaw_deg: -27.0}
  - {block: white, x: 0.575, y: -0.094, yaw_deg: -23.0}
  - {block: '5', x: 0.516, y: 0.187, yaw_deg: 8.0}
- word: HEM
  blocks:
  - {block: E, x: 0.522, y: -0.208, yaw_deg: 22.0}
  - {block: red, 'on': E, yaw_deg: 8.0}
  - {block: M, x: 0.427, y: -0.17, yaw_deg: 4.0}
  - {block: '3', x: 0.494, y: -0.292, yaw_deg: 15.0}
  - {block: H, 'on': '3', yaw_deg: -27.0}
  - {block: P, x: 0.533, y: -0.121, yaw_deg: 18.0}
- word: PUN
  blocks:
  - {block: N, x: 0.441, y: -0.031, yaw_deg: -13.0}
  - {block: U, x: 0.407, y: -0.267, yaw_deg: 23.0}
  - {block: blue, x: 0.585, y: 0.225, yaw_deg: 7.0}
  - {block: C, x: 0.403, y: 0.163, yaw_deg: 1.0}
  - {block: white, x: 0.424, y: 0.051, yaw_deg: -27.0}
  - {block: '3', 'on': white, yaw_deg: 14.0}
  - {block: green, x: 0.512, y: -0.143, yaw_deg: 12.0}
  - {block: P, x: 0.585, y: 0.013, yaw_deg: 19.0}
  - {block: '5', 'on': P}
  - {block: red, x: 0.499, y: 0.286, yaw_deg: 4.0}
- word: DUE
  blocks:
  - {block: '5', x: 0.617, y: -0.186, yaw_deg: -1.0}
  - {block: E, x: 0.548, y: -0.292, yaw_deg: 9.0}
  - {block: white, x: 0.483, y: 0.286, yaw_deg: -25.0}
  - {block: red, x: 0.561, y: 0.122, yaw_deg: -28.0}
  - {block: D, x: 0.43, y: -0.232, yaw_deg: -19.0}
  - {block: M, x: 0.462, y: -0.131, yaw_deg: 5.0}
  - {block: U, x: 0.396, y: 0.196, yaw_deg: 1.0}
- word: SHE
  blocks:
  - {block: '3', x: 0.449, y: -0.215, yaw_deg: 17.0}
  - {block: E, x: 0.444, y: -0.123, yaw_deg: -28.0}
  - {block: U, x: 0.581, y: 0.029, yaw_deg: 28.0}
  - {block: green, x: 0.571, y: -0.112, yaw_deg: -23.0}
  - {block: S, x: 0.449, y: 0.279, yaw_deg: 29.0}
  - {block: H, x: 0.448, y: 0.138, yaw_deg: 26.0}
  - {block: white, x: 0.583, y: 0.196, yaw_deg: -14.0}
  - {block: '5', x: 0.58, y: -0.041, yaw_deg: 12.0}
  - {block: blue, x: 0.459, y: 0.038, yaw_deg: 4.0}
- word: HUE
  blocks:
  - {block: E, x: 0.422, y: -0.295, yaw_deg: 15.0}
  - {block: U, x: 0.615, y: -0.127, yaw_deg: -6.0}
  - {block: green, 'on': U, yaw_deg: -19.0}
  - {block: H, x: 0.537, y: -0.298, yaw_deg: 23.0}
  - {block: C, x: 0.416, y: 0.195, yaw_deg: 22.0}
  - {block: white, 'on': C, yaw_deg: -12.0}
- word: DUN
  blocks:
  - {block: '5', x: 0.42, y: -0.223, yaw_deg: -16.0}
  - {block: red, 'on': '5', yaw_deg: 27.0}
  - {block: green, x: 0.539, y: -0.111, yaw_deg: -22.0}
  - {block: U, x: 0.58, y: 0.202, yaw_deg: 18.0}
  - {block: D, x: 0.488, y: 0.137, yaw_deg: -12.0}
  - {block: N, x: 0.494, y: 0.046, yaw_deg: -7.0}
  - {block: P, 'on': N}
  - {block: '3', x: 0.514, y: 0.283, yaw_deg: 28.0}
- word: PEN
  blocks:
  - {block: P, x: 0.554, y: 0.16, yaw_deg: -11.0}
  - {block: N, x: 0.502, y: -0.121, yaw_deg: -17.0}
  - {block: S, x: 0.514, y: -0.266, yaw_deg: -12.0}
  - {block: E, x: 0.603, y: 0.007, yaw_deg: 26.0}
  - {block: green, x: 0.426, y: 0.034, yaw_deg: -29.0}
- word: HUG
  blocks:
  - {block: green, x: 0.517, y: 0.016, yaw_deg: 13.0}
  - {block: C, x: 0.539, y: 0.109, yaw_deg: -5.0}
  - {block: blue, x: 0.407, y: 0.268, yaw_deg: 25.0}
  - {block: U, x: 0.452, y: -0.068, yaw_deg: -27.0}
  - {block: G, x: 0.629, y: 0.133, yaw_deg: 14.0}
  - {block: H, x: 0.439, y: 0.151, yaw_deg: 2.0}
  - {block: '5', x: 0.533, y: -0.096, yaw_deg: 10.0}
- word: GNU
  blocks:
  - {block: N, x: 0.458, y: 0.131, yaw_deg: -16.0}
  - {block: '5', x: 0.45, y: 0.21, yaw_deg: -16.0}
  - {block: green, x: 0.391, y: 0.028, yaw_deg: -16.0}
  - {block: blue, x: 0.583, y: -0.127, yaw_deg: 19.0}
  - {block: '3', 'on': blue, yaw_deg: 19.0}
  - {block: G, x: 0.498, y: -0.246, yaw_deg: -20.0}
  - {block: U, x: 0.612, y: -0.055, yaw_deg: -6.0}
  - {block: H, 'on': U, yaw_deg: -30.0}
- word: PUG
  blocks:
  - {block: P, x: 0.492, y: 0.212, yaw_deg: 5.0}
  - {block: green, x: 0.544, y: 0.106, yaw_deg: 5.0}
  - {block: white, x: 0.398, y: -0.138, yaw_deg: -13.0}
  - {block: U, x: 0.483, y: -0.166, yaw_deg: -13.0}
  - {block: S, x: 0.513, y: 0.005, yaw_deg: 24.0}
  - {block: G, x: 0.474, y: -0.09, yaw_deg: -16.0}
  - {block: '5', x: 0.485, y: -0.292, yaw_deg: 15.0}
- word: GUM
  blocks:
  - {block: G, x: 0.49, y: 0.193, yaw_deg: 11.0}
  - {block: M, x: 0.419, y: 0.068, yaw_deg: -24.0}
  - {block: U, x: 0.418, y: -0.188, yaw_deg: -13.0}
  - {block: S, x: 0.559, y: -0.138, yaw_deg: 27.0}
  - {block: '5', x: 0.596, y: 0.047, yaw_deg: 19.0}
- word: MUD
  blocks:
  - {block: white, x: 0.564, y: 0.102, yaw_deg: 23.0}
  - {block: green, x: 0.399, y: 0.28, yaw_deg: -15.0}
  - {block: D, x: 0.418, y: -0.036, yaw_deg: 23.0}
  - {block: M, 'on': D, yaw_deg: 22.0}
  - {block: P, x: 0.539, y: -0.244, yaw_deg: -27.0}
  - {block: U, x: 0.466, y: -0.147, yaw_deg: -11.0}
  - {block: red, x: 0.412, y: 0.061, yaw_deg: -2.0}
- word: MUG
  blocks:
  - {block: G, x: 0.482, y: 0.048, yaw_deg: -11.0}
  - {block: '3', x: 0.427, y: 0.203, yaw_deg: 22.0}
  - {block: blue, x: 0.58, y: 0.291, yaw_deg: 8.0}
  - {block: U, x: 0.626, y: 0.148, yaw_deg: -28.0}
  - {block: white, x: 0.548, y: -0.28, yaw_deg: 4.0}
  - {block: red, x: 0.501, y: -0.046, yaw_deg: -5.0}
  - {block: H, 'on': red, yaw_deg: 11.0}
  - {block: M, x: 0.577, y: -0.031, yaw_deg: -4.0}
- word: HUM
  blocks:
  - {block: U, x: 0.584, y: -0.285, yaw_deg: -18.0}
  - {block: red, x: 0.615, y: 0.035, yaw_deg: 20.0}
  - {block: M, x: 0.503, y: -0.154, yaw_deg: -7.0}
  - {block: '5', x: 0.506, y: -0.283, yaw_deg: 8.0}
  - {block: H, x: 0.399, y: -0.264, yaw_deg: 27.0}
  - {block: white, x: 0.601, y: -0.208, yaw_deg: -17.0}
  - {block: '3', x: 0.414, y: -0.024, yaw_deg: 23.0}
  - {block: E, x: 0.461, y: 0.228, yaw_deg: 10.0}
- word: DUG
  blocks:
  - {block: G, x: 0.577, y: 0.005, yaw_deg: 4.0}
  - {block: D, x: 0.435, y: 0.111, yaw_deg: -26.0}
  - {block: P, x: 0.393, y: -0.264, yaw_deg: -8.0}
  - {block: U, x: 0.58, y: 0.258, yaw_deg: 25.0}
- word: DEN
  blocks:
  - {block: E, x: 0.602, y: -0.116, yaw_deg: 21.0}
  - {block: M, x: 0.547, y: 0.085, yaw_deg: 26.0}
  - {block: D, x: 0.555, y: -0.268, yaw_deg: -10.0}
  - {block: blue, x: 0.409, y: -0.015, yaw_deg: -3.0}
  - {block: N, x: 0.498, y: 0.234, yaw_deg: 17.0}
- word: CUE
  blocks:
  - {block: E, x: 0.592, y: 0.263, yaw_deg: 16.0}
  - {block: H, x: 0.61, y: 0.154, yaw_deg: -16.0}
  - {block: U, x: 0.523, y: 0.116, yaw_deg: -11.0}
  - {block: blue, x: 0.446, y: 0.194, yaw_deg: 5.0}
  - {block: C, x: 0.564, y: -0.059, yaw_deg: -12.0}
- word: EMU
  blocks:
  - {block: M, x: 0.585, y: 0.012, yaw_deg: 11.0}
  - {block: U, x: 0.553, y: 0.15, yaw_deg: -11.0}
  - {block: blue, 'on': U, yaw_deg: 17.0}
  - {block: H, x: 0.405, y: -0.289, yaw_deg: 26.0}
  - {block: E, x: 0.545, y: 0.245, yaw_deg: -26.0}
- word: MEN
  blocks:
  - {block: '5', x: 0.616, y: -0.113, yaw_deg: -7.0}
  - {block: E, 'on': '5', yaw_deg: -27.0}
  - {block: N, x: 0.417, y: -0.119, yaw_deg: 24.0}
  - {block: C, x: 0.575, y: 0.124, yaw_deg: -10.0}
  - {block: blue, 'on': C, yaw_deg: -9.0}
  - {block: M, x: 0.494, y: -0.298, yaw_deg: 1.0}
  - {block: '3', 'on': M, yaw_deg: 16.0}
  - {block: white, x: 0.475, y: 0.106, yaw_deg: 10.0}
  - {block: red, 'on': white, yaw_deg: 13.0}
- word: CUD
  blocks:
  - {block: D, x: 0.576, y: -0.097, yaw_deg: -5.0}
  - {block: blue, x: 0.479, y: 0.291, yaw_deg: 12.0}
  - {block: C, x: 0.534, y: -0.242, yaw_deg: 11.0}
  - {block: white, x: 0.395, y: 0.195, yaw_deg: -5.0}
  - {block: N, 'on': white, yaw_deg: 8.0}
  - {block: green, x: 0.456, y: -0.201, yaw_deg: -12.0}
  - {block: U, x: 0.522, y: 0.211, yaw_deg: 18.0}
  - {block: red, x: 0.442, y: 0.093, yaw_deg: 26.0}
- word: SUE
  blocks:
  - {block: U, x: 0.475, y: 0.159, yaw_deg: -26.0}
  - {block: '3', x: 0.578, y: -0.274, yaw_deg: 20.0}
  - {block: E, x: 0.394, y: 0.078, yaw_deg: -4.0}
  - {block: '5', x: 0.444, y: -0.165, yaw_deg: -24.0}
  - {block: blue, 'on': '5', yaw_deg: 25.0}
  - {block: green, x: 0.492, y: -0.077, yaw_deg: 12.0}
  - {block: white, 'on': green, yaw_deg: 23.0}
  - {block: C, x: 0.516, y: 0.063, yaw_deg: 13.0}
  - {block: S, 'on': C, yaw_deg: 11.0}
  - {block: red, x: 0.601, y: 0.089, yaw_deg: 17.0}
- word: USE
  blocks:
  - {block: U, x: 0.4, y: -0.276, yaw_deg: -9.0}
  - {block: white, 'on': U, yaw_deg: 1.0}
  - {block: S, x: 0.408, y: -0.031, yaw_deg: 4.0}
  - {block: blue, x: 0.562, y: 0.175, yaw_deg: 30.0}
  - {block: N, x: 0.396, y: 0.202, yaw_deg: -3.0}
  - {block: '5', x: 0.603, y: -0.117, yaw_deg: 12.0}
  - {block: E, 'on': '5', yaw_deg: 12.0}
- word: PEG
  blocks:
  - {block: G, x: 0.577, y: 0.135}
  - {block: E, x: 0.481, y: -0.038, yaw_deg: -2.0}
  - {block: P, x: 0.564, y: -0.16, yaw_deg: 25.0}
  - {block: white, x: 0.528, y: 0.231, yaw_deg: -23.0}
  - {block: C, 'on': white, yaw_deg: -24.0}
  - {block: '5', x: 0.492, y: -0.109, yaw_deg: 20.0}
- word: HEN
  blocks:
  - {block: M, x: 0.41, y: 0.076, yaw_deg: 24.0}
  - {block: E, x: 0.618, y: 0.133, yaw_deg: 26.0}
  - {block: N, x: 0.55, y: -0.291, yaw_deg: 20.0}
  - {block: red, x: 0.419, y: -0.024, yaw_deg: 19.0}
  - {block: H, x: 0.571, y: -0.067, yaw_deg: 4.0}
- word: SUM
  blocks:
  - {block: P, x: 0.474, y: 0.039, yaw_deg: 6.0}
  - {block: U, x: 0.573, y: 0.055, yaw_deg: -6.0}
  - {block: S, x: 0.408, y: 0.273, yaw_deg: 9.0}
  - {block: M, 'on': S, yaw_deg: -22.0}
- word: SUN
  blocks:
  - {block: '3', x: 0.52, y: 0.173, yaw_deg: -1.0}
  - {block: '5', x: 0.627, y: 0.112, yaw_deg: 15.0}
  - {block: N, 'on': '5', yaw_deg: -9.0}
  - {block: red, x: 0.527, y: -0.101, yaw_deg: -10.0}
  - {block: white, x: 0.41, y: -0.082, yaw_deg: -19.0}
  - {block: green, x: 0.409, y: -0.223, yaw_deg: 19.0}
  - {block: blue, x: 0.518, y: -0.283, yaw_deg: 29.0}
  - {block: S, x: 0.579, y: -0.011, yaw_deg: -7.0}
  - {block: U, x: 0.618, y: -0.17, yaw_deg: 20.0}
  - {block: H, x: 0.538, y: 0.275, yaw_deg: 27.0}
- word: CUP
  blocks:
  - {block: C, x: 0.396, y: -0.047, yaw_deg: 17.0}
  - {block: green, x: 0.547, y: -0.008, yaw_deg: -18.0}
  - {block: S, 'on': green, yaw_deg: -11.0}
  - {block: red, x: 0.599, y: 0.189, yaw_deg: -12.0}
  - {block: '3', x: 0.427, y: -0.24, yaw_deg: 30.0}
  - {block: U, x: 0.483, y: 0.155, yaw_deg: -6.0}
  - {block: P, x: 0.433, y: 0.272, yaw_deg: 22.0}
