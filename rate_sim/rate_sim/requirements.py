"""What the simulated cell needs of a machine and of a task file. This module does not import MuJoCo."""

import ctypes
import hashlib
import os

from rate_core import RateError
from rate_core.files import expand_home
from rate_core.task import Task
from rate_core.user_code import split_reference

SCENES = {
    "usb_insertion": "rate_sim.scenes.usb:UsbScene",
    "bottle_cap": "rate_sim.scenes.bottle:BottleScene",
    "plug_insertion": "rate_sim.scenes.plug:PlugScene",
    "lift_bottle_sim": "rate_sim.scenes.univtac.lift_bottle:LiftBottle",
    "pull_out_key_sim": "rate_sim.scenes.univtac.pull_out_key:PullOutKey",
    "lift_can_sim": "rate_sim.scenes.univtac.lift_can:LiftCan",
    "put_bottle_in_shelf_sim": "rate_sim.scenes.univtac.put_bottle_in_shelf:PutBottleInShelf",
    "insert_hole_sim": "rate_sim.scenes.univtac.insert_hole:InsertHole",
    "insert_HDMI_sim": "rate_sim.scenes.univtac.insert_hdmi:InsertHdmi",
    "insert_tube_sim": "rate_sim.scenes.univtac.insert_tube:InsertTube",
    "grasp_classify_sim": "rate_sim.scenes.univtac.grasp_classify:GraspClassify",
}
UNIVTAC_TASKS = [name for name in SCENES if name.endswith("_sim")]
EXPERT = "expert"  # the name of the scripted policy
DEVICES = ("camera", "tactile", "arm")
PADS = ("left", "right")
_PAD_MM = 10, 40  # the least and the most of a side
EGL_CURE = "Install it with `sudo apt-get install -y libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0`."
_CURE = "Correct the task file; only `rate import` and `rate train` work without the simulated cell."


def scene_reference(task: Task) -> str:
    """The task's scene, for `load_class`. Only a task file may name code, and not a task in an episode or policy."""
    if task.scene in SCENES:
        return SCENES[task.scene]
    if task.scene is None and (rebuilt := f"{task.name}_sim") in SCENES:
        raise RateError(
            f"The task {task.name} is for UniVTAC's own data, and has no simulated scene.",
            f"Give {rebuilt}, which is that task rebuilt in MuJoCo.",
        )
    if task.scene is None or ":" not in task.scene:
        raise RateError(
            f"The task {task.name} has `scene: {task.scene}`; give FILE.py:Class, or one of {', '.join(SCENES)}.", _CURE
        )
    if task.scene_folder is None:
        raise RateError(
            f"The scene {task.scene} is named by an episode or a policy, so it is not run.", "Give its task file."
        )
    file, name = split_reference(task.scene)
    if file is not None and not (file := task.scene_folder / expand_home(file)).is_file():
        raise RateError(f"The task {task.name} names the scene file {file}, which is not there.", _CURE)
    return task.scene if file is None else f"{file}:{name}"


def scene_digest(task: Task) -> str:
    """What changes when a user edits their scene's file. It is empty for any other scene."""
    file, _ = split_reference(scene_reference(task))
    return "" if file is None else hashlib.sha256(file.read_bytes()).hexdigest()[:8]


def check_simulable(task: Task) -> None:
    """Raise `RateError` unless the cell can run `task` here, as far as that shows without its scene's code."""
    scene_reference(task)
    task.require_robot()
    wanted = {
        "a home pose": task.home is not None,
        f"tactile sensors among {', '.join(PADS)}": set(task.tactile) <= set(PADS),
        "rendering.pad_mm from {} to {}".format(*_PAD_MM): all(
            _PAD_MM[0] <= side <= _PAD_MM[1] for side in task.rendering.pad_mm
        ),
    }
    if unmet := [need for need, met in wanted.items() if not met]:
        raise RateError(f"To be simulated, the task {task.name} needs {'; '.join(unmet)}.", _CURE)
    require_egl()


def require_egl() -> None:
    """Raise `RateError` if the simulated cameras cannot draw."""
    if os.environ["MUJOCO_GL"] == "egl":
        try:
            ctypes.CDLL("libEGL.so.1")
        except OSError:
            raise RateError("The simulated cameras need EGL, which is not installed.", EGL_CURE) from None
