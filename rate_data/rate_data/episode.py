"""Reading an episode file. `docs/files.md` gives the layout."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import h5py
import numpy as np

from rate_core import Observation, RateError
from rate_core.observation import Touch
from rate_core.schema import check_version, validate
from rate_core.task import Task

EPISODE_VERSION = 1
METRES_PER_COUNT = 1e-6  # depth and shear are stored as int16 micrometres
_CURE = "Import or collect it again, or move it out of the folder."


class Episode:
    """One demonstration. Images stay on disk until they are asked for.

    Attributes:
        task: The task that it was made for.
        simulated: Whether it comes from simulation.
        stamps_ns: Each step's time, (T,).
        state: Measured joint positions, (T, joints).
        action: Where the joints were told to be at the next step, (T, joints).
        extras: Series that no policy sees, each (T,). Collected episodes have `true_force`, in newtons.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        source = f"The episode {path}"
        with self._reading():
            self._file = file = h5py.File(path, "r")
            check_version(file.attrs["version"], EPISODE_VERSION, source)
            self.task = validate(Task, json.loads(file.attrs["task"]), source, _CURE)
            self.simulated = bool(file.attrs["simulated"])
            self.stamps_ns: np.ndarray = file["stamp_ns"][:]
            self.state: np.ndarray = file["state"][:]
            self.action: np.ndarray = file["action"][:]
            self.extras: dict[str, np.ndarray] = {name: series[:] for name, series in file.get("extras", {}).items()}
            self._cameras = {name: file[f"cameras/{name}"] for name in self.task.cameras}
            self._pads = {
                name: {field: file[f"tactile/{name}/{field}"] for field in ("image", "depth", "shear")}
                for name in self.task.tactile
            }
            self._check()

    def __len__(self) -> int:
        return len(self.state)

    def __enter__(self) -> "Episode":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def observation(self, t: int) -> Observation:
        """What a policy sees at step `t`."""
        return Observation(
            cameras={name: self._decode(frames, t) for name, frames in self._cameras.items()},
            tactile={name: self._decode(pad["image"], t) for name, pad in self._pads.items()},
            state=self.state[t],
        )

    def touch(self, t: int) -> dict[str, Touch]:
        """Each pad's depth and shear at step `t`."""
        scale = np.float32(METRES_PER_COUNT)
        with self._reading():
            return {name: Touch(pad["depth"][t] * scale, pad["shear"][t] * scale) for name, pad in self._pads.items()}

    def _check(self) -> None:
        images = [*self._cameras.values(), *(field for pad in self._pads.values() for field in pad.values())]
        shape = len(self.stamps_ns), len(self.task.joints)
        if (
            not shape[0]
            or {self.state.shape, self.action.shape} != {shape}
            or any(len(each) != shape[0] for each in images)
        ):
            raise ValueError("it is empty, or its datasets differ in length")
        if not (np.isfinite(self.state).all() and np.isfinite(self.action).all()):
            raise ValueError("a state or action is not finite")

    def _decode(self, frames: h5py.Dataset, t: int) -> np.ndarray:
        with self._reading():
            encoded = frames[t]
            image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if len(encoded) else None
            if image is None:
                raise ValueError(f"the image in {frames.name} at step {t} is damaged")
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, ValueError, TypeError) as error:
            raise RateError(f"The episode {self.path} cannot be read: {error}", _CURE) from None


def load_episode(path: str | Path) -> Episode:
    """Open an episode file."""
    return Episode(Path(path))


def find_episodes(folder: Path) -> list[Path]:
    """The episode files in `folder`, by name."""
    paths = sorted(path for path in folder.glob("*.hdf5") if not path.name.startswith("."))
    if not paths:
        raise RateError(
            f"There are no episodes (*.hdf5) in {folder}.", "Make some with `rate import` or `rate collect`."
        )
    return paths
