"""A running stack on the emulated controller, as a test sees it. Nothing here tries a second time."""

import os
import time
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray

from rate_core.messages import nanoseconds
from rate_core.rig import Limits
from rate_core.status import NOT_STARTED, read_statuses
from support.bench import assert_within_limits
from support.commands import wait_until

_RECENT_REPORTS = 50  # some from every node


def stretch_deadlines(monkeypatch):
    """For the processes that a test starts from now on. RATE_REAL_DEADLINES=1 leaves them as users have them."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("patient")), prepend=os.pathsep)


def use_real_deadlines(monkeypatch):
    monkeypatch.setenv("RATE_REAL_DEADLINES", "1")


class RunningRig:
    def __init__(self, running, emulator, probe):
        self.running, self.emulator, self.probe = running, emulator, probe
        self._reports, self._modes = probe.watch(DiagnosticArray, "/diagnostics"), probe.modes()

    def wait_for(self, node, text, *, whole=False):
        """Wait until the node's status has `text` in it, or is `text`. Reports from before this call do not count."""
        since_ns = time.time_ns()

        def said():
            reports = [report for report in self._reports if report.status[0].name == f"rate_{node}"]
            if not reports or nanoseconds(reports[-1].header.stamp) < since_ns:
                return False
            return text == reports[-1].status[0].message if whole else text in reports[-1].status[0].message

        self.running.wait_for(said)

    def wait_for_discovery(self, *nodes):
        """Until each has found the others. That the probe has found them all does not show it."""

        def found():
            recent = map(read_statuses, self._reports[-_RECENT_REPORTS:])
            statuses = {name: status for each in recent for name, status in each.items()}
            return all(set(nodes) <= set(statuses.get(node, NOT_STARTED).discovered.split()) for node in nodes)

        self.running.wait_for(found)

    def ask(self, service):
        answer = self.probe.call(service)
        assert answer.success, f"{service}: {answer.message}\n{self.running.output}"
        return answer.message

    def wait_until_startable(self):
        self.wait_for("tactile", "streaming")
        self.wait_for("arm", "idle", whole=True)

    def run_until(self, start, mode, done):
        """Call `start`, and wait for `done`. The arm must enter `mode` and stay in it."""
        earlier = len(self._modes)
        start()

        def finished():
            entered = self._modes[earlier:]
            assert "fault" not in entered and (mode not in entered or entered[-1] == mode), self.running.output
            return mode in entered and done()

        self.running.wait_for(finished)

    def move(self, radians=0.02):
        """Start the policy, and return once it has turned joint 1 that far."""
        self.wait_for("policy", "ready")
        self.wait_for("arm", "idle")
        goal = self.emulator.joints[0] + radians
        self.run_until(lambda: self.ask("/rate/start"), "policy", lambda: self.emulator.joints[0] > goal)

    def assert_at_rest(self):
        wait_until(lambda: self.emulator.state == 4)
        poses = [self.emulator.start, *(target for _, target in self.emulator.targets)]
        stream = [[*pose, 0] for pose in poses]  # the gripper has its own channel
        assert_within_limits([*stream, stream[-1], stream[-1]], Limits(), rounding=2e-7)
        assert self.emulator.error == 0
