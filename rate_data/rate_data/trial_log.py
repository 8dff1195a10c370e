"""The trial log: a CSV with one row for each attempt at a task. It reads back also after a spreadsheet has saved it."""

import csv
import io
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, ValidationError
from pydantic.dataclasses import dataclass

from rate_core import RateError
from rate_core.files import atomic
from rate_core.schema import check_version, invalid
from rate_core.task import Task

TRIAL_LOG_VERSION = 1
STOPPED = "stopped"  # the ending of a trial in which someone stopped the arm
CORRECTED = "corrected"  # and of one that reached the goal with the operator's help, which is no success
REQUIRED = ("task", "policy", "trial", "success")
# For each of the pads' fields, the columns of its peak and of the limit below which a success is contact-safe.
LOAD_COLUMNS = {
    "depth": ("max_depth_mm", "limit_mm"),
    "shear": ("max_shear_mm", "shear_limit_mm"),
    "change": ("max_change", "change_limit"),
}
MAX_LOG_BYTES = 64 << 20
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # text that a spreadsheet would run, and such text after our own escape
_TEXT = ("task", "policy", "ending", "bag", "cause")
_WHOLE = ("trial", "seed", "version", "train_seed")
_DELIMITERS = ",;\t"
_LINES_ABOVE_HEADER = 50


# With slots, since a log may hold millions.
@dataclass(frozen=True, slots=True, kw_only=True, config=ConfigDict(allow_inf_nan=False, extra="forbid"))
class Trial:
    """One attempt. Whatever is not known is `None`."""

    task: Annotated[str, Field(min_length=1)]
    policy: Annotated[str, Field(min_length=1)]
    trial: int  # the number of its initial condition
    success: bool
    max_depth_mm: NonNegativeFloat | None = None
    limit_mm: PositiveFloat | None = None
    max_shear_mm: NonNegativeFloat | None = None
    seed: int | None = None
    max_force_n: float | None = None  # the simulator's true contact force
    seconds: float | None = None
    ending: str = ""  # "done", "timeout", or why the arm stopped
    version: int = TRIAL_LOG_VERSION
    train_seed: int | None = None
    bag: str = ""  # its recording, from the log's folder
    shear_limit_mm: PositiveFloat | None = None
    max_change: NonNegativeFloat | None = None  # grey levels
    change_limit: PositiveFloat | None = None
    cause: str = ""  # how a simulated attempt failed, in a few words

    @property
    def how_it_failed(self) -> str:
        """Its `ending` and its `cause`, as far as they are known."""
        return ": ".join(filter(None, dict.fromkeys((self.ending, self.cause))))

    @property
    def scored_field(self) -> str | None:
        """The first of the pads' fields for which it has a limit."""
        return next((field for field, (_, limit) in LOAD_COLUMNS.items() if getattr(self, limit)), None)

    @property
    def measured_field(self) -> str:
        """The first of the pads' fields for which it has a peak, or else depth."""
        return next((field for field, (peak, _) in LOAD_COLUMNS.items() if getattr(self, peak) is not None), "depth")

    @property
    def peak(self) -> float | None:
        """The peak of `measured_field`."""
        return getattr(self, LOAD_COLUMNS[self.measured_field][0])

    @property
    def load(self) -> tuple[float | None, float | None]:
        """The peak of `scored_field`, and its limit."""
        peak, limit = LOAD_COLUMNS[self.scored_field or "depth"]
        return getattr(self, peak), getattr(self, limit)

    @property
    def safe(self) -> bool | None:
        """Whether it succeeded with the pads below the task's limit throughout; `None` if that is not known."""
        peak, limit = self.load
        return self.success and (None if peak is None or limit is None else peak < limit)


def load_columns(task: Task, peaks: Mapping[str, float]) -> dict[str, Any]:
    """A `Trial`'s values for the peaks of the pads' fields, and for the task's limit."""
    measured = {LOAD_COLUMNS[field][0]: round(peak, 4) for field, peak in peaks.items()}
    return measured | {LOAD_COLUMNS[task.touch_fields[0]][1]: task.safe_limit}


COLUMNS = tuple(field.name for field in fields(Trial))


def write_trials(path: Path, trials: Iterable[Trial]) -> None:
    """Write a whole log."""
    with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows([_to_cell(getattr(trial, name)) for name in COLUMNS] for trial in trials)


def append_trial(path: Path, trial: Trial) -> None:
    """Add a row under the log's own header, whoever saved it last. The log is begun if need be."""
    if not path.exists():
        write_trials(path, [])
    with path.open(newline="", encoding="utf-8") as file:
        _, delimiter, columns = _find_header(path, file)
    with path.open("rb") as raw:
        raw.seek(-1, io.SEEK_END)
        open_ended = raw.read() not in b"\r\n"
    with path.open("a", newline="", encoding="utf-8") as file:
        file.write("\r\n" * open_ended)
        cells = (_to_cell(getattr(trial, column)) if column in COLUMNS else None for column in columns)
        csv.writer(file, delimiter=delimiter).writerow(cells)


def read_trials(path: Path) -> list[Trial]:
    """Every row. Columns may be in any order and among others, below a title, and with decimal commas."""
    if path.stat().st_size > MAX_LOG_BYTES:
        raise RateError(f"The trial log {path} is larger than {MAX_LOG_BYTES >> 20} MiB.", "Check that it is one.")
    try:
        with path.open(newline="", encoding="utf-8") as file:
            return list(_refuse_gaps(path, _refuse_repeats(path, _read_rows(path, file))))
    except (UnicodeDecodeError, csv.Error) as error:
        raise RateError(f"The trial log {path} cannot be read: {error}.", "Save it as CSV in UTF-8.") from None


def _refuse_repeats(path: Path, rows: Iterable[tuple[int, Trial]]) -> Iterator[tuple[int, Trial]]:
    """A policy has each seed once, whatever the trial's number, and without seeds each number once."""
    first_lines: dict[tuple, dict[int, int]] = defaultdict(dict)
    for line, trial in rows:
        kind, number = ("trial", trial.trial) if trial.seed is None else ("seed", trial.seed)
        if (first := first_lines[trial.task, trial.policy, trial.train_seed, kind].setdefault(number, line)) != line:
            raise RateError(
                f"Lines {first} and {line} of {path} are both {kind} {number} of {trial.policy} at {trial.task}.",
                "Remove one of them, or correct it.",
            )
        yield line, trial


def _refuse_gaps(path: Path, rows: Iterable[tuple[int, Trial]]) -> Iterator[Trial]:
    """Where some of a policy's trials have a peak and a limit, a success that lacks them was most likely missed."""
    first_lines: dict[tuple, int] = {}
    for line, trial in rows:
        if not (lacking := None in trial.load) or trial.success:
            first_lines.setdefault((trial.task, trial.policy, lacking), line)
            blank, full = (first_lines.get((trial.task, trial.policy, unknown)) for unknown in (True, False))
            if blank and full:
                raise RateError(
                    f"Line {blank} of {path} is a success with no peak or no limit, and line {full} has both.",
                    "It needs its max_depth_mm and limit_mm, or their like for other pads.",
                )
        yield trial


def _find_header(path: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Its line's number, its delimiter and its columns. `lines` is left just after it."""
    nearest: list[str] = []
    for number, line in enumerate(itertools.islice(lines, _LINES_ABOVE_HEADER), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line.lstrip("\ufeff")], delimiter=delimiter, skipinitialspace=True), [])
            columns = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]
            if set(REQUIRED) <= set(columns):
                if len(lacking := {"max_depth_mm", "limit_mm"} - set(columns)) == 1:
                    raise RateError(
                        f"The trial log {path} has no column {lacking.pop()}.",
                        "CSSR needs both max_depth_mm and limit_mm. With neither, SR alone is scored.",
                    )
                if twice := [name for name in COLUMNS if columns.count(name) > 1]:
                    raise RateError(f"The trial log {path} has two columns called {twice[0]}.", "Remove one.")
                return number, delimiter, columns
            nearest = max(nearest, columns, key=lambda each: len(set(each) & set(REQUIRED)))
    missing = ", ".join(name for name in REQUIRED if name not in nearest)
    raise RateError(f"The trial log {path} has no column {missing}.", f"Its header needs {', '.join(REQUIRED)}.")


def _read_rows(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, Trial]]:
    above, delimiter, columns = _find_header(path, lines)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    for cells in rows:
        row = {name: cell.strip() for name, cell in zip(columns, cells, strict=False) if name in COLUMNS}
        if not any(row.values()) or all(cell.lower() == name for name, cell in row.items()):  # blank, or a header again
            continue
        source = f"Line {above + rows.line_num} of {path}"
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise RateError(f"{source} has more cells than the header.", f"Put any value with '{delimiter}' in quotes.")
        check_version(row.get("version"), TRIAL_LOG_VERSION, source)
        values: dict[str, Any] = {name: _from_cell(name, cell) for name, cell in row.items() if cell}
        try:
            yield above + rows.line_num, Trial(**values)
        except ValidationError as error:
            raise invalid(source, error, "Correct or remove it; success is true or false.") from None


def _to_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _from_cell(name: str, cell: str) -> str:
    if name in _TEXT:
        return sys.intern(cell.removeprefix("'") if _FORMULA.match(cell) else cell)
    if name in _WHOLE:
        return re.sub(r"(?<=\d)[,.\s'](?=\d{3}\b)", "", cell)  # a whole number's separators are between thousands
    return cell.replace(",", ".")  # no depth or force here runs to thousands
