"""What the benchmarks share. Importing it puts the tests' helpers on the path."""

import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rate_bringup.catalogue import find_task
from rate_core.task import load_task

TASK = load_task(find_task("usb_insertion"))
TASK_AT_30_HZ = TASK.model_copy(update={"rate_hz": 30.0})


def measure(*words: object) -> dict[str, float]:
    """Run a `rate` command. Give its wall time, and the peak resident memory of the largest of its processes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "rate_bringup.cli", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"`rate {' '.join(map(str, words))}` failed.")
    return {"seconds": round(time.perf_counter() - start, 2), "peak_mb": round(usage.ru_maxrss / 1024)}
