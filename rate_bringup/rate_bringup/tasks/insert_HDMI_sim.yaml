# UniVTAC's insert_HDMI, rebuilt in MuJoCo. Insert an HDMI plug.
version: 1
name: insert_HDMI_sim
rate_hz: 20
max_seconds: 30  # the benchmark's 600 actions

robot: panda
home: [0.0, 0.4706, 0.0, -2.2084, 0.0, 2.6791, 0.7854, 0.0034]
rendering: {pad_mm: [26.6, 20.9]}  # a GelSight Mini

contact:
  depth_limit_mm: 0.54
  alert: jam
  benign_shear_mm: 0.03

scene: insert_HDMI_sim
