<!-- The mains plug task's props, in metres. plug.py adds the two holes and says what collides. -->
<mujoco>
  <compiler angle="radian"/>
  <default>
    <default class="clip">
      <joint type="slide" axis="1 0 0" stiffness="12000" damping="60" armature="0.1"/>
      <geom type="sphere" size="0.004" mass="0.002" group="3"/>
    </default>
  </default>
  <worldbody>
    <body name="case" mocap="true">
      <geom type="box" pos="0 0 -0.02" size="0.04 0.026 0.021" rgba="0.93 0.93 0.9 1"/>
      <geom type="box" pos="0 0 0.0015" size="0.022 0.009 0.0015" rgba="0.2 0.2 0.24 1"/>
    </body>
    <body name="socket" mocap="true">
      <!-- Each spring clip stands 0.6 mm into its pin's way, and the two push apart. -->
      <body pos="-0.0041 0 -0.006"><joint class="clip"/><geom name="clip0" class="clip"/></body>
      <body pos="0.0041 0 -0.006"><joint class="clip"/><geom name="clip1" class="clip"/></body>
    </body>
    <!-- The origin is midway between the pins' tips, and z points back along the plug. -->
    <body name="plug">
      <joint name="plug" type="free"/>
      <geom name="pin0" type="capsule" fromto="-0.0095 0 0.002 -0.0095 0 0.016" size="0.002" mass="0.002" rgba="0.8 0.75 0.5 1"/>
      <geom name="pin1" type="capsule" fromto="0.0095 0 0.002 0.0095 0 0.016" size="0.002" mass="0.002" rgba="0.8 0.75 0.5 1"/>
      <geom name="grip" type="box" pos="0 0 0.028" size="0.008 0.007 0.012" mass="0.012" rgba="0.1 0.5 0.3 1"/>
      <geom type="box" pos="0 0 0.0175" size="0.017 0.0065 0.0015" mass="0.004" rgba="0.1 0.5 0.3 1"/>
      <geom type="capsule" fromto="0 0 0.04 -0.03 0 0.065" size="0.003" mass="0" rgba="0.1 0.5 0.3 1"/>
      <site name="cable" pos="0 0 0.04" group="5"/>
    </body>
  </worldbody>
</mujoco>
