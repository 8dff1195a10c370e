"""Training settings: a preset, then a settings file, then single overrides. `docs/training.md` explains each."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from rate_core import RateError
from rate_core.schema import MAX_NESTING, Schema, parse_yaml, read_yaml, validate
from rate_data.pauses import LONGEST_PAUSE_S
from rate_policy.config import Aggregation, NetworkConfig, WiggleSize, WiggleSwitch

PRESETS = ("small", "paper")
TO_THE_LETTER = "to-the-letter"
IN_MANIFEST = {"network", "aggregation", "wiggle_mm", "wiggle_switch"}  # the settings that a policy runs with
_FOLDER = Path(__file__).with_name("presets")
_STAGES = ("static", "contrastive", "probe", "act", "risk", "adapter")


class Schedule(Schema):
    """How one stage is optimised, with AdamW."""

    steps: PositiveInt
    batch: PositiveInt
    rate: PositiveFloat  # the learning rate
    cosine: bool = True  # warm up and then decay it
    weight_decay: NonNegativeFloat = 1e-4
    patience: PositiveInt | None = None  # end early after this many validations in a row with no gain


class DecoderSettings(Schema):
    """The image heads, which only training has."""

    size: Literal[32, 64, 128, 256]
    channels: PositiveInt


class ContrastiveSettings(Schedule):
    frames: int = Field(default=7, ge=2, le=64)  # steps of one episode in each sample of a batch
    gap: PositiveInt = 10  # the fewest steps between them
    temperature: PositiveFloat = 1.0  # divides the cosine similarities


class ActSettings(Schedule):
    imagenet: bool  # start the camera backbone from ImageNet weights, with its batch norm frozen
    tune_tactile: bool  # keep training the static tactile encoder, all but its batch norm
    image_shift: float = Field(ge=0, le=0.25)  # of the image's side
    state_noise: NonNegativeFloat  # in standard deviations of the state


class RelativeSettings(Schema):
    """The last part of the `act` stage, in which the image encoders are frozen and ACT reads our additions."""

    share: float = Field(0.5, gt=0, le=1)  # of the stage's steps
    camera_noise: NonNegativeFloat = 1.0  # in standard deviations of the camera tokens
    state_noise: NonNegativeFloat = 0.3
    restart_share: float = Field(0.1, ge=0, le=1)  # of samples, whose episode is taken to begin at a later step
    alpha: PositiveFloat = 2.0  # as the adapter stage's, but wider, since here the transformer learns to read it
    rate_factor: PositiveFloat = 2.0  # of the learning rate, for the parts that begin to learn here
    touch_history: bool = True  # whether our risk encoder sees earlier touch, and not only the present
    motion_history: bool = True  # whether it sees how the joints have moved
    motion_dropout: float = Field(0.3, ge=0, lt=1)  # the share of samples from which that is hidden
    forecast_weight: NonNegativeFloat = 0.1  # of its predictions of shear and progress


class RiskSettings(Schedule):
    ahead: PositiveInt = 5  # d_f, in steps
    run: PositiveInt = 32  # the most windows that are drawn together, one stride apart
    decoder: DecoderSettings | None = None  # where its heads differ from the static encoder's
    warm_start: bool = True  # start E_r from the static encoder
    change_share: float = Field(0.5, ge=0, le=1)  # gamma in Eq. 2
    rgb_weight: NonNegativeFloat = 1.0  # the four lambdas of Eq. 3
    depth_weight: NonNegativeFloat = 0.5
    pose_weight: NonNegativeFloat = 0.5
    alert_weight: NonNegativeFloat = 1.0


class AdapterSettings(Schedule):
    alpha: PositiveFloat = 0.5  # of Eq. 5, as a share of the tactile tokens' root mean square


class Imitation(Schema):
    """The imitation loss (Eq. 6), for both ACT and the adapter."""

    alert_emphasis: NonNegativeFloat = 2.0  # a step's weight is 1 + this * its alert
    count_padding: bool = False
    kl_weight: NonNegativeFloat = 10.0
    correction_share: float = Field(default=0.25, ge=0, le=1)  # of each batch, at least, where there are corrections


class Settings(Schema):
    """Everything that decides the result, but for the data and the method."""

    seed: int = Field(ge=0, lt=2**32)
    validation_share: float = Field(gt=0, lt=1)
    longest_pause_s: NonNegativeFloat | None = LONGEST_PAUSE_S  # of the operator's; `None` keeps them whole
    network: NetworkConfig
    aggregation: Aggregation
    wiggle_mm: WiggleSize = 0.0
    wiggle_switch: WiggleSwitch = "load"
    relative_gripper: bool | None = None  # `None` gives it only to a policy with our risk encoder
    cadence: bool = False  # let the slow encoders of `rate` take turns
    any_aspect: bool = False  # accept images of any proportions, in training and afterwards
    decoder: DecoderSettings
    imitation: Imitation = Imitation()
    static: Schedule
    contrastive: ContrastiveSettings = ContrastiveSettings(steps=1500, batch=4, rate=0.001)
    probe: Schedule
    act: ActSettings
    relative: RelativeSettings | None = None
    risk: RiskSettings
    adapter: AdapterSettings

    @model_validator(mode="after")
    def _check_imagenet(self) -> "Settings":
        vision = self.network.vision
        if self.act.imagenet and (vision.widths, vision.blocks) != ((64, 128, 256, 512), 2):
            raise ValueError("act.imagenet needs network.vision to be ResNet-18: widths [64, 128, 256, 512], blocks 2")
        return self


def load_settings(
    preset: str, file: str | None = None, overrides: Sequence[str] = (), max_steps: int | None = None
) -> Settings:
    """Lay `file` (a path, or `TO_THE_LETTER`) and `overrides` (`key.key=value`) over a preset, and cap every stage."""
    if preset not in PRESETS:
        raise RateError(f"There is no preset '{preset}'.", f"Choose {' or '.join(PRESETS)}.")
    layers = [read_yaml(_FOLDER / f"{preset}.yaml", "preset")]
    if file is not None:
        layers.append(
            read_yaml(_FOLDER / "to_the_letter.yaml" if file == TO_THE_LETTER else Path(file), "settings file")
        )
    values = reduce(_merge, [*layers, *map(_parse_override, overrides)])
    settings = validate(Settings, values, "The training set-up", "Correct those keys; docs/training.md lists them all.")
    if max_steps is None:
        return settings
    stages: dict[str, Schedule] = {name: getattr(settings, name) for name in _STAGES}
    capped = {name: stage.model_copy(update={"steps": min(stage.steps, max_steps)}) for name, stage in stages.items()}
    return settings.model_copy(update=capped)


def _parse_override(override: str) -> dict[str, Any]:
    path, equals, text = override.partition("=")
    if not equals or path.count(".") >= MAX_NESTING:
        raise RateError(f"--set {override} is not of the form key=value.", "Write, for example, --set act.batch=16.")
    value = parse_yaml(text, f"The value in --set {override}")
    for key in reversed(path.strip().split(".")):
        value = {key: value}
    return value


def _merge(under: Any, over: Any) -> Any:
    if not (isinstance(under, Mapping) and isinstance(over, Mapping)):
        return over
    return {**under, **{key: _merge(under.get(key), value) for key, value in over.items()}}
