"""The post-norm transformer that ACT takes from DETR: positions are added to queries and keys in every layer."""

import math

import torch
from torch import nn

from rate_policy.config import TransformerConfig


def sine_positions(places: torch.Tensor, width: int) -> torch.Tensor:
    """Sines and cosines of `places`, (N,), at geometrically spaced frequencies, (N, width)."""
    angles = places[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def grid_positions(cells: int, width: int) -> torch.Tensor:
    """Positions for a square feature map in row-major order, (cells², width): half for the row, half for the column."""
    axis = sine_positions(torch.arange(1, cells + 1) * math.tau / cells, width // 2)
    return torch.cat([axis.repeat_interleave(cells, dim=0), axis.repeat(cells, 1)], dim=1)


class _Attention(nn.Module):
    """Multi-head attention with its residual and norm."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self._heads, self._dropout = config.heads, config.dropout
        self.query, self.key, self.value, self.out = (nn.Linear(config.width, config.width) for _ in range(4))
        self.dropout = nn.Dropout(config.dropout)
        self.norm = nn.LayerNorm(config.width)

    def forward(
        self,
        x: torch.Tensor,
        positions: torch.Tensor,
        memory: torch.Tensor,
        memory_positions: torch.Tensor,
        valid: torch.Tensor | None = None,
    ) -> torch.Tensor:
        query, key, value = (
            tokens.reshape(*tokens.shape[:2], self._heads, -1).transpose(1, 2)
            for tokens in (self.query(x + positions), self.key(memory + memory_positions), self.value(memory))
        )
        mask = None if valid is None else valid[:, None, None, :]
        attended = nn.functional.scaled_dot_product_attention(query, key, value, mask, self._dropout * self.training)
        return self.norm(x + self.dropout(self.out(attended.transpose(1, 2).flatten(2))))


class _FeedForward(nn.Module):
    """The two-layer network with its residual and norm."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.expand = nn.Linear(config.width, config.feedforward)
        self.contract = nn.Linear(config.feedforward, config.width)
        self.dropout = nn.Dropout(config.dropout)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(x + self.dropout(self.contract(self.dropout(self.expand(x).relu()))))


class Encoder(nn.Module):
    """Tokens (B, N, width) attend to those of each other that are `valid`, (B, N)."""

    def __init__(self, config: TransformerConfig, layers: int) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(_Attention(config) for _ in range(layers))
        self.feedforwards = nn.ModuleList(_FeedForward(config) for _ in range(layers))

    def forward(self, x: torch.Tensor, positions: torch.Tensor, valid: torch.Tensor | None = None) -> torch.Tensor:
        for attention, feedforward in zip(self.attentions, self.feedforwards, strict=True):
            x = feedforward(attention(x, positions, x, positions, valid))
        return x


class Decoder(nn.Module):
    """One learned query for each chunk step reads the encoder's output. The last layer gives the result."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        layers = range(config.decoder_layers)
        self.queries = nn.Parameter(torch.randn(config.chunk, config.width))
        self.self_attentions = nn.ModuleList(_Attention(config) for _ in layers)
        self.cross_attentions = nn.ModuleList(_Attention(config) for _ in layers)
        self.feedforwards = nn.ModuleList(_FeedForward(config) for _ in layers)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, memory: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        # Until the first cross-attention every sample is the same, so one stands for the batch.
        x = torch.zeros_like(self.queries)[None]
        for own, cross, feedforward in zip(self.self_attentions, self.cross_attentions, self.feedforwards, strict=True):
            x = own(x, self.queries, x, self.queries).expand(len(memory), -1, -1)
            x = feedforward(cross(x, self.queries, memory, positions))
        return self.norm(x)
