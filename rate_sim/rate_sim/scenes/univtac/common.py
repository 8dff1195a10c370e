"""What the eight tasks share. Their sizes are written in millimetres, as `MM` times a number or inside `Props`."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from rate_core.robot.appearance import CameraMount
from rate_sim.hand import GRIP_M, SPEED, Hand, Script
from rate_sim.hardware import Camera, Hardware
from rate_sim.poses import UP, angle, pointing_down, relative
from rate_sim.scene import Scene, Start

MM = 1e-3
WITHIN_8_DEGREES, WITHIN_15_DEGREES = math.acos(0.99), math.acos(0.965)
NEARER = 60  # mm by which the three tasks that would leave the default workspace stand closer to the robot
OPEN = 78 * MM
GEL_SCALE = GRIP_M / MM  # of the benchmark's indentations, which would leave no room under the touch guard
_PAD_TO_GRASP_CENTRE = 11 * MM  # the benchmark measures its grasps from the fingertips
_IMAGE_SIZE = 480, 270
_LOOSEST, _LOOSENING_SPEED, _LOOSENING_S, _UPRIGHT_RAD = 0.5 * GEL_SCALE * MM, 2 * MM, 1.5, 0.05


def _camera(mount: CameraMount, degrees_wide: float) -> Camera:
    half_height = math.tan(math.radians(degrees_wide) / 2) * _IMAGE_SIZE[1] / _IMAGE_SIZE[0]
    return Camera(mount, 2 * math.degrees(math.atan(half_height)))


def with_head_camera(position: ArrayLike, direction: ArrayLike, degrees_wide: float) -> Hardware:
    """The benchmark's hardware, with a level head camera at `position` in millimetres."""
    place = MM * np.array(position)
    head = CameraMount(False, tuple(place), tuple(place + direction), (0, 0, 1))
    wrist = CameraMount(True, (0.07, 0.0, -0.06), (0.0, 0.0, 0.04), (0, 0, -1))
    cameras = {"head": _camera(head, degrees_wide), "wrist": _camera(wrist, 69)}
    return Hardware(cameras=cameras, image_size=_IMAGE_SIZE, samples=0)


def side_view(nearer: float = 0.0) -> Hardware:
    """The usual head camera."""
    return with_head_camera((554 - nearer, 1000, 150), (0, -1, 0), 69)


def grasp_at(centre: np.ndarray, pitch: float = 0.0, yaw: float = 0.0) -> np.ndarray:
    """The tool's pose with the benchmark's grasp centre at `centre`."""
    tool = pointing_down(centre, pitch, yaw)
    tool[:3, 3] -= _PAD_TO_GRASP_CENTRE * tool[:3, 2]
    return tool


class BenchmarkScene(Scene):
    """Success counts the moment that it holds. The object is the body `object`, with z along its axis."""

    hardware, hold_s = side_view(), 0.0

    def begin(self, placed: np.ndarray, tool: np.ndarray, opening: float) -> Start:
        """Put the object at `placed`, and start with the tool at `tool`."""
        self.place("object", placed)
        self._first_reach = relative(placed, tool)[2, 3]
        return Start(tool, opening)

    @property
    def position(self) -> np.ndarray:
        """Of the object's origin."""
        return self.data.body("object").xpos.copy()

    @property
    def axis(self) -> np.ndarray:
        """The object's."""
        return self.pose_of("object")[:3, 2]

    @property
    def tilt(self) -> float:
        """Of the object's axis from the vertical."""
        return angle(self.axis, UP)

    @property
    def slip(self) -> float:
        """How far the object's origin has moved along the hand's approach axis."""
        return abs(relative(self.pose_of("object"), self.tool_pose())[2, 3] - self._first_reach)

    def grasp_centre(self) -> np.ndarray:
        """Where the benchmark's is."""
        return (self.tool_pose() @ (0, 0, _PAD_TO_GRASP_CENTRE, 1))[:3]

    def raise_on_base(self, hand: Hand, speed: float = SPEED) -> Script:
        """Carry the grip 70° around the base of a lying object, which pivots between the pads."""
        sideways = np.cross(self.axis, UP)
        yield from hand.swing(self.position, math.radians(70) * sideways / np.linalg.norm(sideways), speed=speed)

    def let_hang(self, hand: Hand) -> Script:
        """Loosen the grip until the object hangs upright or swings no nearer, and grip again."""
        gripped, first, least = hand.opening, self.tilt, self.tilt
        loosening = hand.open_to(gripped + 2 * (hand.indentation() - _LOOSEST), _LOOSENING_SPEED)
        for plan in itertools.chain(loosening, hand.wait(_LOOSENING_S)):
            swung = least < first - 2 * _UPRIGHT_RAD  # until then it may be rocking from the move before
            if self.tilt < _UPRIGHT_RAD or (swung and self.tilt > least + _UPRIGHT_RAD / 10):
                break
            least = min(least, self.tilt)
            yield plan
        yield from hand.open_to(gripped, 2 * _LOOSENING_SPEED)
