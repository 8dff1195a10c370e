"""Relative touch, our addition to the paper."""

import torch
from torch import nn


class RelativeTouch(nn.Module):
    """How each pad's feature has changed since the grasp settled, on a scale of its own, as a token.

    A gel keeps some shear from earlier attempts, as much as a light contact gives, and the change is free of it. The
    result is added to the pad's own token, which keeps the absolute level. It starts at zero, so it changes nothing.
    """

    scale: torch.Tensor

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width, features))
        self.register_buffer("scale", torch.tensor(1.0))

    def forward(self, touch: torch.Tensor, rest: torch.Tensor) -> torch.Tensor:
        """(B, pads, features) each, to (B, pads, width)."""
        return nn.functional.linear((touch - rest.to(touch.dtype)) / self.scale, self.weight)
