"""One episode as the arrays that training reads. It runs in worker processes, so it does not import torch."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from rate_core.task import Task
from rate_core.touch import coarsen
from rate_data import load_episode
from rate_data.alerts import contact_load
from rate_policy.config import NetworkConfig
from rate_policy.preprocessing import preprocess

_LIGHT_TOUCH_MM = 0.05


def episode_arrays(task: Task, config: NetworkConfig, target_size: int, path: Path) -> dict[str, np.ndarray]:
    """Arrays with one row a step.

    Returns:
        `cameras`, `tactile` and `state` as `preprocess` gives them; `action`; `load` as `contact_load` gives it; and
        for each pad `depth` (size, size), `shear` (rows, columns, 2) in millimetres, and `pose`.
    """
    rows = defaultdict(list)
    with load_episode(path) as episode:
        for t in range(len(episode)):
            for name, value in preprocess(episode.observation(t), task, config, touch=True).items():
                rows[name].append(value)
            pads = episode.touch(t).values()
            size = (target_size, target_size)
            depth = [cv2.resize(pad.depth, size, interpolation=cv2.INTER_AREA) for pad in pads]
            rows["depth"].append((1000 * np.array(depth)).astype(np.float16))
            rows["coarse_depth"].append(np.array([coarsen(pad.depth) for pad in pads]))
            rows["shear"].append(np.array([coarsen(pad.shear) for pad in pads]))
    arrays = {name: np.array(values) for name, values in rows.items()}
    depth_m, shear_m = arrays.pop("coarse_depth"), arrays["shear"]
    return arrays | {
        "action": episode.action.astype(np.float32),
        "load": contact_load(task, depth_m, shear_m, episode.action, episode.state),
        "shear": 1000 * shear_m,
        "pose": contact_pose(1000 * depth_m),
    }


def contact_pose(depth_mm: np.ndarray) -> np.ndarray:
    """The contact patch's centre (2), mean depth and axis (2), (..., 5), from depth, (..., rows, columns).

    Real fingertips do not measure the object's pose, so the patch stands in for it. The pad spans -1 to 1. The axis is
    the patch's elongation times the cosine and sine of twice its angle, which has no jump. No contact gives zeros.
    """
    rows, columns = depth_mm.shape[-2:]
    y, x = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
    pressed = (depth_mm - _LIGHT_TOUCH_MM).clip(0)
    weights = pressed / (pressed.sum(axis=(-2, -1), keepdims=True) + _LIGHT_TOUCH_MM)
    mean_x, mean_y, xx, yy, xy = ((weights * moment).sum(axis=(-2, -1)) for moment in (x, y, x * x, y * y, x * y))
    axis = (xx - mean_x**2) - (yy - mean_y**2), 2 * (xy - mean_x * mean_y)
    return np.stack([mean_x, mean_y, pressed.mean(axis=(-2, -1)), *axis], axis=-1).astype(np.float32)
