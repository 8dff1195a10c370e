"""A dataset's page."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rate_core import RateError
from rate_core.parallel import parallel_map
from rate_core.progress import track
from rate_core.rig import Limits
from rate_core.task import Task
from rate_core.touch import UNITS
from rate_data import load_episode
from rate_data.alerts import AlertScale
from rate_data.exclusions import all_episodes, read_exclusions
from rate_data.fit import require_same_task
from rate_data.marks import relabel
from rate_eval.charts import Chart, Masks, chart, load_chart, step_shades
from rate_eval.inspection.review import Review, review
from rate_eval.inspection.summary import Summary, error_unit, summarise
from rate_eval.pages import write_page
from rate_eval.rollouts import workers_for
from rate_policy.folder import read_manifest
from rate_policy.loading import PolicyPlace
from rate_policy.panel import panel_shape

PAGE = "index.html"
LIMIT_MARGIN, LIMIT_PERCENTILE = 1.1, 95
_FEWEST_TO_JUDGE = 5  # episodes, on which a policy may be called unfit


@dataclass(frozen=True)
class Inspection:
    """What the page shows, in figures. The errors are means over the policy's held-out episodes, or else all."""

    page: Path
    episodes: list[Summary]
    depth_limit_mm: float | None  # what these demonstrations suggest; one of the three, by the task's `pads`
    shear_limit_mm: float | None
    change_limit: float | None
    error: float | None
    standing_error: float | None
    error_unit: str


def inspect_dataset(
    folder: Path, task: Task, policy: PolicyPlace | None, out: Path, *, any_task: bool = False
) -> Inspection:
    """Write the page and its videos into `out`. Only with `any_task` may episodes that count be of another task."""
    paths, excluded = all_episodes(folder), read_exclusions(folder)
    if not any_task:
        _require_one_task(task, [path for path in paths if path not in excluded])
    held_out = read_manifest(policy).training.get("validation_episodes", ()) if isinstance(policy, Path) else ()
    done = track(
        parallel_map(partial(review, task, out, policy), paths, workers_for([policy])), "Inspecting", len(paths)
    )
    reviews = dict(zip(paths, done, strict=True))
    summaries = summarise(task, reviews, excluded, held_out)
    used = [summary for summary in summaries if not summary.excluded]
    scored = [summary for summary in used if summary.error is not None]
    scored = [summary for summary in scored if summary.held_out] or scored
    pairs = np.array([(each.error, each.standing_error) for each in scored])
    errors = pairs.mean(axis=0).tolist() if scored else (None, None)
    readable, field = [each for each in reviews.values() if isinstance(each, Review)], task.touch_fields[0]
    peaks = [each.peaks[field].max() for each in readable if each.path not in excluded and field in each.peaks]
    limit = round(LIMIT_MARGIN * float(np.percentile(peaks, LIMIT_PERCENTILE)), 2) if peaks else None
    depth, shear, change = (limit if each == field else None for each in UNITS)
    result = Inspection(out / PAGE, summaries, depth, shear, change, errors[0], errors[1], error_unit(task))
    scales = _alert_scales(task, [each for each in readable if each.path not in excluded] or readable)
    sections = (
        _section(reviews[path], scales)
        | {"summary": summary, "reason": excluded.get(path, "")}
        | {
            "command": shlex.join(
                ["rate", "exclude", *["--undo"] * summary.excluded, "--", str(folder.resolve()), path.stem]
            )
        }
        for path, summary in zip(paths, summaries, strict=True)
    )
    about = {"folder": folder.resolve(), "task": task, "policy": policy, "scored": scored, "used": used}
    sound = [summary for summary in scored if summary.sound]
    about["sound"] = sound if len(sound) >= _FEWEST_TO_JUDGE else []
    write_page(
        result.page, "inspection.html", result=result, limit=limit, unit=UNITS[field], sections=sections, **about
    )
    return result


def _require_one_task(task: Task, paths: Sequence[Path]) -> None:
    for path in paths:
        try:
            episode = load_episode(path)
        except RateError:
            continue  # the page says why
        with episode:
            require_same_task(task, episode)


def _alert_scales(task: Task, reviews: Sequence[Review]) -> dict[int, AlertScale]:
    """By the number of a load's columns, since episodes with no depth or shear are on a scale of their own."""
    widths = {each.load.shape[1] for each in reviews}
    loads = {width: np.concatenate([each.load for each in reviews if each.load.shape[1] == width]) for width in widths}
    return {width: AlertScale.fit(task, load) for width, load in loads.items()}


def _section(review: Review | str, scales: dict[int, AlertScale]) -> dict[str, Any]:
    if isinstance(review, str):
        return {"review": None}
    scale = scales.get(review.load.shape[1]) or AlertScale.fit(review.task, review.load)
    joints, seconds = review.task.joints, (0, len(review.state) / review.task.rate_hz)
    shades = step_shades(review.operator, review.marked, review.used)
    positions = [
        chart(name, {"state": review.state[:, i], "action": review.action[:, i]}, seconds, shades=shades)
        for i, name in enumerate(joints)
    ]
    # Beside a joint's whole range any policy looks right. The move that it asks for at each step is what differs.
    recorded, predicted = (
        review.action - review.state,
        review.predicted.reshape(-1, len(joints)) - review.state[: len(review.predicted)],
    )
    return {
        "review": review,
        "shape": panel_shape(review.task.cameras, review.task.tactile),
        "touch": list(_touch_charts(review, scale, seconds, shades)),
        "positions": positions,
        "moves": [
            chart(name, {"recorded": recorded[:, i], "predicted": predicted[:, i]}, seconds, shades=shades)
            for i, name in enumerate(joints if len(predicted) else ())
        ],
    }


def _touch_charts(review: Review, scale: AlertScale, seconds: tuple[float, float], shades: Masks) -> Iterator[Chart]:
    if review.task.tactile:
        predicted = {"predicted": review.predicted_alert} if len(review.predicted_alert) else {}
        label = relabel(scale.severity(review.load), review.marked)
        yield chart("alert", {"label": label, **predicted}, seconds, (0, 1), shades=shades)
    for field, peaks in review.peaks.items():
        yield load_chart(review.task, field, peaks, seconds, Limits(), shades)
