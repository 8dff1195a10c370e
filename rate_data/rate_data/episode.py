"""Reading an episode file. `docs/files.md` gives the layout."""

import hashlib
import json
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from pathlib import Path

import cv2
import h5py
import numpy as np

from rate_core import Observation, RateError
from rate_core.images import decode_rgb
from rate_core.micrometres import METRES_PER_COUNT
from rate_core.observation import Touch
from rate_core.schema import check_version, validate
from rate_core.task import Task
from rate_data.noisy_frame import StoredNoise
from rate_data.streams import Health
from rate_perception.gelsight import render

EPISODE_VERSION = 3
FIELDS = ("depth", "shear", "pose")
STILL = 1e-5  # an action that changes by less has not moved, in the joints' units
_CURE = "Import or collect it again, or move it out of the folder."


class Episode:
    """One demonstration. Images stay on disk until they are asked for.

    Attributes:
        task: The task that it was made for.
        simulated: Whether it comes from simulation.
        source: Where its steps came from.
        stamps_ns: Each step's time, (T,).
        state: Measured joint positions, (T, joints).
        action: Where the joints were told to be at the next step, (T, joints).
        operator: Whether the operator gave each step's action, (T,).
        fields: Those of `FIELDS` that every pad has.
        stored_fields: Those, and a plain pad's `change`.
        notes: What import had to say about it.
        faults: Why import excluded it, if it did.
        streams: How each topic did, if it comes from a bag.
        renames: If it does, the rig file's `topics` under which that was read.
        extras: Series that no policy sees, each (T,). Collected episodes have `true_force`, in newtons.
    """

    def __init__(self, path: Path, sensors_of: Task | None = None) -> None:
        self.path = path
        source = f"The episode {path}"
        with self._reading():
            self._file = file = h5py.File(path, "r")
            if "version" not in file.attrs:
                raise RateError(f"{path} is not one of RATE's episodes.", "Convert it first, with `rate import`.")
            check_version(file.attrs["version"], EPISODE_VERSION, source)
            self.task = validate(Task, json.loads(file.attrs["task"]), source, _CURE)
            self.simulated, self.source = bool(file.attrs["simulated"]), file.attrs.get("source")
            self.stamps_ns: np.ndarray = file["stamp_ns"][:]
            self.state: np.ndarray = file["state"][:]
            self.action: np.ndarray = file["action"][:]
            self.extras: dict[str, np.ndarray] = {name: series[:] for name, series in file.get("extras", {}).items()}
            self.operator = file["operator"][:] if "operator" in file else np.zeros(len(self.state), bool)
            self.notes: list[str] = json.loads(file.attrs.get("notes", "[]"))
            self.faults: list[str] = json.loads(file.attrs.get("faults", "[]"))
            self.renames: dict[str, str] | None = json.loads(file.attrs.get("renames", "null"))
            streams = json.loads(file.attrs.get("streams", "{}"))
            self.streams = {topic: Health(**health) for topic, health in streams.items()}
            wanted = sensors_of or self.task
            self._cameras = {name: file[f"cameras/{name}"] for name in wanted.cameras if name in self.task.cameras}
            pads = {name: file[f"tactile/{name}"] for name in wanted.tactile if name in self.task.tactile}
            self.fields = tuple(field for field in FIELDS if pads and all(field in pad for pad in pads.values()))
            self.stored_fields = self.fields + ("change",) * bool(
                pads and all("change" in pad for pad in pads.values())
            )
            self._pads = {name: {key: pad[key] for key in self.stored_fields} for name, pad in pads.items()}
            drawn = [name for name in pads if f"noise/tactile/{name}" in file]
            self._pad_images = {name: pad["image"] for name, pad in pads.items() if name not in drawn}
            sensors = [*self._cameras.values(), *(field for pad in self._pads.values() for field in pad.values())]
            self._noise = {each: StoredNoise(file[key]) for each in sensors if (key := f"noise{each.name}") in file}
            self._touch: dict[int, dict[str, Touch]] = {}  # the last step's, from which its pads' images are drawn
            self._check([*sensors, *self._pad_images.values(), *self._noise.values()])

    def __len__(self) -> int:
        return len(self.state)

    def __enter__(self) -> "Episode":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def observation(self, t: int) -> Observation:
        """What a policy sees at step `t`."""
        cameras = {name: self._decode(frames, t) for name, frames in self._cameras.items()}
        return Observation(cameras, {name: self._pad_image(name, t) for name in self._pads}, self.state[t])

    @property
    def corrected(self) -> bool:
        """Whether the operator had control for only a part of it."""
        return bool(self.operator.any() and not self.operator.all())

    @property
    def taught(self) -> np.ndarray:
        """Which steps to imitate, (T,): all, or in a corrected episode the operator's, from when they first move."""
        if not self.corrected:
            return np.ones(len(self), bool)
        taught = self.operator.copy()
        for start, end in runs(self.operator):
            # Someone who has just taken over stops to look. A policy that learned that would stall.
            moved = np.abs(self.action[start:end] - self.action[start]).max(axis=1) > STILL
            taught[start : max(start + moved.argmax() - 1, start) if moved.any() else end] = False
        return taught

    def touch(self, t: int) -> dict[str, Touch]:
        """Each pad's `fields` at step `t`, and a plain pad's `change`."""
        if t not in self._touch:
            self._touch = {
                t: {
                    name: Touch(**{field: self._field(field, frames, t) for field, frames in pad.items()})
                    for name, pad in self._pads.items()
                }
            }
        return dict(self._touch[t])

    def identity(self) -> bytes:
        """The same for copies of an episode, and for no others."""
        content = (self.state, self.action, *self.observation(len(self) - 1).cameras.values())
        return hashlib.sha256(b"".join(array.tobytes() for array in content)).digest()

    def _check(self, series: list[Sized]) -> None:
        shape = len(self.stamps_ns), len(self.task.joints)
        if (
            not shape[0]
            or {self.state.shape, self.action.shape} != {shape}
            or any(len(each) != shape[0] for each in (*series, self.operator))
        ):
            raise ValueError("it is empty, or its datasets differ in length")
        if not (np.isfinite(self.state).all() and np.isfinite(self.action).all()):
            raise ValueError("a state or action is not finite")

    def _decode(self, frames: h5py.Dataset, t: int) -> np.ndarray:
        with self._reading():
            try:
                picture = decode_rgb(frames[t])
            except ValueError:
                raise ValueError(f"the image in {frames.name} at step {t} is damaged") from None
            return self._noise[frames].add_to(picture, t) if frames in self._noise else picture

    def _pad_image(self, name: str, t: int) -> np.ndarray:
        if name in self._pad_images:
            return self._decode(self._pad_images[name], t)
        return render(self.touch(t)[name], self.task.rendering)

    def _field(self, field: str, frames: h5py.Dataset, t: int) -> np.ndarray:
        with self._reading():
            values = frames[t] * np.float32(METRES_PER_COUNT if field in ("depth", "shear") else 1)
            return self._noise[frames].add_to(values, t) if frames in self._noise else values

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, ValueError, TypeError, cv2.error) as error:
            raise RateError(f"The episode {self.path} cannot be read: {error}", _CURE) from None


def runs(mask: np.ndarray) -> np.ndarray:
    """The start and the end of each run of `mask`, (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def standing_still(action: np.ndarray) -> np.ndarray:
    """Whether each action, (T, joints), repeats the one before, (T,)."""
    return np.append(False, np.abs(np.diff(action, axis=0)).max(axis=1) < STILL)


def load_episode(path: str | Path, sensors_of: Task | None = None) -> Episode:
    """Open an episode file. With `sensors_of` it shows only that task's cameras and pads, in that task's order."""
    return Episode(Path(path), sensors_of)
