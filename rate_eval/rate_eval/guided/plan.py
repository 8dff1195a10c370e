"""The order of a blind evaluation. It is fixed on disk before the first trial, so that it can be resumed."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pydantic
from pydantic import Field

from rate_core import RateError
from rate_core.files import atomic, read_limited
from rate_core.rig import Rig
from rate_core.schema import Schema
from rate_core.task import Task
from rate_data.trial_log import read_trials
from rate_eval.logs import TRIAL_LOG
from rate_policy.folder import WEIGHTS, read_manifest
from rate_policy.loading import PolicyPlace

PLAN, STARTS = "plan.json", "starts.txt"
_BEHAVIOUR = ("aggregation", "wiggle_mm", "wiggle_switch", "residual")
_MAX_PLAN_BYTES = 64 << 20
Turn = tuple[int, str]  # an initial condition's number, and a policy


class Plan(Schema):
    """`order` has every policy once for each condition, shuffled within the condition."""

    version: Literal[1] = 1
    task: str
    limit_mm: float | None  # the task's `safe_limit`
    weights: dict[str, str]  # each policy's checksum
    seed: int | None  # of the first simulated condition; `None` on a real rig
    order: tuple[Turn, ...]
    settings: dict[str, Any] = Field(default_factory=dict)  # whatever else decides a trial, by its name in messages


def open_plan(
    out: Path,
    task: Task,
    rig: Rig,
    policies: Mapping[str, PolicyPlace],
    conditions: int,
    seed: int | None,
    latency_ms: object = 0,
) -> Plan:
    """The plan in `out`, which must be for this same evaluation, or else a new one."""
    shuffled = (random.SystemRandom().sample(list(policies), len(policies)) for _ in range(conditions))
    manifests = {name: read_manifest(place) for name, place in policies.items() if isinstance(place, Path)}
    settings = {
        **{key: {name: each.model_dump(mode="json")[key] for name, each in manifests.items()} for key in _BEHAVIOUR},
        **task.model_dump(mode="json", include={"max_seconds", "home", "scene"}),
        "latency_ms": latency_ms,
        **rig.model_dump(mode="json", include={"limits"}),
    }
    wanted = Plan(
        task=task.name,
        limit_mm=task.safe_limit,
        weights={
            name: manifests[name].sha256[WEIGHTS] if isinstance(place, Path) else place.fingerprint()
            for name, place in policies.items()
        },
        settings=settings,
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
        begun = Plan.model_validate_json(read_limited(path, _MAX_PLAN_BYTES))
    except pydantic.ValidationError:
        raise RateError(f"{path} is damaged, or from a later release.", "`rate report` still reads the log.") from None
    names = {"task": "task", "limit_mm": "depth limit", "weights": "policies", "seed": "seed or rig"}
    changed = [words for key, words in names.items() if getattr(begun, key) != getattr(wanted, key)]
    changed = changed or [key for key, value in begun.settings.items() if _differs(value, settings.get(key))]
    if changed := changed or ["number of trials"] * (len(begun.order) != len(wanted.order)):
        raise RateError(f"The evaluation in {out} differs in its {' and '.join(changed)}.", cure)
    return begun


def _differs(stored: Any, now: Any) -> bool:
    """A key that a later release has added is no difference."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return any(_differs(value, now.get(key)) for key, value in stored.items())
    return stored != now


def remaining(plan: Plan, out: Path) -> Sequence[Turn]:
    """The turns that the log does not have yet."""
    log = out / TRIAL_LOG
    done = {(trial.trial, trial.policy) for trial in (read_trials(log) if log.exists() else ())}
    return [turn for turn in plan.order if turn not in done]


def count_starts(out: Path) -> int:
    """How often the arm has been started, whether or not a verdict followed."""
    return len((out / STARTS).read_bytes().splitlines()) if (out / STARTS).exists() else 0
