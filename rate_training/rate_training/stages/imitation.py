"""What the ACT and adapter stages share: Eq. 6 with ACT's KL term."""

import numpy as np
import torch

from rate_data.alerts import Formulation
from rate_policy.networks.rate import RateNetwork
from rate_training.dataset import Dataset
from rate_training.losses import alert_weights, imitation_loss, kl_divergence
from rate_training.settings import Settings


class ImitationObjective:
    """The policy objective for a batch of steps, given its tokens."""

    def __init__(self, data: Dataset, settings: Settings, network: RateNetwork, alert: Formulation | None) -> None:
        self._data, self._settings, self._network = data, settings.imitation, network
        self._chunk = settings.network.transformer.chunk
        self._alerts = data.alerts(alert)

    def __call__(
        self,
        steps: np.ndarray,
        camera_tokens: torch.Tensor,
        tactile_tokens: torch.Tensor | None,
        *,
        sample_latent: bool,
        state_noise: float = 0.0,
    ) -> dict[str, torch.Tensor]:
        """With `sample_latent` the CVAE sees the demonstrated chunk; without, the latent is zero as in deployment."""
        data, settings, act, normaliser = self._data, self._settings, self._network.act, self._network.normaliser
        chunk_steps, valid = data.shifted(steps, range(self._chunk))
        positions = data.get("state", steps)
        target = normaliser.target(data.get("action", chunk_steps), positions)
        state = normaliser.state(positions) + state_noise * torch.randn_like(positions)

        latent, kl = None, target.new_zeros(())
        if sample_latent and act.style is not None:
            mean, log_variance = act.style(state, target, valid)
            latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
            kl = kl_divergence(mean, log_variance)
        # An action is the position for the following step, so that step's alert weights it.
        alerts = self._alerts[data.shifted(steps, range(1, self._chunk + 1))[0]]
        weights = alert_weights(alerts, valid, settings.alert_emphasis)
        predicted = act(camera_tokens, state, tactile_tokens, latent)
        l1 = imitation_loss(predicted, target, valid, weights, count_padding=settings.count_padding)
        return {"loss": l1 + settings.kl_weight * kl, "l1": l1, "kl": kl}
