"""The image head of the two tactile stages. It is dropped after training."""

import torch
from torch import nn

from rate_policy.networks.resnet import to_float
from rate_training.settings import DecoderSettings

_SEED_SIZE = 8


class ImageDecoder(nn.Module):
    """A feature, (B, features), to an image, (B, outputs, size, size), laid out as UniVTAC's heads are."""

    def __init__(self, features: int, outputs: int, settings: DecoderSettings) -> None:
        super().__init__()
        channels, inputs = settings.channels, 2 * settings.channels
        self.fc = nn.Linear(features, inputs * _SEED_SIZE**2)
        self.layers = nn.Sequential()
        for _ in range((settings.size // _SEED_SIZE).bit_length() - 2):
            self.layers.extend([nn.ConvTranspose2d(inputs, channels, 4, 2, 1), nn.BatchNorm2d(channels), nn.ReLU()])
            inputs = channels
        self.layers.extend(
            [
                nn.Upsample(scale_factor=2, mode="bilinear"),
                nn.Conv2d(channels, channels, 3, padding=1),
                nn.BatchNorm2d(channels),
                nn.ReLU(),
                nn.Conv2d(channels, outputs, 3, padding=1),
            ]
        )

    def forward(self, feature: torch.Tensor) -> torch.Tensor:
        return self.layers(self.fc(feature).reshape(len(feature), _SEED_SIZE, _SEED_SIZE, -1).permute(0, 3, 1, 2))


def rgb_target(tactile: torch.Tensor, size: int) -> torch.Tensor:
    """Tactile inputs, uint8 (..., S, S, 3), as a decoder's target in [0, 1], (N, 3, size, size)."""
    return nn.functional.adaptive_avg_pool2d(to_float(tactile), size)
