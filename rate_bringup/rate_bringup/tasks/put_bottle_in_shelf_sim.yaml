# UniVTAC's put_bottle_in_shelf, rebuilt in MuJoCo. Put a bottle, upright, in a shelf.
version: 1
name: put_bottle_in_shelf_sim
rate_hz: 20
max_seconds: 15  # the benchmark's 300 actions

robot: panda
home: [0.0, 0.0621, 0.0, -2.601, 0.0, 2.6631, 0.7854, 0.0119]
rendering: {pad_mm: [26.6, 20.9]}  # a GelSight Mini

contact:
  depth_limit_mm: 0.62
  alert: slip
  benign_depth_mm: 0.04

scene: put_bottle_in_shelf_sim
