"""The whole policy, as deployed."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import nn

from rate_core.task import Task
from rate_policy.config import NetworkConfig, Parts
from rate_policy.networks.act import Act
from rate_policy.networks.normaliser import Normaliser
from rate_policy.networks.resnet import TactileEncoder
from rate_policy.networks.risk import AlertHead, ResidualAdapter, RiskEncoder

Part = TypeVar("Part", bound=nn.Module)


class RateNetwork(nn.Module):
    """ACT, with whichever of touch, the risk pathway and the alert head `parts` names."""

    def __init__(self, task: Task, config: NetworkConfig, parts: Parts, seed: int = 0) -> None:
        super().__init__()
        features = config.history.features

        def build(number: int, part: Callable[..., Part], *arguments: object) -> Part:
            # Each part has its own seed, so it starts the same whichever other parts there are.
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(8 * seed + number)
                return part(*arguments)

        self.normaliser = Normaliser(task, config.transformer)
        self.act = build(0, Act, task, config, parts.touch)
        self.tactile = build(1, TactileEncoder, config.tactile) if parts.touch else None
        self.risk = build(2, RiskEncoder, config, len(task.tactile)) if parts.risk else None
        self.adapter = build(3, ResidualAdapter, features, config.transformer.width) if parts.risk else None
        self.alert_head = build(4, AlertHead, features) if parts.alert else None

    def forward(
        self,
        cameras: torch.Tensor,
        state: torch.Tensor,
        tactile: torch.Tensor | None = None,
        history: torch.Tensor | None = None,
    ) -> tuple[torch.Tensor, ...]:
        """The chunk of absolute positions, (B, chunk, joints), and then the alert, (B,), if there is a head for it.

        Args:
            cameras: uint8 (B, cameras, size, size, 3).
            state: (B, joints).
            tactile: uint8 (B, pads, size, size, 3).
            history: `risk.contact` of each frame in the window, oldest first, (B, frames, features).
        """
        tokens = None if self.tactile is None else self.act.tactile_projection(self.tactile(tactile))
        alert = []
        if self.risk is not None and self.adapter is not None:
            risk = self.risk(history)
            tokens = self.adapter(tokens, risk)
            alert = [] if self.alert_head is None else [self.alert_head(risk)]
        output = self.act(self.act.camera_tokens(cameras), self.normaliser.state(state), tokens)
        return self.normaliser.positions(output, state), *alert
