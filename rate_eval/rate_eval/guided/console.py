"""The operator's answers, read without holding up the graph."""

import os
import select
import sys
import termios
from collections.abc import Callable, Collection, Mapping

from rate_core.progress import say
from rate_eval.guided.node import GuideNode

_QUIT = "q"
_LINES_SHOWN = 3  # on the page, before the newest


class Console:
    """Lines of standard input, and the live page. The end of input, or `q`, raises `KeyboardInterrupt`."""

    def __init__(self, spin_until: Callable[[Callable[[], bool]], object], node: GuideNode) -> None:
        self._spin_until, self._node, self._typed = spin_until, node, b""
        self.live = sys.stdin.isatty()  # a script's answers are all there from the start

    def tell(self, text: str, *, afresh: bool = False) -> None:
        """Say it in the terminal and on the page, which with `afresh` drops what was said before."""
        say("\n" * afresh + text)
        self._node.prompt.told = [*([] if afresh else self._node.prompt.told[-_LINES_SHOWN:]), text]

    def choose(self, question: str, answers: Mapping[str, str], *, moves: bool = False) -> str:
        """Ask until the reply is one of `answers`, in which empty stands for Enter alone.

        The page has a button for each that has a label. `moves` says that an answer can move the arm.
        """
        prompt = self._node.prompt
        prompt.number, prompt.moves = prompt.number + 1, moves
        prompt.choices = {answer: label for answer, label in answers.items() if label}
        try:
            return self._await_reply(question, answers)
        finally:
            prompt.choices, prompt.moves = {}, False

    def _await_reply(self, question: str, answers: Collection[str]) -> str:
        node = self._node

        def clicked() -> bool:
            return node.answer.number == node.prompt.number and node.answer.choice in node.prompt.choices

        while True:
            self.forget()
            say(question)
            self._spin_until(lambda: clicked() or self._has_line())
            if clicked():
                return node.answer.choice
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
