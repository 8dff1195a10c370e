# UniVTAC's pull_out_key, rebuilt in MuJoCo. Turn a key to just short of a hard stop, and pull it out.
version: 1
name: pull_out_key_sim
rate_hz: 20
max_seconds: 15  # the benchmark's 300 actions

robot: panda
home: [0.0, 0.2719, 0.0, -2.399, 0.0, 2.6709, 0.4363, 0.0044]
rendering: {pad_mm: [26.6, 20.9]}  # a GelSight Mini

contact:
  depth_limit_mm: 0.7
  alert: jam
  benign_shear_mm: 0.03

scene: pull_out_key_sim
