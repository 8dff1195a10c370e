"""From a policy and its attempts to the folder of a better one."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rate_core import RateError
from rate_core.files import atomic, exclusive, set_aside
from rate_core.parallel import parallel_map
from rate_core.progress import say, track
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.trial_log import write_trials
from rate_eval.improve.hindsight import fit_residual
from rate_eval.improve.practice import practise
from rate_eval.improve.recorded import find_successes, recall_episode
from rate_eval.rollouts import evaluate
from rate_policy.folder import POLICY_VERSION, read_manifest, write_manifest
from rate_sim.requirements import check_simulable
from rate_training.episode_index import index_episodes, shared_fields

PRACTICE_SEED, VALIDATION_SEED = 20_000, 10_000  # apart from the demonstrations' seeds and the test seeds
ATTEMPTS, ROLLOUTS = 100, 50
VALIDATION_LOG = "validation.csv"


@dataclass(frozen=True)
class Improvement:
    """`policy` is `None` if the new one did worse. `before` and `after` count successes, in simulation only."""

    policy: Path | None
    successes: int  # attempts and demonstrations that reached the goal
    corrected_s: float  # for which the expert had the arm
    held_out_r2: float
    before: int | None = None
    after: int | None = None


def improve(
    task: Task, rig: Rig, policy: Path, folders: Sequence[Path], out: Path, attempts: int, rollouts: int
) -> Improvement:
    """If all that is given is simulated, it makes `attempts` of its own, and checks the result on `rollouts` seeds."""
    base = read_manifest(policy)
    task.require_robot()
    if policy.resolve() == (out / "policy").resolve():
        raise RateError(f"The improved policy would take the place of {policy}.", "Choose another --out folder.")
    with exclusive(out):
        entries = index_episodes(task, find_successes(task, rig, folders, out / "episodes"), None)
        with_fields = (*shared_fields(entries), *["change"] * (task.pads == "plain"))
        if not (fields := [field for field in task.touch_fields if field in with_fields]):
            raise RateError("The residual reads depth or shear, and some episodes have neither.", "Exclude those.")
        simulated = [entry.simulated for entry in entries]
        if practises := base.simulated and all(simulated) and task.scene is not None:
            check_simulable(task)
        recalled = parallel_map(partial(recall_episode, task, fields), [entry.path for entry in entries])
        successes = list(track(recalled, "Reading episodes", len(entries)))
        seeds = range(PRACTICE_SEED, PRACTICE_SEED + attempts * practises)
        practice = list(track(parallel_map(partial(practise, task, policy, fields), seeds), "Practising", len(seeds)))
        successes += [each.steps for each in practice if each.success]
        fit = fit_residual(successes, fields)
        changes = {"version": POLICY_VERSION, "residual": fit.residual, "simulated": base.simulated or any(simulated)}
        set_aside(candidate := out / "candidate")
        with atomic(candidate) as scratch:
            write_manifest(shutil.copytree(policy, scratch), base.model_copy(update=changes))
        counts = _validate(task, {"before": policy, "after": candidate}, rollouts, out) if practises else {}
        kept = counts.get("after", 0) >= counts.get("before", 0)
        if kept:
            set_aside(out / "policy")
            candidate.rename(out / "policy")
        corrected_s = round(sum(each.corrected_s for each in practice), 2)
        return Improvement(out / "policy" if kept else None, len(successes), corrected_s, fit.held_out_r2, **counts)


def _validate(task: Task, policies: dict[str, Path], rollouts: int, out: Path) -> dict[str, int]:
    say("Checking both policies on validation seeds.")
    trials = evaluate(task, policies, range(VALIDATION_SEED, VALIDATION_SEED + rollouts))
    set_aside(out / VALIDATION_LOG)
    write_trials(out / VALIDATION_LOG, trials)
    return {name: sum(trial.success for trial in trials if trial.policy == name) for name in policies}
