"""The demonstrations, laid end to end. A "step" here is an index into all episodes' rows together."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from rate_core import RateError
from rate_core.grasp import Grasp
from rate_core.progress import track
from rate_core.task import Task
from rate_data import load_episode
from rate_data.alerts import AlertScale, Formulation, alert_labels
from rate_data.episode import FIELDS
from rate_data.marks import relabel
from rate_policy.preprocessing import ImageSizes, aspect_mismatch, image_sizes
from rate_training import distributed
from rate_training.episode_index import hold_out, index_episodes
from rate_training.preprocessed import Preprocessed
from rate_training.settings import Settings

_ENCODE_BATCH = 64
_ASPECT_CURE = "Keep each sensor's proportions the same throughout. If this is meant, add --set any_aspect=true."


def _common_image_sizes(task: Task, paths: Sequence[Path], any_aspect: bool) -> ImageSizes:
    first: ImageSizes = {}
    for path in paths:
        with load_episode(path, task) as episode:
            sizes = image_sizes(episode.observation(0))
        first = first or sizes
        if not any_aspect and (mismatch := aspect_mismatch(sizes, first)):
            raise RateError(f"In {path}, {mismatch} in {paths[0]}.", _ASPECT_CURE)
    return first


class Dataset:
    """Preprocessed episodes, split by episode into training and validation.

    Attributes:
        episodes: The distinct episodes.
        image_sizes: The size of each sensor's images in the first of them.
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
        run: Path,
        *,
        any_task: bool = False,
    ) -> None:
        self.episodes = index_episodes(task, paths, settings.longest_pause_s, any_task=any_task)
        self.task, self.device = task, distributed.accelerator().device
        paths, lengths = [entry.path for entry in self.episodes], [entry.length for entry in self.episodes]
        self.image_sizes = _common_image_sizes(task, paths, settings.any_aspect)
        self.simulated = any(entry.simulated for entry in self.episodes)
        ends = np.cumsum(lengths)
        self._spans = [slice(end - length, end) for end, length in zip(ends, lengths, strict=True)]
        self.first, self.last = np.repeat(ends - lengths, lengths), np.repeat(ends - 1, lengths)

        self._preprocessed = Preprocessed(task, self.episodes, settings, run)
        self._arrays, self._encoded_by = self._preprocessed.open(), dict[str, bytes]()
        self.targets = tuple(name for name in FIELDS if name in self._arrays)
        self.taught = np.array(self._arrays["taught"])
        self.corrections = self.taught & np.repeat([entry.corrected for entry in self.episodes], lengths)

        held_out = hold_out(self.episodes, settings.validation_share)
        self.validation_episodes = [path.name for path, held in zip(paths, held_out, strict=True) if held]
        self.training, self.validation = (np.flatnonzero(np.repeat(part, lengths)) for part in (~held_out, held_out))

        load = self._arrays["load"]
        marked = np.concatenate([entry.marked for entry in self.episodes])
        self._severity = relabel(AlertScale.fit(task, load[self.training]).severity(load), marked)
        digest = hashlib.sha256(f"{task.gripper_mask}{self._preprocessed.checksum}".encode())
        for array in (self.last, self.validation, self._severity):
            digest.update(np.ascontiguousarray(array).data)
        self.fingerprint = digest.hexdigest()

    def __len__(self) -> int:
        return len(self.first)

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens the same files, and has none of the caches."""
        return vars(self) | {"_arrays": {}, "_encoded_by": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _arrays=state["_preprocessed"].open())

    def get(self, name: str, steps: np.ndarray) -> torch.Tensor:
        """Rows of an array that `store_episode` or `cache` has made. `steps` may have any shape."""
        return self.tensor(self._arrays[name][steps])

    def width(self, name: str) -> int:
        """How many numbers a step's row of `name` has."""
        return self._arrays[name][0].size

    def chunks(self, steps: np.ndarray, length: int) -> tuple[np.ndarray, torch.Tensor]:
        """As `shifted`, for the `length` steps from each of `steps`. A chunk also ends where the teacher lets go."""
        chunk, inside = self.shifted(steps, range(length))
        taught = np.logical_and.accumulate(self.taught[chunk], axis=1)
        chunk = np.where(taught, chunk, steps[:, None])
        return np.maximum.accumulate(chunk, axis=1), inside & self.tensor(taught)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """`array` on the training device. To a GPU it goes in the background, while the last step is still running."""
        tensor = torch.as_tensor(array)
        return tensor.pin_memory().to(self.device, non_blocking=True) if self.device.type == "cuda" else tensor

    def shifted(self, steps: np.ndarray, offsets: Sequence[int]) -> tuple[np.ndarray, torch.Tensor]:
        """The steps at `offsets` from each of `steps`, clamped to its episode, and which needed no clamping; (B, K)."""
        wanted = steps[:, None] + np.asarray(offsets)
        clamped = wanted.clip(self.first[steps, None], self.last[steps, None])
        return clamped, self.tensor(clamped == wanted)

    @cached_property
    def grasped(self) -> np.ndarray:
        """For each step, the step at which its grasp settled or its episode began, as a running policy finds it."""
        grips, zeroed = self._arrays["state"][:, self.task.gripper_mask], np.arange(len(self)) == self.first
        for rows in self._spans:
            grasp = Grasp(self.task.contact.regrasp)
            for step in range(rows.start, rows.stop):
                grasp.update_gripper(step * self.task.period_ns, grips[step])
                zeroed[step] |= grasp.settling(step * self.task.period_ns)
        return np.maximum.accumulate(np.arange(len(self)) * zeroed)

    def alerts(self, formulation: Formulation | None) -> np.ndarray:
        """Every step's alert label, (steps,); zero throughout for `None`."""
        if formulation is None:
            return np.zeros(len(self), np.float32)
        return np.concatenate(
            [alert_labels(self._severity[rows], formulation) for rows in self._spans], dtype=np.float32
        )

    @torch.no_grad()
    def cache(
        self, name: str, encode: Callable[[np.ndarray], torch.Tensor], encoder: torch.nn.Module | None = None
    ) -> None:
        """Run `encode` over every step, for `get(name, ...)`, unless it has been run since `encoder` last changed."""
        if encoder is not None:
            weights = hashlib.sha256(safetensors.torch.save(encoder.state_dict())).digest()
            if self._encoded_by.get(name) == weights:
                return
            self._encoded_by[name] = weights
        self._arrays.pop(name, None)
        disk = self._preprocessed.disk
        try:
            with distributed.sharing(range(0, len(self), _ENCODE_BATCH)) as starts:
                for start in track(starts, f"Encoding {name.replace('_', ' ')}", len(starts)):
                    rows = encode(np.arange(start, min(start + _ENCODE_BATCH, len(self)))).cpu().numpy()
                    if name not in self._arrays:
                        self._arrays[name] = disk.open(name, rows[0])
                    self._arrays[name][start : start + len(rows)] = rows
        finally:
            disk.unlink(name)
        distributed.accelerator().wait_for_everyone()
