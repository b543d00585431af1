version: 1
mini:
  n_layer: 3
  n_head: 2
  n_emb: 96
  horizon: 8
  num_inference_steps: 4
  qkv_bias: true
  qk_norm: true
  diffusion_timestep_embed_dim: 16
  diffusion_target_t_embed_dim: 16
  sample_target_t_mode: relative
  state_injection_mode: timestep_concat
  lang_injection_mode: timestep_concat
  actions: point
  channels:
  - 24
  - 48
  - 64
  - 64
table_height: 0.01
