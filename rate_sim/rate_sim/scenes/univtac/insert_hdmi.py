"""Insert an HDMI plug that starts up to 5 mm off its socket, in part along the head camera's line of sight."""

import math

import mujoco
import numpy as np

from rate_sim.hand import GRIP_M, Hand, Script
from rate_sim.poses import UP, pose
from rate_sim.scene import Start
from rate_sim.scenes.univtac.common import MM, WITHIN_15_DEGREES, BenchmarkScene, grasp_at, with_head_camera
from rate_sim.scenes.univtac.props import DARK, RED, STEEL, Props

_FRICTION, _THICKNESS, _MOUTH = 2.5, 8, 12.8
_TIP = np.array([13.9, 4.45]) / 2
_CLEARANCE, _OUTSIDE = 0.5, np.array([15.0, 10.0])  # on each side of the tip; the socket's half-sizes


class InsertHdmi(BenchmarkScene):
    """The `Scene` for `insert_HDMI_sim`. The plug's origin is its tip."""

    hardware = with_head_camera((740, 0, 66), (-1, 0, 0), 72)

    @classmethod
    def build(cls) -> mujoco.MjSpec:
        plug = Props(spec := mujoco.MjSpec(), "object", _FRICTION, RED, free=True)
        plug.box((*-_TIP, 0), (*_TIP, 10), grams=3, rgba=STEEL)
        plug.box((-8, -_THICKNESS / 2, 10), (8, _THICKNESS / 2, 30), grams=9)
        socket, (x, y), (far_x, far_y) = Props(spec, "socket", _FRICTION, STEEL), _TIP + _CLEARANCE, _OUTSIDE
        socket.box((-x, -y, 0), (x, y, _MOUTH - 10), rgba=DARK)
        for yaw in (0, math.pi):
            socket.box((x, -y, 0), (far_x, y, _MOUTH), yaw)
            socket.box((-far_x, y, 0), (far_x, far_y, _MOUTH), yaw)
        return spec

    def reset(self, rng: np.random.Generator, tool: np.ndarray) -> Start:
        self._foot = MM * np.array([550 + rng.uniform(-5, 5), rng.uniform(-5, 5), 0])
        self.place("socket", pose(self._foot))
        tip = self._foot + MM * np.append(rng.uniform(-5, 5, 2), _MOUTH + 10)
        grasp = grasp_at(tip + 12 * MM * UP, math.radians(rng.uniform(-10, 10)))
        return self.begin(pose(tip), grasp, _THICKNESS * MM - 2 * GRIP_M)

    def achieved(self) -> bool:
        x, y, z = (self.position - self._foot) / MM
        unslipped = self.grasp_centre()[2] > 14 * MM
        return z < 10 and max(abs(x), abs(y)) < 5 and self.tilt < WITHIN_15_DEGREES and unslipped

    def script(self, hand: Hand, rng: np.random.Generator) -> Script:
        yield from hand.move_by(self._foot + (_MOUTH + 2) * MM * UP - self.position, speed=0.01)
        for push in (5, 2):
            yield from hand.move_by(-push * MM * UP, speed=0.01)
