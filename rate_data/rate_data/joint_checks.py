"""Joint positions that no arm could have reached, or that were not meant as positions."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rate_core.robot.robot_file import DEFAULT_ROBOT, robot_model
from rate_core.task import Task
from rate_core.timeouts import STALE_INPUT_NS

_MARGIN_RAD = 0.1  # beyond a limit, for a calibration's error
_SUSTAINED_S = 0.5
_USUAL_LEAD_RAD, _LONGEST_LEAD_RAD = 0.3, math.pi / 2  # of an action from its state


class JointLimits(NamedTuple):
    """Radians and radians a second, each (joints,)."""

    lower: np.ndarray
    upper: np.ndarray
    speed: np.ndarray


def known_limits(task: Task) -> JointLimits | None:
    """The limits of the task's joints, if the robot is known."""
    robot = robot_model(task.robot or DEFAULT_ROBOT)
    if set(task.joints) != set(robot.joints):
        return None
    order = [robot.joints.index(joint) for joint in task.joints]
    # A gripper that is published only while it moves can seem to jump.
    return JointLimits(robot.lower[order], robot.upper[order], np.append(robot.max_speed, math.inf)[order])


def out_of_range(task: Task, positions: np.ndarray, what: str = "state") -> str:
    """The joint in `positions`, (T, joints), that lies furthest outside its range, in words; empty if none does."""
    if (limits := known_limits(task)) is None:
        return ""
    excess = np.maximum(limits.lower - positions, positions - limits.upper)
    step, joint = np.unravel_index(excess.argmax(), excess.shape)
    if excess[step, joint] <= _MARGIN_RAD:
        return ""
    return (
        f"the {what} of {task.joints[joint]} is {positions[step, joint]:.4g} at step {step}, outside its range of "
        f"{limits.lower[joint]:.2f} to {limits.upper[joint]:.2f} radians"
    )


def joint_faults(task: Task, state: np.ndarray, action: np.ndarray) -> list[str]:
    """What makes these states and actions, each (T, joints), unfit to learn from, as clauses."""
    ranges = out_of_range(task, state) or out_of_range(task, action, "action")
    return list(filter(None, (ranges, next(_too_fast(task, state), ""), _not_positions(task, state, action))))


def unit_doubt(task: Task, state: np.ndarray) -> str:
    """For a robot whose limits are not known, a remark if its arm's positions are too large to be radians."""
    largest = np.abs(state[:, ~np.array(task.gripper_mask)]).max(initial=0)
    if known_limits(task) is not None or largest <= math.tau + _MARGIN_RAD:
        return ""
    return f"its joints reach {largest:.4g}, so they may be degrees or counts, and not radians"


def _too_fast(task: Task, state: np.ndarray) -> Iterator[str]:
    if (limits := known_limits(task)) is None:
        return
    # A step's reading can be a step old, or older where messages were lost, which shows as repeated rows.
    steps = np.arange(len(state))
    changed = np.diff(state, axis=0, prepend=np.nan).any(axis=1)
    age_s = ((1 + steps - np.maximum.accumulate(steps * changed)) / task.rate_hz).clip(max=STALE_INPUT_NS / 1e9)
    for lag in sorted({1, max(min(round(_SUSTAINED_S * task.rate_hz), len(state) - 1), 1)}):
        seconds, changes = lag / task.rate_hz, state[lag:] - state[:-lag]
        moves = np.abs(changes)
        allowed = limits.speed * (seconds + age_s[:-lag, None])
        too_fast = np.argwhere(moves > allowed)
        for step, joint in too_fast[:1]:
            yield (
                f"{task.joints[joint]} jumps at {moves[step, joint] / seconds:.3g} rad/s at step {step + lag}, "
                f"and its speed limit is {limits.speed[joint]:.3g} rad/s"
            )


def _not_positions(task: Task, state: np.ndarray, action: np.ndarray) -> str:
    lead = np.abs(action - state) * ~np.array(task.gripper_mask)
    # The joint's own travel gives the scale where the unit is not known.
    far = np.median(lead, axis=0) > np.maximum(_USUAL_LEAD_RAD, np.ptp(state, axis=0) / 2)
    if far.any():
        return (
            f"the action of {task.joints[far.argmax()]} is usually {np.median(lead[:, far.argmax()]):.3g} from its "
            "state, so the actions may be changes, speeds or tool poses, or be in another unit or order"
        )
    step, joint = np.unravel_index(lead.argmax(), lead.shape)
    if known_limits(task) is not None and lead[step, joint] > _LONGEST_LEAD_RAD:
        return f"the action of {task.joints[joint]} jumps {lead[step, joint]:.3g} rad from its state at step {step}"
    return ""
