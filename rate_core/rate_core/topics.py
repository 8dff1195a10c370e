"""The default names of topics and services. A rig file can rename each topic."""

from rate_core.task import Task

JOINT_STATES = "/joint_states"
COMMAND = "/rate/command"
TELEOP_COMMAND = "/rate/teleop/command"
MODE = "/rate/mode"
HOLD = "/rate/hold"
RECORD_STATUS = "/rate/record/status"
GAMEPAD = "/joy"
SPACEMOUSE = "/spacenav/joy"
LEADER = "/leader/joint_states"
ALERT = "/rate/alert"
PANEL = "/rate/panel"
MARKERS = "/rate/markers"
OVERLAY = "/rate/overlay"
SCENE = "/rate/scene"
KEYS = "/rate/teleop/keys"
PROMPT = "/rate/trial/prompt"
ANSWER = "/rate/trial/answer"
ROBOT_DESCRIPTION = "/robot_description"
TF = "/tf"
DIAGNOSTICS = "/diagnostics"
CLOCK, LOG = "/clock", "/rosout"  # ROS fixes these names
LATCHED = (MODE, RECORD_STATUS, ROBOT_DESCRIPTION)  # these are state, and every other topic is a stream
SHARED_WITH_ARM_STACKS = (JOINT_STATES, ROBOT_DESCRIPTION, TF)

# What follows an image topic's name, where its frames are in another form.
COMPRESSED = "/compressed"
COMPRESSED_DEPTH = "/compressedDepth"

START = "/rate/start"
STOP = "/rate/stop"
HOME = "/rate/home"
RESET = "/rate/reset"
OPEN = "/rate/open"
ZERO = "/rate/zero"
TELEOP_START = "/rate/teleop/start"
TAKE_OVER = "/rate/teleop/take_over"
NEXT_SCENE = "/rate/next"
RECORD_START = "/rate/record/start"
RECORD_KEEP = "/rate/record/keep"
RECORD_DISCARD = "/rate/record/discard"


def beside_others(topic: str) -> str:
    """Our name for one of `SHARED_WITH_ARM_STACKS`, where another stack has the usual one."""
    return f"/rate{topic}"


def camera_image(camera: str) -> str:
    return f"/{camera}_camera/color/image_raw"


def camera_info(camera: str) -> str:
    return f"/{camera}_camera/color/camera_info"


def camera_frame(camera: str) -> str:
    return f"{camera}_camera_color_optical_frame"


def pad_frame(pad: str) -> str:
    return f"{pad}_pad"


def tactile_image(pad: str) -> str:
    return f"/tactile/{pad}/image_raw"


def tactile_field(pad: str, field: str) -> str:
    return f"/tactile/{pad}/{field}"


def tactile_depth(pad: str) -> str:
    return tactile_field(pad, "depth")


def tactile_shear(pad: str) -> str:
    return tactile_field(pad, "shear")


def pictures(task: Task) -> list[str]:
    """The colour images of the cameras and the pads."""
    return [*map(camera_image, task.cameras), *map(tactile_image, task.tactile)]


def observed(task: Task) -> list[str]:
    """The topics that make up an `Observation`."""
    return [*pictures(task), JOINT_STATES]


def touch_fields(task: Task) -> list[str]:
    """The topics of the pads' fields."""
    return [tactile_field(pad, field) for field in task.touch_fields for pad in task.tactile]


def sensed(task: Task) -> list[str]:
    """Every sensor's topic."""
    return [*observed(task), *touch_fields(task)]


def message_types(task: Task) -> dict[str, str]:
    """The message type of every topic that a rig file can rename."""
    images = [*pictures(task), *touch_fields(task), PANEL, OVERLAY]
    return {
        **dict.fromkeys(images, "sensor_msgs/msg/Image"),
        **dict.fromkeys(map(camera_info, task.cameras), "sensor_msgs/msg/CameraInfo"),
        **dict.fromkeys((JOINT_STATES, HOLD, LEADER), "sensor_msgs/msg/JointState"),
        **dict.fromkeys((GAMEPAD, SPACEMOUSE), "sensor_msgs/msg/Joy"),
        **dict.fromkeys((COMMAND, TELEOP_COMMAND), "trajectory_msgs/msg/JointTrajectory"),
        **dict.fromkeys(LATCHED, "std_msgs/msg/String"),
        ALERT: "std_msgs/msg/Float32",
        TF: "tf2_msgs/msg/TFMessage",
        MARKERS: "visualization_msgs/msg/MarkerArray",
        DIAGNOSTICS: "diagnostic_msgs/msg/DiagnosticArray",
    }
