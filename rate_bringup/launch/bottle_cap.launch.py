"""Bottle cap: `ros2 launch rate_bringup bottle_cap.launch.py`."""

from launch import LaunchDescription
from rate_bringup.launch_actions import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(task="bottle_cap")
