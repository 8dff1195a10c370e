"""The stack description as `launch_ros` actions."""

from functools import partial

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rate_bringup.stack import Arguments, describe_exit, describe_stack
from rate_core import RateError
from rate_core.errors import BAD_INPUT_EXIT_CODE
from rate_core.progress import say


def describe_launch(task: str | None) -> LaunchDescription:
    """The launch description for a shipped task, or for `None` one whose `task` argument is required."""
    declarations = [
        DeclareLaunchArgument(name, default_value=str(field.default), description=field.description)
        for name, field in Arguments.model_fields.items()
    ]
    if task is None:
        declarations.insert(0, DeclareLaunchArgument("task", description="A task file, or a shipped task's name."))
    return LaunchDescription([*declarations, OpaqueFunction(function=_start, args=[task])])


def _start(context: LaunchContext, task: str | None) -> list[Action]:
    given = context.launch_configurations
    try:
        stack = describe_stack(task or given["task"], {name: given[name] for name in Arguments.model_fields})
    except RateError as error:
        say(str(error))
        raise SystemExit(BAD_INPUT_EXIT_CODE) from None
    actions = [
        Node(
            package=process.package,
            executable=process.name,
            parameters=[
                {name: ParameterValue(value, value_type=type(value)) for name, value in process.parameters.items()}
            ],
            additional_env=stack.environment,
            output="screen",
            on_exit=partial(_on_exit, process.name),
        )
        for process in stack.processes
    ]
    if stack.rviz_command:
        actions.append(ExecuteProcess(cmd=stack.rviz_command, additional_env=stack.environment, output="log"))
    return actions


def _on_exit(name: str, event: ProcessExited, context: LaunchContext) -> list[Action]:
    if context.is_shutdown:
        return []
    if event.returncode == 0:
        return [Shutdown(reason=describe_exit(name, 0))]
    # An exception is the only way to make `ros2 launch` both stop and exit with an error.
    raise RuntimeError(f"{describe_exit(name, event.returncode)} Stopping the stack.")
