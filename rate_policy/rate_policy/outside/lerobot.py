"""A LeRobot checkpoint as a policy. It runs in a process of its own, under an interpreter that has LeRobot."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rate_core import Observation, RateError
from rate_core.files import expand_home
from rate_core.task import Task
from rate_policy.folder import digest_files
from rate_policy.outside.lerobot_checkpoint import IMAGE_PREFIX, STATE, read_checkpoint
from rate_policy.preprocessing import ImageSizes, aspect_mismatch

_WORKER = Path(__file__).with_name("lerobot_worker.py")
_INSTALL_CURE = "Install LeRobot in an environment of its own, and set LEROBOT_PYTHON to its bin/python."
_LAST_WORDS_BYTES = 1000


@dataclass(frozen=True)
class LeRobotSource:
    """A `pretrained_model` folder."""

    folder: Path
    parallel = True

    def __str__(self) -> str:
        return str(self.folder)

    def check(self, task: Task) -> None:
        read_checkpoint(self.folder).image_sizes(task)
        find_interpreter()

    def fingerprint(self) -> str:
        digests = digest_files(self.folder, read_checkpoint(self.folder).files)
        return hashlib.sha256(json.dumps(digests).encode()).hexdigest()

    def build(self, task: Task, threads: int | None) -> "LeRobotPolicy":
        return LeRobotPolicy(self.folder, read_checkpoint(self.folder).image_sizes(task), threads)


class LeRobotPolicy:
    """Our end of `lerobot_worker.py`, which describes the messages."""

    def __init__(self, folder: Path, sizes: ImageSizes, threads: int | None) -> None:
        self._sizes, self._python = sizes, find_interpreter()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115, since it lives as long as the worker
        self._worker = subprocess.Popen(
            [self._python, "-E", _WORKER, folder, str(threads or 0)],  # -E keeps ROS's PYTHONPATH from it
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        )
        self.reset()

    def reset(self) -> None:
        self._call("reset")

    def skip(self, steps: int) -> None:
        self._call("skip", steps)

    def step(self, observation: Observation) -> np.ndarray:
        """LeRobot's action, and then what it has predicted for the steps after, (steps, joints)."""
        seen = {**observation.cameras, **observation.tactile}
        if mismatch := aspect_mismatch({name: image.shape[1::-1] for name, image in seen.items()}, self._sizes):
            raise RateError(
                f"The image {mismatch}, on which it was trained.", "Set that sensor to the proportions that it had."
            )
        arrays = {STATE: np.asarray(observation.state, np.float32)} | {
            IMAGE_PREFIX + name: cv2.resize(seen[name], size, interpolation=cv2.INTER_AREA)
            for name, size in self._sizes.items()
        }
        layout = {key: (array.dtype.name, array.shape) for key, array in arrays.items()}
        return np.array(self._call("step", layout, payload=b"".join(array.tobytes() for array in arrays.values())))

    def close(self) -> None:
        self._worker.kill()
        with suppress(BrokenPipeError), self._log, self._worker:  # closes its pipes, and waits for it
            pass

    def _call(self, *request: object, payload: bytes = b"") -> Any:
        assert self._worker.stdin is not None and self._worker.stdout is not None
        with suppress(BrokenPipeError):  # then there is no answer either
            self._worker.stdin.write(json.dumps(request).encode() + b"\n" + payload)
            self._worker.stdin.flush()
        if not (answer := self._worker.stdout.readline()).endswith(b"\n"):
            raise self._explain_exit()
        return json.loads(answer)

    def _explain_exit(self) -> RateError:
        code = self._worker.wait()
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES, 0))
        said = self._log.read().decode(errors="replace").strip()
        self.close()
        worker = f"LeRobot's worker, process {self._worker.pid} of {self._python},"
        if code < 0:
            return RateError(f"{worker} was killed by signal {-code}.", "Check the free memory, and run again.")
        return RateError(
            f"{worker} ended with code {code}. The last that it printed was:\n{said}",
            _INSTALL_CURE if "ModuleNotFoundError" in said else "Check that LeRobot itself can run this checkpoint.",
        )


def find_interpreter() -> str:
    """The program that LEROBOT_PYTHON names."""
    if not (name := os.environ.get("LEROBOT_PYTHON")):
        raise RateError("A LeRobot checkpoint needs LEROBOT_PYTHON, which is not set.", _INSTALL_CURE)
    if (found := shutil.which(expand_home(name))) is None:
        raise RateError(f"LEROBOT_PYTHON is {name}, which is not a program.", _INSTALL_CURE)
    return str(found)
