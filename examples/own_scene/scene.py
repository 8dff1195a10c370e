"""Pick up a block and put it down on a mat."""

import mujoco
import numpy as np

from rate_sim.hand import Hand, Script
from rate_sim.poses import pointing_down, pose
from rate_sim.scene import Scene

BLOCK = 0.03  # its side, in metres
PROPS = f"""
<mujoco>
  <worldbody>
    <body name="block">
      <freejoint/>
      <geom type="box" size="{BLOCK / 2} {BLOCK / 2} {BLOCK / 2}" mass="0.05" friction="0.8" rgba="0.8 0.2 0.15 1"/>
    </body>
    <body name="mat" mocap="true">
      <geom type="box" size="0.03 0.03 0.001" rgba="0.2 0.65 0.25 1"/>
    </body>
  </worldbody>
</mujoco>
"""


class PickAndPlace(Scene):
    @classmethod
    def build(cls) -> mujoco.MjSpec:
        return mujoco.MjSpec.from_string(PROPS)

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> None:
        self.place("block", pose([*rng.uniform((0.43, -0.07), (0.47, -0.03)), BLOCK / 2]))
        self.place("mat", pose([*rng.uniform((0.43, 0.03), (0.47, 0.07)), 0]))

    def achieved(self) -> bool:
        """The block rests on the mat, and the gripper has let go of it."""
        offset = self.pose_of("block")[:3, 3] - self.pose_of("mat")[:3, 3]
        return bool(np.abs(offset[:2]).max() < 0.02 and offset[2] < BLOCK / 2 + 0.002 and not self.touches("block"))

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        block, mat = self.pose_of("block")[:3, 3], self.pose_of("mat")[:3, 3]
        above, onto = np.array([0, 0, 0.04]), np.array([0, 0, BLOCK / 2 + 0.002])
        yield from hand.move_to(pointing_down(block + above), pointing_down(block))
        yield from hand.grip(BLOCK)
        yield from hand.move_to(*map(pointing_down, (block + above, mat + onto + above, mat + onto)))
        yield from hand.open_to(BLOCK + 0.02)
