"""Stage 3: the risk encoder, trained to predict how contact changes and how alarming it will be."""

import numpy as np
import torch
from torch.nn.functional import mse_loss

from rate_core import RateError
from rate_data.alerts import Formulation
from rate_policy.networks.risk import AlertHead, RiskEncoder, mlp
from rate_training.dataset import Dataset
from rate_training.decoders import ImageDecoder, rgb_target
from rate_training.losses import ChangeScale, change_loss, risk_objective
from rate_training.settings import Settings
from rate_training.stages.base import Stage

_FLOORS = {"rgb": 1 / 255, "depth": 0.005, "pose": 0.002}  # about the sensors' noise
_STATISTICS_STEPS = 256
_RUN_LENGTH = 8  # windows drawn one stride apart, which share all but one frame with their neighbour


class RiskStage(Stage):
    """Eq. 1-3. Without an `alert` formulation it learns the context alone."""

    def __init__(
        self, data: Dataset, settings: Settings, risk: RiskEncoder, head: AlertHead | None, alert: Formulation | None
    ) -> None:
        super().__init__(data, settings.risk)
        self._settings, self._history, self._size = settings.risk, settings.network.history, settings.decoder.size
        features, pads = self._history.features, len(data.task.tactile)
        self.risk, self.alert_head = risk, head
        self.rgb_head = ImageDecoder(features, 3 * pads, settings.decoder)
        if "depth" in data.targets:
            self.depth_head = ImageDecoder(features, pads, settings.decoder)
        if "pose" in data.targets:
            self.pose_head = mlp(features, data.width("pose"))
        self._alerts = data.alerts(alert)

    def prepare(self) -> None:
        self._starts = self.usable(self.data.training)
        if not len(self._starts) or not len(self.usable(self.data.validation)):
            raise RateError(
                f"The episodes are too short to predict {self._settings.ahead} steps ahead.", "Record longer ones."
            )
        changes = self._changes(np.random.default_rng(0).choice(self._starts, _STATISTICS_STEPS))
        if (pose := changes.pop("pose", None)) is not None:
            self._pose_scale = pose.abs().quantile(0.99, dim=0).clamp(min=_FLOORS["pose"])
        self._scales = {name: ChangeScale.fit(change, _FLOORS[name]) for name, change in changes.items()}

    def usable(self, steps: np.ndarray) -> np.ndarray:
        return steps[steps + self._settings.ahead <= self.data.last[steps]]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        # A run wraps round within its episode, so that every step is drawn equally often.
        starts = rng.choice(self._starts, -(-self.schedule.batch // _RUN_LENGTH))[:, None]
        first = self.data.first[starts]
        length = self.data.last[starts] - self._settings.ahead - first + 1
        runs = first + (starts - first + self._history.stride * np.arange(_RUN_LENGTH)) % length
        return runs.ravel()[: self.schedule.batch]

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        windows, _ = self.data.shifted(steps, self._history.offsets())
        frames, places = np.unique(windows, return_inverse=True)
        contacts = self.risk.contact(self.data.get("tactile", frames))
        risk = self.risk(torch.nn.functional.embedding(self.data.tensor(places.reshape(windows.shape)), contacts))

        changes, terms = self._changes(steps), {}
        for name, scale in self._scales.items():
            predicted = self.get_submodule(f"{name}_head")(risk).reshape(changes[name].shape)
            terms[name] = change_loss(predicted, changes[name], scale, self._settings.change_share)
        if "pose" in changes:
            terms["pose"] = mse_loss(self.pose_head(risk), (changes["pose"] / self._pose_scale).clamp(-1, 1))
        if self.alert_head is not None:
            terms["alert"] = mse_loss(self.alert_head(risk), self._alerts[steps + self._settings.ahead])
        return {"loss": risk_objective(terms, self._settings), **terms}

    def _changes(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        now, later = self._targets(steps), self._targets(steps + self._settings.ahead)
        return {name: later[name] - now[name] for name in now}

    def _targets(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        """`rgb` and `depth` as (B, pads, channels, size, size), and `pose` as (B, numbers); those that there are."""
        targets = {"rgb": rgb_target(self.data.get("tactile", steps), self._size).unflatten(0, (len(steps), -1))}
        if "depth" in self.data.targets:
            targets["depth"] = self.data.get("depth", steps).float()[:, :, None]
        if "pose" in self.data.targets:
            targets["pose"] = self.data.get("pose", steps).flatten(1)
        return targets
