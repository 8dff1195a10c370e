"""The xArm gripper, on a thread and a connection of its own so that its slow bus never holds up the arm."""

import threading
import time
from collections import deque
from collections.abc import Callable

from rate_core.devices import DeviceError
from rate_robot.xarm_link import XArmLink

_OPEN_COUNTS, _COUNTS_PER_RAD = 850, 1000
_SPEED = 3000  # of the gripper's 5000; the follower sets the real pace
_SEND_PERIOD_S, _POLL_PERIOD_S = 0.02, 0.04
_STILL_COUNTS = 1


def _to_counts(drive: float) -> int:
    return min(max(round(_OPEN_COUNTS - _COUNTS_PER_RAD * drive), 0), _OPEN_COUNTS)  # the SDK clamps nothing


class XArmGripper:
    """Sends a target only when it changes. Positions are the drive joint's, in radians: 0 is open."""

    def __init__(self, link: XArmLink) -> None:
        self._link = link
        self._bus = threading.Lock()
        self._recent: deque[int] = deque(maxlen=2)  # the last positions, far enough apart in time to show motion
        self._problem = ""
        self._wanted: int | None = None
        self._sent: int | None = None
        self._firmest = 0  # after a halt, targets firmer than where it stopped are not sent
        self._halting = False
        self._closing = threading.Event()
        self._work(self._poll)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def read(self) -> float:
        """The last measured position."""
        if not self._recent:
            raise DeviceError(self._problem)
        return (_OPEN_COUNTS - self._recent[-1]) / _COUNTS_PER_RAD

    def check(self) -> None:
        """Raise the first failure on the bus."""
        if self._problem:
            raise DeviceError(self._problem)

    def enable(self) -> None:
        """Power the gripper, in position mode."""
        with self._bus:
            self._link.call("set_gripper_mode", 0)
            self._link.call("set_gripper_enable", True)
            self._link.call("set_gripper_speed", _SPEED)

    def hold(self) -> float:
        """A target that will send nothing, so that a grip neither tightens nor loosens."""
        with self._bus:
            self._poll()
            self._wanted = self._sent = _to_counts(self.read())
            self._firmest = 0
            return (_OPEN_COUNTS - self._wanted) / _COUNTS_PER_RAD

    def move(self, drive: float) -> None:
        """Set the target. It returns at once."""
        self._wanted = _to_counts(drive)

    def halt(self) -> None:
        """Stop a gripper that is still closing. It returns at once."""
        self._halting = True

    def clear_fault(self) -> None:
        """Clear the gripper's own error."""
        with self._bus:
            self._link.call("clean_gripper_error")
            self._poll()
            self._problem, self._firmest = "", 0

    def close(self) -> None:
        """Disconnect, leaving the gripper as it is."""
        self._closing.set()
        self._thread.join()
        self._link.close()

    def _run(self) -> None:
        polled = time.monotonic()
        while not self._closing.wait(_SEND_PERIOD_S):
            if not self._problem:
                self._work(self._stop_closing if self._halting else self._send)
            if time.monotonic() - polled >= _POLL_PERIOD_S:
                polled = time.monotonic()
                self._work(self._poll)

    def _work(self, job: Callable[[], object]) -> None:
        with self._bus:
            try:
                job()
            except DeviceError as error:
                self._problem = self._problem or f"the gripper cannot be used: {error}"

    def _poll(self) -> int:
        counts = self._link.call("get_gripper_position")
        if counts is None:
            raise DeviceError("it does not report its position")
        self._recent.append(counts)
        return counts

    def _send(self) -> None:
        wanted = self._wanted
        if wanted is not None and wanted != self._sent:
            self._sent = wanted
            if wanted >= self._firmest:
                self._set(wanted)

    def _stop_closing(self) -> None:
        self._halting, self._sent = False, self._wanted
        before = self._recent[0]
        now = self._poll()
        # One that has stalled on the object keeps its target, since a nearer one would loosen the grip.
        if before - now > _STILL_COUNTS:
            self._firmest = now
            self._set(now)

    def _set(self, counts: int) -> None:
        self._link.call("set_gripper_position", counts, wait=False, no_check=True)
