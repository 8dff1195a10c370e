"""Trials as a self-contained page and a Markdown table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rate_core.files import atomic, set_aside
from rate_core.touch import UNITS
from rate_data.trial_log import LOAD_COLUMNS, Trial
from rate_eval.comparison import compare
from rate_eval.pages import write_page
from rate_eval.scores import group, score
from rate_eval.tables import comparison_table, failure_table, markdown, score_table

REPORT, MARKDOWN = "report.html", "report.md"
_MOST_SHOWN = 2000  # trials in the table, and in each plot; the scores count them all


def write_report(folder: Path, logs: Sequence[Sequence[Trial]], how: str, clips: Sequence[object] = ()) -> Path:
    """Write both into `folder`, setting earlier ones aside. `how` says how the trials were run."""
    trials = [trial for log in logs for trial in log]
    tables = {"score_table": score_table(score(trials)), "comparison_table": comparison_table(compare(*logs))}
    title = ", ".join(dict.fromkeys(trial.task for trial in trials))
    for name in (REPORT, MARKDOWN):
        set_aside(folder / name)
    write_page(
        folder / REPORT,
        REPORT,
        title=title,
        trials=trials[:_MOST_SHOWN],
        count=len(trials),
        plots=_plots(trials),
        clips=clips,
        failures=failure_table(trials),
        how=how,
        **tables,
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
            "rows": [(score(own)[0], own[:: 1 + (len(own) - 1) // _MOST_SHOWN]) for own in groups],
            "peaks": [
                {"title": f"Peak {field}", "unit": UNITS[field], "peak": peak, "limit": limit, "top": 1.1 * top}
                for field, (peak, limit) in LOAD_COLUMNS.items()
                if any(getattr(trial, peak) for trial in every)
                for top in [max(getattr(trial, key) or 0 for trial in every for key in (peak, limit))]
            ],
        }
