"""Expert demonstrations from the simulated cell."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from rate_core import Observation, RateError
from rate_core.observation import Touch
from rate_core.parallel import parallel_map
from rate_core.progress import track
from rate_core.rig import Limits
from rate_core.task import Task
from rate_data import load_episode
from rate_data.episode_writer import EpisodeWriter, write_episode
from rate_sim.cell import Cell, shared_cell
from rate_sim.requirements import EXPERT, scene_digest
from rate_sim.trial import direct_tick, play

_MAX_ATTEMPTS_PER_EPISODE = 2


@dataclass(frozen=True)
class Collection:
    """The episodes kept, and how many seeds were tried to get them."""

    episodes: list[Path]
    attempts: int


class _ExpertFailedError(Exception):
    """Abandons the episode being written."""


def collect(task: Task, episodes: int, seed: int, out: Path) -> Collection:
    """Keep the expert's first `episodes` successes from `seed` upwards. Files that are already there are kept."""
    kept: list[Path] = []
    attempts = 0
    while len(kept) < episodes:
        if attempts >= _MAX_ATTEMPTS_PER_EPISODE * episodes:
            raise RateError(
                f"The expert succeeded in only {len(kept)} of {attempts} attempts at {task.name}.",
                "Check `home` and `max_seconds` in the task file; `rate eval TASK expert` shows how it fails.",
            )
        seeds = range(seed + attempts, seed + attempts + episodes - len(kept))
        results = parallel_map(partial(_demonstrate, task, out), seeds)
        kept += filter(None, track(results, "Collecting", len(seeds)))
        attempts += len(seeds)
    return Collection(kept, attempts)


def append_step(
    writer: EpisodeWriter, cell: Cell, observation: Observation, touch: Mapping[str, Touch], action: np.ndarray
) -> None:
    """Store what the cell's sensors have just given, with the true contact force."""
    stamp_ns, force = len(writer) * cell.task.period_ns, cell.scene.contact_force()
    writer.append(stamp_ns, observation, touch, action, noisy=cell.noisy_frames(), true_force=force)


def _demonstrate(task: Task, out: Path, seed: int) -> Path | None:
    path = out / f"{task.name}-{seed:06d}.hdf5"
    source = f"expert, seed {seed}" + (f", scene {digest}" if (digest := scene_digest(task)) else "")
    if path.exists():
        with load_episode(path) as existing:
            # The keys under `contact` only score and label.
            if existing.task.model_dump(exclude={"contact"}) != task.model_dump(exclude={"contact"}):
                raise RateError(f"{path} was collected with a different task file.", "Choose another --out folder.")
            if digest and existing.source != source:
                raise RateError(f"{path} was collected before the scene's last edit.", "Choose another --out folder.")
        return path
    cell = shared_cell(task)
    cell.reset(seed)
    expert, supervisor = cell.expert(), cell.supervisor(Limits())
    try:
        with write_episode(path, task, simulated=True, source=source) as writer:

            def record(observation: Observation, touch: Mapping[str, Touch]) -> np.ndarray:
                if not all(reading.fields() for reading in touch.values()):  # its markers are lost
                    raise _ExpertFailedError
                plan = expert.step()
                append_step(writer, cell, observation, touch, plan[0])
                return plan

            tick = direct_tick(cell, supervisor, record, draw_pads=task.pads != "depth")
            if not play(cell, supervisor, tick, policy=EXPERT, number=1, seed=seed, busy=lambda: expert.busy).success:
                raise _ExpertFailedError
    except _ExpertFailedError:
        return None
    return path
