"""The stack for any task file: `ros2 launch rate_bringup task.launch.py task:=FILE`."""

from launch import LaunchDescription
from rate_bringup.launch_actions import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(task=None)
