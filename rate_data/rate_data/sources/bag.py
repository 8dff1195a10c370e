"""rosbag2 bags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from rate_core import topics
from rate_core.rig import Rig
from rate_core.task import Task
from rate_core.timeouts import STALE_INPUT_NS
from rate_data.bags.command_log import COMMAND_TOPICS
from rate_data.bags.metadata import METADATA, listed_files
from rate_data.bags.reader import BagReader, Step
from rate_data.bags.recording_report import BAD, FAULT
from rate_data.bags.spans import Span, find_spans
from rate_data.bags.storage import FOR_EVER_NS, Bag, open_bag, storage_files
from rate_data.episode_writer import EpisodeWriter
from rate_data.sources.joints import to_task_units
from rate_data.sources.source import CUT_SHORT, NEXT_STATE, Source, Unusable, digest
from rate_data.streams import Health

_SPLIT_NS = 100_000_000  # the next file of a split bag begins within this of the last one's end
_HELD_RAD = 0.05  # a joint that rests this near the operator's last target is holding it
_NOTABLE_OFFSET_MS = 50


@dataclass(frozen=True)
class BagSource:
    """A bag, which is a folder or a file that stands alone, or one `span` of it."""

    path: Path
    files: tuple[Path, ...]
    span: Span | None = None
    number: int | None = None  # of the span, where the bag has several

    @property
    def label(self) -> str:
        return str(self.path) if self.number is None else f"{self.path}, episode {self.number}"

    @property
    def name(self) -> str:
        return self.path.name if self.number is None else f"{self.path.name}-{self.number:03d}"

    def identify(self) -> str:
        return digest(sorted(self.files), [] if self.number is None else [np.array(self.number)])[:8]

    def convert(self, task: Task, rig: Rig, writer: EpisodeWriter) -> None:
        with open_bag(self.files) as bag:
            reader = BagReader(bag, task, rig, self.span)
            commanded = reader.messages.has_commands()
            stamps_ns = _copy_steps(task, reader, writer, commanded=commanded, spanned=self.span is not None)
        writer.simulated, writer.renames = reader.messages.simulated, rig.topics
        writer.streams = reader.health(*stamps_ns)
        if bag.cut_short:
            seconds = (bag.last_ns - bag.first_ns) / 1e9
            writer.notes.append(f"{', '.join(bag.cut_short)} {CUT_SHORT}, and {seconds:.1f} s were recovered")
        late_start = "" if commanded else reader.late_start
        writer.notes += filter(None, (NEXT_STATE * (not commanded), late_start, *reader.remarks()))
        if self.number is not None and self.span is not None and self.span.end_ns == FOR_EVER_NS:
            writer.notes.append("the recording ends before the arm was stopped, so it may be unfinished")
        writer.notes += _health_remarks(writer.streams)
        if reader.messages.report is not None and (faults := reader.messages.report.faults()):
            writer.faults.append(f"the take is {BAD}: {'; '.join(faults)}")
        elif self.span is not None and self.span.fault:
            writer.faults.append(FAULT)


def split_at_modes(source: BagSource, rig: Rig) -> list[BagSource]:
    """A source for each time that the arm was started. A take stays whole, since its operator chose its ends."""
    try:
        with open_bag(source.files) as bag:
            spans = [] if bag.is_take else find_spans(bag, rig.topic(topics.MODE))
            spans = [span for span in spans if _has_commands(bag, rig, span)] or spans
    except (ValueError, OSError):
        return [source]  # converting it will give the reason
    numbers = range(len(spans)) if len(spans) > 1 else [None]
    return [replace(source, span=span, number=n) for span, n in zip(spans, numbers, strict=False)] or [source]


def _has_commands(bag: Bag, rig: Rig, span: Span) -> bool:
    return any(bag.rows([rig.topic(topic) for topic in COMMAND_TOPICS], span.start_ns, span.end_ns))


def find_bags(folder: Path) -> list[Source]:
    """The bags whose files lie directly in `folder`: usually one, but loose files may each be their own."""
    files = storage_files(folder)
    present = {name for path in files for name in (path.name, f"{path.name}.zstd", path.stem)}
    listed = listed_files(folder)
    # A bag that was renamed along with its files has all of them, under other names.
    if len(listed) > len(files) and (lost := [name for name in listed if name not in present]):
        return [Unusable(str(folder), f"its {METADATA} lists {', '.join(lost)}, which is not there")]
    own = all(re.match(rf"{re.escape(folder.name)}_\d+\.", path.name) for path in files)
    runs = [files] if own or listed or len(files) < 2 else _unbroken_runs(files)
    return [BagSource(folder if len(runs) == 1 else run[0], tuple(run)) for run in runs if run]


def _unbroken_runs(files: list[Path]) -> list[list[Path]]:
    spans, runs, end_ns = [], [], 0
    for path in files:
        try:
            with open_bag([path]) as bag:
                spans.append((bag.first_ns, bag.last_ns, path))
        except ValueError:
            runs.append([path])  # converting it will give the reason
    for index, (first_ns, last_ns, path) in enumerate(sorted(spans)):
        if not index or abs(first_ns - end_ns) > _SPLIT_NS:
            runs.append([])
        runs[-1].append(path)
        end_ns = last_ns
    return runs


def _copy_steps(
    task: Task, bag: BagReader, writer: EpisodeWriter, *, commanded: bool, spanned: bool
) -> tuple[int, int]:
    """Write from the first command until the last has lapsed, and return those steps' stamps.

    A gap matters only between them. With no commands, a span's mode says which steps count, and otherwise all do.
    """
    length, first_ns, last_ns, read_ns, gap, broken, operator = 0, 0, 0, 0, "", False, False
    first_sizes: list[tuple[int, ...]] = []
    for step, following in pairwise(chain(bag.steps(), [None])):
        assert step is not None
        active = step.order is not None and not step.order.lapsed if commanded else step.active or not spanned
        # The demonstration may have begun within a gap. The simulator leaves a harmless one at each reset.
        commanded_ns = bag.messages.commanded_ns
        begun = not spanned if commanded_ns is None else commanded_ns[0] < step.stamp_ns - task.period_ns
        if len(writer) or (begun and (active or step.order is not None)):
            gap = gap or step.gap
        sizes = [each.shape for felt in step.touch.values() for each in (felt.depth, felt.shear) if each is not None]
        if len(writer) and sizes != first_sizes:
            gap = gap or "a pad's depth or shear changes size"
        first_sizes = first_sizes if len(writer) else sizes
        broken |= active and bool(gap)
        # After a gap the rest is still read, since differing clocks look the same and are the better explanation.
        if not gap and (active or len(writer)) and (action := _action(task, step, following)) is not None:
            operator = operator if step.order is None else step.order.operator  # a pause is not a policy's turn
            observation = replace(step.observation, state=to_task_units(task, step.observation.state))
            writer.append(step.stamp_ns, observation, step.touch, action, operator=operator, jpegs=step.jpegs)
            first_ns, read_ns = first_ns or step.stamp_ns, step.stamp_ns
            length, last_ns = (len(writer), read_ns) if active else (length, last_ns)
    commanded_ns = bag.messages.commanded_ns
    if broken:
        raise ValueError(gap)
    if bag.early_end and (commanded_ns is None or commanded_ns[1] > read_ns + STALE_INPUT_NS):
        raise ValueError(bag.early_end)
    if bag.late_start and commanded_ns is not None and commanded_ns[0] < first_ns - 2 * STALE_INPUT_NS:
        raise ValueError(bag.late_start)
    if length < 2:
        reasons = ["it is shorter than two steps, counting those in which the arm followed commands", *bag.remarks()]
        raise ValueError("; ".join(reasons))
    writer.truncate(length)
    return first_ns, last_ns


def _action(task: Task, step: Step, following: Step | None) -> np.ndarray | None:
    order = step.order
    target = None if order is None else to_task_units(task, order.positions)
    if order is not None and not order.lapsed and not np.isnan(order.positions).any():
        return target
    if following is None:
        return None
    state = to_task_units(task, following.observation.state)
    if order is None or target is None:
        return state
    # A gripper's target lies beyond its fingers while it grips, so the state alone would loosen the grip.
    held = np.abs(target - state) < (_HELD_RAD if order.lapsed else np.inf)
    return np.where(held, target, state)


def _health_remarks(streams: dict[str, Health]) -> Iterator[str]:
    typical_ms = np.median([health.offset_ms for health in streams.values()])
    for topic, health in streams.items():
        if health.dropped:
            yield f"{topic} dropped {health.dropped} frames, with a gap of {health.longest_gap_ms:.0f} ms"
        if abs(offset_ms := health.offset_ms - typical_ms) > _NOTABLE_OFFSET_MS:
            yield f"{topic} is stamped {abs(offset_ms):.0f} ms {'behind' if offset_ms > 0 else 'ahead of'} the rest"
