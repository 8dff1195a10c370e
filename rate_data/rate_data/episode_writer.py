"""Writing an episode file, one step at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import h5py
import numpy as np

from rate_core import Observation
from rate_core.files import atomic
from rate_core.observation import Touch
from rate_core.task import Task
from rate_data.episode import EPISODE_VERSION, METRES_PER_COUNT

_MAX_COUNTS = np.iinfo(np.int16).max


class EpisodeWriter:
    """Streams images to disk, and keeps only the small series in memory."""

    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._datasets: dict[str, h5py.Dataset] = {}
        self._series: dict[str, list[Any]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._series["stamp_ns"])

    def append(
        self, stamp_ns: int, observation: Observation, touch: Mapping[str, Touch], action: np.ndarray, **extras: float
    ) -> None:
        """Add a step.

        Raises:
            ValueError: Depth or shear cannot be stored faithfully.
        """
        for name, image in observation.cameras.items():
            self._append_image(f"cameras/{name}", image)
        for name, image in observation.tactile.items():
            self._append_image(f"tactile/{name}/image", image)
            self._append_field(f"tactile/{name}/depth", touch[name].depth)
            self._append_field(f"tactile/{name}/shear", touch[name].shear)
        row = {"stamp_ns": stamp_ns, "state": observation.state, "action": action}
        for key, value in (row | {f"extras/{name}": value for name, value in extras.items()}).items():
            self._series[key].append(value)

    def truncate(self, length: int) -> None:
        """Drop the steps from `length` on."""
        for dataset in self._datasets.values():
            dataset.resize(length, axis=0)
        for values in self._series.values():
            del values[length:]

    def finish(self) -> None:
        """Write the series."""
        for key, values in self._series.items():
            self._file[key] = np.array(values)

    def _append_image(self, key: str, image: np.ndarray) -> None:
        dataset = self._grow(key, (), dtype=h5py.vlen_dtype(np.uint8), chunks=(64,))
        dataset[len(self)] = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].ravel()

    def _append_field(self, key: str, field: np.ndarray) -> None:
        counts = np.rint(field / METRES_PER_COUNT)
        if not np.abs(counts).max() <= _MAX_COUNTS:
            raise ValueError(f"{key} is not finite or exceeds {_MAX_COUNTS * METRES_PER_COUNT:.3f}; it must be metres")
        dataset = self._grow(key, field.shape, dtype="i2", chunks=(1, *field.shape), compression="lzf", shuffle=True)
        if dataset.shape[1:] != field.shape:
            raise ValueError(f"{key} changes size from {dataset.shape[1:]} to {field.shape}")
        dataset[len(self)] = counts.astype(np.int16)

    def _grow(self, key: str, shape: tuple[int, ...], **options: Any) -> h5py.Dataset:
        if key not in self._datasets:
            self._datasets[key] = self._file.create_dataset(key, (0, *shape), maxshape=(None, *shape), **options)
        self._datasets[key].resize(len(self) + 1, axis=0)
        return self._datasets[key]


@contextmanager
def write_episode(path: Path, task: Task, *, simulated: bool, source: str) -> Iterator[EpisodeWriter]:
    """A writer whose file appears at `path` only if the block finishes. `source` says where the steps came from."""
    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update(version=EPISODE_VERSION, task=task.model_dump_json(), simulated=simulated, source=source)
        writer = EpisodeWriter(file)
        yield writer
        writer.finish()
