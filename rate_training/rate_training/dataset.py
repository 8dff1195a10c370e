"""The demonstrations, laid end to end. A "step" here is an index into all episodes' rows together."""

import hashlib
import math
import os
import tempfile
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from rate_core.parallel import parallel_map
from rate_core.progress import track
from rate_core.task import Task
from rate_data.alerts import AlertScale, Formulation, alert_labels
from rate_data.episode import FIELDS
from rate_training.episode_arrays import episode_arrays
from rate_training.settings import Settings
from rate_training.survey import hold_out, shared_fields, survey

_ENCODE_BATCH = 64


def disk_array(shape: Sequence[int], dtype: np.dtype, folder: Path) -> np.ndarray:
    """An array in a nameless file in `folder`, which the system keeps in memory only as far as there is room."""
    with tempfile.TemporaryFile(dir=folder) as file:
        # Reserved now, since a full disk would otherwise kill the process without a word when a page is written.
        os.posix_fallocate(file.fileno(), 0, math.prod(shape) * dtype.itemsize)
        return np.asarray(np.memmap(file, dtype, "w+", shape=tuple(shape)))


class Dataset:
    """Preprocessed episodes, split by episode into training and validation.

    Attributes:
        episodes: The distinct episodes.
        targets: Which of `depth`, `shear` and `pose` there are to learn from, beside the tactile image.
        taught: For each step, whether its action is to be imitated.
        corrections: For each step, whether the operator took it in place of a policy.
        training: The training steps.
        validation: The validation steps.
        first: For each step, the first step of its episode.
        last: For each step, the last step of its episode.
        fingerprint: Changes whenever the data or the split does.
    """

    def __init__(
        self,
        task: Task,
        paths: Sequence[Path],
        settings: Settings,
        scratch: Path,
        device: torch.device,
        held_out_before: Collection[str] = (),
    ) -> None:
        self.episodes = survey(task, paths)
        self.task, self.device, self._scratch = task, device, scratch
        paths, lengths = [entry.path for entry in self.episodes], [entry.length for entry in self.episodes]
        self.simulated = any(entry.simulated for entry in self.episodes)
        ends = np.cumsum(lengths)
        self._spans = [slice(end - length, end) for end, length in zip(ends, lengths, strict=True)]
        self.first, self.last = np.repeat(ends - lengths, lengths), np.repeat(ends - 1, lengths)

        self._arrays: dict[str, np.ndarray] = {}
        fields = shared_fields(self.episodes)
        loaded = parallel_map(partial(episode_arrays, task, settings.network, settings.decoder.size, fields), paths)
        for rows, arrays in zip(self._spans, track(loaded, "Reading episodes", len(paths)), strict=True):
            self._store(rows, arrays)

        self.targets = tuple(name for name in FIELDS if name in self._arrays)
        self.taught = self._arrays["taught"]
        self.corrections = self.taught & np.repeat([entry.corrected for entry in self.episodes], lengths)

        held_out = hold_out(self.episodes, settings.validation_share, held_out_before)
        self.validation_episodes = [path.name for path, held in zip(paths, held_out, strict=True) if held]
        self.training, self.validation = (np.flatnonzero(np.repeat(part, lengths)) for part in (~held_out, held_out))

        load = self._arrays["load"]
        self._severity = AlertScale.fit(task, load[self.training]).severity(load)
        digest = hashlib.sha256(str(task.gripper_mask).encode())
        for array in (self.last, self.validation, self._severity, *self._arrays.values()):
            digest.update(np.ascontiguousarray(array).data)
        self.fingerprint = digest.hexdigest()

    def __len__(self) -> int:
        return len(self.first)

    def get(self, name: str, steps: np.ndarray) -> torch.Tensor:
        """Rows of one of `episode_arrays`, or of something that `cache` has added. `steps` may have any shape."""
        return self.tensor(self._arrays[name][steps])

    def width(self, name: str) -> int:
        """How many numbers a step's row of `name` has."""
        return self._arrays[name][0].size

    def chunks(self, steps: np.ndarray, length: int) -> tuple[np.ndarray, torch.Tensor]:
        """As `shifted`, for the `length` steps from each of `steps`. A chunk also ends where the teacher lets go."""
        chunk, inside = self.shifted(steps, range(length))
        taught = np.logical_and.accumulate(self.taught[chunk], axis=1)
        return np.maximum.accumulate(np.where(taught, chunk, steps[:, None]), axis=1), inside & self.tensor(taught)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """`array` on the training device."""
        return torch.as_tensor(array, device=self.device)

    def shifted(self, steps: np.ndarray, offsets: Sequence[int]) -> tuple[np.ndarray, torch.Tensor]:
        """The steps at `offsets` from each of `steps`, clamped to its episode, and which needed no clamping; (B, K)."""
        wanted = steps[:, None] + np.asarray(offsets)
        clamped = wanted.clip(self.first[steps, None], self.last[steps, None])
        return clamped, self.tensor(clamped == wanted)

    def alerts(self, formulation: Formulation | None) -> torch.Tensor:
        """Every step's alert label, (steps,); zero throughout for `None`."""
        if formulation is None:
            return torch.zeros(len(self), device=self.device)
        labels = np.concatenate([alert_labels(self._severity[rows], formulation) for rows in self._spans])
        return self.tensor(labels.astype(np.float32))

    @torch.no_grad()
    def cache(self, name: str, encode: Callable[[np.ndarray], torch.Tensor]) -> None:
        """Run a frozen encoder once over every step, for `get(name, ...)`."""
        starts = range(0, len(self), _ENCODE_BATCH)
        for start in track(starts, f"Encoding {name.replace('_', ' ')}", len(starts)):
            steps = np.arange(start, min(start + _ENCODE_BATCH, len(self)))
            self._store(slice(start, start + len(steps)), {name: encode(steps).cpu().numpy()})

    def _store(self, rows: slice, arrays: dict[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            if name not in self._arrays:
                self._arrays[name] = disk_array((len(self), *array.shape[1:]), array.dtype, self._scratch)
            self._arrays[name][rows] = array
