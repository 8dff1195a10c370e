"""What a node says of itself on `/diagnostics`. Other nodes read the fields, and never the message."""

from enum import Enum, IntEnum
from typing import Any

from pydantic import BaseModel, ConfigDict

from rate_core.messages import nanoseconds


class Level(IntEnum):
    """As in `DiagnosticStatus`."""

    OK, WARN, ERROR, STALE = range(4)


class State(Enum):
    """What a node is doing. The arm node has its mode instead."""

    WAITING = "waiting"  # for its inputs
    WARMING_UP = "warming_up"  # the policy, on its first observation
    READY = "ready"
    COMMANDING = "commanding"
    RECORDING = "recording"
    FAILED = "failed"
    LAID_OUT = "laid_out"  # the simulated cell, with the scene `seed`
    PLAYING = "playing"
    OVER = "over"  # and after the episode, whose ending is `reason`


class NodeStatus(BaseModel):
    """A field that does not apply to a node is `None`, and is not published."""

    model_config = ConfigDict(frozen=True)

    level: Level = Level.OK
    message: str = "running"  # for people
    progress_ns: int = 0  # the time up to which the node has done its work; it is the array's stamp
    state: State | None = None
    mode: str | None = None
    reason: str | None = None  # why the arm stopped unasked, or how an episode ended
    cure: str | None = None  # the way out of the arm's fault, for people
    holds_rate: bool | None = None  # whether the policy's step fits in the task's period
    seed: int | None = None
    takes_ended: int | None = None  # by the recorder, since it started
    discovered: str = ""  # our nodes that this one has found, with spaces between their names

    def fields(self) -> dict[str, str]:
        """For `DiagnosticStatus.values`."""
        values = self.model_dump(mode="json", exclude={"level", "message", "progress_ns"}, exclude_defaults=True)
        return {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in values.items()}


NODE_PREFIX = "rate_"
NOT_STARTED = NodeStatus(level=Level.STALE, message="not started", progress_ns=-1)


def read_statuses(array: Any) -> dict[str, NodeStatus]:
    """Our nodes' entries in a `DiagnosticArray`, by their names less `rate_`. Other stacks publish there too."""
    return {
        status.name.removeprefix(NODE_PREFIX): NodeStatus.model_validate(
            {pair.key: pair.value for pair in status.values}
            | {"level": ord(status.level), "message": status.message, "progress_ns": nanoseconds(array.header.stamp)}
        )
        for status in array.status
        if status.hardware_id == "rate"
    }
