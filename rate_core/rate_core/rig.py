"""The rig file: what differs from one lab's set-up to another's."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from rate_core import topics
from rate_core.errors import RateError
from rate_core.schema import Schema, check_version, read_yaml, validate
from rate_core.task import Task

RIG_VERSION = 1
TopicName = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$", max_length=200)]


class Limits(Schema):
    """What the arm node enforces. The upper bounds are the xArm 7's own."""

    joint_speed: float = Field(1.0, gt=0, le=3.14)  # rad/s
    joint_acceleration: float = Field(10.0, gt=0, le=20.0)  # rad/s²
    joint_jerk: float = Field(500.0, gt=0)  # rad/s³
    depth_mm: float = Field(1.5, gt=0)  # a pad pressed or sheared further is a fault
    shear_mm: float = Field(1.5, gt=0)


class Rig(Schema):
    """One rig. `docs/files.md` explains each key."""

    version: Literal[1]
    topics: dict[str, TopicName] = {}  # default name to the name on this rig
    limits: Limits = Limits()

    def topic(self, default: str) -> str:
        """The name on this rig of the topic called `default`."""
        return self.topics.get(default, default)


def load_rig(path: Path | None, task: Task) -> Rig:
    """Read a rig file, or give the default rig for `None`."""
    if path is None:
        return Rig(version=1)
    values, source = read_yaml(path, "rig file"), f"The rig file {path}"
    check_version(values.get("version"), RIG_VERSION, source)
    rig = validate(Rig, values, source, "Correct those keys; docs/files.md lists them all.")
    known = topics.message_types(task)
    if strays := [name for name in rig.topics if name not in known]:
        raise RateError(f"{source} renames unknown topics: {', '.join(strays)}.", f"The topics are {', '.join(known)}.")
    names = [rig.topic(name) for name in known]
    if shared := sorted({name for name in names if names.count(name) > 1}):
        raise RateError(f"{source} gives two topics the name {', '.join(shared)}.", "Give each its own name.")
    return rig
