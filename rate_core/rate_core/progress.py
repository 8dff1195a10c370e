"""Progress on stderr: a bar in a terminal, an occasional line in a log."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")
_LOG_INTERVAL_S = 10.0
_speaks = os.environ.get("RANK", "0") == "0"  # of several processes that a launcher starts together, only the first


def keep_quiet() -> None:
    """Say nothing more from this process, whose parent has the terminal."""
    global _speaks
    _speaks = False


def say(text: str) -> None:
    """Tell the user something, leaving stdout to results."""
    if _speaks:
        print(text, file=sys.stderr, flush=True)


def track(items: Iterable[T], label: str, total: int, detail: Callable[[], str] = str) -> Iterator[T]:
    """Yield `items` while showing how many of `total` are done, the time left, and whatever `detail` gives."""
    if sys.stderr.isatty() and _speaks:
        import rich.console  # only now, since every node loads this module
        import rich.progress

        with rich.progress.Progress(console=rich.console.Console(stderr=True), redirect_stdout=False) as bar:
            row = bar.add_task(label, total=total)
            for item in items:
                yield item
                bar.update(row, advance=1, description=label + detail())
        return
    began = shown = time.monotonic()
    for done, item in enumerate(items, 1):
        if done == total or time.monotonic() - shown > _LOG_INTERVAL_S:
            shown = time.monotonic()
            left = timedelta(seconds=round((shown - began) * (total - done) / done))
            say(f"{label}: {done}/{total}{detail()}" + f", about {left} left" * (done < total))
        yield item
