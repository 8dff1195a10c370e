"""Trials as a self-contained page and a Markdown table."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rate_core import RateError
from rate_core.files import atomic, set_aside
from rate_core.progress import say
from rate_data.trial_log import Trial, read_trials
from rate_eval.comparison import compare
from rate_eval.pages import write_page
from rate_eval.scores import group, score
from rate_eval.tables import comparison_table, markdown, score_table

REPORT, MARKDOWN, TRIAL_LOG = "report.html", "report.md", "trials.csv"


def read_logs(paths: Sequence[Path]) -> list[list[Trial]]:
    """The trials of each log, or of each folder's. None may count twice."""
    files = dict.fromkeys((path / TRIAL_LOG if path.is_dir() else path).resolve() for path in paths)
    logs, holders = {path: read_trials(path) for path in files}, dict[object, Path]()
    if not any(logs.values()):
        raise RateError(f"There are no trials in {', '.join(map(str, files))}.", "Give a log that has rows.")
    for path, log in logs.items():
        # A seed is one trial of a policy. Without seeds, two days' logs may share a row by chance, but not all of them.
        seeded = [(each.task, each.policy, each.train_seed, each.seed) for each in log if each.seed is not None]
        for key in [*seeded, frozenset(log)] if log else ():
            if (first := holders.setdefault(key, path)) != path:
                raise RateError(f"{first} and {path} hold some of the same trials.", "Give only one of them.")
    _mention_near_twins([trial for log in logs.values() for trial in log])
    return list(logs.values())


def _mention_near_twins(trials: Sequence[Trial]) -> None:
    """Names are free text, but a spreadsheet readily capitalises one."""
    for column in ("task", "policy"):
        firsts: dict[str, str] = {}
        for name in dict.fromkeys(getattr(trial, column) for trial in trials):
            if (first := firsts.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)) != name:
                say(f"'{first}' and '{name}' are scored apart. If they are one {column}, spell them alike.")


def write_report(folder: Path, logs: Sequence[Sequence[Trial]], how: str, clips: Sequence[object] = ()) -> Path:
    """Write both into `folder`, setting earlier ones aside. `how` says how the trials were run."""
    trials = [trial for log in logs for trial in log]
    tables = {"score_table": score_table(score(trials)), "comparison_table": comparison_table(compare(*logs))}
    title = ", ".join(dict.fromkeys(trial.task for trial in trials))
    for name in (REPORT, MARKDOWN):
        set_aside(folder / name)
    write_page(
        folder / REPORT, REPORT, title=title, trials=trials, plots=_plots(trials), clips=clips, how=how, **tables
    )
    with atomic(folder / MARKDOWN) as scratch:
        scratch.write_text("\n".join(filter(None, map(markdown, tables.values()))), encoding="utf-8")
    return folder / REPORT


def _plots(trials: Sequence[Trial]) -> Iterator[dict[str, Any]]:
    tasks: dict[str, list[list[Trial]]] = {}
    for (task, _), own in group(trials).items():
        tasks.setdefault(task, []).append(own)
    for task, groups in tasks.items():
        every = [trial for own in groups for trial in own]
        yield {
            "name": task,
            "rows": [(score(own)[0], own) for own in groups],
            "depth_mm": 1.1 * max(max(trial.max_depth_mm or 0, trial.limit_mm) for trial in every),
            "shear_mm": 1.1 * max(trial.max_shear_mm or 0 for trial in every),
        }
