<?xml version="1.0"?>
<package format="3">
  <name>rate_bringup</name>
  <version>0.5.0</version>
  <description>Task files, the bundled policies, launch files and the rate command.</description>
  <maintainer email="maintainers@example.org">RATE maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rate_core</exec_depend>
  <exec_depend>rate_perception</exec_depend>
  <exec_depend>rate_robot</exec_depend>
  <exec_depend>rate_policy</exec_depend>
  <exec_depend>rate_data</exec_depend>
  <exec_depend>rate_training</exec_depend>
  <exec_depend>rate_sim</exec_depend>
  <exec_depend>rate_eval</exec_depend>
  <exec_depend>rate_web</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>

  <!-- `make setup` installs these in newer versions, and the libraries that Ubuntu lacks. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-packaging</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
