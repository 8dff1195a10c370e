"""Stage 2: ACT, with tactile tokens if the method has touch."""

from functools import partial

import numpy as np
import torch
from torch import nn

from rate_data.alerts import Formulation
from rate_policy.networks.rate import RateNetwork
from rate_training.dataset import Dataset
from rate_training.imagenet import imagenet_weights
from rate_training.settings import Settings
from rate_training.stages.imitation import ImitationStage
from rate_training.stages.static import cache_tactile_features

_STATISTICS_STEPS = 200_000


class ActStage(ImitationStage):
    """Imitates the demonstrations, with Eq. 6's weights if there is an `alert` formulation."""

    def __init__(self, data: Dataset, settings: Settings, network: RateNetwork, alert: Formulation | None) -> None:
        super().__init__(data, settings.act, settings, network, alert)
        self._settings = settings.act
        self.act, self.normaliser, self.tactile = network.act, network.normaliser, network.tactile

    def prepare(self) -> None:
        data = self.data
        steps = self._taught[:: 1 + len(self._taught) // _STATISTICS_STEPS]
        self.normaliser.fit(data.get("state", steps), data.get("action", data.chunks(steps, self._chunk)[0]))
        if self._settings.imagenet:
            self.act.vision.load_state_dict(imagenet_weights())
        if self.tactile is not None and not self._settings.tune_tactile:
            cache_tactile_features(data, self.tactile.requires_grad_(False))
        for norm in self._frozen_norms():
            norm.requires_grad_(False)

    def train(self, mode: bool = True) -> "ActStage":
        super().train(mode)
        for norm in self._frozen_norms():
            norm.eval()
        return self

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        cameras = self.data.get("cameras", steps)
        if self.training:
            pixels = round(self._settings.image_shift * cameras.shape[2])
            cameras = shift(cameras, self.random(partial(torch.randint, -pixels, pixels + 1), cameras.shape[1], 2))
        return self.objective(
            steps, self.act.camera_tokens(cameras), self._tactile_tokens(steps), self._settings.state_noise
        )

    def _tactile_tokens(self, steps: np.ndarray) -> torch.Tensor | None:
        if self.tactile is None:
            return None
        if self._settings.tune_tactile:
            return self.act.tactile_tokens(self.tactile(self.data.get("tactile", steps)))
        return self.act.tactile_tokens(self.data.get("tactile_features", steps))

    def _frozen_norms(self) -> list[nn.Module]:
        """A pretrained backbone keeps the statistics that it was trained with."""
        pretrained = filter(None, [self.tactile, self.act.vision if self._settings.imagenet else None])
        return [layer for module in pretrained for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]


class FineTuningStage(ActStage):
    """ACT after contrastive pre-training. Both encoders start from that, and go on learning in full."""

    def __init__(self, data: Dataset, settings: Settings, network: RateNetwork, alert: Formulation | None) -> None:
        super().__init__(data, settings, network, alert)
        self._settings = settings.act.model_copy(update={"imagenet": False, "tune_tactile": True})

    def _frozen_norms(self) -> list[nn.Module]:
        return []


def shift(images: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
    """Move each image, (B, cameras, size, size, 3), by its rows and columns, (B, cameras, 2), repeating its border."""
    flat, size = images.flatten(0, 1), images.shape[2]
    rows, columns = (torch.arange(size, device=images.device) + pixels.flatten(0, 1).T[..., None]).clamp(0, size - 1)
    index = (rows[:, :, None] * size + columns[:, None, :]).flatten(1)
    return flat.flatten(1, 2).gather(1, index[..., None].expand(-1, -1, 3)).reshape(images.shape)
