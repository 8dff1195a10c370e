"""The order of a blind evaluation. It is fixed on disk before the first trial, so that it can be resumed."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import pydantic

from rate_core import RateError
from rate_core.files import atomic
from rate_core.schema import Schema
from rate_core.task import Task
from rate_data.trial_log import read_trials
from rate_eval.report import TRIAL_LOG
from rate_policy.folder import WEIGHTS, read_manifest

PLAN, STARTS = "plan.json", "starts.txt"
Turn = tuple[int, str]  # an initial condition's number, and a policy


class Plan(Schema):
    """`order` has every policy once for each condition, shuffled within the condition."""

    version: Literal[1] = 1
    task: str
    limit_mm: float
    weights: dict[str, str]  # each policy's checksum
    seed: int | None  # of the first simulated condition; `None` on a real rig
    order: tuple[Turn, ...]


def open_plan(out: Path, task: Task, policies: Mapping[str, Path], conditions: int, seed: int | None) -> Plan:
    """The plan in `out`, which must be for this same evaluation, or else a new one."""
    shuffled = (random.SystemRandom().sample(list(policies), len(policies)) for _ in range(conditions))
    wanted = Plan(
        task=task.name,
        limit_mm=task.contact.depth_limit_mm,
        weights={name: read_manifest(folder).sha256[WEIGHTS] for name, folder in policies.items()},
        seed=seed,
        order=tuple((number, name) for number, names in enumerate(shuffled, 1) for name in names),
    )
    path, cure = out / PLAN, "To resume it, give the command that began it. For another, choose a new --out."
    if not path.exists():
        if (out / TRIAL_LOG).exists():
            raise RateError(f"{out} holds the {TRIAL_LOG} of something else.", "Choose a new --out.")
        with atomic(path) as scratch:
            scratch.write_text(wanted.model_dump_json(), encoding="utf-8")
        return wanted
    try:
        begun = Plan.model_validate_json(path.read_bytes())
    except pydantic.ValidationError:
        raise RateError(f"{path} is damaged, or from a later release.", "`rate report` still reads the log.") from None
    names = {"task": "task", "limit_mm": "depth limit", "weights": "policies", "seed": "seed or rig"}
    changed = [words for key, words in names.items() if getattr(begun, key) != getattr(wanted, key)]
    if changed := changed or ["number of trials"] * (len(begun.order) != len(wanted.order)):
        raise RateError(f"The evaluation in {out} differs in its {' and '.join(changed)}.", cure)
    return begun


def remaining(plan: Plan, out: Path) -> Sequence[Turn]:
    """The turns that the log does not have yet."""
    log = out / TRIAL_LOG
    done = {(trial.trial, trial.policy) for trial in (read_trials(log) if log.exists() else ())}
    return [turn for turn in plan.order if turn not in done]


def count_starts(out: Path) -> int:
    """How often the arm has been started, whether or not a verdict followed."""
    return len((out / STARTS).read_bytes().splitlines()) if (out / STARTS).exists() else 0
