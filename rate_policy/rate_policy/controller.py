"""The one path from an observation to an action: history, network and aggregation."""

from collections import deque
from pathlib import Path

import numpy as np

from rate_core import Observation
from rate_policy.aggregation import Aggregator
from rate_policy.folder import ACTION_GRAPH, TOUCH_GRAPH, Manifest, read_manifest
from rate_policy.preprocessing import preprocess
from rate_policy.runtime import Graph


class Controller:
    """Runs a saved policy. Call `step` once every step at the task's rate, and `reset` before each episode.

    Attributes:
        manifest: The policy's task, method and sizes.
        plan: After `step`, the action and the positions that follow it, (PLAN_STEPS, joints).
        alert: After `step`, the predicted alert in [0, 1]; `None` if the policy has no alert head.
    """

    def __init__(self, manifest: Manifest, action_graph: Graph, touch_graph: Graph | None) -> None:
        self.manifest = manifest
        self._action_graph = action_graph
        self._touch_graph = touch_graph
        self._offsets = manifest.network.history.offsets()
        self.reset()

    @classmethod
    def load(cls, path: str | Path, *, threads: int | None = None) -> "Controller":
        """Open a policy folder, to run on `threads` cores (default: all).

        Raises:
            RateError: The folder is missing or damaged.
        """
        folder = Path(path)
        manifest = read_manifest(folder)
        touch_graph = Graph(folder / TOUCH_GRAPH, threads) if manifest.parts.risk else None
        return cls(manifest, Graph(folder / ACTION_GRAPH, threads), touch_graph)

    def reset(self) -> None:
        """Forget the last episode."""
        self._aggregator = Aggregator(self.manifest.aggregation)
        self._contacts: deque[np.ndarray] = deque(maxlen=1 - self._offsets[0])
        self.plan = np.empty((0, len(self.manifest.task.joints)))
        self.alert: float | None = None

    def step(self, observation: Observation) -> np.ndarray:
        """The action: where each joint should be at the next step, (joints,)."""
        inputs = preprocess(observation, self.manifest.task, self.manifest.network, touch=self.manifest.parts.touch)
        if self._touch_graph is not None:
            # Each frame is encoded once. Until the history has filled, the first frame stands for the earlier ones.
            self._contacts.append(self._touch_graph(inputs)["contact"])
            newest = len(self._contacts) - 1
            inputs["history"] = np.stack([self._contacts[max(newest + offset, 0)] for offset in self._offsets])
        outputs = self._action_graph(inputs)
        self.alert = float(outputs["alert"]) if "alert" in outputs else None
        self.plan = self._aggregator.add(outputs["chunk"])
        return self.plan[0]
