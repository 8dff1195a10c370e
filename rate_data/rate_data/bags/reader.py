"""A bag as steps at a task's rate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rate_core import Observation, images, messages, topics
from rate_core.observation import Touch
from rate_core.rig import Rig
from rate_core.sampler import Sampler, StaleInputError
from rate_core.task import Task
from rate_core.timeouts import STALE_INPUT_NS
from rate_data.bags.command_log import Order
from rate_data.bags.frames import Frame, FrameDecoder
from rate_data.bags.messages import PATIENCE_NS, BagMessages
from rate_data.bags.spans import Span
from rate_data.bags.storage import Bag
from rate_data.sources.rendering import PadImages
from rate_data.streams import Health

_BUFFERED = 10_000  # messages on each topic


@dataclass(frozen=True)
class Step:
    """One step of a bag.

    Attributes:
        order: `None` where no command was in effect.
        active: Whether the arm's mode, if that is known, let it follow commands.
        jpegs: The files behind the cameras' images, where those were recorded as JPEG.
        gap: If steps are missing just before this one, which topic fell silent and when.
    """

    stamp_ns: int
    observation: Observation
    touch: dict[str, Touch]
    order: Order | None
    active: bool
    jpegs: dict[str, np.ndarray]
    gap: str


class BagReader:
    """Reads all of a bag, or one `span` of it. Whatever makes that unusable raises `ValueError`.

    Only header stamps align the topics: the times at which messages were logged may be on another clock.

    Attributes:
        messages: What the steps are made from.
        late_start: After `steps`, which topics began after the others, in words; empty if none did.
        early_end: After `steps`, the same for those that stopped before the others.
    """

    def __init__(self, bag: Bag, task: Task, rig: Rig, span: Span | None = None) -> None:
        self._task = task
        self.messages = BagMessages(bag, task, rig, span)
        self._names = {topic: self.messages.names[topic] for topic in self.messages.timelines}
        encodings = messages.image_encodings(task)
        self._decoders = {
            topic: FrameDecoder(name, encodings[topic]) for topic, name in self._names.items() if topic in encodings
        }
        self._pads = PadImages(task)
        self.late_start = self.early_end = ""

    def alerts(self) -> dict[int, float]:
        """The predicted alerts by their steps' stamps. An alert has no stamp, but follows each of the commands."""
        commands, alerts = (self.messages.read([topic]) for topic in (topics.COMMAND, topics.ALERT))
        return {
            messages.nanoseconds(command.header.stamp): alert.data
            for (*_, alert), (*_, command) in zip(list(alerts), commands, strict=False)
        }

    def health(self, first_ns: int, last_ns: int) -> dict[str, Health]:
        """After `steps`, how each sensor did from one step to another, by its topic in the bag."""
        healths = {topic: timeline.health(first_ns, last_ns) for topic, timeline in self.messages.timelines.items()}
        # Joint states are no frames: several drivers may share the topic, each at a rate of its own.
        healths[topics.JOINT_STATES] = replace(healths[topics.JOINT_STATES], dropped=0)
        return {self._names[topic]: health for topic, health in healths.items()}

    def remarks(self) -> Iterator[str]:
        """After `steps`, what was passed over or changed, as clauses."""
        yield from self.messages.remarks()
        for topic, decoder in self._decoders.items():
            if reasons := list(decoder.unusable.values()):
                yield f"{len(reasons)} unusable images on {self._names[topic]} were dropped ({reasons[0]})"
        yield from self._pads.notes

    def steps(self) -> Iterator[Step]:
        """Every step at which all the streams are fresh."""
        unusable, first_ns = "", 0
        for stamp_ns, sample, gap in self._samples():
            first_ns = first_ns or stamp_ns
            try:
                frames = {topic: decoder.frame(sample[topic], stamp_ns) for topic, decoder in self._decoders.items()}
            except ValueError as reason:
                # At the very start no earlier frame can stand in, so the steps begin a little later.
                unusable = unusable or gap or str(reason) * (stamp_ns - first_ns >= STALE_INPUT_NS)
                continue
            yield self._step(stamp_ns, frames, sample[topics.JOINT_STATES], unusable or gap)
            unusable = ""
        self.early_end = unusable or self.early_end

    def _step(self, stamp_ns: int, frames: dict[str, Frame], state: np.ndarray, gap: str) -> Step:
        cameras = {name: frames[topics.camera_image(name)] for name in self._task.cameras}
        touch, tactile = {}, {}
        for pad in self._task.tactile:
            fields = {name: frames.get(topics.tactile_field(pad, name)) for name in self._task.touch_fields}
            image = frames.get(topics.tactile_image(pad))
            stamps = {part.stamp_ns for part in (image, *fields.values()) if part is not None}
            reading = Touch(**{name: frame.pixels for name, frame in fields.items() if frame is not None})
            tactile[pad] = self._pads.image(pad, image and image.pixels, reading, simultaneous=len(stamps) == 1)
            touch[pad] = self._pads.with_shear(pad, tactile[pad], reading)
        files = {name: images.standard_jpeg(frame.message) for name, frame in cameras.items()}
        jpegs = {name: jpeg for name, jpeg in files.items() if jpeg is not None}
        observation = Observation({name: frame.pixels for name, frame in cameras.items()}, tactile, state)
        order = self.messages.commands.order(stamp_ns)
        return Step(stamp_ns, observation, touch, order, self.messages.commands.active(), jpegs, gap)

    def _samples(self) -> Iterator[tuple[int, dict[str, Any], str]]:
        """Each step's stamp, messages and `gap`. By then the commands that are stamped up to it have been read."""
        sampler = Sampler(self._names, self._task.period_ns, _BUFFERED)
        step_ns = first_ns = None
        gap = ""

        def due(margin_ns: int) -> Iterator[tuple[int, dict[str, Any], str]]:
            nonlocal step_ns, first_ns, gap
            while step_ns := step_ns or sampler.first_step():
                first_ns = first_ns or step_ns
                if step_ns + margin_ns > (sampler.complete_until() or 0):
                    return
                try:
                    yield step_ns, sampler.sample(step_ns), gap
                    step_ns, gap = step_ns + self._task.period_ns, ""
                except StaleInputError as stale:
                    seconds = max(step_ns - first_ns - STALE_INPUT_NS, 0) / 1e9
                    gap = gap or f"there is a gap in {self._list(stale.streams)} at {seconds:.1f} s"
                    sampler.drop_until(step_ns, self._names)
                    step_ns = None  # go on from wherever the streams begin again, however far off that is

        for topic, stamp_ns, value in self.messages.readings():
            sampler.add(topic, stamp_ns, value)
            sampler.drop_until(stamp_ns - PATIENCE_NS, [topic])
            yield from due(STALE_INPUT_NS)  # a command is logged after the frames whose stamp it bears
        yield from due(0)
        timelines = self.messages.timelines
        last_ns = max(timeline.newest_ns for timeline in timelines.values())
        if early := [
            topic for topic, timeline in timelines.items() if last_ns - timeline.newest_ns > 2 * STALE_INPUT_NS
        ]:
            gap = f"{self._list(early)} stops before the other topics do"
        self.early_end = gap
        began_ns = {self._names[topic]: timeline.stamps_ns[0] for topic, timeline in timelines.items()}
        if (late_ns := max(began_ns.values()) - min(began_ns.values())) > 2 * STALE_INPUT_NS:
            self.late_start = f"{max(began_ns, key=began_ns.__getitem__)} begins {late_ns / 1e9:.1f} s late"

    def _list(self, defaults: list[str]) -> str:
        return ", ".join(self._names[topic] for topic in defaults)
