# UniVTAC's insert_tube, rebuilt in MuJoCo. Insert a badly aimed tube into a leaning bore.
version: 1
name: insert_tube_sim
rate_hz: 20
max_seconds: 15  # the benchmark's 300 actions

robot: panda
home: [0.0, 0.1396, 0.0, -2.5788, 0.0002, 3.242, 0.7853, 0.0094]
rendering: {pad_mm: [26.6, 20.9]}  # a GelSight Mini

contact:
  depth_limit_mm: 0.85
  alert: jam
  benign_shear_mm: 0.06

scene: insert_tube_sim
