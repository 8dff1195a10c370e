<!-- The bottle task's props, in metres. The origin is the middle of the cap. bottle.py draws the rest for each episode. -->
<mujoco>
  <compiler angle="radian"/>
  <default>
    <joint solimpfriction="0.999 0.9999 0.001" solreffriction="0.004 1"/>
  </default>
  <worldbody>
    <body name="bottle">
      <!-- It stands on a rubber mat, which holds it against 6 N and 0.25 N m. -->
      <joint name="bottle_x" type="slide" axis="1 0 0" frictionloss="6"/>
      <joint name="bottle_y" type="slide" axis="0 1 0" frictionloss="6"/>
      <joint name="bottle_yaw" axis="0 0 1" frictionloss="0.25"/>
      <geom type="cylinder" fromto="0 0 -0.115 0 0 -0.04" size="0.032" mass="0.5" rgba="0.35 0.65 0.85 1"/>
      <geom type="ellipsoid" pos="0 0 -0.04" size="0.032 0.032 0.024" mass="0" rgba="0.35 0.65 0.85 1"/>
      <geom type="cylinder" fromto="0 0 -0.03 0 0 -0.009" size="0.012" mass="0" rgba="0.35 0.65 0.85 1"/>
      <body name="cap">
        <joint name="cap_turn" axis="0 0 -1" armature="5e-5" damping="0.002" frictionloss="0.02"/>
        <joint name="cap_drop" type="slide" axis="0 0 -1" armature="0.2"/>
        <geom type="cylinder" size="0.0135 0.009" mass="0.004" rgba="0.85 0.2 0.15 1"/>
        <!-- Two spheres meet a flat pad as a cylinder does, along a line. -->
        <geom name="cap_upper" type="sphere" pos="0 0 0.004" size="0.014" mass="0" group="3"/>
        <geom name="cap_lower" type="sphere" pos="0 0 -0.004" size="0.014" mass="0" group="3"/>
      </body>
    </body>
  </worldbody>
  <!-- The thread drops 3 mm a turn. -->
  <equality><joint joint1="cap_drop" joint2="cap_turn" polycoef="0 0.000477 0 0 0" solref="0.004 1" solimp="0.99 0.999 0.001"/></equality>
  <!-- The liner is a spring that is slack until the cap seats. -->
  <tendon><fixed name="liner" stiffness="1" springlength="-10 1"><joint joint="cap_turn" coef="1"/></fixed></tendon>
</mujoco>
