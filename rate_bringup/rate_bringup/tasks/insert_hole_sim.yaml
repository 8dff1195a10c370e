# UniVTAC's insert_hole, rebuilt in MuJoCo. Push a tube into a bore that leans one of two ways.
version: 1
name: insert_hole_sim
rate_hz: 20
max_seconds: 15  # the benchmark's 300 actions

robot: panda
home: [0.0, 0.2896, 0.0, -2.0033, 0.0, 2.2929, 0.7854, 0.0094]
rendering: {pad_mm: [26.6, 20.9]}  # a GelSight Mini

contact:
  depth_limit_mm: 0.52
  alert: jam
  benign_shear_mm: 0.09

scene: insert_hole_sim
