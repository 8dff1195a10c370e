"""Series over time, scaled for the `chart` macro in `templates/macros.html`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rate_core.rig import Limits
from rate_core.task import Task
from rate_core.touch import UNITS
from rate_data.episode import runs

_SIDE = 1000  # of the square that points are given in
_LEAST_RANGE = 0.002  # so that a still joint's noise does not fill its chart
_MOST_POINTS = 400
_MOST_TICKS = 6
Masks = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Chart:
    """Series and shades go by their names in the legend, whose first words are also their CSS classes.

    Attributes:
        lines: Each series' SVG points, in one piece for each stretch in which it is known.
        limits: The value and the height of each level line.
        shades: The start and the width of each stretch.
        ticks: The time axis, as seconds and percent of the width.
    """

    title: str
    low: float
    high: float
    lines: dict[str, list[str]]
    limits: dict[str, tuple[float, float]]
    shades: dict[str, list[tuple[float, float]]]
    ticks: list[tuple[float, float]]


def chart(
    title: str,
    series: Mapping[str, np.ndarray],
    seconds: tuple[float, float],
    span: tuple[float, float] | None = None,
    limits: Mapping[str, float] | None = None,
    shades: Masks | None = None,
) -> Chart:
    """`series`, each (T,) with NaN where it is not known, on one scale that covers `span` and the `limits`."""
    covered = np.concatenate([*series.values(), span or (), list((limits or {}).values())])
    low, high = float(np.nanmin(covered)), float(np.nanmax(covered))
    slack = max(_LEAST_RANGE - (high - low), 0) / 2
    low, high = low - slack, high + slack
    scale = _SIDE / (high - low)
    return Chart(
        title,
        low,
        high,
        lines={name: _points(scale * (high - values)) for name, values in series.items()},
        limits={name: (value, round(scale * (high - value))) for name, value in (limits or {}).items()},
        shades={name: _stretches(mask) for name, mask in (shades or {}).items() if mask.any()},
        ticks=_ticks(*seconds),
    )


def load_chart(
    task: Task,
    field: str,
    peaks: np.ndarray,
    seconds: tuple[float, float],
    guard: Limits,
    shades: Masks | None = None,
) -> Chart:
    """The worst pad's peak of one field, against the task's limit and the touch guard's."""
    limits = {"task limit": task.contact.safe_limit(field), "guard limit": guard.hard_limit(field)}
    known = {name: value for name, value in limits.items() if value is not None}
    return chart(f"peak {field}, {UNITS[field]}", {"measured": peaks}, seconds, (0, 0), known, shades)


def step_shades(operator: np.ndarray, marked: np.ndarray, used: np.ndarray) -> Masks:
    """From who had the arm, `Marks.severities`, and the steps that training reads."""
    left_out = np.isin(np.arange(len(marked)), used, invert=True)
    corrections = operator & ~operator.all()
    return {"operator": corrections, "risky": marked == 1, "benign": marked == 0, "unused in training": left_out}


def _points(heights: np.ndarray) -> list[str]:
    pieces = (start + _thin(heights[start:end]) for start, end in runs(np.isfinite(heights)))
    return [
        " ".join(f"{_SIDE * (step + 0.5) / len(heights):.0f},{heights[step]:.0f}" for step in steps.tolist())
        for steps in pieces
    ]


def _stretches(mask: np.ndarray) -> list[tuple[float, float]]:
    return [(round(start, 1), round(end - start, 1)) for start, end in (runs(mask) * _SIDE / len(mask)).tolist()]


def _ticks(start: float, end: float) -> list[tuple[float, float]]:
    """At a round interval."""
    least = (end - start) / _MOST_TICKS
    interval = next(each for each in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if each >= least)
    times = interval * np.arange(np.ceil(start / interval), np.floor(end / interval) + 1)
    return [(time + 0.0, round(100 * (time - start) / (end - start), 1)) for time in times.tolist()]


def _thin(values: np.ndarray) -> np.ndarray:
    """Few enough steps to draw, among which every peak is."""
    if len(values) <= _MOST_POINTS:
        return np.arange(len(values))
    parts = np.array_split(np.arange(len(values)), _MOST_POINTS // 2)
    return np.unique([part[pick(values[part])] for part in parts for pick in (np.argmin, np.argmax)])
