# UniVTAC's grasp_classify, rebuilt in MuJoCo. Sort a cylinder by its texture.
version: 1
name: grasp_classify_sim
rate_hz: 20
max_seconds: 15  # the benchmark's 300 actions

robot: panda
home: [0.0, -0.0833, 0.0, -2.8842, 0.0, 2.8009, 0.7854, 0.0104]
rendering: {pad_mm: [26.6, 20.9]}  # a GelSight Mini

contact:
  depth_limit_mm: 0.69
  alert: jam
  benign_shear_mm: 0.03

scene: grasp_classify_sim
