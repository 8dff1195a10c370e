"""The HTML that the live page and the replay share: pictures, and the robot."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from rate_core.images import encode_jpeg
from rate_core.robot.appearance import link_radius
from rate_core.robot.model import RobotModel
from rate_core.task import Task
from rate_eval.pages import templates
from rate_web.server import Request

_TEMPLATES = Path(__file__).with_name("templates")
_WIDEST_PICTURE = 640
_FINGER_M = 0.06  # from the palm to the tool point
_GRID_M = np.linspace(-0.2, 0.8, 6), np.linspace(-0.4, 0.4, 5)  # the table's lines along x and y


class Rod(NamedTuple):
    """A line with round ends, (2, 3) in metres. `kind` is its CSS class."""

    ends: np.ndarray
    radius: float
    kind: str


def render_page(template: str, nonce: str, **values: Any) -> str:
    return templates(_TEMPLATES).get_template(template).render(nonce=nonce, **values)


@cache
def regions() -> Any:
    """The macros of `regions.html`, as functions."""
    return templates(_TEMPLATES).get_template("regions.html").module


def picture_titles(task: Task) -> list[str]:
    """In the order of `topics.pictures`."""
    return [*(f"{name} camera" for name in task.cameras), *(f"{name} pad" for name in task.tactile)]


def draw_picture(title: str, pixels: np.ndarray | None, stamp_ns: int = 0) -> str:
    """`pixels` are RGB uint8, or `None` for no signal."""
    if pixels is not None and (scale := _WIDEST_PICTURE / pixels.shape[1]) < 1:
        pixels = cv2.resize(pixels, (_WIDEST_PICTURE, max(round(scale * len(pixels)), 1)))
    return regions().picture(title, None if pixels is None else encode_jpeg(pixels).tobytes(), stamp_ns // 1_000_000)


def draw_robot(robot: RobotModel | None, positions: np.ndarray | None, view: Request) -> str:
    """An orthographic view from the request's azimuth and elevation, with the links as rods."""
    if robot is None or positions is None:
        return regions().robot([], None, 1)
    turn, tilt = view.azimuth, view.elevation
    right = np.array([-np.sin(turn), np.cos(turn), 0])
    towards = np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
    axes, frames = np.array([right, np.cross(right, towards)]), robot.frames(positions)  # SVG's y points down
    reach = np.linalg.norm(np.diff(frames[:, :3, 3], axis=0, prepend=0), axis=1).sum()
    centre, rods = reach * np.array([0.2, 0, 0.2]), _robot_rods(robot, frames, positions[-1])
    ordered = [*_grid(), *sorted(rods, key=lambda rod: rod.ends.mean(axis=0) @ towards)]
    lines = [
        ((1000 * (rod.ends - centre) @ axes.T).round().ravel(), round(2000 * rod.radius), rod.kind) for rod in ordered
    ]
    return regions().robot(lines, 1000 * frames[-1, :3, 3], round(370 * reach))


def _robot_rods(robot: RobotModel, frames: np.ndarray, gripper: float) -> list[Rod]:
    tool = frames[-1]
    tip, across, along = tool[:3, 3], tool[:3, 1], tool[:3, 2]
    palm, half_m = tip - _FINGER_M * along, max(robot.gripper.opening_mm(gripper), 0) / 2000 + 0.005
    points = np.array([np.zeros(3), *frames[:-1, :3, 3], palm - 0.03 * along])
    rods = [Rod(points[index : index + 2], link_radius(index), "link") for index in range(len(points) - 1)]
    for side in (half_m * across, -half_m * across):
        rods.append(Rod(np.array([palm, palm + side]), 0.01, "finger"))
        rods.append(Rod(np.array([palm + side, tip + side - 0.02 * along]), 0.006, "finger"))
        rods.append(Rod(np.array([tip + side - 0.01 * along, tip + side + 0.005 * along]), 0.006, "gel"))
    return rods


@cache
def _grid() -> list[Rod]:
    xs, ys = _GRID_M
    ends = [[(x, ys[0], 0), (x, ys[-1], 0)] for x in xs] + [[(xs[0], y, 0), (xs[-1], y, 0)] for y in ys]
    return [Rod(np.array(each), 0.002, "grid") for each in ends]
