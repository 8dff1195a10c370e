# UniVTAC, on a Franka Panda with two GelSight Minis. Turn a key until it is free, and pull it out.
version: 1
name: pull_out_key
rate_hz: 60
max_seconds: 5  # the benchmark's 300 steps

joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7, finger]
gripper_joints: [finger]
rendering: {pad_mm: [26.6, 20.9]}
dataset: {held: [key]}

contact:
  depth_limit_mm: 1.5  # not taken from the dataset; `rate inspect` gives the limit that is
  regrasp: 0.0002
