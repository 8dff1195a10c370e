"""Joint positions to and from the network's scale. The statistics are buffers, so they travel with the weights."""

import torch
from torch import nn

from rate_core.task import Task
from rate_policy.config import TransformerConfig

# A joint that never moves would otherwise be divided by zero, or have its noise blown up.
_STATE_FLOOR, _ACTION_FLOOR = 1e-2, 1e-4


class Normaliser(nn.Module):
    """Chunks are (B, chunk, joints) and states (B, joints).

    With relative actions, each chunk step has its own scale, since later steps lie further from the state. A gripper's
    relative target resolves a light grip, but a policy that cannot feel it closing would ratchet it shut on the gel.
    Either way the gripper stays within its demonstrated range.
    """

    gripper: torch.Tensor
    relative: torch.Tensor
    state_mean: torch.Tensor
    state_scale: torch.Tensor
    action_mean: torch.Tensor
    action_scale: torch.Tensor
    lowest: torch.Tensor
    highest: torch.Tensor

    def __init__(self, task: Task, config: TransformerConfig, relative_gripper: bool = False) -> None:
        super().__init__()
        joints = len(task.joints)
        self.register_buffer("gripper", torch.tensor(task.gripper_mask), persistent=False)
        relative = torch.where(self.gripper, float(relative_gripper), float(config.relative_actions))
        self.register_buffer("relative", relative, persistent=False)
        self.register_buffer("state_mean", torch.zeros(joints))
        self.register_buffer("state_scale", torch.ones(joints))
        self.register_buffer("action_mean", torch.zeros(config.chunk, joints))
        self.register_buffer("action_scale", torch.ones(config.chunk, joints))
        self.register_buffer("lowest", torch.full((joints,), -torch.inf))
        self.register_buffer("highest", torch.full((joints,), torch.inf))

    def fit(self, states: torch.Tensor, chunks: torch.Tensor) -> None:
        """Take the statistics of the training set."""
        targets, actions = self._offsets(chunks, states), chunks[:, 0]
        relative = self.relative.bool()
        self.state_mean[:] = states.mean(0)
        self.state_scale[:] = states.std(0, correction=0).clamp(min=_STATE_FLOOR)
        self.action_mean[:] = torch.where(relative, targets.mean(0), actions.mean(0))
        self.action_scale[:] = torch.where(relative, targets.std(0, correction=0), actions.std(0, correction=0))
        self.action_scale.clamp_(min=_ACTION_FLOOR)
        self.lowest[self.gripper] = actions.amin(0)[self.gripper]
        self.highest[self.gripper] = actions.amax(0)[self.gripper]

    def state(self, state: torch.Tensor) -> torch.Tensor:
        """A state on the network's scale."""
        return (state - self.state_mean) / self.state_scale

    def target(self, chunk: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
        """A chunk of positions on the network's scale."""
        return (self._offsets(chunk, state) - self.action_mean) / self.action_scale

    def positions(self, output: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
        """The network's output as absolute positions."""
        chunk = output * self.action_scale + self.action_mean + self.relative * state[:, None]
        return chunk.maximum(self.lowest).minimum(self.highest)

    def _offsets(self, chunk: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
        return chunk - self.relative * state[:, None]
