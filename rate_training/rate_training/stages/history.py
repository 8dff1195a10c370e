"""Stage 2 of the method `rate`: ACT, which goes on to read relative touch and the history of touch and motion."""

from typing import Any

import numpy as np
import torch
from torch import nn

from rate_data.alerts import Formulation
from rate_policy.config import lag_steps
from rate_policy.networks.rate import RateNetwork
from rate_policy.networks.risk import mlp
from rate_training.dataset import Dataset
from rate_training.losses import squared_error
from rate_training.settings import Settings
from rate_training.stages.act import ActStage

_TOUCH_FLOOR = 1e-3  # for pads that felt nothing
_MOTION_FLOOR = 1e-4  # in a joint's units; about an encoder's noise
_FLOORS = {"progress": _MOTION_FLOOR, "shear": 0.005}  # the second in millimetres
_MOTION_NOISE = 0.1  # in standard deviations
_SWAP_SHARE = 0.5  # not every sample, since a gel at rest also shows what it holds


class HistoryActStage(ActStage):
    """In its last steps the image encoders are frozen, and the transformer learns with our risk encoder and adapter.

    Pictures, poses and the gel's rest state then get noise. Otherwise ACT tells its few demonstrations apart by them.
    """

    def __init__(self, data: Dataset, settings: Settings, network: RateNetwork, alert: Formulation | None) -> None:
        assert settings.relative and network.relative and network.history and network.adapter and network.alert_head
        super().__init__(data, settings, network, alert)
        self._relative_settings = settings.relative
        self.relative, self.history = network.relative, network.history
        self.adapter, self.alert_head = network.adapter, network.alert_head
        self._offsets = [-lag for lag in lag_steps(settings.network.history.lags_s, data.task.rate_hz)]
        targets = self._forecast_targets(data.training[:1], data.training[:1])
        features = settings.network.history.features
        self.forecasts = nn.ModuleDict({name: mlp(features, each.shape[1], features) for name, each in targets.items()})
        self.settles_at = self.schedule.steps - int(settings.relative.share * self.schedule.steps)

    def prepare(self) -> None:
        super().prepare()
        self._added().requires_grad_(False)

    def parameter_groups(self) -> list[dict[str, Any]]:
        added = list(self._added().parameters())
        others = [each for each in self.parameters() if not any(each is own for own in added)]
        return [{"params": others, "factor": 1.0}, {"params": added, "factor": self._relative_settings.rate_factor}]

    def enter(self, step: int) -> bool:
        if self.frozen or step < self.settles_at:
            return False
        self.freeze_encoders()
        for part in (*self.act.refinable(), self._added()):
            part.requires_grad_(True)
        self._fit_scales(self.sampled_steps())
        self._zeros = np.unique(self.data.grasped[self.data.training])
        return True

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        if not self.frozen:
            return super().losses(steps)
        data, settings = self.data, self._relative_settings
        cameras, zeros = data.get("camera_tokens", steps), data.grasped[steps]
        past, gel = data.shifted(steps, self._offsets)[0], torch.zeros((), device=data.device)
        if self.training:
            cameras = cameras + self._camera_noise * self.random(torch.randn, *cameras.shape[1:])
            swap, other, restart, when = self.random(torch.rand, 4).cpu().numpy().T
            # Another episode's gel, under this one's load.
            others = np.where(swap < _SWAP_SHARE, self._zeros[(other * len(self._zeros)).astype(int)], zeros)
            gel = self._touch(others) - self._touch(zeros)
            # A policy may be started in contact, and must not take that load for none.
            restarted = restart < settings.restart_share
            zeros = zeros + restarted * (when * (steps + 1 - zeros)).astype(int)
            past = np.maximum(past, (restarted * zeros)[:, None])
        risk = self.history(self._touch(past) - self._touch(zeros)[:, None], self._noisy(self._motion(steps, past)))
        tokens = self.network.tactile_tokens(self._touch(steps) + gel, self._touch(zeros) + gel)
        terms = self.objective(steps, cameras, self.adapter(tokens, risk), settings.state_noise)
        alert = squared_error(self.alert_head(risk), data.tensor(self._alerts[self._ahead(steps)]))
        errors = {
            name: squared_error(self.forecasts[name](risk), (target - self._means[name]) / self._scales[name])
            for name, target in self._forecast_targets(steps, zeros).items()
        }
        extra = self.settings.risk.alert_weight * alert + settings.forecast_weight * sum(errors.values())
        return terms | errors | {"alert": alert, "loss": terms["loss"] + extra}

    def _added(self) -> nn.ModuleList:
        """The parts that learn only in the last steps."""
        return nn.ModuleList([self.relative, self.history, self.adapter, self.alert_head, self.forecasts])

    def _fit_scales(self, steps: np.ndarray) -> None:
        data, settings, zeros = self.data, self._relative_settings, self.data.grasped[steps]
        self.relative.scale.copy_((self._touch(steps) - self._touch(zeros)).std().clamp(min=_TOUCH_FLOOR))
        felt = data.tensor(np.equal(self._offsets, 0) | settings.touch_history)
        self.history.touch_gains.copy_(felt[:, None] / self.relative.scale)
        motion = self._motion(steps, data.shifted(steps, self._offsets)[0])
        self._motion_scale = motion.square().mean(0).sqrt().clamp(min=_MOTION_FLOOR)
        self.history.motion_gains.copy_(settings.motion_history / self._motion_scale)
        self.adapter.bound_to(self.act.tactile_tokens(self._touch(steps)), settings.alpha)
        cameras = data.get("camera_tokens", steps)
        self._camera_noise = settings.camera_noise * (cameras - cameras.mean(0)).std()
        targets = self._forecast_targets(steps, zeros)
        self._means = {name: each.mean(0) for name, each in targets.items()}
        self._scales = {name: each.std(0, correction=0).clamp(min=_FLOORS[name]) for name, each in targets.items()}

    def _touch(self, steps: np.ndarray) -> torch.Tensor:
        return self.data.get("tactile_features", steps)

    def _motion(self, steps: np.ndarray, others: np.ndarray) -> torch.Tensor:
        """The joints at `others`, (B, K), less those at `steps`."""
        return self.data.get("state", others) - self.data.get("state", steps)[:, None]

    def _noisy(self, motion: torch.Tensor) -> torch.Tensor:
        """A policy that can always see its last move learns only to repeat it, and never sets off from rest."""
        if not self.training:
            return motion
        shown = self.random(torch.rand, 1, 1) >= self._relative_settings.motion_dropout
        return motion * shown + _MOTION_NOISE * self._motion_scale * self.random(torch.randn, *motion.shape[1:])

    def _ahead(self, steps: np.ndarray) -> np.ndarray:
        return self.data.shifted(steps, [self.settings.risk.ahead])[0][:, 0]

    def _forecast_targets(self, steps: np.ndarray, zeros: np.ndarray) -> dict[str, torch.Tensor]:
        """The joints' coming move and, if it is measured, each pad's mean shear by then, which has a direction."""
        data, ahead = self.data, self._ahead(steps)
        targets = {"progress": self._motion(steps, ahead[:, None])[:, 0]}
        if "shear" in data.targets:
            targets["shear"] = (data.get("shear", ahead) - data.get("shear", zeros)).mean((2, 3)).flatten(1)
        return targets
