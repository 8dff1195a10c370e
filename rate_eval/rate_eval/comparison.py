"""Paired tests between policies that were run from the same initial conditions."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rate_data.trial_log import Trial
from rate_eval.scores import Z_95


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
    outcomes: dict[str, dict[str, dict[tuple, bool]]] = defaultdict(lambda: defaultdict(dict))
    repeats = Counter[tuple]()
    for number, log in enumerate(logs, 1):
        alone = len({trial.policy for trial in log}) == 1
        for trial in log:
            condition = (0 if alone else number, trial.trial) if trial.seed is None else (trial.seed,)
            repeats[key := (trial.task, trial.policy, condition)] += 1  # a second training seed pairs with a second
            outcomes[trial.task][trial.policy][condition, repeats[key]] = trial.success
    return [
        _compare(task, first, second, [(policies[first][key], policies[second][key]) for key in shared])
        for task, policies in outcomes.items()
        for first, second in itertools.combinations(policies, 2)
        if (shared := policies[first].keys() & policies[second].keys())
    ]


def _compare(task: str, first: str, second: str, pairs: list[tuple[bool, bool]]) -> Comparison:
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    difference = 100 * (wins - losses) / len(pairs)
    interval = paired_interval(wins, losses, len(pairs))
    return Comparison(task, first, second, len(pairs), wins, losses, difference, interval, mcnemar(wins, losses))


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
