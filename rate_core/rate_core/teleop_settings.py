"""The rig file's `teleop` section."""

from typing import Annotated

from pydantic import Field, model_validator

from rate_core.schema import Schema

Axis = Annotated[str, Field(pattern=r"^(-?\d{1,3}|none)$")]  # an index into `Joy.axes`; a minus reverses it
Button = Annotated[int, Field(ge=0, le=255)] | None


class JoySettings(Schema):
    """Which of a `Joy` message's axes and buttons does what."""

    axes: tuple[Axis, Axis, Axis, Axis, Axis, Axis] = ("0", "1", "2", "3", "4", "5")  # along, then about, x, y and z
    gripper_axis: Axis = "none"  # positive closes
    dead_zone: float = Field(default=0.1, ge=0, lt=1)
    dead_man: int = Field(default=0, ge=0, le=255)
    fine: Button = None  # while it is held
    start: Button = None
    stop: Button = None
    home: Button = None  # with the dead-man
    record: Button = None
    keep: Button = None
    discard: Button = None

    @model_validator(mode="after")
    def _check_buttons(self) -> "JoySettings":
        buttons = [value for _, value in self if isinstance(value, int)]
        if len(set(buttons)) < len(buttons):
            raise ValueError("two things have the same button")
        return self


class SpaceMouseSettings(JoySettings):
    """As `spacenav_node` numbers a SpaceMouse of two buttons."""

    fine: Button = 1


class GamepadSettings(JoySettings):
    """As `joy_node` numbers an Xbox pad."""

    axes: tuple[Axis, Axis, Axis, Axis, Axis, Axis] = ("1", "0", "4", "none", "none", "3")
    gripper_axis: Axis = "-7"
    dead_man: int = Field(default=4, ge=0, le=255)
    fine: Button = 5
    start: Button = 7
    stop: Button = 6
    home: Button = 3
    record: Button = 2
    keep: Button = 0
    discard: Button = 1


class LeaderSettings(Schema):
    """A leader arm, whose joints have the follower's names and units."""

    near_rad: float = Field(default=0.15, gt=0, le=0.5)  # it takes control only with every joint this near
    near_mm: float = Field(default=25.0, gt=0, le=200)  # and the tool too


class TeleopSettings(Schema):
    """The operator's devices."""

    step_mm: float = Field(default=2.0, gt=0, le=10)  # for each key press
    step_degrees: float = Field(default=1.0, gt=0, le=5)
    speed: float = Field(default=0.06, gt=0, le=0.25)  # m/s
    turn_speed: float = Field(default=0.4, gt=0, le=1)  # rad/s
    fine: float = Field(default=0.1, gt=0, le=1)  # the fine mode's share of those four
    gamepad: GamepadSettings = GamepadSettings()
    spacemouse: SpaceMouseSettings = SpaceMouseSettings()
    leader: LeaderSettings = LeaderSettings()
