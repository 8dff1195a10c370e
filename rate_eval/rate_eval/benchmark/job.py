"""Work that runs in a process of its own, with its output in a file."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from rate_core.errors import exit_on_bad_input
from rate_core.parallel import end_with_parent

_LINES_SHOWN = 4


@dataclass(frozen=True)
class Job:
    """`calls` run in order. The folder of `output` exists, so a machine that cannot see it does not share it."""

    calls: Sequence[Callable[[], object]]
    output: Path

    def run(self, cores: Collection[int] | None = None) -> str | None:
        """On those cores, or on all. Return why it failed, if it did."""
        if not self.output.parent.is_dir():
            return f"{os.uname().nodename} cannot see {self.output.parent}; every worker needs it at that path."
        work = pickle.dumps(cores or os.sched_getaffinity(0)) + pickle.dumps(self.calls)
        # Not through `multiprocessing`, which a Dask worker may not use.
        with self.output.open("wb") as output:
            code = subprocess.run([sys.executable, "-m", __name__], input=work, stdout=output, stderr=output).returncode
        ending = "\n".join(self.output.read_text(errors="replace").splitlines()[-_LINES_SHOWN:])
        return f"{self.output.stem} failed with exit code {code}. {self.output} ends:\n{ending}" if code else None


def main() -> None:
    end_with_parent()
    os.sched_setaffinity(0, pickle.load(sys.stdin.buffer))  # before the libraries count their threads
    with exit_on_bad_input():
        for call in pickle.load(sys.stdin.buffer):
            call()


if __name__ == "__main__":
    main()
