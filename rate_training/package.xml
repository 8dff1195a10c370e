<?xml version="1.0"?>
<package format="3">
  <name>rate_training</name>
  <version>0.5.0</version>
  <description>The losses and the four training stages of RATE.</description>
  <maintainer email="maintainers@example.org">RATE maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rate_core</exec_depend>
  <exec_depend>rate_data</exec_depend>
  <exec_depend>rate_policy</exec_depend>

  <!-- `make setup` installs these in newer versions, and the libraries that Ubuntu lacks. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
