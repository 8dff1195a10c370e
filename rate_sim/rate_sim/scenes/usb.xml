<!-- The USB task's props, in metres. usb.py adds the socket's walls and says what collides. -->
<mujoco>
  <compiler angle="radian"/>
  <worldbody>
    <body name="case" mocap="true">
      <geom type="box" pos="0 0 -0.02" size="0.03 0.04 0.021" rgba="0.2 0.42 0.72 1"/>
      <geom type="box" pos="0 0 0.0015" size="0.015 0.011 0.0015" rgba="0.95 0.75 0.2 1"/>
    </body>
    <body name="socket" mocap="true"/>
    <!-- The origin is the centre of the tip, and z points back along the plug. -->
    <body name="plug">
      <joint name="plug" type="free"/>
      <geom name="shell" type="box" pos="0 0 0.007" size="0.006 0.00225 0.007" mass="0.004" rgba="0.8 0.8 0.82 1"/>
      <geom name="grip" type="box" pos="0 0 0.027" size="0.008 0.004 0.013" mass="0.008" rgba="0.8 0.15 0.12 1"/>
      <geom type="capsule" fromto="0 0 0.04 -0.03 0 0.065" size="0.002" mass="0" rgba="0.8 0.15 0.12 1"/>
      <site name="cable" pos="0 0 0.04" group="5"/>
    </body>
  </worldbody>
</mujoco>
