"""HDF5 files of one episode each, in ACT's layout or UniVTAC's."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from rate_core.images import decode_file
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.episode_writer import EpisodeWriter
from rate_data.sources import univtac
from rate_data.sources.source import digest
from rate_data.sources.table import METRES, Table, copy_table, find_keys, select_joints

SUFFIXES = (".hdf5", ".h5")
_ACT_KEYS = {"state": ["observations/qpos"], "action": ["action"], "image": ["observations/images/{}"]}
_SMALL_BYTES = 1 << 18


@dataclass(frozen=True)
class Hdf5Source:
    """One file."""

    path: Path

    @property
    def label(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.stem.zfill(4) if self.path.stem.isdecimal() else self.path.stem

    def identify(self) -> str:
        # Two episodes may begin and end with the same pictures, but not with the same joints too.
        with h5py.File(self.path, "r") as file:
            small = [data for data in _datasets(file).values() if data.dtype.kind == "f" and data.nbytes < _SMALL_BYTES]
            return digest([self.path], (np.asarray(data[()]) for data in small))[:12]

    def convert(self, task: Task, rig: Rig, writer: EpisodeWriter) -> None:
        with h5py.File(self.path, "r") as file:
            datasets = _datasets(file)
            if "stamp_ns" in datasets and "task" in file.attrs:
                raise ValueError("it is an episode already, and can be trained on where it is")
            if univtac.JOINTS in datasets:
                writer.simulated = True
                table = univtac.read_table(task, datasets, self.path, _pictures)
            else:
                writer.simulated = bool(file.attrs.get("sim", False))
                writer.notes.append(f"it gives no rate, so the task's {task.rate_hz:g} Hz is assumed")
                table = _read_act(task, datasets)
            copy_table(task, table, writer)


def _read_act(task: Task, datasets: dict[str, h5py.Dataset]) -> Table:
    keys = find_keys(task, datasets, _ACT_KEYS)
    series = {name: select_joints(task, datasets[key][()], key) for name, key in keys.items() if isinstance(name, str)}
    table = Table(series["state"], series.get("action"))
    scale = np.float32(METRES[task.dataset.length_unit])
    for part, key in keys.items():
        if not isinstance(part, str):
            lengths = (scale * frame.astype(np.float32) for frame in datasets[key])
            table.frames[part] = _pictures(datasets[key]) if part[1] == "image" else lengths
    return table


def _pictures(frames: h5py.Dataset) -> Iterator[np.ndarray]:
    """ALOHA and UniVTAC both hand RGB to OpenCV's encoder, so its decoder gives RGB back with no conversion."""
    for t, frame in enumerate(frames):
        try:
            yield frame if np.ndim(frame) > 1 else decode_file(frame)
        except ValueError as reason:
            raise ValueError(f"frame {t} of {frames.name} is unusable: {reason}") from None


def _datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    found: dict[str, h5py.Dataset] = {}
    file.visititems(lambda name, item: found.update({name: item}) if isinstance(item, h5py.Dataset) else None)
    return found
