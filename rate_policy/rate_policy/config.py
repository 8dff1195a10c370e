"""The sizes of the networks. `docs/training.md` explains each setting."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from rate_core.schema import Schema

WiggleSize = Annotated[float, Field(ge=0, le=0.5)]  # millimetres
WiggleSwitch = Literal["load", "alert"]  # what the pads measure, or what the risk encoder predicts
Lags = Annotated[tuple[Annotated[float, Field(ge=0, le=10)], ...], Field(min_length=1, max_length=64)]  # seconds
Vector = tuple[float, float, float]
LAGS_S = (0.0, 0.05, 0.1, 0.2, 0.4, 0.8, 1.4, 2.0)


def lag_steps(lags_s: Sequence[float], rate_hz: float) -> list[int]:
    """The nearest whole number of steps to each lag."""
    return [round(lag * rate_hz) for lag in lags_s]


class BackboneConfig(Schema):
    """A ResNet and its input."""

    size: Annotated[int, Field(ge=32, le=1024)]  # images are resized to this square
    # Channels of each stage. With fewer than one SIMD block, torch's CPU kernel gives wrong gradients for a shortcut.
    widths: tuple[Annotated[int, Field(gt=0, multiple_of=16)], ...] = Field(min_length=1, max_length=4)
    blocks: PositiveInt  # in each stage

    @property
    def cells(self) -> int:
        """The side of the feature map."""
        return -(-self.size // 2 ** (len(self.widths) + 1))


class TactileConfig(BackboneConfig):
    """A tactile encoder."""

    features: PositiveInt


class TransformerConfig(Schema):
    """ACT."""

    width: PositiveInt
    heads: PositiveInt
    feedforward: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    cvae_layers: NonNegativeInt  # 0 trains without the CVAE
    latent: PositiveInt
    dropout: float = Field(ge=0, lt=1)
    chunk: PositiveInt  # steps predicted at once
    relative_actions: bool  # predict arm joints as offsets from the present state
    distinct_pads: bool  # give each pad's token its own position embedding

    @model_validator(mode="after")
    def _check_width(self) -> "TransformerConfig":
        if self.width % self.heads or self.width % 4:
            raise ValueError("width must be a multiple of heads and of 4")
        return self


class HistoryConfig(Schema):
    """The risk encoder's window and size. The paper's reads `frames` and `stride`, and ours `lags_s`."""

    frames: PositiveInt
    stride: PositiveInt  # steps between frames
    features: PositiveInt
    lags_s: Lags = LAGS_S

    def offsets(self) -> list[int]:
        """Each frame's step relative to the present, oldest first."""
        return [self.stride * (index + 1 - self.frames) for index in range(self.frames)]


class NetworkConfig(Schema):
    """Every size that the weights depend on."""

    vision: BackboneConfig
    tactile: TactileConfig
    transformer: TransformerConfig
    history: HistoryConfig


class Aggregation(Schema):
    """How overlapping chunks are averaged."""

    horizon: PositiveInt  # how many of the newest chunks take part; 1 turns aggregation off
    decay: NonNegativeFloat  # the i-th oldest of them has weight exp(-decay * i)


class ResidualConfig(Schema):
    """The action residual, a Gaussian over the tool's shift in its own frame, in metres."""

    fields: tuple[Literal["depth", "shear", "change"], ...] = Field(min_length=1)
    lags_s: Lags
    bound_mm: WiggleSize  # of each step's shift
    weights: tuple[tuple[float, ...], tuple[float, ...], tuple[float, ...]]  # (3, features), which give its mean
    spread: tuple[Vector, Vector, Vector] = ((0, 0, 0),) * 3  # the square root of its covariance


class Parts(Schema):
    """Which optional parts a policy has."""

    touch: bool
    risk: bool  # the paper's risk encoder
    alert: bool
    relative: bool = False
    regrasps: bool = False  # whether relative touch takes a new zero with each grasp, or keeps the first frame's
    cadence: bool = False  # whether the slow encoders take turns
    history: bool = False  # our risk encoder
    relative_gripper: bool = False  # whether the gripper's target is an offset from its position

    @property
    def adapter(self) -> bool:
        """Whether there is one, for either risk encoder."""
        return self.risk or self.history
