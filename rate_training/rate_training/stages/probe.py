"""The paper's current-alert predictor. It checks that the labels can be learned, and is not part of the policy."""

from functools import partial

import numpy as np
import torch

from rate_data.alerts import Formulation
from rate_policy.networks.resnet import TactileEncoder
from rate_policy.networks.risk import AlertHead
from rate_training.dataset import Dataset
from rate_training.losses import squared_error
from rate_training.settings import Settings
from rate_training.stages.base import Stage
from rate_training.stages.static import cache_tactile_features


class ProbeStage(Stage):
    """Predicts each step's alert from that step's static tactile features."""

    def __init__(self, data: Dataset, settings: Settings, encoder: TactileEncoder, alert: Formulation) -> None:
        super().__init__(data, settings.probe)
        self.head = AlertHead(len(data.task.tactile) * settings.network.tactile.features)
        self._cache_features = partial(cache_tactile_features, data, encoder)
        self._alerts = data.alerts(alert)
        self._constant_guess = float(self._alerts[data.training].mean())

    def prepare(self) -> None:
        self._cache_features()

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        alerts = self.data.tensor(self._alerts[steps])
        return {
            "loss": squared_error(self.head(self.data.get("tactile_features", steps).flatten(1)), alerts),
            "constant_guess": (alerts - self._constant_guess).square().mean(),
        }
