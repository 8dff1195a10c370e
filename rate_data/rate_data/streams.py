"""The health of a stamped stream, for a take's verdict and for import's report."""

from collections import Counter
from dataclasses import dataclass

_INTERVAL_BIN_NS, _OFFSET_BIN_NS = 100_000, 1_000_000


@dataclass(frozen=True)
class Health:
    """How one topic did."""

    rate_hz: float
    dropped: int  # frames, judged from the gaps against the usual interval
    longest_gap_ms: float
    offset_ms: float  # the median time from a stamp until the message was logged


class StreamWatch:
    """Keeps histograms, so its memory does not grow with the stream."""

    def __init__(self) -> None:
        self.first_ns = self.last_ns = 0
        self._intervals: Counter[int] = Counter()
        self._offsets: Counter[int] = Counter()

    def add(self, stamp_ns: int, logged_ns: int) -> None:
        """Take one message's times."""
        self._offsets[round((logged_ns - stamp_ns) / _OFFSET_BIN_NS)] += 1
        if stamp_ns > self.last_ns > 0:
            self._intervals[round((stamp_ns - self.last_ns) / _INTERVAL_BIN_NS)] += 1
        self.first_ns, self.last_ns = self.first_ns or stamp_ns, max(self.last_ns, stamp_ns)

    def health(self) -> Health:
        """The figures so far."""
        usual = max(_median(self._intervals), 1)
        # A late frame and the early one after it cancel out.
        dropped = sum(count * (round(interval / usual) - 1) for interval, count in self._intervals.items())
        return Health(
            rate_hz=round(1e9 * self._intervals.total() / max(self.last_ns - self.first_ns, 1), 2),
            dropped=max(dropped, 0),
            longest_gap_ms=max(self._intervals, default=0) * _INTERVAL_BIN_NS / 1e6,
            offset_ms=_median(self._offsets) * _OFFSET_BIN_NS / 1e6,
        )


def _median(histogram: Counter[int]) -> int:
    left = histogram.total() / 2
    for value in sorted(histogram):
        left -= histogram[value]
        if left < 0:
            return value
    return 0
