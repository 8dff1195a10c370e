# UniVTAC's lift_bottle, rebuilt in MuJoCo. Stand a lying bottle up against a wall.
version: 1
name: lift_bottle_sim
rate_hz: 20
max_seconds: 25  # the benchmark's 500 actions

robot: panda
home: [0.0, 0.3653, 0.0, -2.5202, 0.0, 3.0077, 0.7854, 0.039]
rendering: {pad_mm: [26.6, 20.9]}  # a GelSight Mini

contact:
  depth_limit_mm: 0.75
  alert: slip
  benign_depth_mm: 0.04

scene: lift_bottle_sim
