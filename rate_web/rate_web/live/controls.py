"""Which keys the live page takes. They are the terminal's."""

from dataclasses import dataclass

from rate_core import topics
from rate_robot.teleop import keyboard

_KEY_OF = {service: key for key, service in keyboard.SERVICE_KEYS.items()}
STOP_KEY = _KEY_OF[topics.STOP]
_RECORDER_LABELS = {topics.RECORD_START: "Record", topics.RECORD_KEEP: "Keep", topics.RECORD_DISCARD: "Discard"}
RECORDER_KEYS = {_KEY_OF[service]: service for service in _RECORDER_LABELS}
_ARM_LABELS = {
    _KEY_OF[topics.START]: "Start",
    keyboard.TAKE_OVER: "Take over",
    _KEY_OF[topics.HOME]: "Home",
    _KEY_OF[topics.RESET]: "Reset fault",
    _KEY_OF[topics.OPEN]: "Open gripper",
    _KEY_OF[topics.ZERO]: "Zero pads",
    _KEY_OF[topics.NEXT_SCENE]: "Next scene",
    keyboard.FINE: "Fine steps",
}


@dataclass(frozen=True)
class Controls:
    """Each group maps keys to their buttons' labels. Stop is always there.

    Attributes:
        driving: Whether the page may move the arm.
        guided: Whether `rate trial` runs. It then has the recorder, and the page must not show which policy runs.
    """

    driving: bool
    guided: bool

    @property
    def recorder(self) -> dict[str, str]:
        return {} if self.guided else {key: _RECORDER_LABELS[service] for key, service in RECORDER_KEYS.items()}

    @property
    def arm(self) -> dict[str, str]:
        return _ARM_LABELS if self.driving else {}

    @property
    def jog(self) -> dict[str, str]:
        return keyboard.JOG_KEYS if self.driving else {}
