"""When a live step need wait no longer."""

from collections import deque
from collections.abc import Iterable
from itertools import pairwise

PATIENCE_NS = 5_000_000  # how long after its time a step waits for a message that is still on its way
_REMEMBERED = 8  # messages on each stream


class Pacer:
    """Learns each stream's rhythm and delay. A step that no message could still change is taken at once, even early."""

    def __init__(self, streams: Iterable[str]) -> None:
        self._heard: dict[str, deque[tuple[int, int]]] = {stream: deque(maxlen=_REMEMBERED) for stream in streams}

    def add(self, stream: str, stamp_ns: int, received_ns: int) -> None:
        """Take one message's times."""
        self._heard[stream].append((stamp_ns, received_ns - stamp_ns))

    def settled(self, step_ns: int) -> bool:
        """Whether every stream's next message will be stamped after the step, or come too late for it."""
        for heard in self._heard.values():
            if len(heard) < _REMEMBERED:
                return False
            stamps, delays = zip(*heard, strict=True)
            next_ns = stamps[-1] + min(later - earlier for earlier, later in pairwise(stamps))
            if next_ns <= step_ns and next_ns + min(delays) <= step_ns + PATIENCE_NS:
                return False
        return True
