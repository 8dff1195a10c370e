"""Stage 4: the residual adapter, with everything else frozen."""

import numpy as np
import torch

from rate_data.alerts import Formulation
from rate_policy.networks.rate import RateNetwork
from rate_training.dataset import Dataset
from rate_training.settings import Settings
from rate_training.stages.imitation import ImitationStage


class AdapterStage(ImitationStage):
    """Eq. 4-6. The frozen encoders run once over the data, so a step costs only the transformer."""

    refines = True

    def __init__(self, data: Dataset, settings: Settings, network: RateNetwork, alert: Formulation | None) -> None:
        super().__init__(data, settings.adapter, settings, network, alert)
        assert network.adapter is not None
        self.adapter = network.adapter

    def prepare(self) -> None:
        data, network = self.data, self.network
        act, tactile, risk = network.act, network.tactile, network.risk
        assert tactile is not None and risk is not None
        network.to(data.device).eval().requires_grad_(False)
        self.adapter.requires_grad_(True)
        offsets = self.settings.network.history.offsets()
        data.cache("camera_tokens", lambda steps: act.camera_tokens(data.get("cameras", steps)))
        data.cache("tactile_tokens", lambda steps: act.tactile_projection(tactile(data.get("tactile", steps))))
        data.cache("contact", lambda steps: risk.contact(data.get("tactile", steps)))
        data.cache("risk", lambda steps: risk(data.get("contact", data.shifted(steps, offsets)[0])))
        if act.style is not None:
            data.cache("style", lambda steps: ImitationStage.style(self, steps, *self.demonstrated(steps)))
        if not self.adapter.output.weight.any():  # one that is being refitted keeps its scale
            # tanh bounds the residual, but nothing bounds the tokens that it is added to.
            token_scale = (
                data.get("tactile_tokens", data.training[:: 1 + len(data.training) // 50_000]).square().mean().sqrt()
            )
            self.adapter.alpha.fill_(self.settings.adapter.alpha * token_scale)

    def style(self, steps: np.ndarray, *demonstrated: torch.Tensor) -> torch.Tensor:
        return self.data.get("style", steps)

    def losses(self, steps: np.ndarray) -> dict[str, torch.Tensor]:
        tokens = self.adapter(self.data.get("tactile_tokens", steps), self.data.get("risk", steps))
        return self.objective(steps, self.data.get("camera_tokens", steps), tokens)
