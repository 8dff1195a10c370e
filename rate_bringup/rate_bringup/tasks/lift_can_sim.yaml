# UniVTAC's lift_can, rebuilt in MuJoCo. Stand up a lying can of one of three sizes.
version: 1
name: lift_can_sim
rate_hz: 20
max_seconds: 15  # the benchmark's 300 actions

robot: panda
home: [0.0, 0.445, 0.0, -2.3595, 0.0001, 3.1536, 0.7853, 0.039]
rendering: {pad_mm: [26.6, 20.9]}  # a GelSight Mini

contact:
  depth_limit_mm: 0.48
  alert: slip
  benign_depth_mm: 0.04

scene: lift_can_sim
