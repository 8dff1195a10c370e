"""Writing an episode file, one step at a time."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rate_core import Observation
from rate_core.files import atomic
from rate_core.micrometres import to_counts
from rate_core.observation import Touch
from rate_core.task import Task
from rate_data.compression import to_chunk, to_png
from rate_data.episode import EPISODE_VERSION, FIELDS
from rate_data.noisy_frame import NoisyFrame
from rate_data.streams import Health

_ENCODERS = 2  # threads; compression lets go of the interpreter
_BLOCK = 256  # steps by which the datasets grow
_Encoded = dict[str, np.ndarray | tuple[tuple[int, ...], bytes]]  # a picture file, or a field's shape and chunk


class EpisodeWriter:
    """Its memory does not grow with the episode. The attributes may be set until the end, and are stored.

    Attributes:
        simulated: Whether the steps come from simulation.
        notes: What the user should know about them, as clauses.
        faults: Why they should not be trained on, as clauses.
        streams: How each topic behind them did.
        renames: For a bag, the rig file's `topics` under which it was read.
    """

    def __init__(self, file: h5py.File, pool: ThreadPoolExecutor, simulated: bool) -> None:
        self.simulated = simulated
        self.notes: list[str] = []
        self.faults: list[str] = []
        self.streams: dict[str, Health] = {}
        self.renames: dict[str, str] | None = None
        self._file, self._pool = file, pool
        self._datasets: dict[str, h5py.Dataset] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._series: dict[str, list[Any]] = defaultdict(list)
        self._encoding: deque[Callable[[], _Encoded]] = deque()
        self._noise: dict[int, h5py.Dataset] = {}  # by the identity of its array, which sensors may share
        self._length = self._stored = 0

    def __len__(self) -> int:
        return self._length

    def append(
        self,
        stamp_ns: int,
        observation: Observation,
        touch: Mapping[str, Touch],
        action: np.ndarray,
        *,
        operator: bool = False,
        jpegs: Mapping[str, np.ndarray] | None = None,
        noisy: Mapping[str, NoisyFrame] | None = None,
        **extras: float,
    ) -> None:
        """Add a step, whose arrays must not change afterwards. `jpegs` are stored in place of their cameras' images.

        `noisy` frames are stored in place of the datasets that they are keyed by. A pad that has them needs no image.

        Raises:
            ValueError: This step's depth or shear, or an earlier step's, cannot be stored faithfully.
        """
        encode = partial(_encode, observation, touch, jpegs or {}, noisy or {})
        # Frames without their noise are encoded in less time than it takes to hand them to a thread.
        self._encoding.append(encode if noisy else self._pool.submit(encode).result)
        row = {"stamp_ns": stamp_ns, "state": observation.state, "action": action, "operator": operator}
        row |= {f"extras/{name}": value for name, value in extras.items()}
        row |= {f"tactile/{pad}/{key}": getattr(each, key) for pad, each in touch.items() for key in ("pose", "change")}
        for key, frame in (noisy or {}).items():
            row |= {f"noise/{key}/start": frame.start, f"noise/{key}/gain": frame.gain}
            if not self._length:
                self._store_noise(key, frame)
        for key, value in row.items():
            if value is not None:
                self._series[key].append(value)
        self._length += 1
        self._store_frames(2 * _ENCODERS)
        if self._length % _BLOCK == 0:
            self._store_series()

    def joints(self) -> tuple[np.ndarray, np.ndarray]:
        """The states and the actions, each (T, joints). No more steps may be added."""
        self.truncate(self._length)
        return self._datasets["state"][:], self._datasets["action"][:]

    def truncate(self, length: int) -> None:
        """Drop the steps from `length` on. No more may be added."""
        self._store_frames(0)
        self._store_series()
        for dataset in self._datasets.values():
            dataset.resize(length, axis=0)
        self._length = length

    def finish(self) -> None:
        """Write what is left."""
        self.truncate(self._length)
        streams = {topic: asdict(health) for topic, health in self.streams.items()}
        about = {"notes": self.notes, "faults": self.faults, "streams": streams, "renames": self.renames}
        self._file.attrs.update({name: json.dumps(value) for name, value in about.items()}, simulated=self.simulated)

    def _store_noise(self, key: str, frame: NoisyFrame) -> None:
        group = self._file.create_group(f"noise/{key}")
        group.attrs["shape"] = frame.shape
        if id(frame.noise) in self._noise:
            group["values"] = self._noise[id(frame.noise)]
        else:
            counts = frame.noise if frame.clean.dtype == np.uint8 else to_counts(frame.noise)
            smallest = np.min_scalar_type(-int(np.abs(counts).max()) - 1)
            self._noise[id(frame.noise)] = group.create_dataset("values", data=counts.astype(smallest))

    def _store_frames(self, leave: int) -> None:
        while len(self._encoding) > leave:
            for key, encoded in self._encoding.popleft()().items():
                if isinstance(encoded, np.ndarray):
                    self._grow(key, (), dtype=h5py.vlen_dtype(np.uint8), chunks=(64,))[self._stored] = encoded
                    continue
                shape, chunk = encoded
                dataset = self._grow(key, shape, dtype="<i2", chunks=(1, *shape), compression="gzip", shuffle=True)
                dataset.id.write_direct_chunk((self._stored, *(0 for _ in shape)), chunk)
            self._stored += 1

    def _store_series(self) -> None:
        for key, values in self._series.items():
            block = np.array(values)
            dataset = self._grow(key, block.shape[1:], dtype=block.dtype, chunks=(_BLOCK, *block.shape[1:]))
            dataset.resize(self._length + _BLOCK, axis=0)
            dataset[self._length - len(block) : self._length] = block
        self._series.clear()

    def _grow(self, key: str, shape: tuple[int, ...], **options: Any) -> h5py.Dataset:
        if key not in self._datasets:
            self._datasets[key] = self._file.create_dataset(key, (0, *shape), maxshape=(None, *shape), **options)
        if self._shapes.setdefault(key, shape) != shape:
            raise ValueError(f"{key} changes size from {self._shapes[key]} to {shape}")
        if self._stored % _BLOCK == 0:
            self._datasets[key].resize(self._length + _BLOCK, axis=0)
        return self._datasets[key]


def _encode(
    observation: Observation,
    touch: Mapping[str, Touch],
    jpegs: Mapping[str, np.ndarray],
    noisy: Mapping[str, NoisyFrame],
) -> _Encoded:
    clean = {key: frame.clean for key, frame in noisy.items()}
    encoded: _Encoded = {f"tactile/{name}/image": to_png(image) for name, image in observation.tactile.items()}
    for name, image in observation.cameras.items():
        key = f"cameras/{name}"
        encoded[key] = jpegs[name] if name in jpegs else to_png(clean.get(key, image))
    for name, reading in touch.items():
        for kind in FIELDS[:2]:
            if (field := clean.get(key := f"tactile/{name}/{kind}", getattr(reading, kind))) is not None:
                try:
                    encoded[key] = field.shape, to_chunk(field)
                except ValueError as reason:
                    raise ValueError(f"the {name} pad's {kind} is unusable: {reason}") from None
    return encoded


@contextmanager
def write_episode(path: Path, task: Task, *, simulated: bool, source: str) -> Iterator[EpisodeWriter]:
    """A writer whose file appears at `path` only if the block finishes. `source` says where the steps came from."""
    with atomic(path) as scratch, h5py.File(scratch, "w") as file, ThreadPoolExecutor(_ENCODERS) as pool:
        file.attrs.update(version=EPISODE_VERSION, task=task.model_dump_json(), source=source)
        writer = EpisodeWriter(file, pool, simulated)
        yield writer
        writer.finish()
