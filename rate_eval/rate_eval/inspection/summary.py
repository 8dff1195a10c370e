"""Each episode in figures, and what about it deserves a look."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rate_core.task import Task
from rate_core.timeouts import STALE_INPUT_NS
from rate_core.touch import UNITS
from rate_data.episode import standing_still
from rate_data.joint_checks import joint_faults, unit_doubt
from rate_eval.inspection.review import Review

_OUTLIER_DEVIATIONS = 3.5
_FEWEST_FOR_OUTLIERS = 5
_LEAST_SPREAD = 0.1  # of the median, so that a very even dataset has no outliers a hair's breadth out
_FROZEN_S = 0.5
_COMPARED = {
    "seconds": "length",
    "peak_depth_mm": "peak depth",
    "peak_shear_mm": "peak shear",
    "peak_change": "peak change",
}


@dataclass
class Summary:
    """Figures are `None` where they are not known."""

    name: str
    excluded: bool
    flags: list[str] = field(default_factory=list)
    steps: int | None = None
    seconds: float | None = None
    rate_hz: float | None = None  # of the slowest sensor
    dropped: int | None = None
    longest_gap_ms: float | None = None
    peak_depth_mm: float | None = None
    peak_shear_mm: float | None = None
    peak_change: float | None = None  # grey levels
    operator_share: float | None = None
    held_out: bool = False
    sound: bool = False  # whether nothing is flagged in the episode itself, whatever a policy makes of it
    error: float | None = None  # the policy's mean error, in `error_unit`
    standing_error: float | None = None  # that of a policy that only stands still


def error_unit(task: Task) -> str:
    """What `Summary.error` is in."""
    return "mm at the tool" if task.robot_model else "thousandths of a joint's unit"


def summarise(
    task: Task, reviews: Mapping[Path, Review | str], excluded: Collection[Path], held_out: Collection[str]
) -> list[Summary]:
    """One for each of `reviews`. Outliers are judged against the episodes that are not excluded."""
    summaries, originals = [], dict[bytes, str]()
    for path, review in reviews.items():
        summary = Summary(path.stem, path in excluded, held_out=path.name in held_out)
        summaries.append(summary)
        if isinstance(review, str):
            summary.flags.append(review)
            continue
        _measure(review, summary)
        summary.flags += _faults(task, review, summary)
        if not summary.excluded and (original := originals.setdefault(review.identity, path.stem)) != path.stem:
            summary.flags.append(f"a copy of {original}")
    for figure, words in _COMPARED.items():
        _flag_outliers(summaries, figure, words)
    for summary in summaries:
        summary.sound = not summary.flags
    _flag_outliers(summaries, "error", "policy error")
    return summaries


def _measure(review: Review, summary: Summary) -> None:
    healths = review.streams.values()
    summary.steps, summary.seconds = len(review.state), len(review.state) / review.task.rate_hz
    summary.rate_hz = min((health.rate_hz for health in healths), default=review.task.rate_hz)
    if healths:
        summary.dropped = sum(health.dropped for health in healths)
        summary.longest_gap_ms = max(health.longest_gap_ms for health in healths)
    peaks = {name: float(series.max()) for name, series in review.peaks.items()}
    summary.peak_depth_mm, summary.peak_shear_mm = peaks.get("depth"), peaks.get("shear")
    summary.peak_change = peaks.get("change")
    summary.operator_share = float(review.operator.mean())
    if len(review.predicted) and review.taught.any():
        series = (review.action, review.predicted, review.state)
        recorded, predicted, state = (_places(review.task, each[review.taught]) for each in series)
        summary.error, summary.standing_error = (
            1000 * float(np.linalg.norm(guess - recorded, axis=1).mean()) for guess in (predicted, state)
        )


def _places(task: Task, positions: np.ndarray) -> np.ndarray:
    return robot.tool_position(positions) if (robot := task.robot_model) else positions


def _faults(task: Task, review: Review, summary: Summary) -> Iterator[str]:
    if differences := task.differences(review.task):
        yield f"made for another task file than the rest, with {differences[0].partition(', where')[0]}"
    found = [
        *review.faults,
        *joint_faults(review.task, review.state, review.action),
        unit_doubt(review.task, review.state),
    ]
    yield from filter(None, dict.fromkeys(found))
    scored, limit = review.task.touch_fields[0], review.task.safe_limit
    if limit is not None and scored in review.peaks and review.peaks[scored].max() >= limit:
        yield f"over the {scored} limit of {limit} {UNITS[scored]}"
    if summary.dropped:
        yield f"{summary.dropped} messages dropped"
    if 1e6 * (summary.longest_gap_ms or 0) > STALE_INPUT_NS / 2:
        yield f"a gap of {summary.longest_gap_ms:.0f} ms"
    if (summary.rate_hz or 0) < 0.9 * review.task.rate_hz:
        yield f"a sensor runs at only {summary.rate_hz:g} Hz"
    for name, repeats in review.frozen.items():
        if not review.simulated and repeats > _FROZEN_S * review.task.rate_hz:
            yield f"the {name} camera is frozen for {repeats / review.task.rate_hz:.1f} s"
    taught = review.taught[review.used]
    actions = review.action[review.used]
    actions = actions[taught]
    still = standing_still(actions)[1:]
    if 2 * still.sum() > len(still):
        yield f"it stands still for {still.mean():.0%} of the steps that training reads, which a policy learns too"


def _flag_outliers(summaries: Sequence[Summary], figure: str, words: str) -> None:
    known = [(summary, value) for summary in summaries if (value := getattr(summary, figure)) is not None]
    values = np.array([value for summary, value in known if not summary.excluded])
    if len(values) < _FEWEST_FOR_OUTLIERS:
        return
    median = np.median(values)
    spread = max(1.4826 * np.median(np.abs(values - median)), _LEAST_SPREAD * median)  # as a standard deviation
    for summary, value in known:
        if abs(value - median) > _OUTLIER_DEVIATIONS * spread:
            summary.flags.append(f"its {words} is an outlier: {value:.3g}, where {median:.3g} is usual")
