"""A bag as steps at a task's rate."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from rate_core import Observation, images, messages, topics
from rate_core.rig import Rig
from rate_core.sampler import MAX_AGE_NS, Sampler, StaleInputError
from rate_core.task import Task
from rate_data.bags.codec import deserialise
from rate_data.bags.command_log import COMMAND_TOPICS, CommandLog, Order
from rate_data.bags.selection import select_topics
from rate_data.bags.storage import Bag
from rate_data.episode import Felt
from rate_data.sources.rendering import fill_in_touch
from rate_data.streams import Health, StreamWatch

_BUFFERED = 512  # messages on each topic, while a slower topic catches up


@dataclass(frozen=True)
class Step:
    """One step of a bag.

    Attributes:
        order: `None` where no command was in effect.
        jpegs: The files behind the cameras' images, where those were recorded as JPEG.
        gap: If steps are missing just before this one, which topic fell silent and when.
    """

    stamp_ns: int
    observation: Observation
    touch: dict[str, Felt]
    order: Order | None
    jpegs: dict[str, np.ndarray]
    gap: str


class BagReader:
    """Whatever makes the bag unusable raises `ValueError`.

    Only header stamps align the topics: the times at which messages were logged may be on another clock.

    Attributes:
        simulated: Whether the bag was recorded on a simulated clock.
        commanded: Whether it holds any commands.
        unstamped: After `steps`, how many messages were dropped for a zero stamp.
        early_end: After `steps`, which topics stopped before the others, in words; empty if none did.
        last_command_ns: After `steps`, the newest stamp of any command.
    """

    def __init__(self, bag: Bag, task: Task, rig: Rig) -> None:
        self._bag, self._task = bag, task
        self._chosen = select_topics(bag.counts, task, rig)
        sensors = (*topics.observed(task), *topics.touch_fields(task))
        self._streams = [topic for topic in sensors if topic in self._chosen]
        self._watches: dict[str, StreamWatch] = defaultdict(StreamWatch)
        self.simulated = any(topic == topics.CLOCK for topic, _ in bag.counts)
        self.commanded = not self._chosen.keys().isdisjoint(COMMAND_TOPICS)
        self.unstamped, self.early_end, self.last_command_ns = 0, "", 0

    def alerts(self) -> list[float]:
        """The predicted alerts, one for each command of a policy that has an alert head."""
        return [message.data for _, _, message in self._messages([topics.ALERT])]

    def health(self) -> dict[str, Health]:
        """After `steps`, how each sensor did, by its topic in the bag."""
        return {self._chosen[topic].name: self._watches[topic].health() for topic in self._streams}

    def steps(self) -> Iterator[Step]:
        """Every step at which all the streams are fresh."""
        commands, task = CommandLog(self._task.period_ns), self._task
        for stamp_ns, sample, gap in self._samples(commands):
            pixels = {topic: self._decode(topic, sample[topic]) for topic in sample if topic != topics.JOINT_STATES}
            touch = {
                pad: Felt(pixels.get(topics.tactile_depth(pad)), pixels.get(topics.tactile_shear(pad)))
                for pad in task.tactile
            }
            for pad, felt in touch.items():
                topic = topics.tactile_image(pad)
                pixels[topic] = fill_in_touch(pixels.get(topic), felt, task)
            files = {name: images.standard_jpeg(sample[topics.camera_image(name)]) for name in task.cameras}
            jpegs = {name: jpeg for name, jpeg in files.items() if jpeg is not None}
            observation = messages.to_observation(task, sample | pixels)
            yield Step(stamp_ns, observation, touch, commands.order(stamp_ns), jpegs, gap)

    def _decode(self, topic: str, message: Any) -> np.ndarray:
        chosen = self._chosen[topic]
        return messages.decode_image(chosen.name, {chosen.name: message}, chosen.encodings or images.COLOUR)

    def _samples(self, commands: CommandLog) -> Iterator[tuple[int, dict[str, Any], str]]:
        """Each step's stamp, messages and `gap`. By then `commands` has been given all that are stamped up to it."""
        sampler = Sampler(self._streams, self._task.period_ns, _BUFFERED)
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
                    seconds = max(step_ns - first_ns - MAX_AGE_NS, 0) / 1e9
                    gap = gap or f"there is a gap in {self._names(stale.streams)} at {seconds:.1f} s"
                    sampler.drop_until(step_ns)
                    step_ns = None  # go on from wherever the streams begin again, however far off that is

        for topic, stamp_ns, value in self._stamped(commands):
            sampler.add(topic, stamp_ns, value)
            yield from due(MAX_AGE_NS)  # a command is logged after the frames whose stamp it bears
        yield from due(0)
        last_ns = max(self._watches[topic].last_ns for topic in self._streams)
        if early := [topic for topic in self._streams if last_ns - self._watches[topic].last_ns > 2 * MAX_AGE_NS]:
            gap = f"{self._names(early)} stops before the other topics do"
        self.early_end = gap

    def _stamped(self, commands: CommandLog) -> Iterator[tuple[str, int, Any]]:
        """Each sensor's topic, stamp and value, in the order logged. Images stay messages until a step needs them."""
        joints = messages.JointReader(self._task.joints, self._task.gripper_joints)
        newest_ns = 0
        for topic, logged_ns, message in self._messages([*self._streams, *COMMAND_TOPICS, topics.MODE]):
            if topic == topics.MODE:
                commands.add_mode(message.data, newest_ns)
                continue
            stamp_ns, value = messages.nanoseconds(message.header.stamp), None
            try:
                if topic in COMMAND_TOPICS:
                    command = messages.message_to_trajectory(message, self._task.joints, newest_ns)
                    commands.add_command(topic, command)
                    self.last_command_ns = max(self.last_command_ns, command.stamp_ns)
                elif not stamp_ns:  # from before the clock began
                    self.unstamped += 1
                elif topic != topics.JOINT_STATES:
                    value = message
                elif (reading := joints.read(message)) is not None:
                    value = reading[1]
            except ValueError as reason:
                raise ValueError(f"a message on {self._names([topic])} is unusable: {reason}") from None
            if stamp_ns and (value is not None or topic in COMMAND_TOPICS):
                newest_ns = max(newest_ns, stamp_ns)
                self._watches[topic].add(stamp_ns, logged_ns)
            if value is not None:
                yield topic, stamp_ns, value
        if joints.missing and (len(joints.missing) < len(self._task.joints) or not self.unstamped):
            raise ValueError(f"{self._names([topics.JOINT_STATES])} lacks {', '.join(joints.missing)}")
        if unstamped := [topic for topic in self._streams if topic not in self._watches]:
            raise ValueError(f"no message on {self._names(unstamped)} has both a stamp and what the task needs")
        self._check_clocks()

    def _check_clocks(self) -> None:
        """Topics on one clock all reach the bag about equally long after their stamps."""
        ordered = sorted((watch.health().offset_ms, topic) for topic, watch in self._watches.items())
        for (shorter_ms, ahead), (longer_ms, behind) in pairwise(ordered):
            if 1e6 * (longer_ms - shorter_ms) > MAX_AGE_NS:
                raise ValueError(
                    f"the stamps on {self._names([behind])} are {(longer_ms - shorter_ms) / 1e3:.2f} s behind those "
                    f"on {self._names([ahead])}, so their clocks differ"
                )

    def _messages(self, wanted: list[str]) -> Iterator[tuple[str, int, Any]]:
        defaults = {self._chosen[topic].name: topic for topic in wanted if topic in self._chosen}
        for name, type_name, logged_ns, serialised in self._bag.rows(defaults.keys()):
            try:
                yield defaults[name], logged_ns, deserialise(serialised, type_name)
            except ValueError as reason:
                raise ValueError(f"a message on {name} is unusable: {reason}") from None

    def _names(self, defaults: list[str]) -> str:
        return ", ".join(self._chosen[topic].name for topic in defaults)
