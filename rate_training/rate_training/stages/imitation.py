"""What the stages that imitate share: the head's loss, weighted as in Eq. 6."""

from functools import partial

import numpy as np
import torch

from rate_core import RateError
from rate_data.alerts import Formulation
from rate_policy.networks.head import Demonstrated, Tokens
from rate_policy.networks.rate import RateNetwork
from rate_training.dataset import Dataset
from rate_training.distributed import batch_mean
from rate_training.losses import alert_weights, imitation_loss
from rate_training.settings import Schedule, Settings
from rate_training.stages.base import Stage
from rate_training.stages.static import cache_tactile_features


class ImitationStage(Stage):
    """Learns from the taught steps alone, so never from a policy's steps in an episode that the operator corrected."""

    def __init__(
        self, data: Dataset, schedule: Schedule, settings: Settings, network: RateNetwork, alert: Formulation | None
    ) -> None:
        super().__init__(data, schedule)
        self.settings, self.frozen = settings, False
        self._network = (network,)  # in a tuple, so that it is not among this stage's modules
        self._chunk = settings.network.transformer.chunk
        self._alerts = data.alerts(alert)
        self._taught = self.usable(data.training)
        if not len(self._taught) or not len(self.usable(data.validation)):
            raise RateError("In these episodes the operator hardly moved the arm.", "Add the demonstrations' folder.")
        self._corrections = data.training[data.corrections[data.training]]

    @property
    def network(self) -> RateNetwork:
        return self._network[0]

    def usable(self, steps: np.ndarray) -> np.ndarray:
        return steps[self.data.taught[steps]]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        steps = rng.choice(self._taught, self.schedule.batch)
        if len(self._corrections):  # they are few, and would otherwise be lost among the demonstrations
            count = round(self.settings.imitation.correction_share * len(steps))
            steps[:count] = rng.choice(self._corrections, count)
        return steps

    def validation_sets(self) -> dict[str, np.ndarray]:
        corrections = self.data.validation[self.data.corrections[self.data.validation]]
        return super().validation_sets() | ({"corrections_": corrections} if len(corrections) else {})

    def demonstrated(self, steps: np.ndarray) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The state and the chunk on the network's scale, and which of the chunk's steps are there."""
        chunk_steps, valid = self.data.chunks(steps, self._chunk)
        positions, normaliser = self.data.get("state", steps), self.network.normaliser
        return normaliser.state(positions), normaliser.target(self.data.get("action", chunk_steps), positions), valid

    def freeze_encoders(self) -> None:
        """Freeze the whole network, and run its encoders once over the data. A step then costs only the transformer."""
        data, network, training = self.data, self.network, self.training
        assert network.tactile is not None
        network.to(data.device).eval().requires_grad_(False)

        refinable = set(network.act.refinable())
        encoders = torch.nn.ModuleList(part for part in network.act.children() if part not in refinable)
        data.cache("camera_tokens", lambda steps: network.act.camera_tokens(data.get("cameras", steps)), encoders)
        cache_tactile_features(data, network.tactile)
        data.cache("chunk_code", lambda steps: network.act.encode_chunk(*self.demonstrated(steps)), encoders)
        self.frozen = True
        self.train(training)

    def chunk_code(self, steps: np.ndarray, *demonstrated: torch.Tensor) -> torch.Tensor:
        """The head's `encode_chunk`."""
        return self.data.get("chunk_code", steps) if self.frozen else self.network.act.encode_chunk(*demonstrated)

    def objective(
        self,
        steps: np.ndarray,
        camera_tokens: torch.Tensor,
        tactile_tokens: torch.Tensor | None,
        state_noise: float = 0.0,
    ) -> dict[str, torch.Tensor]:
        """Only in training does the head see the demonstrated chunk."""
        data, settings, act = self.data, self.settings.imitation, self.network.act
        state, target, valid = self.demonstrated(steps)
        if self.training and state_noise:
            state = state + state_noise * self.random(torch.randn, state.shape[1])

        code = self.chunk_code(steps, state, target, valid) if self.training else None
        tokens = Tokens(camera_tokens, state, tactile_tokens)
        errors, penalties = act.compute_loss(tokens, Demonstrated(target, code), partial(self.random, torch.randn))
        # An action is the position for the following step, so that step's alert weights it.
        alerts = data.tensor(self._alerts[data.shifted(steps, range(1, self._chunk + 1))[0]])
        weights = alert_weights(alerts, valid, settings.alert_emphasis)
        l1, kl = imitation_loss(errors, valid, weights, count_padding=settings.count_padding), batch_mean(penalties)
        return {"loss": l1 + settings.kl_weight * kl, "l1": l1, "kl": kl}
