"""What the benchmarks share. Importing it puts the tests' helpers on the path."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rate_bringup.catalogue import find_task
from rate_core.task import load_task

TASK = load_task(find_task("usb_insertion"))
TASK_AT_30_HZ = TASK.model_copy(update={"rate_hz": 30.0})
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(*words: object) -> dict[str, float]:
    """Run a `rate` command. Give its wall time, and the peak resident memory of the largest of its processes."""
    # Through a small process, because a child's peak begins at its parent's size.
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "rate_bringup.cli", *map(str, words)]
    seconds, kilobytes = map(float, subprocess.check_output(command).split())
    return {"seconds": round(seconds, 2), "peak_mb": round(kilobytes / 1024)}
