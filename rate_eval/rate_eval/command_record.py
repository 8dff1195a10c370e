"""The commands of one simulated rollout. With its seed they repeat it exactly, with no need of the policy."""

import hashlib
import io
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rate_core import RateError
from rate_core.files import atomic
from rate_core.schema import check_version, validate
from rate_core.task import Task

FOLDER, SUFFIX = "rollouts", ".npz"
RECORD_VERSION = 1
MAX_BYTES = 256 << 20  # unpacked; an hour at 100 Hz takes less
_CURE = "Run `rate eval` again."


@dataclass
class CommandRecord:
    """`plans` has each step's command, (PLAN_STEPS, joints), and `alerts` each step's predicted alert, if any."""

    task: Task
    seed: int
    plans: list[np.ndarray] = field(default_factory=list)
    alerts: list[float] = field(default_factory=list)

    def save(self, folder: Path) -> str:
        """Return its path from `folder`. The name follows from the content, so no earlier log loses its records."""
        buffer, about = io.BytesIO(), {"version": RECORD_VERSION, "task": self.task.model_dump_json()}
        np.savez(buffer, seed=self.seed, plans=self.plans, alerts=self.alerts, **about)  # type: ignore[arg-type]
        name = f"{FOLDER}/{self.seed}-{hashlib.sha256(buffer.getvalue()).hexdigest()[:12]}{SUFFIX}"
        with atomic(folder / name) as scratch:
            scratch.write_bytes(buffer.getvalue())
        return name

    @classmethod
    def load(cls, path: Path) -> "CommandRecord":
        source = f"The rollout {path}"
        try:
            with np.load(path) as arrays:
                if sum(each.file_size for each in arrays.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it holds over {MAX_BYTES >> 20} MiB")
                check_version(arrays["version"], RECORD_VERSION, source)
                task = validate(Task, json.loads(str(arrays["task"])), source, _CURE)
                return cls(task, int(arrays["seed"]), list(arrays["plans"]), arrays["alerts"].tolist())
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise RateError(f"{source} cannot be read: {error}", _CURE) from None
