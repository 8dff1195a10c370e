"""Running a benchmark's cells side by side, on this machine's cores or on a Dask cluster."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from rate_core import RateError
from rate_core.progress import say, track
from rate_eval.benchmark.cell import Cell, Training
from rate_eval.benchmark.job import Job
from rate_eval.rollouts import workers_for
from rate_policy.gpu import has_cuda

Runner = Callable[[Sequence[Job]], Iterator[str | None]]  # gives each job's failure, as they end
_CONNECT_S = 10


def run_cells(cells: Sequence[Cell], folder: Path, scheduler: str | None = None) -> None:
    """Run those that are not done. If one fails the others go on, and the error comes at the end."""
    due = [cell for cell in cells if not cell.is_done()]
    say(f"{len(cells) - len(due)} of {len(cells)} cells are done. The output of the rest goes to {folder / 'output'}.")
    (folder / "output").mkdir(parents=True, exist_ok=True)
    collecting: dict[str, list[Callable[[], object]]] = {}
    scoring: dict[str, list[Callable[[], object]]] = defaultdict(list)
    for cell in due:
        if isinstance(cell.source, Training):
            collecting[f"{cell.task.name}.collect"] = [partial(cell.source.collect, cell.task, folder)]
            scoring[f"{cell.task.name}.{cell.train_seed}"].append(cell.run)  # one job, since they share stages
        else:
            scoring[cell.name if workers_for([cell.source]) is None else "served"].append(cell.run)
    with nullcontext(_run_here) if scheduler is None else _cluster(scheduler) as run:
        for label, work in ("Collecting", collecting), ("Training and scoring", scoring):
            jobs = [Job(calls, folder / "output" / f"{name}.log") for name, calls in work.items()]
            if jobs and (failures := list(filter(None, track(run(jobs), label, len(jobs))))):
                raise RateError("\n".join(failures), "Mend that and run the same command again; nothing done is lost.")


def _run_here(jobs: Sequence[Job]) -> Iterator[str | None]:
    """Each job has its own share of the cores. A GPU takes one job at a time, which may fill its memory."""
    cores, free = sorted(os.sched_getaffinity(0)), SimpleQueue[list[int]]()
    count = 1 if has_cuda() else min(len(cores), len(jobs))
    for share in range(count):
        free.put(cores[share::count])

    def run(job: Job) -> str | None:
        share = free.get()
        try:
            return job.run(share)
        finally:
            free.put(share)

    pool = ThreadPoolExecutor(count)
    try:
        yield from (each.result() for each in as_completed([pool.submit(run, job) for job in jobs]))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Runner]:
    try:
        import distributed
    except ImportError:
        raise RateError("--scheduler needs Dask.", "Install it with `pip install distributed`.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise RateError(
            f"No Dask scheduler answers at {address}: {error}", "Start one with `dask scheduler`."
        ) from None
    with client:
        say(f"The scheduler has {len(client.nthreads())} workers now.")
        yield lambda jobs: (each.result() for each in distributed.as_completed(client.map(Job.run, jobs, pure=False)))
