"""ACT's temporal aggregation."""

from collections import deque

import numpy as np

from rate_core.trajectory import PLAN_STEPS
from rate_policy.config import Aggregation


class Aggregator:
    """Averages what recent chunks predicted for the same step."""

    def __init__(self, settings: Aggregation) -> None:
        self._decay = settings.decay
        self._chunks: deque[np.ndarray] = deque(maxlen=settings.horizon)

    def add(self, chunk: np.ndarray) -> np.ndarray:
        """Take this step's chunk of absolute positions, (chunk, joints). Return the plan, (PLAN_STEPS, joints)."""
        self._chunks.append(chunk)
        ages = range(len(self._chunks) - 1, -1, -1)
        plan = []
        for ahead in range(min(PLAN_STEPS, len(chunk))):
            votes = [old[age + ahead] for old, age in zip(self._chunks, ages, strict=True) if age + ahead < len(old)]
            weights = np.exp(-self._decay * np.arange(len(votes)))
            plan.append(weights @ np.array(votes) / weights.sum())
        return np.array(plan)
