"""What the stack knows of a robot. It is plain data, so that episodes and policies can carry it with them."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from rate_core.schema import Name, Schema

MAX_JOINTS = 16
Vector = tuple[float, float, float]
_Row = tuple[float, float, float, float]
Pose = tuple[_Row, _Row, _Row]  # a rotation and then a translation in metres, (3, 4)


class ArmJoint(Schema):
    """A revolute joint and the link that it turns."""

    name: str
    link: str
    origin: Pose  # in the previous joint's link, or the base
    axis: Vector
    lower: float  # rad
    upper: float
    speed: PositiveFloat  # rad/s
    torque: PositiveFloat  # N·m; this and the rest are for the simulator alone
    damping: NonNegativeFloat  # N·m·s/rad
    mass: PositiveFloat  # kg
    centre: Vector  # of mass, in the link


class Gripper(Schema):
    """A parallel gripper with one driven joint, whose position may be an angle or a length."""

    joint: str = Field(min_length=1)
    open: float
    closed: float
    stroke_mm: float = Field(ge=1, le=500)  # how much the opening changes between those two

    @model_validator(mode="after")
    def _check_travel(self) -> "Gripper":
        if self.open == self.closed:
            raise ValueError("open and closed must differ")
        return self

    @property
    def per_mm(self) -> float:
        """How the joint's position changes as the fingers close by a millimetre. It may be negative."""
        return (self.closed - self.open) / self.stroke_mm

    def closure(self, position: float) -> float:
        """0 for fully open, and 1 for closed."""
        return (position - self.open) / (self.closed - self.open)

    def opening_mm(self, position: float) -> float:
        """The gap between the fingers."""
        return (self.closed - position) / self.per_mm

    def position(self, opening_mm: float) -> float:
        """The joint's, for that gap."""
        return self.closed - self.per_mm * opening_mm


class RobotDescription(Schema):
    """A serial arm and its gripper."""

    name: Name
    base_frame: str
    arm: tuple[ArmJoint, ...] = Field(min_length=1, max_length=MAX_JOINTS)
    tool: Pose  # in the last link. Its z points out of the gripper, and the fingers close along its y.
    gripper: Gripper
