"""Our risk encoder, which takes the place of the paper's in the method `rate`."""

import torch
from torch import nn

from rate_core.task import Task
from rate_policy.config import NetworkConfig


class HistoryEncoder(nn.Module):
    """z^r from how touch has changed and how the joints have moved, at several lags.

    It reads the static encoder's features, so it encodes no image of its own. The buffers put each input on a scale of
    about one, and a zero among them hides that input.
    """

    touch_gains: torch.Tensor
    motion_gains: torch.Tensor

    def __init__(self, task: Task, config: NetworkConfig) -> None:
        super().__init__()
        lags, joints, features = len(config.history.lags_s), len(task.joints), config.history.features
        per_lag = -(-features // 4)
        self.fuse = nn.Linear(len(task.tactile) * config.tactile.features, per_lag)
        self.layers = nn.Sequential(
            nn.Linear(lags * (per_lag + joints), 2 * features), nn.GELU(), nn.Linear(2 * features, features), nn.GELU()
        )
        self.register_buffer("touch_gains", torch.ones(lags, 1))
        self.register_buffer("motion_gains", torch.ones(lags, joints))

    def forward(self, changes: torch.Tensor, motion: torch.Tensor) -> torch.Tensor:
        """z^r, (B, features).

        Args:
            changes: The pads' features at each lag, less those of the settled grasp, (B, lags, pads, features).
            motion: The joints' positions at each lag, less the present ones, (B, lags, joints).
        """
        felt = self.fuse((changes.flatten(2) * self.touch_gains).to(self.fuse.weight.dtype))
        return self.layers(torch.cat([felt, (motion * self.motion_gains).to(felt.dtype)], dim=-1).flatten(1))
