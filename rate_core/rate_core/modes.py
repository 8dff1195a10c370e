"""The arm node's modes, as published on `/rate/mode`."""

from enum import Enum


class Mode(Enum):
    IDLE = "idle"
    POLICY = "policy"
    TELEOP = "teleop"
    HOMING = "homing"
    FAULT = "fault"
