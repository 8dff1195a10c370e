<?xml version="1.0"?>
<package format="3">
  <name>rate_policy</name>
  <version>0.5.0</version>
  <description>The RATE networks, the saved policy, the controller, and the policy and monitor nodes.</description>
  <maintainer email="maintainers@example.org">RATE maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rate_core</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- `make setup` installs these in newer versions, and the libraries that Ubuntu lacks. -->
  <exec_depend>python3-msgpack</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-websockets</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
