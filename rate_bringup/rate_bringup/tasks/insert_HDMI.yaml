# UniVTAC, on a Franka Panda with two GelSight Minis. Insert an HDMI plug.
version: 1
name: insert_HDMI
rate_hz: 60
max_seconds: 10  # the benchmark's 600 steps

joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7, finger]
gripper_joints: [finger]
rendering: {pad_mm: [26.6, 20.9]}
dataset: {held: [prism]}

contact:
  depth_limit_mm: 1.5  # not taken from the dataset; `rate inspect` gives the limit that is
  regrasp: 0.0002
