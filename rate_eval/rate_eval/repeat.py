"""A simulated rollout, run again from its commands and stored as an episode."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rate_core import Observation, RateError
from rate_core.observation import Touch
from rate_core.rig import Limits
from rate_core.task import Task
from rate_data.episode_writer import write_episode
from rate_data.trial_log import Trial
from rate_eval.command_record import CommandRecord
from rate_sim.cell import shared_cell
from rate_sim.collect import append_step
from rate_sim.trial import direct_tick, play


def repeat_rollout(record: CommandRecord, task: Task, path: Path) -> Trial:
    """Write the episode to `path`, and return how it ended this time."""
    if differences := task.differences(record.task):
        raise RateError(f"The rollout was made with {differences[0]}.", "Give the task file that it was made with.")
    cell, plans = shared_cell(task), deque(record.plans)
    cell.reset(record.seed)
    supervisor = cell.supervisor(Limits())
    with write_episode(path, task, simulated=True, source=f"rollout, seed {record.seed}") as writer:

        def command(observation: Observation, touch: Mapping[str, Touch]) -> np.ndarray:
            if not plans:  # the scene has changed since, and the first run had ended by now
                supervisor.stop()
                return record.plans[-1]
            append_step(writer, cell, observation, touch, plans[0][0])
            return plans.popleft()

        tick = direct_tick(cell, supervisor, command, draw_pads=task.pads != "depth")
        return play(cell, supervisor, tick, policy="repeat", number=1, seed=record.seed, busy=lambda: bool(plans))
