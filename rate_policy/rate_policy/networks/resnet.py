"""A ResNet of basic blocks. With four stages of two it is ResNet-18, under the usual parameter names."""

from itertools import pairwise

import torch
from torch import nn

from rate_policy.config import BackboneConfig, TactileConfig


def to_float(images: torch.Tensor) -> torch.Tensor:
    """uint8 (..., H, W, 3) to floats in [0, 1], (N, 3, H, W), still laid out channels last."""
    return images.flatten(0, -4).permute(0, 3, 1, 2).float() / 255


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride != 1:
            self.downsample = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class _RectifiedPool(nn.MaxPool2d):
    """ReLU and pooling, which give the same result in either order."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.training:  # ReLU on a quarter of the values
            return super().forward(x).relu()
        return super().forward(x.relu())  # ONNX Runtime's quantiser drops a ReLU that follows pooling


class ResNet(nn.Sequential):
    """Images (N, 3, size, size) to feature maps (N, widths[-1], cells, cells)."""

    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        inputs = config.widths[0]
        self.conv1 = nn.Conv2d(3, inputs, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(inputs)
        self.maxpool = _RectifiedPool(3, 2, 1)
        for number, width in enumerate(config.widths, 1):
            rest = [_Block(width, width, 1) for _ in range(config.blocks - 1)]
            self.add_module(f"layer{number}", nn.Sequential(_Block(inputs, width, 1 if number == 1 else 2), *rest))
            inputs = width

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return super().forward(images.to(self.conv1.weight.dtype))


def fold_norms(network: nn.Module) -> None:
    """Merge every batch norm of `network`, which is in evaluation mode, into the convolution before it."""
    for module in list(network.modules()):
        for (name, layer), (following, norm) in pairwise(list(module.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                module.add_module(name, nn.utils.fuse_conv_bn_eval(layer, norm))
                module.add_module(following, nn.Identity())


class TactileEncoder(nn.Module):
    """Each pad's image, uint8 (B, pads, size, size, 3), to one feature, (B, pads, features). The pads share it."""

    def __init__(self, config: TactileConfig) -> None:
        super().__init__()
        self.backbone = ResNet(config)
        self.fc = nn.Linear(config.widths[-1], config.features)

    def forward(self, tactile: torch.Tensor) -> torch.Tensor:
        return self.fc(self.backbone(to_float(tactile)).mean((2, 3))).reshape(*tactile.shape[:2], -1)
