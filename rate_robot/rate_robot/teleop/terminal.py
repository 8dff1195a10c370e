"""Keys from the terminal that started the stack. `ros2 launch` gives a node no standard input, so it opens its own."""

import os
import re
import termios
import tty
from contextlib import suppress

_DEVICE = "/dev/tty"
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.|.)?", re.DOTALL)  # an arrow or function key ends in a letter
_MARK_PASTES, _STOP_MARKING = b"\x1b[?2004h", b"\x1b[?2004l"  # bracketed paste
_PASTE = re.compile(r"\x1b\[200~.*?\x1b\[201~", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b\[(200~.*|\d*)\Z", re.DOTALL)  # a paste, or its mark, that goes on in the next reading
_MOST_DIFFERENT_KEYS = 4  # in one reading; any more were pasted into a terminal that marks nothing


def has_terminal() -> bool:
    """Whether this process has a terminal to read."""
    try:
        os.close(os.open(_DEVICE, os.O_RDONLY))
    except OSError:
        return False
    return True


class KeyFilter:
    """Takes pastes and escape sequences out of what a terminal sends."""

    def __init__(self) -> None:
        self._unfinished = ""

    def __call__(self, sent: bytes) -> str:
        """The keys that were pressed."""
        text = _PASTE.sub("", self._unfinished + sent.decode("ascii", "ignore"))
        end = match.start() if (match := _UNFINISHED.search(text)) else len(text)
        typed, self._unfinished = _ESCAPE.sub("", text[:end]), text[end:]
        return typed if len(set(typed)) <= _MOST_DIFFERENT_KEYS else ""


class Terminal:
    """It reads only while its job is in the foreground, so that what is typed for the shell never moves the arm."""

    def __init__(self) -> None:
        self._descriptor = os.open(_DEVICE, os.O_RDWR | os.O_NONBLOCK)
        self._filter = KeyFilter()
        self._original: list | None = None

    def keys(self) -> str:
        """What has been typed since the last call."""
        with suppress(OSError, termios.error):  # nothing was typed, or the terminal has gone
            if self._in_foreground():
                attributes = termios.tcgetattr(self._descriptor)
                if self._original is None or attributes[tty.LFLAG] & termios.ICANON:  # again after Ctrl-Z and `fg`
                    self._original = self._original or attributes
                    os.write(self._descriptor, _MARK_PASTES)
                    tty.setcbreak(self._descriptor)  # this also drops what was typed before
                    self._filter = KeyFilter()
                return self._filter(os.read(self._descriptor, 4096))
        return ""

    def close(self) -> None:
        """Leave the terminal as it was."""
        with suppress(OSError, termios.error):
            if self._original is not None and self._in_foreground():
                termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._original)
                os.write(self._descriptor, _STOP_MARKING)
        os.close(self._descriptor)

    def _in_foreground(self) -> bool:
        return os.tcgetpgrp(self._descriptor) == os.getpgrp()
