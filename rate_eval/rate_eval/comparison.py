"""Paired tests between policies that were run from the same initial conditions."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rate_data.trial_log import Trial
from rate_eval.scores import Z_95

_Outcomes = dict[int | str, dict[int, bytes]]
_OUTCOMES = b"\0", b"\1"  # as bytes, which take no memory of their own, since a log may hold millions


@dataclass(frozen=True)
class Comparison:
    """`first` against `second`, over the initial conditions that both had. Differences are in points of SR."""

    task: str
    first: str
    second: str
    pairs: int
    only_first: int  # conditions from which it alone succeeded
    only_second: int
    difference: float
    interval: tuple[float, float]
    p_value: float


def compare(*logs: Sequence[Trial]) -> list[Comparison]:
    """Every two policies of a task. A condition is a trial's seed, or where there is none its number in its log.

    Logs that each hold one policy are taken to share their numbers.
    """
    # By task, policy and source of the numbers; each condition's outcomes, where a second pairs with a second.
    outcomes: dict[str, dict[str, _Outcomes]] = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for number, log in enumerate(logs, 1):
        source = 0 if len({trial.policy for trial in log}) == 1 else number
        for trial in log:
            conditions = outcomes[trial.task][trial.policy][source if trial.seed is None else "seed"]
            condition = trial.trial if trial.seed is None else trial.seed
            conditions[condition] = conditions.get(condition, b"") + _OUTCOMES[trial.success]
    return [
        _compare(task, first, second, pairs)
        for task, policies in outcomes.items()
        for first, second in itertools.combinations(policies, 2)
        if (pairs := _count_pairs(policies[first], policies[second]))
    ]


def compare_pooled(trials: Sequence[Trial]) -> list[Comparison]:
    """Every two policies over all tasks at once, from trials that have seeds."""
    numbers = {key: number for number, key in enumerate({(trial.task, trial.seed) for trial in trials})}
    return compare([replace(trial, task="All", seed=numbers[trial.task, trial.seed]) for trial in trials])


def _count_pairs(first: _Outcomes, second: _Outcomes) -> Counter[tuple[int, int]]:
    return Counter(
        pair
        for source in first.keys() & second.keys()
        for condition, successes in first[source].items()
        for pair in zip(successes, second[source].get(condition, b""), strict=False)
    )


def _compare(task: str, first: str, second: str, pairs: Counter[tuple[int, int]]) -> Comparison:
    wins, losses, count = pairs[1, 0], pairs[0, 1], pairs.total()
    difference, interval = 100 * (wins - losses) / count, paired_interval(wins, losses, count)
    return Comparison(task, first, second, count, wins, losses, difference, interval, mcnemar(wins, losses))


def mcnemar(wins: int, losses: int) -> float:
    """The exact two-sided p-value, from the pairs that disagree."""
    count = wins + losses
    logs = (
        math.lgamma(count + 1) - math.lgamma(k + 1) - math.lgamma(count - k + 1) for k in range(min(wins, losses) + 1)
    )
    return min(2 * sum(math.exp(log - count * math.log(2)) for log in logs), 1.0)


def paired_interval(wins: int, losses: int, pairs: int) -> tuple[float, float]:
    """Bonett and Price's 95% interval of a paired difference, in points. It stays sound when few pairs disagree."""
    won, lost = (wins + 1) / (pairs + 2), (losses + 1) / (pairs + 2)
    half = Z_95 * math.sqrt((won + lost - (won - lost) ** 2) / (pairs + 2))
    return 100 * max(won - lost - half, -1.0), 100 * min(won - lost + half, 1.0)
