"""The alert labels of UniVTAC's eight tasks against the simulator's truth.

    .venv/bin/python benchmarks/alert_truth.py

Each task's scale is fitted to ten of its expert's attempts. It is then checked on ten more, in which the hand also
sinks and drifts by a few millimetres, since some experts never make a mistake. The truth is the contact force, or for
`slip` how fast the object moves over the pads. Steps at which the grasp has not settled have no label, so do not count.
"""

from functools import partial

import numpy as np
from harness import report

from rate_bringup.catalogue import find_task
from rate_core.grasp import Grasp
from rate_core.parallel import parallel_map
from rate_core.rig import Limits
from rate_core.robot.model import pose_error
from rate_core.task import Task, load_task
from rate_data.alerts import AlertScale
from rate_data.loads import LoadMeter
from rate_sim.cell import shared_cell
from rate_sim.poses import relative
from rate_sim.requirements import EXPERT, UNIVTAC_TASKS
from rate_sim.trial import direct_tick, play

FITTED, CHECKED = range(10), range(10_000, 10_010)
DRIFT_M, SINK_M, PAD_RADIUS_M = 0.001, {"grasp_classify_sim": 0.007}, 0.007
# Below the first the truth is calm, and above the second it calls for an alert: in newtons, or millimetres a second.
LEVELS = {"force": (0.1, 1.0), "slip": (0.5, 5.0)}


def attempt(task: Task, seed: int) -> tuple[np.ndarray, ...]:
    """Each step's load, true force, true slip, and whether its grasp had settled."""
    (cell := shared_cell(task)).reset(seed)
    expert, supervisor, meter, rows = cell.expert(), cell.supervisor(Limits()), LoadMeter(task, task.touch_fields), []
    error = np.append(np.random.default_rng(seed).normal(0, DRIFT_M, 2), [-SINK_M.get(task.name, DRIFT_M), 0, 0, 0])
    grasp, scene = Grasp(task.contact.regrasp), cell.scene

    def plan(observation, touch) -> np.ndarray:
        meter.add({}, touch)
        positions = expert.step()
        if seed in CHECKED:
            positions[:, :-1] += min(len(rows) / task.rate_hz, 1) * cell.robot.joint_step(positions[0], error)
        grasp.update_gripper(cell.now_ns, np.array([positions[0, -1], observation.state[-1]]))
        held = relative(scene.tool_pose(), scene.pose_of("object")), scene.touches("object")
        rows.append((positions[0], observation.state, scene.contact_force(), *held, not grasp.settling(cell.now_ns)))
        return positions

    tick = direct_tick(cell, supervisor, plan, cameras_due=tuple, draw_pads=False)
    play(cell, supervisor, tick, policy=EXPERT, number=1, seed=seed, busy=lambda: expert.busy)
    action, state, force, tools, touched, settled = map(np.array, zip(*rows, strict=True))
    shift, turn = np.linalg.norm(np.reshape([*map(pose_error, tools, [tools[0], *tools])], (-1, 2, 3)), axis=-1).T
    return meter.load(action, state), force, 1000 * task.rate_hz * touched * (shift + PAD_RADIUS_M * turn), settled


def check(name: str) -> dict[str, object]:
    task = load_task(find_task(name)).model_copy(update={"max_seconds": 8.0})
    fitted, (load, force, slip, settled) = (
        list(map(np.concatenate, zip(*parallel_map(partial(attempt, task), seeds), strict=True)))
        for seeds in (FITTED, CHECKED)
    )
    kind = "slip" if task.contact.alert == "slip" else "force"
    alert, truth = AlertScale.fit(task, fitted[0]).severity(load)[settled], (slip if kind == "slip" else force)[settled]
    calm, risky = truth < LEVELS[kind][0], truth > LEVELS[kind][1]
    return {
        "truth": kind,
        "alerts_when_risky": f"{(alert[risky] > 0).sum()} of {risky.sum()}",
        "alerts_when_calm": f"{(alert[calm] > 0).sum()} of {calm.sum()}",
    }


if __name__ == "__main__":
    report({name: check(name) for name in UNIVTAC_TASKS})
