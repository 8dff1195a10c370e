"""What the formats share whose episodes are already rows at a fixed rate."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rate_core import Observation
from rate_core.observation import Touch
from rate_core.task import Task
from rate_core.timeouts import STALE_INPUT_NS
from rate_data.episode import FIELDS
from rate_data.episode_writer import EpisodeWriter
from rate_data.file_kinds import listing
from rate_data.sources.keys import Part
from rate_data.sources.rendering import PadImages
from rate_data.sources.source import NEXT_STATE

METRES = {"m": 1.0, "mm": 1e-3, "um": 1e-6}
_SHAPES = {"image": "(H, W, 3) uint8", "depth": "(H, W)", "shear": "(H, W, 2)"}
_CHANNELS = {"image": (1, 3, 4), "depth": (1,), "shear": (2,)}
_RATE_TOLERANCE = 0.05


@dataclass
class Table:
    """An episode. Each of `frames` yields one array a row: a picture, or lengths in metres."""

    state: np.ndarray
    action: np.ndarray | None
    frames: dict[Part, Iterable[np.ndarray]] = field(default_factory=dict)
    operator: np.ndarray | None = None
    times: np.ndarray | None = None  # of the rows, in seconds
    notes: list[str] = field(default_factory=list)  # read once the frames have been
    unused_commands: Sequence[str] = ()  # the keys that may hold the action, where there is none


def side_by_side(series: dict[str, np.ndarray]) -> np.ndarray:
    """The columns of every series, by key, as one array (T, columns)."""
    for key, values in series.items():
        if values.dtype.kind not in "fiub" or not values.size or not values.ndim or np.squeeze(values[0]).ndim > 1:
            raise ValueError(f"{key} is {values.shape} {values.dtype}, and not a row of numbers for each step")
    if len({len(values) for values in series.values()}) > 1:
        raise ValueError(" and ".join(f"{key} has {len(values)} rows" for key, values in series.items()))
    return np.hstack([values.reshape(len(values), -1) for values in series.values()], dtype=float)


def copy_table(task: Task, table: Table, writer: EpisodeWriter) -> None:
    """Write every row that has an action."""
    state, action = table.state, table.action
    if table.times is not None and len(table.times) > 1:
        writer.notes += _check_timing(task, np.diff(table.times))
    if action is None:
        action, unused = state[1:], listing(table.unused_commands)
        writer.notes.append(NEXT_STATE + (unused and f"; {unused} may hold commands, which `dataset.action` can name"))
    if len(state) - len(action) not in (0, 1) or len(action) < 2:  # the last state may have no action
        raise ValueError(f"it has {len(state)} states and {len(action)} actions, and needs two or more of each, alike")
    for what, values in (("state", state[: len(action)]), ("action", action)):
        for step, joint in np.argwhere(~np.isfinite(values))[:1]:
            raise ValueError(f"the {what} of {task.joints[joint]} is not finite at step {step}")
    streams = {part: _checked(task, part, frames, len(state)) for part, frames in table.frames.items()}
    pads = PadImages(task)
    for t in range(len(action)):
        row = {part: next(stream) for part, stream in streams.items()}
        touch = {pad: Touch(**{kind: row.get((pad, kind)) for kind in (*FIELDS, "change")}) for pad in task.tactile}
        observation = Observation(
            cameras={name: row[name, "image"] for name in task.cameras},
            tactile={pad: pads.image(pad, row.get((pad, "image")), reading) for pad, reading in touch.items()},
            state=state[t],
        )
        touch = {pad: pads.with_shear(pad, observation.tactile[pad], reading) for pad, reading in touch.items()}
        operator = table.operator is not None and bool(table.operator[t].any())
        writer.append(t * task.period_ns, observation, touch, action[t], operator=operator)
    for stream in streams.values():
        list(stream)  # to its end, where it checks its length
    writer.notes += [*filter(None, table.notes), *pads.notes]


def check_rate(task: Task, rate_hz: float) -> None:
    """Raise `ValueError` unless `rate_hz` is about the task's."""
    if not abs(rate_hz - task.rate_hz) <= _RATE_TOLERANCE * rate_hz:
        raise ValueError(f"it was saved at {rate_hz:.3g} Hz, and the task file has rate_hz: {task.rate_hz:g}")


def _check_timing(task: Task, intervals: np.ndarray) -> Iterator[str]:
    for row in np.flatnonzero(~((intervals > 0) & (intervals <= STALE_INPUT_NS / 1e9)))[:1]:
        change = f"{intervals[row]:+.3g} s at step {row + 1}"
        raise ValueError(f"its times stand still, go back, or have a gap of over 200 ms: they change by {change}")
    check_rate(task, rate_hz := 1 / float(np.median(intervals)))
    if lost := int((np.rint(intervals * rate_hz) - 1).clip(0).sum()):
        yield f"{lost} rows are missing, with a gap of {1000 * intervals.max():.0f} ms"


def _checked(task: Task, part: Part, frames: Iterable[np.ndarray], rows: int) -> Iterator[np.ndarray]:
    (name, kind), count = part, 0
    for frame in itertools.islice(frames, rows + 1):
        count += 1
        if (usual := _usual_layout(frame, kind) if kind in _SHAPES else frame) is None:
            raise ValueError(f"the {name} {kind} is {frame.shape} {frame.dtype}, and not {_SHAPES[kind]}")
        swapped = kind == "image" and task.dataset.channel_order == "bgr"
        yield np.ascontiguousarray(usual[..., ::-1] if swapped else usual)
    if count != rows:
        raise ValueError(f"the {name} {kind} has {count if count < rows else 'more'} frames, for {rows} states")


def _usual_layout(frame: np.ndarray, kind: str) -> np.ndarray | None:
    """From channels first or last, and a picture from grey, RGBA or fractions of one."""
    frame = frame[..., None] if frame.ndim == 2 else frame
    if frame.ndim == 3 and frame.shape[2] not in _CHANNELS[kind]:
        frame = frame.transpose(1, 2, 0)
    if frame.ndim != 3 or frame.shape[2] not in _CHANNELS[kind] or not frame.size:
        return None
    if kind != "image":
        return frame[..., 0] if kind == "depth" else frame
    if frame.dtype.kind == "f" and 0 <= frame.min() <= frame.max() <= 1:
        frame = np.rint(255 * frame).astype(np.uint8)
    return np.broadcast_to(frame[..., :3], (*frame.shape[:2], 3)) if frame.dtype == np.uint8 else None
