"""Plug insertion: `ros2 launch rate_bringup plug_insertion.launch.py`."""

from launch import LaunchDescription
from rate_bringup.launch_actions import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(task="plug_insertion")
