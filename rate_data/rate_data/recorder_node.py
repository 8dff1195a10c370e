"""Records one bag for each episode."""

import pkgutil
import struct
from functools import partial
from pathlib import Path

from rate_core import RateError, topics
from rate_core.ros.node import OK, WARN, RateNode
from rate_core.ros.process import run_node
from rate_data.takes import UNFINISHED, Take

_QUEUE_DEPTH = 200  # messages on each topic that can wait while the disk is busy
_STAMP = struct.Struct("<4xiI")  # a serialised message that begins with a header
_NOT_RECORDED = (topics.PANEL, topics.MARKERS)  # they are drawn from the rest


class RecorderNode(RateNode):
    """Writes messages as they arrive, without decoding them."""

    def __init__(self) -> None:
        super().__init__("recorder")
        self._folder = Path(self.setting("folder", "bags", "Where the bags go."))
        try:
            (self._folder / UNFINISHED).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RateError(f"Cannot record into {self._folder}: {error.strerror}.", "Choose another folder.") from None
        types = {topic: name for topic, name in topics.message_types(self.task).items() if topic not in _NOT_RECORDED}
        if self.get_parameter("use_sim_time").value:
            types[topics.CLOCK] = "rosgraph_msgs/msg/Clock"
        self._types = {self.rig.topic(topic): name for topic, name in types.items()}
        self._reached_ns = dict.fromkeys((*topics.observed(self.task), *topics.touch_fields(self.task)), 0)
        self._mode: bytes | None = None
        self._take: Take | None = None
        for topic, name in types.items():
            message_type = pkgutil.resolve_name(name.replace("/", "."))
            self.listen(message_type, topic, partial(self._on_message, topic), depth=_QUEUE_DEPTH, raw=True)
        self.serve(topics.RECORD_START, self._start)
        self.serve(topics.RECORD_KEEP, partial(self._finish, keep=True))
        self.serve(topics.RECORD_DISCARD, partial(self._finish, keep=False))

    def status(self) -> tuple[bytes, str]:
        if silent := [self.rig.topic(topic) for topic, stamp_ns in self._reached_ns.items() if not stamp_ns]:
            return WARN, f"nothing yet on {', '.join(silent)}"
        return OK, "ready" if self._take is None else f"recording {self._take.path.name}"

    def progress_ns(self) -> int:
        return min(self._reached_ns.values())

    def close(self) -> None:
        super().close()
        if self._take is not None:
            self._take.close()
            self.get_logger().info(f"The take in progress is in {self._take.path}.")

    def _on_message(self, topic: str, serialised: bytes) -> None:
        if topic in self._reached_ns:
            seconds, nanoseconds = _STAMP.unpack_from(serialised)
            self._reached_ns[topic] = max(seconds * 1_000_000_000 + nanoseconds, 0)
        if topic == topics.MODE:
            self._mode = serialised
        if self._take is not None:
            self._take.write(self.rig.topic(topic), self.now_ns(), serialised)

    def _start(self) -> str:
        if self._take is not None:
            raise ValueError(f"{self._take.path.name} is being recorded; keep or discard it first")
        self._take = Take(self._folder, self._types, latched=[self.rig.topic(topics.MODE)])
        if self._mode is not None:
            self._on_message(topics.MODE, self._mode)
        return self._take.path.name

    def _finish(self, *, keep: bool) -> str:
        if self._take is None:
            raise ValueError(f"nothing is being recorded; call {topics.RECORD_START} first")
        take, self._take = self._take, None
        path = take.finish(keep=keep)
        self.get_logger().info(f"{'Kept' if keep else 'Set aside'} {path}.")
        return str(path)


def main() -> None:
    run_node(RecorderNode)


if __name__ == "__main__":
    main()
