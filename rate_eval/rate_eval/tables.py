"""Scores and comparisons as rows of text, for the page and for Markdown."""

import re
from collections import Counter
from collections.abc import Sequence

from rate_data.trial_log import Trial
from rate_eval.comparison import Comparison
from rate_eval.scores import Score

Table = list[list[str]]  # its first row is the header


def score_table(scores: Sequence[Score]) -> Table:
    """A column that no row has a value for is left out."""
    header = [
        "Task",
        "Policy",
        "Successes",
        "SR",
        "95% interval",
        "Contact-safe",
        "CSSR",
        "95% interval",
        "Peak shear",
        "Peak force",
    ]
    rows = [
        [
            row.task,
            row.policy,
            f"{row.successes} of {row.trials}",
            f"{row.sr:.1f}%",
            _interval(row.sr_interval),
            "" if row.safe is None else f"{row.safe} of {row.successes}",
            "" if row.cssr is None else f"{row.cssr:.1f}%",
            _interval(row.cssr_interval),
            "" if row.median_max_shear_mm is None else f"{row.median_max_shear_mm:.2f} mm",
            "" if row.median_max_force_n is None else f"{row.median_max_force_n:.1f} N",
        ]
        for row in scores
    ]
    return [
        list(row)
        for row in zip(*(column for column in zip(header, *rows, strict=True) if any(column[1:])), strict=True)
    ]


def comparison_table(comparisons: Sequence[Comparison]) -> Table:
    """Empty if there are none."""
    header = ["Task", "A", "B", "Pairs", "Only A", "Only B", "SR of A less B", "95% interval", "p"]
    rows = [
        [
            *map(str, (row.task, row.first, row.second, row.pairs, row.only_first, row.only_second)),
            f"{row.difference:+.1f}",
            "{:+.0f} to {:+.0f}".format(*row.interval),
            f"{row.p_value:.2g}",
        ]
        for row in comparisons
    ]
    return [header, *rows] if rows else []


def failure_table(trials: Sequence[Trial]) -> Table:
    """How often each policy failed in each way. Empty if no cause is known."""
    counts = Counter((each.task, each.policy, each.cause) for each in trials if each.cause and not each.success)
    ordered = sorted(counts, key=lambda key: (*key[:2], -counts[key]))
    return [["Task", "Policy", "Cause", "Trials"], *([*key, str(counts[key])] for key in ordered)] if counts else []


def markdown(table: Table) -> str:
    """With every name kept as text."""
    lines = ["| " + " | ".join(map(_escape, row)) + " |" for row in table]
    return "\n".join([*lines[:1], "|---" * len(table[0]) + "|", *lines[1:], ""]) if table else ""


def _interval(span: tuple[float, float] | None) -> str:
    return "" if span is None else "{:.0f} to {:.0f}%".format(*span)


def _escape(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", " ".join(text.split()))
