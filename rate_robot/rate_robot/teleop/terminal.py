"""Keys from the terminal that started the stack. `ros2 launch` gives a node no standard input, so it opens its own."""

import os
import re
import termios
import tty
from contextlib import suppress

_DEVICE = "/dev/tty"
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.|.)?", re.DOTALL)  # an arrow or function key ends in a letter
_MOST_DIFFERENT_KEYS = 4  # in one reading; any more were pasted


def has_terminal() -> bool:
    """Whether this process has a terminal to read."""
    try:
        os.close(os.open(_DEVICE, os.O_RDONLY))
    except OSError:
        return False
    return True


class Terminal:
    """It reads only while its job is in the foreground, so that what is typed for the shell never moves the arm."""

    def __init__(self) -> None:
        self._descriptor = os.open(_DEVICE, os.O_RDONLY | os.O_NONBLOCK)
        self._original: list | None = None

    def keys(self) -> str:
        """What has been typed since the last call."""
        with suppress(OSError, termios.error):  # nothing was typed, or the terminal has gone
            if self._in_foreground():
                attributes = termios.tcgetattr(self._descriptor)
                if self._original is None or attributes[tty.LFLAG] & termios.ICANON:  # again after Ctrl-Z and `fg`
                    self._original = self._original or attributes
                    tty.setcbreak(self._descriptor)  # this also drops what was typed before
                typed = _ESCAPE.sub("", os.read(self._descriptor, 4096).decode("ascii", "ignore"))
                return typed if len(set(typed)) <= _MOST_DIFFERENT_KEYS else ""
        return ""

    def close(self) -> None:
        """Leave the terminal as it was."""
        with suppress(OSError, termios.error):
            if self._original is not None and self._in_foreground():
                termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._original)
        os.close(self._descriptor)

    def _in_foreground(self) -> bool:
        return os.tcgetpgrp(self._descriptor) == os.getpgrp()
