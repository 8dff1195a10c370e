"""The operator's answers, read without holding up the graph."""

import os
import select
import sys
import termios
from collections.abc import Callable

from rate_core.progress import say

_QUIT = "q"


class Console:
    """Standard input, a line at a time. Its end, or `q`, raises `KeyboardInterrupt`, as Ctrl-C does."""

    def __init__(self, spin_until: Callable[[Callable[[], bool]], object]) -> None:
        self._spin_until, self._typed = spin_until, b""
        self.live = sys.stdin.isatty()  # a script's answers are all there from the start

    def choose(self, question: str, answers: list[str]) -> str:
        """Ask until the line is one of `answers`. Empty stands for Enter alone."""
        while True:
            self.forget()
            say(question)
            self._spin_until(self._has_line)
            line, _, self._typed = self._typed.partition(b"\n")
            answer = line.decode(errors="replace").strip().lower()
            answer = {"yes": "y", "no": "n", "quit": _QUIT}.get(answer, answer)
            if answer == _QUIT:
                raise KeyboardInterrupt
            if answer in answers:
                return answer

    def forget(self) -> None:
        """Drop what a person has typed ahead, so that a stray Enter never starts the arm."""
        if self.live:
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            self._typed = b""

    def interrupted(self) -> bool:
        """Whether a person has pressed Enter since `forget`."""
        return self.live and self._has_line()

    def _has_line(self) -> bool:
        if b"\n" not in self._typed and select.select([sys.stdin], [], [], 0)[0]:
            self._typed += os.read(sys.stdin.fileno(), 4096) or (b"\n" if self._typed else f"{_QUIT}\n".encode())
        return b"\n" in self._typed
