"""A benchmark's table: each policy on each task, and the paired differences over all tasks."""

from collections.abc import Sequence
from statistics import mean

from rate_data.trial_log import Trial
from rate_eval.comparison import compare_pooled
from rate_eval.scores import score
from rate_eval.tables import comparison_table, markdown


def summarise(trials: Sequence[Trial]) -> str:
    """As Markdown. Every policy must have been run on every task."""
    rates = {(row.policy, row.task): row.sr for row in score(trials)}
    policies, tasks = (list(dict.fromkeys(names)) for names in zip(*rates, strict=True))
    rows = [
        [
            policy,
            *(f"{rates[policy, task]:.1f}" for task in tasks),
            f"{mean(rates[policy, task] for task in tasks):.1f}",
        ]
        for policy in policies
    ]
    tables = [["SR in percent", *tasks, "Mean"], *rows], comparison_table(compare_pooled(trials))
    return "\n".join(filter(None, map(markdown, tables)))
