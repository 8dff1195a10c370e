"""The UniVTAC benchmark's episodes, from its Isaac Sim 4.5 and 5.1 releases."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import h5py
import numpy as np
from scipy.spatial.transform import Rotation

from rate_core.task import Task
from rate_core.touch import CELLS
from rate_data.sources.joints import select_joints
from rate_data.sources.keys import find_keys
from rate_data.sources.table import Table, side_by_side

TASKS = (
    "grasp_classify",
    "insert_HDMI",
    "insert_hole",
    "insert_tube",
    "lift_bottle",
    "lift_can",
    "pull_out_key",
    "put_bottle_in_shelf",
)
RELEASES = ("isaac45", "isaac51")
EXTRAS = ("contact", "checkpoints")  # the folders of a download that belong to no task
JOINTS = "embodiment/joint"
_PHYSICS_HZ = 120
_GEL_SURFACE_MM = 28.5  # from the sensor's camera
_IMAGE_SIZE = np.array([320, 240])
_PADS = ("tactile/{}_gsmini", "tactile/{}_tactile", "tactile/{}")
_KEYS = {
    "state": [JOINTS],
    "image": ["observation/{}/rgb", *(f"{pad}/rgb_marker" for pad in _PADS)],
    "depth": [f"{pad}/{field}" for field in ("press_depth", "depth") for pad in _PADS],
    "shear": [f"{pad}/marker" for pad in _PADS],
}


def read_table(
    task: Task,
    datasets: Mapping[str, h5py.Dataset],
    path: Path,
    pictures: Callable[[h5py.Dataset], Iterator[np.ndarray]],
) -> Table:
    """The episode in the file at `path`. The releases store no action, and their second finger mirrors the first."""
    if task.name in TASKS and (others := set(TASKS) & set(path.parts)) and task.name not in others:
        raise ValueError(f"it lies in the folder of {others.pop()}, and the task is {task.name}")
    keys = find_keys(task, datasets, _KEYS, "a UniVTAC episode")

    def joints(parts: tuple[str, ...]) -> np.ndarray:
        return select_joints(
            task, side_by_side({key: datasets[key][()] for key in parts})[:, :8], " with ".join(parts)
        )[0]

    table = Table(joints(keys.state), joints(keys.action) if keys.action else None)
    table.unused_commands = keys.unused_commands(dict.fromkeys(datasets, 0) | dict.fromkeys(keys.state, 8))
    if "step" in datasets:
        table.times = datasets["step"][()] / _PHYSICS_HZ
    for part, key in keys.frames.items():
        name, kind = part
        if kind == "image":
            table.frames[part] = pictures(datasets[key])
        elif kind == "shear":
            table.frames[part] = (marker_shear(markers, task) for markers in datasets[key])
        else:
            table.frames[part] = _indentations(datasets[key])
        sensor = datasets.get(f"{key.rpartition('/')[0]}/pose")
        actors = [datasets[f"actor/{actor}"][()] for actor in task.dataset.held if f"actor/{actor}" in datasets]
        if name in task.tactile and sensor is not None and actors:
            table.frames[name, "pose"] = _held_poses(sensor[()], actors)
    return table


def _indentations(frames: h5py.Dataset) -> Iterator[np.ndarray]:
    for frame in frames:
        millimetres = frame if frames.name.endswith("press_depth") else _GEL_SURFACE_MM - frame
        yield millimetres.clip(0).astype(np.float32) / 1000


def marker_shear(markers: np.ndarray, task: Task) -> np.ndarray:
    """Shear in metres on the grid of `CELLS`, from the markers' pixels at rest and now, (2, M, 2)."""
    rest, first = np.unique(markers[0], axis=0, return_index=True)  # the 4.5 release pads with the last marker
    travel = (markers[1, first] - rest) / _IMAGE_SIZE * task.rendering.pad_mm / 1000
    columns, rows = (((np.arange(count) + 0.5) / count * size) for count, size in zip(CELLS, _IMAGE_SIZE, strict=True))
    squared = (columns[None, :, None] - rest[:, 0]) ** 2 + (rows[:, None, None] - rest[:, 1]) ** 2
    weights = 1 / (squared + 1) ** 2
    return (weights @ travel / weights.sum(axis=-1, keepdims=True)).astype(np.float32)


def _held_poses(sensor: np.ndarray, actors: list[np.ndarray]) -> np.ndarray:
    """The nearest actor in the sensor's frame, (T, 3, 4), from world poses as a position and a wxyz quaternion."""
    offsets = [poses[:, :3] - sensor[:, :3] for poses in actors]
    distances = [np.linalg.norm(offset, axis=1).mean() for offset in offsets]
    nearest = distances.index(min(distances))
    rotations, positions = _rotations(actors[nearest][:, 3:]), offsets[nearest][..., None]
    world = np.concatenate([rotations, positions], axis=-1)
    return (_rotations(sensor[:, 3:]).transpose(0, 2, 1) @ world).astype(np.float32)


def _rotations(quaternions: np.ndarray) -> np.ndarray:
    return Rotation.from_quat(np.roll(quaternions, -1, axis=1)).as_matrix()
