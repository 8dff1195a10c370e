"""The networks' part of a step: memory, the runtime, and aggregation."""

from collections.abc import Iterable, Iterator

import numpy as np

from rate_policy.aggregation import Aggregator
from rate_policy.folder import Manifest
from rate_policy.memory import new_memory
from rate_policy.runtime.base import Arrays, Runtime


class Inference:
    """One episode of a policy on one runtime.

    Attributes:
        steps: How many have been taken or skipped.
        memory: What is kept of them.
    """

    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self._aggregation, self._runtime = manifest.aggregation, runtime
        self.memory, self.steps = new_memory(manifest, runtime), 0
        self.resume()

    def resume(self) -> None:
        """Forget the recent chunks and frames, and keep the zero of touch."""
        self._aggregator = Aggregator(self._aggregation)
        self.memory.clear_history()

    def skip(self, steps: int) -> None:
        """Let `steps` pass unseen."""
        self.steps += steps
        self.memory.skip(steps)

    def step(self, inputs: Arrays) -> tuple[np.ndarray, float | None]:
        """From what `preprocess` gives, the plan, (PLAN_STEPS, joints), and the alert if the policy has one."""
        outputs = self._runtime.decide(self.memory.recall(self.steps, inputs))
        plan = self._aggregator.add(self.steps, outputs["chunk"])
        self.steps += 1
        return plan, float(outputs["alert"]) if "alert" in outputs else None


def replay(manifest: Manifest, runtime: Runtime, episode: Iterable[Arrays]) -> Iterator[tuple[np.ndarray, float]]:
    """Each step's action, and its alert or zero."""
    for plan, alert in map(Inference(manifest, runtime).step, episode):
        yield plan[0], alert or 0.0
