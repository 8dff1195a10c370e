"""What a scene asks the cell to put on the robot and around it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rate_core.robot.appearance import CAMERA_MOUNTS, CameraMount
from rate_sim.grippers import Gripper, LinkageGripper, ParallelGripper


@dataclass(frozen=True)
class Gel:
    """A pad's mechanics. Its size is the task's `rendering.pad_mm`.

    Attributes:
        stiffness: Along the pad's columns, rows and normal in N/m, and then about them in N·m/rad.
        dome_m: How far the middle half stands above the rest. It bears the load, so an object can pivot on it.
    """

    stiffness: tuple[float, ...] = (4500.0, 4500.0, 12000.0, 0.8, 0.8, 0.8)
    dome_m: float = 0.15e-3


@dataclass(frozen=True)
class Camera:
    """A camera's place, and its vertical field of view in degrees."""

    mount: CameraMount
    field_of_view: float


# Two D435s and a D405.
REALSENSES = {name: Camera(CAMERA_MOUNTS[name], view) for name, view in (("head", 42), ("wrist", 58), ("side", 42))}


@dataclass(frozen=True)
class Hardware:
    """The defaults suit a scene that grasps and releases.

    Attributes:
        image_size: The cameras' width and height.
        samples: How many a pixel is smoothed from; 0 for one.
        imperfect: Whether gels drift and creep, cameras are noisy, and the arm starts up to 5 mm from home.
        collisions: Whether everything collides as usual in MuJoCo, or only the pairs that the scene adds.
    """

    gripper: Gripper = field(default_factory=ParallelGripper)
    gel: Gel = Gel()
    cameras: Mapping[str, Camera] = field(default_factory=REALSENSES.copy)
    image_size: tuple[int, int] = (160, 120)
    samples: int = 4
    imperfect: bool = False
    collisions: bool = True


# The paper's rig, with two Daimon fingertips.
PAPER_RIG = Hardware(
    LinkageGripper(), Gel((6000.0, 6000.0, 22000.0, 1.0, 1.0, 1.0), 0.0), imperfect=True, collisions=False
)
