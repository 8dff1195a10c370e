"""Arrays to `rclpy` messages. `rate_core.messages` goes the other way."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration, Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from rate_core.trajectory import Trajectory

_ENCODINGS = {("uint8", 3): "rgb8", ("float32", 1): "32FC1", ("float32", 2): "32FC2"}


def header(stamp_ns: int, frame: str = "") -> Header:
    """A message header."""
    seconds, nanoseconds = divmod(stamp_ns, 1_000_000_000)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame)


def array_to_image(pixels: np.ndarray, stamp_ns: int, frame: str) -> Image:
    """RGB uint8 (H, W, 3), depth float32 (H, W) or shear float32 (H, W, 2) as an `Image`."""
    height, width, channels = np.atleast_3d(pixels).shape
    message = Image(
        header=header(stamp_ns, frame),
        height=height,
        width=width,
        encoding=_ENCODINGS[pixels.dtype.name, channels],
        step=pixels.nbytes // height,
    )
    message.data.frombytes(np.ascontiguousarray(pixels).data.cast("B"))  # one copy; assigning would make another
    return message


def trajectory_to_message(trajectory: Trajectory, joints: Sequence[str]) -> JointTrajectory:
    """A command, timed from its stamp."""
    points = []
    for time_ns, positions in zip(trajectory.times_ns.tolist(), trajectory.positions.tolist(), strict=True):
        seconds, nanoseconds = divmod(time_ns - trajectory.stamp_ns, 1_000_000_000)
        offset = Duration(sec=seconds, nanosec=nanoseconds)
        points.append(JointTrajectoryPoint(positions=positions, time_from_start=offset))
    return JointTrajectory(header=header(trajectory.stamp_ns), joint_names=list(joints), points=points)
