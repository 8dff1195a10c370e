"""The default names of topics and services. A rig file can rename each topic."""

from rate_core.task import Task

JOINT_STATES = "/joint_states"
COMMAND = "/rate/command"
TELEOP_COMMAND = "/rate/teleop/command"
MODE = "/rate/mode"
ALERT = "/rate/alert"
PANEL = "/rate/panel"
MARKERS = "/rate/markers"
DIAGNOSTICS = "/diagnostics"
CLOCK = "/clock"  # ROS fixes this name

START = "/rate/start"
STOP = "/rate/stop"
HOME = "/rate/home"
RESET = "/rate/reset"
OPEN = "/rate/open"
ZERO = "/rate/zero"
RECORD_START = "/rate/record/start"
RECORD_KEEP = "/rate/record/keep"
RECORD_DISCARD = "/rate/record/discard"


def camera_image(camera: str) -> str:
    return f"/{camera}_camera/color/image_raw"


def camera_info(camera: str) -> str:
    return f"/{camera}_camera/color/camera_info"


def tactile_image(pad: str) -> str:
    return f"/tactile/{pad}/image_raw"


def tactile_depth(pad: str) -> str:
    return f"/tactile/{pad}/depth"


def tactile_shear(pad: str) -> str:
    return f"/tactile/{pad}/shear"


def observed(task: Task) -> list[str]:
    """The topics that make up an `Observation`."""
    return [*map(camera_image, task.cameras), *map(tactile_image, task.tactile), JOINT_STATES]


def touch_fields(task: Task) -> list[str]:
    """The depth and shear topics."""
    return [*map(tactile_depth, task.tactile), *map(tactile_shear, task.tactile)]


def message_types(task: Task) -> dict[str, str]:
    """The message type of every topic that a rig file can rename."""
    images = [*map(camera_image, task.cameras), *map(tactile_image, task.tactile), *touch_fields(task), PANEL]
    return {
        **dict.fromkeys(images, "sensor_msgs/msg/Image"),
        **dict.fromkeys(map(camera_info, task.cameras), "sensor_msgs/msg/CameraInfo"),
        JOINT_STATES: "sensor_msgs/msg/JointState",
        **dict.fromkeys((COMMAND, TELEOP_COMMAND), "trajectory_msgs/msg/JointTrajectory"),
        MODE: "std_msgs/msg/String",
        ALERT: "std_msgs/msg/Float32",
        MARKERS: "visualization_msgs/msg/MarkerArray",
        DIAGNOSTICS: "diagnostic_msgs/msg/DiagnosticArray",
    }
