# Tighten a bottle's cap, already in the gripper and on its thread, until it seals and no further.
version: 1
name: bottle_cap
rate_hz: 20
max_seconds: 12

joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7, drive_joint]
gripper_joints: [drive_joint]
cameras: [head, wrist]
tactile: [left, right]

# Radians. The tool points down at x = 0.45 m, z = 0.10 m, and the pads press about 0.5 mm into a 28 mm cap.
home: [0.0, 0.0809, 0.0, 0.8717, 0.0, 0.7908, 0.0, 0.606]

contact:
  depth_limit_mm: 0.76  # 1.1 times the 95th percentile of the peak depth in the expert's first 100 successes
  benign_depth_mm: 0.12
  benign_shear_mm: 0.12

scene: bottle_cap
