"""One attempt at a task. Rollouts and the ROS 2 graph share this loop, so the same seed gives the same result."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from rate_core import Observation
from rate_core.modes import Mode
from rate_core.observation import Touch
from rate_core.touch import peak
from rate_core.trajectory import Trajectory
from rate_data.trial_log import CORRECTED, STOPPED, Trial, load_columns
from rate_perception.gelsight import pad_image
from rate_robot.supervisor import Supervisor
from rate_sim.cell import Cell
from rate_sim.failures import FailureWatch

# Senses once and gets a command to the supervisor. It returns what the pads felt.
Tick = Callable[[], Mapping[str, Touch]]
# An observation and the touch behind it, to the joint positions for the next steps, (K, joints).
Planner = Callable[[Observation, Mapping[str, Touch]], np.ndarray]


def play(
    cell: Cell,
    supervisor: Supervisor,
    tick: Tick,
    *,
    policy: str,
    number: int,
    seed: int,
    busy: Callable[[], bool] = bool,
) -> Trial:
    """Run a freshly reset cell until the goal holds, the attempt is lost, time runs out or the arm stops.

    The operator has no time limit. While `busy` says so, an expert goes on past the goal, to the end of its script.
    """
    task = cell.task
    force, peaks = 0.0, dict[str, float]()
    steps = operated = held = 0
    ending, cause, watch = None, "", FailureWatch(cell)
    while ending is None:
        for touch in tick().values():
            peaks |= {field: max(peaks.get(field, 0.0), peak(field, each)) for field, each in touch.fields().items()}
        cell.advance(supervisor.servo)
        force = max(force, newtons := cell.scene.contact_force())
        if supervisor.measured is not None:
            watch.update(newtons, supervisor.measured[1][-1])
        steps, held = steps + 1, held + 1 if cell.scene.achieved() else 0
        operated += supervisor.mode is Mode.TELEOP
        if supervisor.mode not in (Mode.POLICY, Mode.TELEOP):
            ending, cause = supervisor.reason or STOPPED, supervisor.fault.guard if supervisor.fault else ""
        elif held >= max(cell.scene.hold_s * task.rate_hz, 1) and (operated or not busy()):
            ending = CORRECTED if operated else "done"
        elif lost := cell.scene.lost():
            ending, cause = lost, watch.describe(lost)
        elif steps - operated >= task.max_seconds * task.rate_hz:
            ending, cause = "timeout", watch.describe()
    return Trial(
        task=task.name,
        policy=policy,
        trial=number,
        success=ending == "done",
        **load_columns(task, peaks),
        seed=seed,
        max_force_n=round(force, 2),
        seconds=round(steps / task.rate_hz, 3),
        ending=ending,
        cause=cause,
    )


def direct_tick(
    cell: Cell,
    supervisor: Supervisor,
    planner: Planner,
    *,
    cameras_due: Callable[[], Collection[str]] | None = None,
    draw_pads: bool = True,
) -> Tick:
    """A tick that does in one process what the nodes do over topics. The first one starts the arm.

    For a planner that does not need every image, `cameras_due` names the cameras to draw at the next step.
    """

    def tick() -> Mapping[str, Touch]:
        touch = {name: pad.read()[1] for name, pad in cell.pads.items()}
        for name, reading in touch.items():
            for field, frame in reading.fields().items():
                supervisor.touch.update_reading(name, field, cell.now_ns, frame)
        supervisor.start()
        cameras, due = {}, cell.cameras if cameras_due is None else cameras_due()
        for name, camera in cell.cameras.items():
            if name in due:
                cameras[name] = camera.read()[1].pixels
            else:
                camera.skip()
        tactile = {name: pad_image(reading, cell.task.rendering) for name, reading in touch.items() if draw_pads}
        plan = planner(Observation(cameras, tactile, supervisor.measure()), touch)
        supervisor.command(Trajectory.from_plan(cell.now_ns, cell.task.period_ns, plan))
        return touch

    return tick
