<?xml version="1.0"?>
<package format="3">
  <name>rate_sim</name>
  <version>0.5.0</version>
  <description>The simulated cell: an xArm 7, cameras, gel pads, tasks and experts in MuJoCo.</description>
  <maintainer email="maintainers@example.org">RATE maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rate_core</exec_depend>
  <exec_depend>rate_data</exec_depend>
  <exec_depend>rate_perception</exec_depend>
  <exec_depend>rate_robot</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <!-- `make setup` installs these in newer versions, and the libraries that Ubuntu lacks. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
