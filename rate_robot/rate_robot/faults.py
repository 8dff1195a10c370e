"""The kinds of fault, each with the guard that raises it and the way out."""

from typing import NamedTuple

from rate_core import topics

_RESET = f"reset the fault (X, or {topics.RESET}) and start again (g, or {topics.START})"


class Fault(NamedTuple):
    guard: str
    cure: str


CONTACT = Fault(
    "touch guard",
    f"Jog away from the contact until the load is under its limit. Then {_RESET}. "
    "The arm only creeps until then, and stops if the load rises.",
)
SILENT_PAD = Fault("pad watchdog", f"Check that pad's cable and the tactile node. Once it is back, {_RESET}.")
CLOCK = Fault("clock guard", f"Let the clock finish synchronising. Then {_RESET}.")
JUMP = Fault("jump guard", f"Bring the arm and the source of its commands to the same pose. Then {_RESET}.")
WORKSPACE = Fault(
    "workspace guard", f"If the task needs the room, widen limits.workspace in the rig file. Otherwise {_RESET}."
)
DEVICE = Fault("arm controller", f"Remove that cause, and release the emergency stop if it is pressed. Then {_RESET}.")
