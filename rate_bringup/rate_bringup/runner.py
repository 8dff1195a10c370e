"""Starts a stack as plain processes, for machines that have `rclpy` but no `ros2 launch`."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO

from rate_bringup.processes import Process, Stack
from rate_core.errors import BAD_INPUT_EXIT_CODE
from rate_core.parallel import end_with_parent
from rate_core.progress import say
from rate_core.ros.environment import require_rclpy

_GRACE_S = 10.0
_POLL_S = 0.05


class RunningStack:
    """A block during which a stack's processes run. What they say goes to `output`, or else to stderr."""

    def __init__(self, stack: Stack, environment: Mapping[str, str] | None = None, output: IO | None = None) -> None:
        self._stack, self._output = stack, output
        self._variables = {**os.environ, **stack.environment, **(environment or {})}
        self._children: dict[str, subprocess.Popen] = {}

    def __enter__(self) -> "RunningStack":
        with ExitStack() as undo:
            undo.push(self)
            for process in self._stack.processes:
                self._start(process.name, _command(process), process.reads_terminal)
            if self._stack.rviz_command:
                self._start("rviz", self._stack.rviz_command)
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        _stop(self._children)

    def ended(self) -> tuple[Process, int] | None:
        """A process that has ended, with its exit code. rviz does not count."""
        codes = ((process, self._children[process.name].poll()) for process in self._stack.processes)
        return next(((process, code) for process, code in codes if code is not None), None)

    def _start(self, name: str, command: list[str], reads_terminal: bool = False) -> None:
        """Bound to end even if we are killed. Unless it needs our terminal, Ctrl-C reaches only us."""
        self._children[name] = subprocess.Popen(
            command,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=self._output or sys.stderr,
            stderr=self._output,
            start_new_session=not reads_terminal,
            preexec_fn=end_with_parent,
        )


def run_stack(stack: Stack, environment: Mapping[str, str] | None = None) -> int:
    """Run until a signal or until a process ends, stop the rest, and return the exit code: 0 unless one failed."""
    require_rclpy()
    with _signals_noted() as signals, RunningStack(stack, environment) as running:
        while not signals:
            if ended := running.ended():
                return _report_exit(*ended)
            time.sleep(_POLL_S)
        return 0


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
