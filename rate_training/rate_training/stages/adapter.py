"""Stage 4: the residual adapter, with everything else frozen."""

import numpy as np
import torch

from rate_data.alerts import Formulation
from rate_policy.cadence import Cadence
from rate_policy.networks.rate import RateNetwork
from rate_training.dataset import Dataset
from rate_training.settings import Settings
from rate_training.stages.imitation import ImitationStage


class AdapterStage(ImitationStage):
    """Trains the residual adapter, with ACT and the risk encoder frozen (Eq. 4-6)."""

    refines = True

    def __init__(self, data: Dataset, settings: Settings, network: RateNetwork, alert: Formulation | None) -> None:
        super().__init__(data, settings.adapter, settings, network, alert)
        assert network.adapter is not None
        self.adapter = network.adapter

    def prepare(self) -> None:
        self.freeze_encoders()
        data, risk, offsets = self.data, self.network.risk, self.settings.network.history.offsets()
        assert risk is not None
        self.adapter.requires_grad_(True)
        data.cache("tactile_tokens", self._tactile_tokens)
        data.cache("contact", lambda steps: risk.contact(data.get("tactile", steps)))
        data.cache("risk", lambda steps: risk(data.get("contact", data.shifted(steps, offsets)[0])))
        self.adapter.bound_to(data.get("tactile_tokens", self.sampled_steps()), self.settings.adapter.alpha)

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        tokens = self.adapter(self.data.get("tactile_tokens", steps), self.data.get("risk", self.risk_steps(steps)))
        return self.objective(steps, self.data.get("camera_tokens", steps), tokens)

    def risk_steps(self, steps: np.ndarray) -> np.ndarray:
        """The newest frame that the risk encoder has read at each of `steps`. With a cadence it is an earlier one.

        Training draws the phase, since a run may begin at any step. It does not make the cameras stale as well: a
        policy that was trained so succeeded less often, and one that was not is unharmed by their staleness.
        """
        if not self.network.cadence:
            return steps
        first, cadence = self.data.first[steps], Cadence(self.data.task, self.settings.network.history)
        phases = cadence.first_phase + steps - first
        if self.training:
            phases = self.local_share(torch.randint(cadence.period, (self.schedule.batch,)).numpy())
        return np.maximum(steps - cadence.risk_ages(phases), first)

    def _tactile_tokens(self, steps: np.ndarray) -> torch.Tensor:
        zeros = self.data.grasped if self.network.regrasps else self.data.first
        touch, rest = (self.data.get("tactile_features", each) for each in (steps, zeros[steps]))
        return self.network.tactile_tokens(touch, rest)
