"""What the network and the training stages need of a policy head. ACT is the one that we ship."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import torch
from torch import nn

from rate_policy.networks.resnet import ResNet


class Tokens(NamedTuple):
    """One observation, as a head reads it."""

    cameras: torch.Tensor  # (B, cells of all cameras, width)
    state: torch.Tensor  # normalised, (B, joints)
    tactile: torch.Tensor | None  # (B, pads, width)


class Demonstrated(NamedTuple):
    """What a head imitates."""

    chunk: torch.Tensor  # normalised, (B, chunk, joints)
    code: torch.Tensor | None  # from `encode_chunk`; in validation `None`, as in deployment


class PolicyHead(Protocol):
    """A torch module, built as `Head(task, network_config, touch)`."""

    vision: ResNet  # the cameras' backbone, which may be pretrained

    def camera_maps(self, cameras: torch.Tensor) -> torch.Tensor:
        """What `vision` gives for each image of uint8 (B, cameras, size, size, 3)."""

    def camera_tokens(self, cameras: torch.Tensor) -> torch.Tensor:
        """Those maps as tokens, one camera after another. A camera's tokens depend on its own image alone."""

    def tactile_tokens(self, features: torch.Tensor) -> torch.Tensor:
        """From the tactile encoder's (B, pads, features)."""

    def sample_actions(self, tokens: Tokens) -> torch.Tensor:
        """The normalised chunk, (B, chunk, joints)."""

    def encode_chunk(self, state: torch.Tensor, chunk: torch.Tensor, valid: torch.Tensor) -> torch.Tensor:
        """Whatever the loss needs of a demonstration alone, (B, ...). Stages that freeze it compute it once."""

    def compute_loss(
        self, tokens: Tokens, demonstrated: Demonstrated, noise: Callable[..., torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each step's error, (B, chunk), and a penalty, (B,). `noise(*shape)` is standard normal, (B, *shape)."""

    def children(self) -> Iterable[nn.Module]:
        """Every part, as for any torch module."""

    def refinable(self) -> Iterable[nn.Module]:
        """The parts between the tokens and the chunk, which go on learning when the encoders are frozen."""
