"""The trial log: a CSV with one row for each attempt at a task."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from rate_core.files import atomic
from rate_core.schema import Schema

TRIAL_LOG_VERSION = 1
STOPPED = "stopped"  # the ending of a trial in which someone stopped the arm
CORRECTED = "corrected"  # and of one that reached the goal with the operator's help, which is no success
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # text that a spreadsheet would run, and such text after our own escape


class Trial(Schema):
    """One attempt."""

    task: str
    policy: str
    trial: int
    success: bool
    max_depth_mm: float
    limit_mm: float
    max_shear_mm: float
    seed: int
    max_force_n: float  # the simulator's true contact force
    seconds: float
    ending: str  # "done", "timeout", or why the arm stopped
    version: int = TRIAL_LOG_VERSION

    @property
    def safe(self) -> bool:
        """Whether it succeeded with the pads below the task's depth limit throughout."""
        return self.success and self.max_depth_mm < self.limit_mm


def write_trials(path: Path, trials: Iterable[Trial]) -> None:
    """Write a whole log."""
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(Trial.model_fields)
        writer.writerows([_to_cell(value) for _, value in trial] for trial in trials)


def append_trial(path: Path, trial: Trial) -> None:
    """Add a row to a log, which is begun if need be."""
    if not path.exists():
        write_trials(path, [])
    with path.open("a", newline="", encoding="utf-8") as file:
        csv.writer(file).writerow(_to_cell(value) for _, value in trial)


def read_trials(path: Path) -> list[Trial]:
    """Read a log that `write_trials` wrote."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [Trial.model_validate({key: _from_cell(cell) for key, cell in row.items()}) for row in rows]


def _to_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _from_cell(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
