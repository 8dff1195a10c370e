"""Trials as a self-contained page and a Markdown table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rate_core import RateError
from rate_core.files import atomic, set_aside
from rate_data.trial_log import Trial, read_trials
from rate_eval.comparison import compare
from rate_eval.pages import write_page
from rate_eval.scores import group, score
from rate_eval.tables import comparison_table, markdown, score_table

REPORT, MARKDOWN, TRIAL_LOG = "report.html", "report.md", "trials.csv"


def read_logs(paths: Sequence[Path]) -> list[Trial]:
    """The trials of several logs, or of folders that each hold one. None may count twice."""
    files = dict.fromkeys((path / TRIAL_LOG if path.is_dir() else path).resolve() for path in paths)
    logs = {path: read_trials(path) for path in files}
    trials = [trial for log in logs.values() for trial in log]
    if not trials:
        raise RateError(f"There are no trials in {', '.join(map(str, files))}.", "Give a log that has rows.")
    ((trial, count),) = Counter(trials).most_common(1)
    holders = [path for path, log in logs.items() if count > 1 and trial in log]
    # Two days' logs may share a row by chance, but not a simulated one, and not all of them.
    if holders and (trial.seed is not None or set(logs[holders[0]]) <= set(logs[holders[1]])):
        raise RateError(f"{holders[0]} and {holders[1]} hold the same trials.", "Give only one of them.")
    return trials


def write_report(folder: Path, trials: Sequence[Trial], how: str, clips: Sequence[object] = ()) -> Path:
    """Write both into `folder`, setting earlier ones aside. `how` says how the trials were run."""
    tables = {"score_table": score_table(score(trials)), "comparison_table": comparison_table(compare(trials))}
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
