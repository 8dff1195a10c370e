"""Records one bag for each episode."""

import pkgutil
import shutil
import time
from functools import partial
from pathlib import Path

from std_msgs.msg import String

from rate_core import RateError, topics
from rate_core.ros.inbox import Inbox
from rate_core.ros.node import RateNode
from rate_core.ros.process import run_node
from rate_core.status import Level, NodeStatus, State
from rate_data.bags.codec import COMPRESSED_IMAGE, read_stamp, typestore
from rate_data.bags.recording import Received, Recording
from rate_data.bags.selection import missing_topics
from rate_data.bags.takes import UNFINISHED, count_kept, recover_takes

_QUEUE_DEPTH = 200  # messages on each topic that can wait while this process is busy
_BATCH_S = 0.05
_NOT_RECORDED = (
    topics.PANEL,
    topics.OVERLAY,
    topics.MARKERS,
    topics.HOLD,
    topics.RECORD_STATUS,
    topics.ROBOT_DESCRIPTION,
    topics.TF,
)  # they follow from the rest
_LOW_SPACE_BYTES = 3e9  # about two minutes of a full rig


class RecorderNode(RateNode):
    """The executor thread only queues each message's bytes, a batch at a time."""

    def __init__(self) -> None:
        super().__init__("recorder")
        self._folder = Path(self.setting("folder", "bags", "Where the bags go."))
        try:
            (self._folder / UNFINISHED).mkdir(parents=True, exist_ok=True)
            for path in recover_takes(self._folder):
                self.get_logger().warning(f"Recovered {path}, which was cut short. To keep it, move it up a folder.")
        except OSError as error:
            raise RateError(f"Cannot record into {self._folder}: {error.strerror}.", "Choose another folder.") from None
        types = {topic: name for topic, name in topics.message_types(self.task).items() if topic not in _NOT_RECORDED}
        typestore()  # now, or the first take would begin behind while it loads
        self._simulated = simulated = self.get_parameter("use_sim_time").value
        if simulated:
            types[topics.CLOCK] = "rosgraph_msgs/msg/Clock"
        self._lossless = simulated or self.rig.recording.lossless
        self._reached_ns = dict.fromkeys(topics.sensed(self.task), 0)
        self._simulated_ns = 0  # from the last /clock that was delivered
        self._mode: Received | None = None
        self._recording: Recording | None = None
        self._just_kept: Recording | None = None
        self._failure, self._takes_ended = "", 0
        self.input_group = self._inbox = Inbox(self)
        for topic, name in types.items():
            message_type = pkgutil.resolve_name(name.replace("/", "."))
            self.listen(message_type, topic, partial(self._on_message, topic, name), depth=_QUEUE_DEPTH, raw=True)
        for topic in topics.pictures(self.task):
            self.listen_compressed(
                topic, partial(self._on_message, topic, COMPRESSED_IMAGE), depth=_QUEUE_DEPTH, raw=True
            )
        self._statuses = self.advertise(String, topics.RECORD_STATUS)
        self.serve(topics.RECORD_START, self._start)
        self.serve(topics.RECORD_KEEP, partial(self._finish, keep=True))
        self.serve(topics.RECORD_DISCARD, partial(self._finish, keep=False))
        self.every(_BATCH_S, self._take_batch)
        self._announce()

    def status(self) -> NodeStatus:
        level, message, state = Level.OK, self._status, State.READY if self._recording is None else State.RECORDING
        if self._failure:
            level, message, state = Level.ERROR, self._failure, State.FAILED
        elif silent := [self.rig.topic(topic) for topic in self._awaited() if not self._reached_ns[topic]]:
            level, message = Level.WARN, f"nothing yet on {', '.join(silent)}"
        return NodeStatus(level=level, message=message, state=state, takes_ended=self._takes_ended)

    def progress_ns(self) -> int:
        return min(self._reached_ns[topic] for topic in self._awaited())

    def close(self) -> None:
        super().close()
        self._inbox.deliver()
        if self._recording is not None and (recording := self._end()):
            self.get_logger().info(f"The take in progress is in {recording.take.path}.")

    def _awaited(self) -> list[str]:
        """The sensors' topics, less the optional ones that nothing publishes. The simulator publishes them all."""
        present = [
            topic
            for topic, stamp_ns in self._reached_ns.items()
            if stamp_ns or self._simulated or self.count_publishers(self.rig.topic(topic))
        ]
        return [*present, *missing_topics(self.task, present)]

    def _on_message(self, topic: str, type_name: str, serialised: bytes, arrived_ns: int) -> None:
        if topic in self._reached_ns:
            self._reached_ns[topic] = read_stamp(serialised)
        elif topic == topics.CLOCK:
            self._simulated_ns = read_stamp(serialised)
        message = Received(topic, type_name, self._log_time(arrived_ns), serialised)
        if topic == topics.MODE:
            self._mode = message
        if self._recording is not None:
            self._recording.add(message)

    def _log_time(self, wall_ns: int) -> int:
        return self._simulated_ns if self._simulated else wall_ns

    def _start(self) -> str:
        if self._recording is not None:
            raise ValueError(f"{self._recording.take.path.name} is being recorded; keep or discard it first")
        started_ns = time.time_ns()
        self._inbox.deliver()  # what came before the start is no part of the take
        try:
            self._recording = Recording(self._folder, self.task, self.rig, lossless=self._lossless)
        except OSError as error:
            raise ValueError(f"cannot record into {self._folder}: {error.strerror}") from None
        self._failure, self._just_kept = "", None
        if self._mode is not None:
            self._recording.add(self._mode._replace(logged_ns=self._log_time(started_ns)))
        self._announce()
        self.get_logger().info(f"Recording {self._recording.take.path.name}.")
        if (free := shutil.disk_usage(self._folder).free) < _LOW_SPACE_BYTES:
            self.get_logger().warning(f"Only {free / 1e9:.1f} GB is free on the disk of {self._folder}.")
        return self._recording.take.path.name

    def _finish(self, *, keep: bool) -> str:
        self._inbox.deliver()  # or a recorder that is behind would cut the take short
        if self._recording is None and not keep:  # the verdict may have changed the operator's mind
            self._recording = self._just_kept
        if self._recording is None:
            raise ValueError(self._failure or f"nothing is being recorded; call {topics.RECORD_START} first")
        recording = self._end(keep)
        self._just_kept = recording if keep else None
        if recording is None:
            raise ValueError(self._failure)
        done = f"{'Kept' if keep else 'Set aside'} {recording.take.path}"
        told = f"{done}: {recording.report}. {count_kept(self._folder)} kept."
        if recording.report.faults():
            self.get_logger().warning(told)
        else:
            self.get_logger().info(told)
        return told

    def _take_batch(self) -> None:
        self._inbox.deliver()
        if self._recording is not None and self._recording.failed:
            self._end()

    def _end(self, keep: bool | None = None) -> Recording | None:
        """Close the take and, given a choice, move it. If that fails, say why and return `None`."""
        recording, self._recording = self._recording, None
        assert recording is not None
        self._takes_ended += recording is not self._just_kept
        try:
            recording.close()
            if keep is not None:
                recording.take.move(keep=keep)
        except OSError as error:
            self._failure = f"recording stopped: {error.strerror}; what was written is in {recording.take.path}"
            self.get_logger().error(f"The {self._failure}.")
        self._announce()
        return None if self._failure else recording

    def _announce(self) -> None:
        doing = "ready" if self._recording is None else f"recording {self._recording.take.path.name}"
        self._status = f"{'FAILED' if self._failure else doing}, {count_kept(self._folder)} kept"
        self._statuses.publish(String(data=self._status))
        self.publish_status()


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
