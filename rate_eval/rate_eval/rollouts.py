"""Simulated rollouts, without ROS but with the stack's own controller, latency, follower and guards."""

import atexit
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from rate_core import Observation
from rate_core.observation import Touch
from rate_core.parallel import parallel_map
from rate_core.progress import track
from rate_core.rig import Limits
from rate_core.task import Task
from rate_data.trial_log import Trial
from rate_eval.command_record import CommandRecord
from rate_policy import Controller
from rate_policy.folder import MANIFEST
from rate_policy.loading import AnyController, PolicyPlace, open_policy
from rate_policy.outside.runner import PolicyRunner
from rate_sim.cell import shared_cell
from rate_sim.trial import direct_tick, play

Watcher = Callable[[Observation, float | None], None]  # is shown each step's observation and predicted alert


@dataclass(frozen=True)
class Rollout:
    """One attempt to make. `place` is the policy's, or `None` for the expert."""

    policy: str
    place: PolicyPlace | None
    number: int
    seed: int
    latency_ms: float = 0.0  # of a policy that RATE did not train
    folder: Path | None = None  # where to keep its commands, so that it can be replayed


def evaluate(
    task: Task, policies: Mapping[str, PolicyPlace | None], seeds: Sequence[int], latency_ms: float = 0.0
) -> list[Trial]:
    """Run each of `policies` from each of `seeds`, on every core."""
    return list(roll_out_all(task, policies, seeds, latency_ms))


def roll_out_all(
    task: Task,
    policies: Mapping[str, PolicyPlace | None],
    seeds: Sequence[int],
    latency_ms: float = 0.0,
    folder: Path | None = None,
) -> Iterable[Trial]:
    """`evaluate`'s trials as they end, seed by seed, so that a broken policy shows at once."""
    rollouts = [
        Rollout(name, place, number, seed, latency_ms, folder)
        for number, seed in enumerate(seeds, 1)
        for name, place in policies.items()
    ]
    done = parallel_map(partial(roll_out, task), rollouts, workers_for(policies.values()))
    return track(done, "Rolling out", len(rollouts))


def workers_for(places: Iterable[PolicyPlace | None]) -> int | None:
    """One, if a policy cannot be shared between processes, and otherwise `None` for every core."""
    return None if all(place is None or isinstance(place, Path) or place.parallel for place in places) else 1


def roll_out(task: Task, rollout: Rollout, watch: Watcher | None = None) -> Trial:
    """Make one attempt."""
    cell = shared_cell(task)
    cell.reset(rollout.seed)
    expert, record = cell.expert(), CommandRecord(task, rollout.seed)
    controller = None if rollout.place is None else shared_controller(rollout.place, task, rollout.latency_ms)

    def plan(observation: Observation, touch: Mapping[str, Touch]) -> np.ndarray:
        if controller is not None:
            controller.step(observation, touch)
        alert = None if controller is None else controller.alert
        if watch is not None:
            watch(observation, alert)
        record.plans.append(np.array(expert.step() if controller is None else controller.plan))
        record.alerts += [] if alert is None else [alert]
        return record.plans[-1]

    supervisor = cell.supervisor(Limits())
    if watch is None and controller is None:
        tick = direct_tick(cell, supervisor, plan, cameras_due=tuple, draw_pads=False)
    elif watch is None and isinstance(controller, Controller):
        draw_pads = controller.manifest.parts.touch
        tick = direct_tick(cell, supervisor, plan, cameras_due=controller.cameras_due, draw_pads=draw_pads)
    else:
        tick = direct_tick(cell, supervisor, plan)
    trial = play(
        cell,
        supervisor,
        tick,
        policy=rollout.policy,
        number=rollout.number,
        seed=rollout.seed,
        busy=lambda: controller is None and expert.busy,
    )
    return trial if rollout.folder is None else replace(trial, bag=record.save(rollout.folder))


def shared_controller(place: PolicyPlace, task: Task, latency_ms: float = 0.0) -> AnyController:
    """This process's one controller for a policy, reset."""
    # A folder may come to hold another policy. Its manifest has the checksums of all the rest.
    saved = isinstance(place, Path) and (path := place / MANIFEST).is_file()
    manifest = path.read_bytes() if saved else None
    controller = _controller(place, task, latency_ms, manifest)
    controller.reset()
    return controller


@cache
def _controller(place: PolicyPlace, task: Task, latency_ms: float, _manifest: bytes | None) -> AnyController:
    controller = open_policy(place, task, latency_ms=latency_ms, threads=1)  # other cores have rollouts of their own
    if isinstance(controller, PolicyRunner):
        atexit.register(controller.close)
    return controller
