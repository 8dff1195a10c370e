"""The real xArm 7."""

import time
from contextlib import suppress

import numpy as np

from rate_core import xarm
from rate_core.devices import DeviceError
from rate_core.rig import Rig
from rate_robot.xarm_gripper import XArmGripper
from rate_robot.xarm_link import XArmLink

_SERVO_MODE, _POSITION_MODE = 1, 0
_READY, _STOP = 0, 4  # states to set
_PAUSED = 3  # states read back from this one up mean that the arm is not following
_CHECK_EVERY = 10  # calls of `check`, each of which would cost the servo loop two more requests
_QUEUE_POLLS, _QUEUE_POLL_S = 20, 0.05
_FENCE_MARGIN_M = 0.01  # the controller's fence lies outside ours, as a second line


class XArm:
    """The `Arm` device. Until `engage` it only reads, so starting the stack cannot move or re-arm the robot."""

    def __init__(self, ip: str, rig: Rig) -> None:
        self._ip, self._rig = ip, rig
        self._checks = 0
        self._link: XArmLink
        self._gripper: XArmGripper
        self._configured: bool
        self._connect()

    def read(self) -> np.ndarray:
        (positions,) = self._link.call("get_joint_states", num=1)
        if not np.isfinite(positions).all():
            raise DeviceError("the controller reports positions that are not finite")
        try:
            return np.array([*positions, self._gripper.read()])
        except DeviceError:
            self._link.check()  # an emergency stop cuts the gripper's power, and is the better explanation
            raise

    def check(self) -> None:
        self._checks += 1
        if self._checks % _CHECK_EVERY == 1:
            self._check_now()

    def engage(self) -> np.ndarray:
        link = self._link
        self._check_now()
        link.call("set_state", _STOP)  # drops whatever another program left queued, before anything re-arms the arm
        link.call("motion_enable", True)
        try:
            if not self._configured:
                self._configure()
            link.call("set_mode", _SERVO_MODE)
            self._make_ready()
            return np.append(self.read()[:7], self._gripper.hold())
        except DeviceError:
            self.release()
            raise

    def servo(self, target: np.ndarray) -> None:
        # The SDK would send NaN as it is.
        if not np.isfinite(target).all():
            raise DeviceError("a servo target was not finite")
        try:
            self._link.call("set_servo_angle_j", target[:7].tolist())
        except DeviceError:
            self._link.check()
            raise
        self._gripper.move(float(target[7]))

    def release(self) -> None:
        self._engaged = False
        self._link.call("set_state", _STOP)

    def halt_gripper(self, *, overloaded: bool) -> None:
        self._gripper.halt(overloaded=overloaded)

    def recover(self) -> None:
        self.close()
        self._connect()
        self.release()  # it may have been following when we lost it
        with suppress(DeviceError):  # an error that stays is better told by `check`
            self._link.call("clean_error")
            self._link.call("clean_warn")
        self._link.check()
        self._gripper.clear_fault()

    def close(self) -> None:
        """Disconnect."""
        self._gripper.close()
        self._link.close()

    def _connect(self) -> None:
        self._engaged = self._configured = False
        self._link = XArmLink(self._ip, self._rig.arm.port)
        self._gripper = XArmGripper(XArmLink(self._ip, self._rig.arm.port))

    def _check_now(self) -> None:
        self._link.check()
        self._gripper.check()
        if self._engaged and (state := self._link.call("get_state")) >= _PAUSED:
            raise DeviceError(f"the controller has {'paused' if state == _PAUSED else 'stopped'} the arm")

    def _configure(self) -> None:
        """The controller's own protections. Some of these calls stop the arm, and some re-arm it."""
        link, settings, box = self._link, self._rig.arm, self._rig.limits.workspace
        # First, while the arm is stopped: otherwise this waits without limit, and then overrides any stop meanwhile.
        link.call("set_collision_sensitivity", settings.collision_sensitivity)
        link.call("set_state", _STOP)
        link.call("set_mode", _POSITION_MODE)
        link.call("set_tcp_offset", [0, 0, 1000 * xarm.TOOL_LENGTH, 0, 0, 0], wait=False)
        fence_m = [(high + _FENCE_MARGIN_M, low - _FENCE_MARGIN_M) for low, high in (box.x, box.y, box.z)]
        link.call("set_reduced_tcp_boundary", [round(1000 * bound) for pair in fence_m for bound in pair])
        link.call("set_fence_mode", True)
        self._gripper.enable()
        self._make_ready()
        link.call("set_tcp_load", settings.payload_kg, list(settings.payload_centre_mm))
        for _ in range(_QUEUE_POLLS):  # it joins the motion queue, which a change of mode would empty
            time.sleep(_QUEUE_POLL_S)
            self._check_now()
            if not link.call("get_cmdnum"):
                self._configured = True
                return
        raise DeviceError("the controller did not take the payload")

    def _make_ready(self) -> None:
        self._link.call("set_state", _READY)
        self._engaged = True
        self._check_now()
