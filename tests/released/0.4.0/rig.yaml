version: 1
cameras:
  head: {serial: "012345678901"}
tactile:
  left: {serial: S1, python: /opt/daimon/bin/python, flip_x: true, backend: cpu}
limits: {tool_speed: 0.1}
topics:
  /joint_states: /xarm/joint_states
teleop: {step_mm: 1, gamepad: {dead_man: 9}}
recording: {jpeg_quality: 80}
