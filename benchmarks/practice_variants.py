"""Other ways to learn from the same hundred attempts as `rate improve`, each scored on 100 validation seeds.

    .venv/bin/python benchmarks/practice_variants.py TASK DEMONSTRATIONS OUT

It starts from the task's bundled policy without its residual. Variants that have a log are not scored again.
"""

import shutil
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cells import TRIALS

from rate_bringup.catalogue import find_policy, find_task
from rate_core.parallel import parallel_map
from rate_core.task import Task, load_task
from rate_data.episode_writer import write_episode
from rate_data.exclusions import find_episodes
from rate_data.trial_log import write_trials
from rate_eval.improve import hindsight, practice
from rate_eval.improve.improve import ATTEMPTS, PRACTICE_SEED, VALIDATION_SEED
from rate_eval.improve.recorded import recall_episode
from rate_eval.rollouts import evaluate, shared_controller
from rate_policy.config import ResidualConfig
from rate_policy.folder import read_manifest, write_manifest
from rate_sim.trial import direct_tick
from rate_training.settings import load_settings
from rate_training.train import train

SEEDS = range(VALIDATION_SEED, VALIDATION_SEED + 100)


def with_residual(policy: Path, residual: ResidualConfig | None, copy: Path) -> Path:
    shutil.copytree(policy, copy, dirs_exist_ok=True)
    write_manifest(copy, read_manifest(policy).model_copy(update={"residual": residual}))
    return copy


def record_attempt(task: Task, policy: Path, folder: Path, seed: int) -> practice.Practised:
    """Keep its episode if it succeeded or was corrected, as an operator would."""
    path, controller, operated = folder / f"attempt-{seed}.hdf5", shared_controller(policy, task), []

    def recording_tick(cell, supervisor, planner, **_):
        def record(observation, touch):
            plan = planner(observation, touch)
            operated.append(not np.array_equal(plan, controller.plan))
            stamp_ns, noisy = len(writer) * task.period_ns, cell.noisy_frames()
            extras = {"operator": operated[-1], "true_force": cell.scene.contact_force()}
            writer.append(stamp_ns, observation, touch, np.array(plan[0]), noisy=noisy, **extras)
            return plan

        return direct_tick(cell, supervisor, record)

    path.unlink(missing_ok=True)
    with (
        write_episode(path, task, simulated=True, source=f"practice, seed {seed}") as writer,
        patch.object(practice, "direct_tick", recording_tick),
    ):
        attempt = practice.practise(task, policy, task.touch_fields, seed)
    if not attempt.success and not any(operated):
        path.unlink()
    return attempt


def fit_favouring_speed(successes: list, fields: list[str]) -> ResidualConfig:
    """An attempt's weight falls by a factor of e for each standard deviation that it took longer."""
    samples = [hindsight._stuck_steps(each) for each in successes]
    lengths = np.array([len(each) for each in successes])
    weights = np.exp(-(lengths - lengths.mean()) / lengths.std())
    weights /= np.average(weights, weights=[len(features) for features, _ in samples])
    scaled = [
        (root * features, root * targets) for root, (features, targets) in zip(weights**0.5, samples, strict=True)
    ]
    with patch.object(hindsight, "_stuck_steps", lambda sample: sample):
        return hindsight.fit_residual(scaled, fields).residual


def main() -> None:
    task, demonstrations, out = load_task(find_task(sys.argv[1])), Path(sys.argv[2]), Path(sys.argv[3])
    fields, base = list(task.touch_fields), with_residual(find_policy("bundled", task), None, out / "base")
    (recorded := out / "attempts").mkdir(exist_ok=True)
    seeds = range(PRACTICE_SEED, PRACTICE_SEED + ATTEMPTS)
    attempts = list(parallel_map(partial(record_attempt, task, base, recorded), seeds))
    successes = list(parallel_map(partial(recall_episode, task, fields), find_episodes(demonstrations)))
    successes += [each.steps for each in attempts if each.success]
    failures = [each.steps for each in attempts if not each.success]
    residual = hindsight.fit_residual(successes, fields).residual
    retrained = train(task, [demonstrations, recorded], out / "run", "rate", load_settings("small")).policy
    variants = {
        "before": (base, None),
        "residual": (base, residual),
        "failures-too": (base, hindsight.fit_residual(successes + failures, fields).residual),
        "weighted-by-speed": (base, fit_favouring_speed(successes, fields)),
        "retrained": (retrained, None),
        "retrained-residual": (retrained, residual),
    }
    for name, variant in variants.items():
        if not (log := TRIALS / "practice_variants" / f"{task.name}.{name}.0.csv").exists():
            log.parent.mkdir(exist_ok=True)
            write_trials(log, evaluate(task, {name: with_residual(*variant, out / name)}, SEEDS))


if __name__ == "__main__":
    main()
