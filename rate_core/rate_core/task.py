"""The task file: what is sensed, what is moved, how fast, and how much contact is too much."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PrivateAttr, model_validator

from rate_core.dataset_keys import DatasetKeys
from rate_core.errors import RateError
from rate_core.files import expand_home
from rate_core.robot.description import RobotDescription
from rate_core.robot.model import RobotModel
from rate_core.robot.robot_file import DEFAULT_ROBOT, SHIPPED_ROBOTS, load_description, robot_model
from rate_core.schema import Name, Schema, check_version, read_yaml, validate

TASK_VERSION = 1
_REGRASP_MM = 0.4
_TOUCH_FIELDS = {"depth": ("depth", "shear"), "markers": ("shear",), "plain": ("change",)}


class Rendering(Schema):
    """How depth and shear become a GelSight-style image."""

    pad_mm: tuple[PositiveFloat, PositiveFloat] = (20.0, 15.0)  # sensing area, width and height
    markers: tuple[Annotated[int, Field(ge=1, le=32)], Annotated[int, Field(ge=1, le=32)]] = (9, 7)  # columns, rows
    marker_gain: PositiveFloat = 1.0  # marker travel per unit of shear


class Contact(Schema):
    """The task's scale of contact."""

    depth_limit_mm: PositiveFloat | None = None  # a success counts as contact-safe below this indentation
    shear_limit_mm: PositiveFloat | None = None  # the same for pads that give only their markers' shear
    change_limit: PositiveFloat | None = None  # and for plain ones, in grey levels
    benign_change: PositiveFloat = 2.0
    benign_depth_mm: PositiveFloat = 0.1  # changes from the settled grasp up to these raise no alert
    benign_shear_mm: PositiveFloat = 0.1
    alert: Literal["load", "jam", "slip"] = "load"  # from depth and shear; shear alone; or the imprint's movement
    regrasp: PositiveFloat = 0.004  # a gripper joint that moves this far, in its units, has a new grasp

    def safe_limit(self, field: str) -> float | None:
        """For one of `touch.UNITS`, the peak below which a success is contact-safe."""
        return {"depth": self.depth_limit_mm, "shear": self.shear_limit_mm, "change": self.change_limit}[field]

    def benign_level(self, field: str) -> float:
        """For one of `touch.UNITS`, the change from the settled grasp that is no load."""
        return {"depth": self.benign_depth_mm, "shear": self.benign_shear_mm, "change": self.benign_change}[field]


class Task(Schema):
    """One task. `docs/files.md` explains each key."""

    version: int = Field(ge=1, le=TASK_VERSION)
    name: Name
    rate_hz: float = Field(ge=10, le=100)
    max_seconds: float = Field(gt=0, le=3600)
    contact: Contact
    robot: str | RobotDescription | None = None  # a shipped name, or what a robot file said
    joints: tuple[str, ...] = Field(min_length=1)
    gripper_joints: tuple[str, ...]
    cameras: tuple[Name, ...] = Field(("head", "wrist"), min_length=1)
    tactile: tuple[Name, ...] = ("left", "right")
    pads: Literal["depth", "markers", "plain"] = "depth"  # the last two give colour alone
    home: tuple[float, ...] | None = None
    rendering: Rendering = Rendering()
    scene: str | None = None  # a shipped name, FILE.py:Class or module:Class
    dataset: DatasetKeys = DatasetKeys()
    _scene_folder: Path | None = PrivateAttr(None)

    @model_validator(mode="before")
    @classmethod
    def _take_defaults_from_robot(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        named = values.get("robot") or DEFAULT_ROBOT
        if isinstance(named, dict):
            named = RobotDescription.model_validate(named)
        elif not isinstance(named, RobotDescription) and named not in SHIPPED_ROBOTS:
            raise ValueError(f"robot: give the path of a robot file, or one of {', '.join(SHIPPED_ROBOTS)}")
        robot = robot_model(named)
        if isinstance(contact := values.get("contact", {}), dict):
            values = values | {"contact": {"regrasp": round(abs(robot.gripper.per_mm) * _REGRASP_MM, 9)} | contact}
        return {"joints": robot.joints, "gripper_joints": (robot.gripper.joint,)} | values

    @model_validator(mode="after")
    def _check_names(self) -> "Task":
        for key in ("joints", "cameras", "tactile"):
            names = getattr(self, key)
            if len(set(names)) < len(names):
                raise ValueError(f"{key}: a name appears twice")
        if strays := [name for name in self.gripper_joints if name not in self.joints]:
            raise ValueError(f"gripper_joints: {', '.join(strays)} is not among the joints")
        sensors = {"images": (*self.cameras, *self.tactile), "depth": self.tactile, "shear": self.tactile}
        for key, names in sensors.items():
            if strays := [name for name, _ in getattr(self.dataset, key) if name not in names]:
                raise ValueError(f"dataset.{key}: {', '.join(strays)} is not among {', '.join(names) or 'the sensors'}")
        if self.home is not None and len(self.home) != len(self.joints):
            raise ValueError(f"home: {len(self.home)} positions for {len(self.joints)} joints")
        for field in ("depth", "shear", "change"):
            if field != self.touch_fields[0] and self.contact.safe_limit(field) is not None:
                raise ValueError(
                    f"contact: `pads: {self.pads}` are scored by their {self.touch_fields[0]}, not {field}"
                )
        if self.robot is not None and self.robot_model is None:
            raise ValueError(f"joints: leave it out, or give the robot's: {', '.join(robot_model(self.robot).joints)}")
        if self.home is not None and (robot := self.robot_model) is not None:
            for name, position, lower, upper in zip(self.joints, self.home, robot.lower, robot.upper, strict=True):
                if not lower <= position <= upper:
                    raise ValueError(f"home: {name} is {position}, outside {lower:.3f} to {upper:.3f}")
        return self

    @model_validator(mode="after")
    def _check_marker_scale(self) -> "Task":
        """The guard's millimetres of shear come from these, so a wrong unit would turn it off."""
        if self.pads == "markers" and not all(3 <= side <= 100 for side in self.rendering.pad_mm):
            raise ValueError("rendering.pad_mm: give the area that a pad's image shows in millimetres, from 3 to 100")
        if self.pads == "markers" and self.rendering.marker_gain != 1:
            raise ValueError("rendering.marker_gain: leave it out, since `pads: markers` show their true travel")
        return self

    @property
    def scene_folder(self) -> Path | None:
        """Where the task file is, if it names a scene's code. It is never stored, so a stored task runs no code."""
        return self._scene_folder

    @property
    def period_ns(self) -> int:
        """The time from one step to the next."""
        return round(1e9 / self.rate_hz)

    @property
    def touch_fields(self) -> tuple[str, ...]:
        """What the pads measure, or what is derived from their colour. The guard needs the first, and CSSR uses it."""
        return _TOUCH_FIELDS[self.pads]

    @property
    def safe_limit(self) -> float | None:
        """The peak of the first of `touch_fields` below which a success is contact-safe, if the task gives one."""
        return self.contact.safe_limit(self.touch_fields[0])

    @property
    def gripper_mask(self) -> list[bool]:
        """For each joint, whether it belongs to the gripper."""
        return [name in self.gripper_joints for name in self.joints]

    @property
    def robot_model(self) -> RobotModel | None:
        """The robot, or `None` for a task that names none and has other joints than the default one."""
        robot = robot_model(self.robot or DEFAULT_ROBOT)
        return robot if robot.joints == self.joints else None

    def require_robot(self) -> RobotModel:
        """The robot, or a `RateError` if the task gives too little to move an arm safely."""
        if not self.tactile:
            raise RateError(f"The task {self.name} has no tactile sensors.", "The arm's guards need one or more.")
        if (robot := self.robot_model) is None:
            raise RateError(
                f"The task {self.name} does not say which robot has its joints.",
                f"Set `robot` to one of {', '.join(SHIPPED_ROBOTS)}, or to a robot file; see docs/own-rig.md.",
            )
        return robot

    def differences(self, other: "Task") -> list[str]:
        """Each way in which data or a policy made for `other` does not fit this task, in words."""
        ours, theirs = self.robot_model, other.robot_model
        if ours is not None and theirs is not None and ours.name != theirs.name:
            return [f"robot: {theirs.name}, where the task file has {ours.name}"]
        return [
            f"{key}: {getattr(other, key)}, where the task file has {getattr(self, key)}"
            for key in ("rate_hz", "joints", "gripper_joints", "cameras", "tactile", "pads", "rendering")
            if getattr(self, key) != getattr(other, key)
        ]


def load_task(path: Path) -> Task:
    """Read a task file."""
    values, source = read_yaml(path, "task file"), f"The task file {path}"
    check_version(values.get("version"), TASK_VERSION, source)
    if isinstance(robot := values.get("robot"), str) and robot.lower().endswith((".yaml", ".yml")):
        # Read here and not by `Task`, so that a task inside an episode or a policy needs no other file.
        values["robot"] = load_description(path.parent / expand_home(robot))
    task = validate(Task, values, source, "Correct those keys; docs/files.md lists them all.")
    if ":" in (task.scene or ""):
        task._scene_folder = path.absolute().parent
    return task
