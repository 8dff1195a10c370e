"""Child processes, and independent jobs on every core."""

import ctypes
import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from typing import TypeVar

import cv2

from rate_core.errors import RateError

Job = TypeVar("Job")
Result = TypeVar("Result")
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def cores() -> int:
    """How many cores this process may use. Python's own variable, `PYTHON_CPU_COUNT`, can lower that."""
    allowed, limit = len(os.sched_getaffinity(0)), os.environ.get("PYTHON_CPU_COUNT", "")
    return max(min(allowed, int(limit)), 1) if limit.isdecimal() else allowed


def end_with_parent() -> None:
    """Have the system send this process SIGTERM when its parent ends, however that ends."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _start_worker() -> None:
    end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    cv2.setNumThreads(1)


def parallel_map(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None = None
) -> Iterator[Result]:
    """`map`, in order, by default with one process a core."""
    workers = min(workers or cores(), len(jobs))
    if workers <= 1:
        yield from map(function, jobs)
        return
    # Spawned, because OpenGL contexts and thread pools do not survive a fork.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield from pool.map(function, jobs)
    except BrokenProcessPool:
        raise RateError(
            "A worker process was killed, most likely for want of memory.",
            "Run the command again; `taskset -c 0` before it makes it use one core, and less memory.",
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def in_background(function: Callable[..., object], *arguments: object) -> Iterator[None]:
    """Call `function` in another process, and wait for it at the block's end. If the block fails, it is stopped.

    It is for work whose result goes to disk. Its `RateError` is dropped: the caller finds no result, and tries itself.
    """
    # Pickled plainly, since with torch loaded `multiprocessing` would share the tensors between the two processes.
    call = pickle.dumps((function, arguments))
    process = multiprocessing.get_context("spawn").Process(target=_call_pickled, args=[call])
    process.start()
    try:
        yield
        process.join()
    finally:
        process.terminate()
        process.join()


def _call_pickled(call: bytes) -> None:
    _start_worker()
    function, arguments = pickle.loads(call)
    with suppress(RateError):
        function(*arguments)
