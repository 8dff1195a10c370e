"""A policy's simulated attempts, in which the expert stands in for an operator who takes over when it stalls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rate_core import Observation
from rate_core.observation import Touch
from rate_core.rig import Limits
from rate_core.task import Task
from rate_eval.rollouts import shared_controller
from rate_policy import Controller
from rate_policy.config import LAGS_S
from rate_policy.touch_history import Recalled, TouchHistory
from rate_sim.cell import shared_cell
from rate_sim.failures import has_stalled
from rate_sim.scene import Expert, ScriptedExpert
from rate_sim.trial import direct_tick, play

_PATIENCE_S = 1.0
_TAKEOVER_S = 3.0  # at most, and once in each attempt: five minutes in a hundred attempts


@dataclass(frozen=True)
class Practised:
    """One attempt: what was felt, whether it reached the goal, and for how long the expert had the arm."""

    steps: list[Recalled]
    success: bool
    corrected_s: float


def practise(task: Task, policy: Path, fields: Sequence[str], seed: int) -> Practised:
    """An expert that plays a script cannot take over midway, so there the policy is on its own."""
    cell, controller = shared_cell(task), shared_controller(policy, task)
    assert isinstance(controller, Controller)
    cell.reset(seed)
    supervisor, history = cell.supervisor(Limits()), TouchHistory(task, fields, LAGS_S)
    patience, allowance = round(_PATIENCE_S * task.rate_hz), round(_TAKEOVER_S * task.rate_hz)
    steps, corrected = list[Recalled](), 0
    expert: Expert | None = None

    def plan(observation: Observation, touch: Mapping[str, Touch]) -> np.ndarray:
        nonlocal expert, corrected
        steps.append(history.update(len(steps), observation.state, touch))
        if expert is None and len(steps) > patience and has_stalled(steps[-1 - patience].tool, steps[-1].tool):
            expert = cell.expert(supervisor.hold)
        if expert is not None and not isinstance(expert, ScriptedExpert) and corrected < allowance:
            corrected += 1
            controller.resume()
            return expert.step()
        controller.step(observation, touch)
        return controller.plan

    tick = direct_tick(cell, supervisor, plan, cameras_due=controller.cameras_due)
    trial = play(cell, supervisor, tick, policy="practice", number=1, seed=seed)
    return Practised(steps, trial.success, corrected / task.rate_hz)
