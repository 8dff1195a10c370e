# Insert a USB plug, already in the gripper, into a socket that faces up.
version: 1
name: usb_insertion
rate_hz: 20
max_seconds: 12

joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7, drive_joint]
gripper_joints: [drive_joint]
cameras: [head, wrist]
tactile: [left, right]

# Radians. The tool points down at x = 0.45 m, z = 0.10 m, and the pads press about 0.5 mm into an 8 mm plug.
home: [0.0, 0.0809, 0.0, 0.8717, 0.0, 0.7908, 0.0, 0.788]

contact:
  depth_limit_mm: 0.89  # 1.1 times the 95th percentile of the peak depth in the expert's first 100 successes
  benign_depth_mm: 0.2
  benign_shear_mm: 0.2

scene: usb_insertion
dataset: {state: observations/qpos, images: {head: cam_high}}
robot: xarm7
