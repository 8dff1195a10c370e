"""The check of the arm. It only reads."""

import os
from contextlib import closing

import numpy as np

from rate_bringup.doctor.finding import Caution
from rate_core import RateError
from rate_core.arm_settings import Ros2ControlSettings, XArmSettings
from rate_core.devices import DeviceError
from rate_core.rig import Rig
from rate_core.robot.model import RobotModel
from rate_core.ros.environment import discovery_variables, prefer_large_messages, require_rclpy
from rate_robot.envelope import Envelope
from rate_robot.xarm_driver import XArm


def examine_arm(robot: RobotModel, rig: Rig, ip: str) -> str | Caution:
    """Whether the rig's arm could be started, and where it stands."""
    if isinstance(rig.arm, XArmSettings):
        return _examine_xarm(robot, rig, ip)
    if ip:
        raise RateError(f"--robot-ip is for the xArm driver, and this rig's is {rig.arm.driver}.", "Leave it out.")
    if isinstance(rig.arm, Ros2ControlSettings):
        return _examine_ros2_control(robot, rig)
    return f"driver {rig.arm.driver}; it is checked while the stack runs"  # a second one might take the arm from it


def _examine_xarm(robot: RobotModel, rig: Rig, ip: str) -> str | Caution:
    try:
        with closing(XArm(ip, rig, robot)) as arm:
            arm.check()
            positions, reduced = arm.read(), arm.in_reduced_mode()
    except DeviceError as error:
        raise RateError(
            f"At {ip}, {error}.",
            "Check the cable and the subnet, release the emergency stop, and clear errors with /rate/reset.",
        ) from None
    detail = _examine_pose(robot, rig, positions)
    if reduced:
        cure = "Keep the rig file's `limits` within that mode's speeds and ranges, or turn it off in UFACTORY Studio."
        return Caution(f"{detail}; the controller is in reduced mode", cure)
    return detail


def _examine_ros2_control(robot: RobotModel, rig: Rig) -> str | Caution:
    require_rclpy()
    from rate_robot.arm_node import SERVO_PERIOD_NS
    from rate_robot.ros2_control.arm import Ros2ControlArm

    for name, value in discovery_variables("local").items():
        os.environ.setdefault(name, value)
    prefer_large_messages()  # Fast DDS reads its profile once, and the graph's check needs it
    try:
        with closing(Ros2ControlArm(rig, robot, SERVO_PERIOD_NS)) as arm:
            controllers, positions, caveat = arm.inspect(), arm.read(), arm.caveat
    except DeviceError as error:
        cure = "Compare `ros2 control list_controllers` with the rig file's `arm`; docs/ros2-control.md explains it."
        raise RateError(f"It cannot be started: {error}.", cure) from None
    detail = f"{controllers}; {_examine_pose(robot, rig, positions)}"
    return Caution(f"{detail}. {caveat}", "Source a ROS 2 that has ros2_control.") if caveat else detail


def _examine_pose(robot: RobotModel, rig: Rig, positions: np.ndarray) -> str:
    envelope = Envelope(robot, rig.limits.workspace)
    if breach := envelope.breach(envelope.coordinates(positions[None])):
        raise RateError(
            f"The arm stands with {breach}.", "Move it inside by hand guiding, or change `workspace` in the rig file."
        )
    opening_mm = robot.gripper.opening_mm(positions[-1])
    return f"tool at {np.round(robot.tool_position(positions), 3).tolist()} m, gripper {opening_mm:.0f} mm open"
