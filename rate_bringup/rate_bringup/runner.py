"""Starts a stack as plain processes, for machines that have `rclpy` but no `ros2 launch`."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rate_bringup.processes import Process, Stack
from rate_core.errors import BAD_INPUT_EXIT_CODE
from rate_core.parallel import end_with_parent
from rate_core.progress import say
from rate_core.ros.environment import require_rclpy

_GRACE_S = 10.0
_POLL_S = 0.05


def run_stack(stack: Stack, environment: Mapping[str, str] | None = None) -> int:
    """Run until a signal or until a process ends, stop the rest, and return the exit code: 0 unless one failed."""
    require_rclpy()
    variables = {**os.environ, **stack.environment, **(environment or {})}
    children: dict[str, subprocess.Popen] = {}
    with _signals_noted() as signals:
        try:
            for process in stack.processes:
                children[process.name] = _start(_command(process), variables, process.reads_terminal)
            if stack.rviz_command:
                children["rviz"] = _start(stack.rviz_command, variables)
            while not signals:
                for process in stack.processes:
                    if (code := children[process.name].poll()) is not None:
                        return _report_exit(process, code)
                time.sleep(_POLL_S)
            return 0
        finally:
            _stop(children)


def _report_exit(process: Process, code: int) -> int:
    if process.finished(code):
        return 0
    say(process.describe_exit(code))
    return code if code == BAD_INPUT_EXIT_CODE else 1


def _command(process: Process) -> list[str]:
    # JSON is YAML, and its quotes keep a path such as 007 or `a: b` a string.
    values = {name: json.dumps(value, ensure_ascii=False) for name, value in process.parameters.items()}
    parameters = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
    return [sys.executable, "-m", process.module, "--ros-args", *parameters]


def _start(command: list[str], variables: Mapping[str, str], reads_terminal: bool = False) -> subprocess.Popen:
    """Bound to end even if we are killed, and if it can be, in a session of its own so that Ctrl-C reaches only us."""
    return subprocess.Popen(
        command,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        start_new_session=not reads_terminal,
        preexec_fn=end_with_parent,
    )


def _stop(children: Mapping[str, subprocess.Popen]) -> None:
    """The first child has the arm, if there is one, and it comes to rest while its sensors still run."""
    named = list(children.items())
    for group in (named[:1], named[1:]):
        for _, child in group:
            child.terminate()
        for name, child in group:
            try:
                child.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                say(f"The {name} process did not stop within {_GRACE_S:.0f} s, so it is being killed.")
                child.kill()
                child.wait()


@contextmanager
def _signals_noted() -> Iterator[list[int]]:
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    earlier = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)
