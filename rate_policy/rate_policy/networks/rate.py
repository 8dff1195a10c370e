"""The whole policy, as deployed."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import nn

from rate_core.task import Task
from rate_policy.config import NetworkConfig, Parts
from rate_policy.networks.act import Act
from rate_policy.networks.head import PolicyHead, Tokens
from rate_policy.networks.history import HistoryEncoder
from rate_policy.networks.normaliser import Normaliser
from rate_policy.networks.relative import RelativeTouch
from rate_policy.networks.resnet import TactileEncoder
from rate_policy.networks.risk import AlertHead, ResidualAdapter, RiskEncoder

Part = TypeVar("Part", bound=nn.Module)


class RateNetwork(nn.Module):
    """ACT, with whichever of touch, relative touch, the risk pathway and the alert head `parts` names."""

    def __init__(self, task: Task, config: NetworkConfig, parts: Parts, seed: int = 0) -> None:
        super().__init__()
        features, self.cadence, self.regrasps = config.history.features, parts.cadence, parts.regrasps

        def build(number: int, part: Callable[..., Part], *arguments: object) -> Part:
            # Each part has its own seed, so it starts the same whichever other parts there are.
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(8 * seed + number)
                return part(*arguments)

        self.normaliser = Normaliser(task, config.transformer, parts.relative_gripper)
        self.act: PolicyHead = build(0, Act, task, config, parts.touch)
        self.tactile = build(1, TactileEncoder, config.tactile) if parts.touch else None
        self.risk = build(2, RiskEncoder, config, len(task.tactile)) if parts.risk else None
        self.adapter = build(3, ResidualAdapter, features, config.transformer.width) if parts.adapter else None
        self.alert_head = build(4, AlertHead, features) if parts.alert else None
        self.history = build(5, HistoryEncoder, task, config) if parts.history else None
        self.relative = RelativeTouch(config.tactile.features, config.transformer.width) if parts.relative else None

    def forward(
        self,
        cameras: torch.Tensor,
        state: torch.Tensor,
        tactile: torch.Tensor | None = None,
        history: torch.Tensor | None = None,
        rest: torch.Tensor | None = None,
    ) -> tuple[torch.Tensor, ...]:
        """The chunk of absolute positions, (B, chunk, joints), and then the alert, (B,), if there is a head for it.

        Args:
            cameras: uint8 (B, cameras, size, size, 3).
            state: (B, joints).
            tactile: uint8 (B, pads, size, size, 3).
            history: `risk.contact` of each frame in the window, oldest first, (B, frames, features).
            rest: What the static encoder gave for the episode's first frame, (B, pads, features).
        """
        features = None if self.tactile is None else self.tactile(tactile)
        return self.decide(self.act.camera_tokens(cameras), state, features, history, rest)

    def encoders(self) -> dict[str, tuple[str, Callable[[torch.Tensor], torch.Tensor]]]:
        """The parts that run before `decide`, by their outputs' names, each with its input's."""
        parts: dict[str, tuple[str, Callable]] = {}
        parts["view" if self.cadence else "vision"] = "camera" if self.cadence else "cameras", self.act.camera_tokens
        if self.tactile is not None:
            parts["touch"] = "tactile", self.tactile
        if (risk := self.risk) is not None and self.cadence:
            parts["pad_contact"] = "pad", risk.contact.encoder
            parts["risk"] = "pad_contacts", lambda window: risk(risk.contact.join(window))
        elif risk is not None:
            parts["contact"] = "tactile", risk.contact
        return parts

    def head_inputs(self) -> list[str]:
        """The names of what `decide` takes."""
        optional = {"touch": self.tactile, "risk" if self.cadence else "history": self.risk, "rest": self.relative}
        past = ["past_touch", "past_motion"] * (self.history is not None)
        return ["vision", "state", *(name for name, part in optional.items() if part is not None), *past]

    def tactile_tokens(self, touch: torch.Tensor, rest: torch.Tensor | None) -> torch.Tensor:
        """The pads' tokens before the adapter, (B, pads, width), from their features now and at the first frame."""
        tokens = self.act.tactile_tokens(touch)
        return tokens if self.relative is None else tokens + self.relative(touch, rest)

    def decide(
        self,
        vision: torch.Tensor,
        state: torch.Tensor,
        touch: torch.Tensor | None = None,
        history: torch.Tensor | None = None,
        rest: torch.Tensor | None = None,
        risk: torch.Tensor | None = None,
        past_touch: torch.Tensor | None = None,
        past_motion: torch.Tensor | None = None,
    ) -> tuple[torch.Tensor, ...]:
        """`forward`, from what `encoders` give. `risk` is z^r, in place of the `history` that it comes from.

        `past_touch` is the pads' features at each lag, and `past_motion` is as `HistoryEncoder` takes it.
        Joint positions stay in full precision whatever the rest is in.
        """
        tokens = None if touch is None else self.tactile_tokens(touch, rest)
        if self.risk is not None and history is not None:
            risk = self.risk(history.to(vision.dtype))
        if self.history is not None and past_touch is not None and rest is not None:
            risk = self.history(past_touch - rest[:, None], past_motion)
        if self.adapter is not None:
            tokens = self.adapter(tokens, risk)
        alert = [] if self.alert_head is None else [self.alert_head(risk)]
        output = self.act.sample_actions(Tokens(vision, self.normaliser.state(state).to(vision.dtype), tokens))
        return self.normaliser.positions(output.float(), state), *alert
