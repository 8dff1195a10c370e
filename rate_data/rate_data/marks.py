"""What a user has marked in an episode. The marks lie in a file beside it, so the episode is never changed."""

from pathlib import Path
from typing import Literal

import numpy as np
import yaml
from pydantic import Field, NonNegativeInt, model_validator

from rate_core import RateError
from rate_core.files import atomic
from rate_core.schema import MAX_FILE_BYTES, Schema, check_version, read_yaml, validate
from rate_data.episode import Episode

MARKS_VERSION = 1
Label = Literal["risky", "benign"]
_CURE = "Correct that file, or delete it and mark the episode again with `rate replay`."


class Span(Schema):
    """The steps from `start` up to, and not including, `end`."""

    start: NonNegativeInt
    end: NonNegativeInt

    @model_validator(mode="after")
    def _check_order(self) -> "Span":
        if self.end <= self.start:
            raise ValueError("end must be greater than start")
        return self


class LabelledSpan(Span):
    label: Label


class Marks(Schema):
    """`trim` is the part to keep. Where `spans` overlap, the later one counts."""

    version: int = Field(ge=1, le=MARKS_VERSION)
    trim: Span | None = None
    spans: tuple[LabelledSpan, ...] = ()

    def kept(self, length: int) -> range:
        """The steps that the trim leaves of an episode of `length`."""
        return range(length) if self.trim is None else range(self.trim.start, self.trim.end)

    def severities(self, length: int) -> np.ndarray:
        """1 at risky steps, 0 at benign ones and NaN at the rest, (length,)."""
        marked = np.full(length, np.nan, np.float32)
        for span in self.spans:
            marked[span.start : span.end] = span.label == "risky"
        return marked


NO_MARKS = Marks(version=MARKS_VERSION)


def relabel(severity: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """`severity`, with `Marks.severities` in its place wherever a step is marked."""
    return np.where(np.isnan(marked), severity, marked)


def marks_path(episode: Episode) -> Path:
    return episode.path.with_suffix(".marks.yaml")


def read_marks(episode: Episode) -> Marks:
    """An episode with no marks file has `NO_MARKS`."""
    if not (path := marks_path(episode)).exists():
        return NO_MARKS
    values, source = read_yaml(path, "marks file"), f"The marks file {path}"
    check_version(values.get("version"), MARKS_VERSION, source)
    return _check_fit(validate(Marks, values, source, _CURE), episode)


def write_marks(episode: Episode, marks: Marks) -> None:
    """Replace the episode's marks."""
    values = _check_fit(marks, episode).model_dump(mode="json", exclude_none=True)
    if len(text := yaml.safe_dump(values, default_flow_style=None, sort_keys=False).encode()) > MAX_FILE_BYTES:
        raise RateError(f"{episode.path.name} has too many marks.", "Remove some, or mark longer spans.")
    with atomic(marks_path(episode)) as scratch:
        scratch.write_bytes(text)


def _check_fit(marks: Marks, episode: Episode) -> Marks:
    if (end := max((span.end for span in (marks.trim, *marks.spans) if span), default=0)) > len(episode):
        raise RateError(f"{marks_path(episode)} marks up to step {end}, and its episode has {len(episode)}.", _CURE)
    return marks
