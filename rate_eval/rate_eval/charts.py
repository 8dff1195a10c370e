"""Series over time, scaled for the `chart` macro in `templates/macros.html`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

_SIDE = 1000  # of the square that points are given in
_LEAST_RANGE = 0.002  # so that a still joint's noise does not fill its chart
_MOST_POINTS = 400


@dataclass(frozen=True)
class Chart:
    """`lines` gives each series' SVG points, by a name that is also its CSS class."""

    title: str
    low: float
    high: float
    lines: dict[str, str]


def chart(title: str, series: Mapping[str, np.ndarray], span: tuple[float, float] | None = None) -> Chart:
    """`series`, each (T,), on one scale that covers at least `span`."""
    low = min(*(float(values.min()) for values in series.values()), span[0] if span else np.inf)
    high = max(*(float(values.max()) for values in series.values()), span[1] if span else low)
    slack = max(_LEAST_RANGE - (high - low), 0) / 2
    low, high, lines = low - slack, high + slack, {}
    for name, values in series.items():
        steps = _thin(values)
        xs, ys = _SIDE * (steps + 0.5) / len(values), _SIDE * (high - values[steps]) / (high - low)
        lines[name] = " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True))
    return Chart(title, low, high, lines)


def stretches(mask: np.ndarray) -> list[tuple[float, float]]:
    """The start and width of each run of `mask`, (T,), on a chart's scale."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2) * _SIDE / len(mask)
    return [(round(start, 1), round(end - start, 1)) for start, end in edges.tolist()]


def _thin(values: np.ndarray) -> np.ndarray:
    """Few enough steps to draw, among which every peak is."""
    if len(values) <= _MOST_POINTS:
        return np.arange(len(values))
    parts = np.array_split(np.arange(len(values)), _MOST_POINTS // 2)
    return np.unique([part[pick(values[part])] for part in parts for pick in (np.argmin, np.argmax)])
