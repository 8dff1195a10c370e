"""The one path from an observation to an action: memory, network, aggregation and wiggle."""

from pathlib import Path

import numpy as np

from rate_core import Observation
from rate_policy.aggregation import Aggregator
from rate_policy.folder import Manifest, read_manifest
from rate_policy.memory import TouchMemory
from rate_policy.preprocessing import preprocess
from rate_policy.runtime.base import Arrays, Runtime
from rate_policy.runtime.saved import choose_runtime
from rate_policy.wiggle import wiggle


class Controller:
    """Runs a saved policy. Call `step` once every step at the task's rate, and `reset` before each episode.

    Attributes:
        manifest: The policy's task, method and sizes.
        runtime: What runs the networks; its `name` says on what, and in which precision.
        plan: After `step`, the action and the positions that follow it, (PLAN_STEPS, joints).
        alert: After `step`, the predicted alert in [0, 1]; `None` if the policy has no alert head.
        history: After `step`, the window that the risk encoder read, if there is one.
        outputs: After `step`, what the network gave.
    """

    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self.manifest, self.runtime = manifest, runtime
        self.reset()

    @classmethod
    def load(cls, path: str | Path, *, threads: int | None = None) -> "Controller":
        """Open a policy folder, with its fastest faithful runtime. Given `threads`, it runs on that many CPU cores.

        Raises:
            RateError: The folder is missing or damaged.
        """
        manifest = read_manifest(Path(path))
        return cls(manifest, choose_runtime(Path(path), manifest, threads))

    def reset(self) -> None:
        """Forget the last episode."""
        self._aggregator = Aggregator(self.manifest.aggregation)
        self._memory, self._steps = TouchMemory(self.manifest), 0
        self.plan = np.empty((0, len(self.manifest.task.joints)))
        self.alert: float | None = None
        self.history: np.ndarray | None = None
        self.outputs: Arrays = {}

    def step(self, observation: Observation) -> np.ndarray:
        """The action: where each joint should be at the next step, (joints,)."""
        manifest = self.manifest
        return self.advance(preprocess(observation, manifest.task, manifest.network, touch=manifest.parts.touch))

    def advance(self, inputs: Arrays) -> np.ndarray:
        """`step`, for an observation that has been through `preprocess`."""
        recalled = self._memory.add(self.runtime.encode(inputs))
        self.history, self.outputs = recalled.get("history"), self.runtime.decide(recalled)
        self.alert = float(self.outputs["alert"]) if "alert" in self.outputs else None
        self.plan = self._aggregator.add(self.outputs["chunk"])
        if self.alert is not None:
            self.plan += wiggle(self.manifest, self.plan[0], self.alert, self._steps)
        self._steps += 1
        return self.plan[0]
