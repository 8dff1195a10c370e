version: 1
cameras:
  head: {serial: "012345678901"}
tactile:
  left: {serial: S1, python: /opt/daimon/bin/python, flip_x: true}
limits: {tool_speed: 0.1}
topics:
  /joint_states: /xarm/joint_states
