"""The one path from an observation to an action: memory, network, aggregation, residual and wiggle."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from rate_core import Observation
from rate_core.observation import Touch
from rate_policy.action_residual import ActionResidual
from rate_policy.folder import Manifest, read_manifest
from rate_policy.preprocessing import check_aspects, policy_inputs
from rate_policy.runtime.base import Arrays, Runtime
from rate_policy.runtime.inference import Inference
from rate_policy.runtime.saved import choose_runtime
from rate_policy.wiggle import Wiggle


class Controller:
    """The `Policy` that `rate train` saves. Call `step` at the task's rate, and `reset` before each episode.

    Attributes:
        manifest: The policy's task, method and sizes.
        runtime: What runs the networks; its `name` says on what, and in which precision.
        plan: After `step`, the action and the positions that follow it, (PLAN_STEPS, joints).
        alert: After `step`, the predicted alert in [0, 1]; `None` if the policy has no alert head.
    """

    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self.manifest, self.runtime, self.task = manifest, runtime, manifest.task
        self.reset()

    @classmethod
    def load(cls, path: str | Path, *, threads: int | None = None) -> "Controller":
        """Open a policy folder, with its fastest faithful runtime. Given `threads`, it runs on that many CPU cores.

        Raises:
            RateError: The folder is missing or damaged.
        """
        manifest = read_manifest(Path(path))
        return cls(manifest, choose_runtime(Path(path), manifest, threads))

    def warm_up(self, observation: Observation, touch: Mapping[str, Touch] | None = None) -> None:
        """Take a step and forget it, so that whatever is wrong with the observation shows before the arm moves."""
        self.step(observation, touch)
        self.reset()

    def reset(self) -> None:
        """Forget the last episode."""
        self.inference = Inference(self.manifest, self.runtime)
        self._wiggle = Wiggle(self.manifest) if self.manifest.wiggle_mm else None
        self._residual = ActionResidual(self.task, self.manifest.residual) if self.manifest.residual else None
        self.resume()

    def resume(self) -> None:
        """Go on with the episode after an interruption. Touch keeps its first zero, since it may now be under load."""
        self.inference.resume()
        if self._residual is not None:
            self._residual.history.clear()
        self.plan = np.empty((0, len(self.manifest.task.joints)))
        self.alert: float | None = None

    def skip(self, steps: int) -> None:
        """Say that `steps` were missed since the last `step`, so that earlier chunks and frames keep their age."""
        self.inference.skip(steps)

    def cameras_due(self) -> Sequence[str]:
        """The cameras that the next `step` reads. With a cadence that is not all of them."""
        return self.inference.memory.cameras_due()

    def step(self, observation: Observation, touch: Mapping[str, Touch] | None = None) -> np.ndarray:
        """The action: where each joint should be at the next step, (joints,).

        `touch` is each pad's depth and shear. An action residual needs it, and without it the wiggle stays off.
        """
        inputs = policy_inputs(observation, self.manifest, self.cameras_due())
        check_aspects(observation, self.manifest.image_sizes)
        return self.advance(inputs, touch or {})

    def advance(self, inputs: Arrays, touch: Mapping[str, Touch] | None = None) -> np.ndarray:
        """`step`, for an observation that has been through `preprocess`."""
        step = self.inference.steps
        self.plan, self.alert = self.inference.step(inputs)
        if self._residual is not None and touch is not None:
            self.plan += self._residual.offset(step, inputs["state"], touch)
        if self._wiggle is not None:
            strength = self._wiggle.strength(step, inputs["state"], touch, self.alert)
            self.plan += self._wiggle.offset(step, self.plan[0], strength)
        return self.plan[0]
