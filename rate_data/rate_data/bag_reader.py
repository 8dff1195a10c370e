"""A bag as the steps of an episode."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader

from rate_core import Observation, messages, topics
from rate_core.observation import Touch
from rate_core.rig import Rig
from rate_core.sampler import MAX_AGE_NS, Sampler, StaleInputError
from rate_core.task import Task
from rate_data.command_log import COMMAND_TOPICS, CommandLog
from rate_data.takes import typestore
from rate_perception.gelsight import render

_BUFFERED = 512  # messages on each topic, while a slower topic catches up


@dataclass(frozen=True)
class Step:
    """One step of a bag. `action` is `None` where no command was in effect."""

    stamp_ns: int
    observation: Observation
    touch: dict[str, Touch]
    action: np.ndarray | None


class BagReader:
    """Reads an open bag. Whatever makes the bag unusable raises `ValueError`.

    Only header stamps align the topics: the times at which messages were logged may be on another clock.

    Attributes:
        simulated: Whether the bag was recorded on a simulated clock.
        commanded: Whether it holds any commands.
    """

    def __init__(self, reader: Reader, task: Task, rig: Rig) -> None:
        self._reader, self._task, self._rig = reader, task, rig
        present = {connection.topic: connection.msgtype for connection in reader.connections if connection.msgcount}
        self._recorded = {
            topic for topic, name in topics.message_types(task).items() if present.get(rig.topic(topic)) == name
        }
        rendered = {topics.tactile_image(pad) for pad in task.tactile} - self._recorded
        self._streams = [
            topic for topic in (*topics.observed(task), *topics.touch_fields(task)) if topic not in rendered
        ]
        if missing := [rig.topic(topic) for topic in self._streams if topic not in self._recorded]:
            has = ", ".join(f"{topic} ({name})" for topic, name in sorted(present.items())) or "no messages"
            raise ValueError(f"it lacks {', '.join(missing)}; it has {has}")
        self.simulated = topics.CLOCK in present
        self.commanded = not self._recorded.isdisjoint(COMMAND_TOPICS)

    def alerts(self) -> list[float]:
        """The predicted alerts, one for each command of a policy that has an alert head."""
        return [message.data for _, _, message in self._messages([topics.ALERT])]

    def steps(self) -> Iterator[Step]:
        """Every step for which all the streams have begun."""
        commands = CommandLog(self._task.period_ns)
        for stamp_ns, sample in self._samples(commands):
            touch = {pad: _to_touch(pad, sample) for pad in self._task.tactile}
            missing = [pad for pad in touch if topics.tactile_image(pad) not in sample]
            rendered = {topics.tactile_image(pad): render(touch[pad], self._task.rendering) for pad in missing}
            observation = messages.to_observation(self._task, sample | rendered)
            yield Step(stamp_ns, observation, touch, commands.action(stamp_ns))

    def _samples(self, commands: CommandLog) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each step's stamp and messages. By then `commands` has been given all that are stamped up to it."""
        sampler = Sampler(self._streams, self._task.period_ns, _BUFFERED)
        step_ns = first_ns = None
        newest_ns: dict[str, int] = {}

        def due(margin_ns: int) -> Iterator[tuple[int, dict[str, Any]]]:
            nonlocal step_ns, first_ns
            if step_ns is None:
                step_ns = first_ns = sampler.first_step()
            while step_ns is not None and step_ns + margin_ns <= (sampler.complete_until() or 0):
                try:
                    yield step_ns, sampler.sample(step_ns)
                except StaleInputError as stale:
                    names = ", ".join(map(self._rig.topic, stale.streams))
                    raise ValueError(
                        f"there is a gap in {names} at {(step_ns - (first_ns or 0)) / 1e9:.1f} s"
                    ) from None
                step_ns += self._task.period_ns

        for topic, stamp_ns, value in self._stamped(commands):
            sampler.add(topic, stamp_ns, value)
            newest_ns[topic] = stamp_ns
            yield from due(MAX_AGE_NS)  # a command is logged after the frames whose stamp it bears
        yield from due(0)
        last_ns = max(newest_ns.values(), default=0)
        if early := [topic for topic in self._streams if last_ns - newest_ns.get(topic, 0) > 2 * MAX_AGE_NS]:
            raise ValueError(f"{', '.join(map(self._rig.topic, early))} stops before the other topics do")

    def _stamped(self, commands: CommandLog) -> Iterator[tuple[str, int, Any]]:
        """Each sensor's topic, stamp and value, in the order logged. Images stay messages until a step needs them."""
        joints = messages.JointReader(self._task.joints, self._task.gripper_joints)
        lags: dict[str, list[int]] = defaultdict(list)
        newest_ns = 0
        for topic, logged_ns, message in self._messages([*self._streams, *COMMAND_TOPICS, topics.MODE]):
            if topic == topics.MODE:
                commands.add_mode(message.data, newest_ns)
                continue
            stamp_ns = messages.nanoseconds(message.header.stamp)
            try:
                if topic in COMMAND_TOPICS:
                    commands.add_command(topic, messages.message_to_trajectory(message, self._task.joints, newest_ns))
                elif stamp_ns and topic != topics.JOINT_STATES:  # a zero stamp is from before the clock began
                    yield topic, stamp_ns, message
                elif stamp_ns and (reading := joints.read(message)) is not None:
                    yield topic, *reading
            except ValueError as reason:
                raise ValueError(f"a message on {self._rig.topic(topic)} is unusable: {reason}") from None
            if stamp_ns:
                newest_ns = max(newest_ns, stamp_ns)
                lags[topic].append(logged_ns - stamp_ns)
        if joints.missing:
            raise ValueError(f"{self._rig.topic(topics.JOINT_STATES)} lacks {', '.join(joints.missing)}")
        self._check_clocks(lags)

    def _check_clocks(self, lags: dict[str, list[int]]) -> None:
        """Topics on one clock all reach the bag about equally long after their stamps."""
        ordered = sorted((np.median(values), topic) for topic, values in lags.items())
        for (shorter, ahead), (longer, behind) in pairwise(ordered):
            if longer - shorter > MAX_AGE_NS:
                raise ValueError(
                    f"the stamps on {self._rig.topic(behind)} are {(longer - shorter) / 1e9:.2f} s behind those on "
                    f"{self._rig.topic(ahead)}, so their clocks differ"
                )

    def _messages(self, wanted: list[str]) -> Iterator[tuple[str, int, Any]]:
        defaults = {self._rig.topic(topic): topic for topic in wanted if topic in self._recorded}
        connections = [connection for connection in self._reader.connections if connection.topic in defaults]
        unread = sum(connection.msgcount for connection in connections)
        with reading_bag():
            for connection, logged_ns, serialised in self._reader.messages(connections) if connections else ():
                unread -= 1
                yield defaults[connection.topic], logged_ns, _deserialise(serialised, connection.msgtype)
        if unread > 0:
            raise ValueError(f"it is damaged: {unread} of the messages that it lists are not there")


@contextmanager
def reading_bag() -> Iterator[None]:
    """Damage surfaces as whatever the decompressor or parser happens to raise. Make that a `ValueError`."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"it is damaged or incomplete: {error}") from None


def _deserialise(serialised: bytes, name: str) -> Any:
    """Below `deserialize_cdr`, which refuses the padding that `rclpy.serialization` leaves after a message."""
    definition = typestore().get_msgdef(name)
    read = definition.deserialize_cdr_le if serialised[1] else definition.deserialize_cdr_be
    return read(serialised[4:], 0, definition.cls, typestore())[0]


def _to_touch(pad: str, sample: dict[str, Any]) -> Touch:
    depth = messages.decode_image(topics.tactile_depth(pad), sample, messages.DEPTH)
    shear = messages.decode_image(topics.tactile_shear(pad), sample, messages.SHEAR)
    if depth.shape != shear.shape[:2]:
        raise ValueError(f"the {pad} pad's depth is {depth.shape} and its shear {shear.shape[:2]}")
    return Touch(depth, shear)
