"""The risk encoder (the paper's section III-B) and the residual adapter (section III-C)."""

import torch
from torch import nn

from rate_policy.config import NetworkConfig
from rate_policy.networks.resnet import TactileEncoder


def mlp(inputs: int, outputs: int, hidden: int = 256) -> nn.Sequential:
    """A head for a vector target."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class AlertHead(nn.Module):
    """A feature, (B, features), to an alert in [0, 1], (B,)."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = mlp(features, 1, min(features, 256))

    def forward(self, feature: torch.Tensor) -> torch.Tensor:
        return self.layers(feature).sigmoid()[..., 0]


class ContactEncoder(nn.Module):
    """e = ψ([E_r(left), E_r(right)]): uint8 (B, pads, size, size, 3) to (B, features). It sees one frame only."""

    def __init__(self, config: NetworkConfig, pads: int) -> None:
        super().__init__()
        self.encoder = TactileEncoder(config.tactile)
        self.fuse = nn.Linear(pads * config.tactile.features, config.history.features)

    def forward(self, tactile: torch.Tensor) -> torch.Tensor:
        return self.join(self.encoder(tactile))

    def join(self, pads: torch.Tensor) -> torch.Tensor:
        """ψ: each pad's feature, (..., pads, features), to the frame's, (..., features)."""
        return nn.functional.gelu(self.fuse(pads.flatten(-2).to(self.fuse.weight.dtype)))


class RiskEncoder(nn.Module):
    """A window of `contact` features, (B, frames, features), oldest first, to z^r, (B, features)."""

    def __init__(self, config: NetworkConfig, pads: int) -> None:
        super().__init__()
        features = config.history.features
        self.contact = ContactEncoder(config, pads)
        self.transition = nn.Linear(2 * features, features)  # φ
        self.lstm = nn.LSTM(features, features, num_layers=2, batch_first=True)

    def forward(self, history: torch.Tensor) -> torch.Tensor:
        change = history - torch.cat([history[:, :1], history[:, :-1]], dim=1)  # zero for the oldest frame
        transitions = nn.functional.gelu(self.transition(torch.cat([history, change], dim=-1)))
        with torch.autocast(history.device.type, enabled=False):  # cuDNN would take fp16, with no scaling of the loss
            return self.lstm(transitions.to(self.transition.weight.dtype))[0][:, -1]


class ResidualAdapter(nn.Module):
    """Corrects the tactile tokens from the risk encoding (Eq. 4, 5). A new one changes nothing."""

    alpha: torch.Tensor

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(features, width)  # P_r
        self.hidden = nn.Linear(width, width)  # A's two layers
        self.output = nn.Linear(width, width)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)
        self.register_buffer("alpha", torch.tensor(1.0))

    def bound_to(self, tactile_tokens: torch.Tensor, share: float) -> None:
        """Make `alpha` a share of typical tokens' size. tanh bounds the residual, but nothing bounds those."""
        self.alpha.fill_(share * tactile_tokens.detach().float().square().mean().sqrt())

    def forward(self, tactile_tokens: torch.Tensor, risk: torch.Tensor) -> torch.Tensor:
        """Add the same residual from z^r, (B, features), to each pad's token, (B, pads, width)."""
        delta = self.output(self.hidden(self.projection(risk)).relu()).tanh()
        return tactile_tokens + self.alpha * delta[:, None]
