"""Stage 2 of the full method: ACT, which goes on to read relative touch with its image encoders frozen."""

import numpy as np
import torch

from rate_data.alerts import Formulation
from rate_policy.networks.rate import RateNetwork
from rate_training.dataset import Dataset
from rate_training.settings import Settings
from rate_training.stages.act import ActStage

_SCALE_FLOOR = 1e-3  # for pads that felt nothing


class RelativeActStage(ActStage):
    """In its last steps only the transformer learns, and also reads the change of touch since the grasp settled.

    Pictures, poses and the gel's rest state then get noise. Otherwise ACT tells its few demonstrations apart by them.
    """

    def __init__(self, data: Dataset, settings: Settings, network: RateNetwork, alert: Formulation | None) -> None:
        assert settings.relative is not None and network.relative is not None
        super().__init__(data, settings, network, alert)
        self.relative, self._relative_settings = network.relative, settings.relative
        self.settles_at = self.schedule.steps - int(settings.relative.share * self.schedule.steps)

    def prepare(self) -> None:
        super().prepare()
        self.relative.requires_grad_(False)

    def enter(self, step: int) -> bool:
        if self.frozen or step < self.settles_at:
            return False
        self.freeze_encoders()
        data, steps = self.data, self.sampled_steps()
        for part in (*self.act.refinable(), self.relative):
            part.requires_grad_(True)
        changes = data.get("tactile_features", steps) - data.get("tactile_features", data.grasped[steps])
        self.relative.scale.copy_(changes.std().clamp(min=_SCALE_FLOOR))
        cameras = data.get("camera_tokens", steps)
        self._camera_noise = self._relative_settings.camera_noise * (cameras - cameras.mean(0)).std()
        self._firsts = np.unique(data.grasped[data.training])
        return True

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        if not self.frozen:
            return super().losses(steps)
        data, first, settings = self.data, self.data.grasped[steps], self._relative_settings
        cameras = data.get("camera_tokens", steps)
        touch, rest = data.get("tactile_features", steps), data.get("tactile_features", first)
        if self.training:
            cameras = cameras + self._camera_noise * self.random(torch.randn, *cameras.shape[1:])
            other, restart, when = self.random(torch.rand, 3).cpu().numpy().T
            # Another episode's gel, under this one's load.
            swap = data.get("tactile_features", self._firsts[(other * len(self._firsts)).astype(int)]) - rest
            # A policy that the operator hands back to begins in contact, and must not take that load for none.
            since = (restart < settings.restart_share) * (when * (steps + 1 - first)).astype(int)
            touch, rest = touch + swap, data.get("tactile_features", first + since) + swap
        return self.objective(steps, cameras, self.network.tactile_tokens(touch, rest), settings.state_noise)
