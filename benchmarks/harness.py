"""What the benchmarks share. Importing it puts the tests' helpers on the path."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rate_bringup.catalogue import find_task
from rate_core.parallel import cores
from rate_core.task import load_task
from rate_policy.runtime.saved import describe_processor

HERE, RELEASE_0_2_0 = Path(__file__).resolve().parents[1], "f133cb1"
TASK = load_task(find_task("usb_insertion"))
TASK_AT_30_HZ = TASK.model_copy(update={"rate_hz": 30.0})
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@contextmanager
def checkout_of(commit: str) -> Iterator[Path]:
    """That commit's files, in a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "archive", commit], cwd=HERE)
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        yield Path(scratch)


def run_python(checkout: Path, *words: object) -> bytes:
    """The output of this interpreter, with the packages and test helpers of `checkout`."""
    path = os.pathsep.join(map(str, [*checkout.glob("rate_*"), checkout / "tests"]))
    return subprocess.check_output([sys.executable, *map(str, words)], cwd="/", env=os.environ | {"PYTHONPATH": path})


def measure(*words: object, checkout: Path = HERE) -> dict[str, float]:
    """Run a `rate` command. Give its wall time, and the peak resident memory of the largest of its processes."""
    # Through a small process, because a child's peak begins at its parent's size.
    output = run_python(checkout, "-c", _MEASURE, sys.executable, "-m", "rate_bringup.cli", *words)
    seconds, kilobytes = map(float, output.split())
    return {"seconds": round(seconds, 2), "peak_mb": round(kilobytes / 1024)}


def processor() -> str:
    """How many cores this process has, their name and their vector instructions."""
    return f"{cores()} cores of {describe_processor('cpu')}"


@contextmanager
def lerobot() -> Iterator[Callable[..., Any]]:
    """A way to call the functions of `lerobot_peer.py`, in the interpreter that LEROBOT_PYTHON names."""
    if "LEROBOT_PYTHON" not in os.environ:
        raise SystemExit("Install LeRobot in an environment of its own, and set LEROBOT_PYTHON to its interpreter.")
    command = [os.environ["LEROBOT_PYTHON"], Path(__file__).with_name("lerobot_peer.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def call(*words: object) -> Any:
            print(json.dumps(words), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        call("version")  # wait for its imports, which would share the cores with whatever is timed first
        yield call


def timings_ms(call: Callable[[], object], count: int) -> list[float]:
    """Of `count` calls, after one that warms up."""
    stamps = [(call(), time.perf_counter())[1] for _ in range(count + 1)]
    return (1000 * np.diff(stamps)).tolist()


def spread(times_ms: Sequence[float]) -> dict[str, float]:
    figures = {"mean_ms": np.mean(times_ms), "median_ms": np.median(times_ms), "p99_ms": np.percentile(times_ms, 99)}
    return {name: round(float(each), 2) for name, each in figures.items()}


def report(result: object) -> None:
    print(json.dumps(result, indent=2))
