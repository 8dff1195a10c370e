"""One episode as the arrays that training reads. It runs in worker processes, so it does not import torch."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from rate_core.task import Task
from rate_data import load_episode
from rate_data.loads import LoadMeter
from rate_policy.config import NetworkConfig
from rate_policy.preprocessing import preprocess
from rate_training.disk_arrays import DiskArrays

_LIGHT_TOUCH_MM = 0.05


def store_episode(
    task: Task,
    config: NetworkConfig,
    target_size: int,
    fields: Collection[str],
    disk: DiskArrays,
    job: tuple[Path, np.ndarray, int],
) -> dict[str, np.ndarray]:
    """Write some steps of an episode, from the given row on. Return one row of each array.

    The arrays are `cameras`, `tactile` and `state` as `preprocess` gives them; `action`; `taught`; `load` as
    `LoadMeter` gives it; and, as far as `fields` allow, for each pad `depth` (size, size) and `shear`
    (rows, columns, 2) in millimetres, and `pose`.
    """
    (path, steps, first), meter, arrays = job, LoadMeter(task, fields), dict[str, np.ndarray]()

    def store(name: str, start: int, rows: np.ndarray) -> None:
        if name not in arrays:
            arrays[name] = disk.open(name, np.asarray(rows[0]))
        arrays[name][first + start : first + start + len(rows)] = rows

    with load_episode(path, task) as episode:
        for index, t in enumerate(steps.tolist()):
            observation, touch = episode.observation(t), episode.touch(t)
            row = preprocess(observation, task, config, touch=bool(task.tactile))
            meter.add(observation.tactile, touch)
            if "depth" in fields:
                size, depths = (target_size, target_size), (pad.depth for pad in touch.values())
                depth = [cv2.resize(np.asarray(each), size, interpolation=cv2.INTER_AREA) for each in depths]
                row["depth"] = (1000 * np.array(depth)).astype(np.float16)
            if "pose" in fields:
                row["pose"] = _object_pose(np.array([pad.pose for pad in touch.values()]))
            for name, value in row.items():
                store(name, index, value[None])
    store("action", 0, episode.action[steps].astype(np.float32))
    store("taught", 0, episode.taught[steps])
    store("load", 0, meter.load(episode.action[steps], episode.state[steps]))
    if "shear" in fields:
        store("shear", 0, 1000 * np.array(meter.coarse["shear"]))
    if "depth" in fields and "pose" not in fields:
        store("pose", 0, contact_pose(1000 * np.array(meter.coarse["depth"])))
    return {name: np.array(array[first]) for name, array in arrays.items()}


def _object_pose(poses: np.ndarray) -> np.ndarray:
    """(pads, 3, 4) to (pads, 9): two axes, which have no jump as a quaternion has, and the position in centimetres."""
    return np.concatenate([poses[..., 0], poses[..., 1], 100 * poses[..., 3]], axis=-1)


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
