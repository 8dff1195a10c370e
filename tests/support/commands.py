"""The `rate` command and its nodes as real processes."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from rate_core.devices import DeviceError

RATE = [sys.executable, "-m", "rate_bringup.cli"]
# With no live page and no monitor, which saves two processes in the tests that look at neither.
HEADLESS = "web:=false", "nodes:=camera,tactile,arm,policy"
PATIENCE_S = 180  # only a failing test waits this long


def rate(*words, expect=0):
    result = subprocess.run([*RATE, *map(str, words)], capture_output=True, text=True, timeout=3 * PATIENCE_S)
    assert result.returncode == expect, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def rate_json(*words):
    return json.loads(rate(*words, "--json").stdout)


def wait_until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting: {explain()}"
        time.sleep(0.01)
    return result


def next_frame(device):
    """A camera's or fingertip's next reading, however long it takes to have one."""

    def attempt():
        with suppress(DeviceError):
            return device.read()

    return wait_until(attempt)


class Running:
    """A process that the test stops, or that is stopped when the block ends."""

    def __init__(self, *command, **options):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 - closed in __exit__
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGTERM)
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def wait_for(self, condition):
        """Wait for `condition`, a function or some text in the output, failing at once if the process ends."""

        def met():
            ended = self.process.poll() is not None
            result = condition() if callable(condition) else condition in self.output
            assert result or not ended, self.output
            return result

        return wait_until(met, lambda: self.output)

    def children(self):
        """Each child's process id by its command line."""
        pids = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        return {Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " "): int(pid) for pid in pids}

    def child(self, word):
        (pid,) = (pid for command, pid in self.children().items() if word in command)
        return pid

    @contextmanager
    def hanging(self, word):
        """A child's Python code stands still, while its DDS threads go on. It needs `stretch_deadlines`.

        SIGSTOP could catch one of those with a lock in shared memory, and so hold up the other nodes too.
        """
        pid, before = self.child(word), self.output.count("Hanging.")
        os.kill(pid, signal.SIGUSR1)
        self.wait_for(lambda: self.output.count("Hanging.") > before)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGUSR2)

    def wait(self):
        return self.process.wait(PATIENCE_S)

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.wait()


def stack(*arguments, task="usb_insertion"):
    """It is `HEADLESS` unless `arguments` say otherwise."""
    return Running(*RATE, "run", task, *HEADLESS, *arguments)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class InTerminal(Running):
    """A command whose controlling terminal the test types into. As under `ros2 launch`, it has no standard input."""

    def __init__(self, *command):
        self.keyboard, self.terminal = os.openpty()
        adopt = 'exec 3<>"$0"; exec "$@"'  # a session's leader gains the first terminal that it opens
        super().__init__("bash", "-c", adopt, os.ttyname(self.terminal), *command, stdin=subprocess.DEVNULL)

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def __exit__(self, *_):
        super().__exit__()
        os.close(self.keyboard)
        os.close(self.terminal)
