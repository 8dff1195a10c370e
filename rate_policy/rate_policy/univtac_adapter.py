"""A policy behind the interface of the UniVTAC benchmark's evaluation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rate_core import Observation, RateError
from rate_policy.controller import Controller

POLICIES = "policies"


class UniVtacPolicy:
    """Whatever can be wrong is raised on construction, since the benchmark repeats for ever an episode that raises."""

    folder: Path  # the plug-in's

    def __init__(self, args: Mapping[str, Any]) -> None:
        path = self.folder / POLICIES / args["task_name"]
        if not path.is_dir():
            there = ", ".join(sorted(each.name for each in path.parent.iterdir()))
            raise RateError(
                f"This plug-in has no policy for {path.name}, only for {there}.", "Run `rate univtac` with one."
            )
        self.model = Controller.load(path)

    def encode_obs(self, observation: Mapping[str, Any]) -> Observation:
        """What import takes from the same step of a file. The actors' poses are privileged, and are never read."""
        task, pads = self.model.manifest.task, observation.get("tactile", {})
        sensors = {
            pad: next(pads[key] for key in (f"{pad}_tactile", f"{pad}_gsmini", pad) if key in pads)
            for pad in task.tactile
        }
        return Observation(
            cameras={name: _picture(observation["observation"][name]["rgb"]) for name in task.cameras},
            tactile={pad: _picture(sensor["rgb_marker"]) for pad, sensor in sensors.items()},
            state=torch.as_tensor(observation["embodiment"]["joint"]).cpu().numpy()[: len(task.joints)],
        )

    def eval(self, task: Any, observation: Mapping[str, Any]) -> Any:
        """One step."""
        try:
            action = self.model.step(self.encode_obs(observation))
        except Exception as error:
            raise SystemExit(f"RATE cannot act on this observation: {error!r}") from error
        return task.take_action(torch.tensor(action, dtype=torch.float32, device=task.device), action_type="qpos")

    def reset(self) -> None:
        """Before each episode."""
        self.model.reset()

    def close(self) -> None:
        """There is nothing to free."""


def _picture(image: Any) -> np.ndarray:
    return torch.as_tensor(image)[..., :3].clamp(0, 255).to(torch.uint8).contiguous().cpu().numpy()
