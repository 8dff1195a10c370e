"""The scene class that a task file names."""

from rate_core import RateError
from rate_core.task import Task
from rate_core.user_code import load_class
from rate_sim.requirements import scene_reference
from rate_sim.scene import Scene

CURE = "docs/own-scene.md says how a scene is written."


def load_scene(task: Task) -> type[Scene]:
    """Run its code, and check it against `task`."""
    try:
        found = load_class(scene_reference(task))
    except Exception as error:  # a user's file may raise anything
        raise RateError(f"The scene {task.scene} cannot be loaded: {type(error).__name__}: {error}", CURE) from None
    if not (isinstance(found, type) and issubclass(found, Scene)):
        raise RateError(f"The scene {task.scene} is not a subclass of rate_sim.scene.Scene.", CURE)
    if missing := sorted(found.__abstractmethods__):
        raise RateError(f"The scene {task.scene} lacks {', '.join(missing)}.", CURE)
    if not set(task.cameras) <= set(found.hardware.cameras):
        raise RateError(
            f"To be simulated, the task {task.name} needs cameras among {', '.join(found.hardware.cameras)}.",
            "Correct `cameras` in the task file.",
        )
    return found
