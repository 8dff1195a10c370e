"""A replay's plots."""

from collections.abc import Iterator

import numpy as np

from rate_core.rig import Limits
from rate_data.alerts import AlertScale
from rate_data.marks import Marks, relabel
from rate_eval.charts import Chart, chart, load_chart, step_shades
from rate_web.replay.library import Replay


def replay_charts(replay: Replay, marks: Marks, used: np.ndarray, limits: Limits) -> Iterator[Chart]:
    """`used` has the steps that training reads."""
    review, task = replay.review, replay.review.task
    seconds, marked = (0, len(review.state) / task.rate_hz), marks.severities(len(review.state))
    shades = step_shades(review.operator, marked, used)
    if task.tactile:
        alerts = {
            "label": relabel(AlertScale.fit(task, review.load).severity(review.load), marked),
            "recorded alert": replay.opened.alerts,
            "predicted alert": review.predicted_alert,
        }
        known = {name: series for name, series in alerts.items() if series is not None and len(series)}
        yield chart("alert", known, seconds, (0, 1), shades=shades)
    for field, peaks in review.peaks.items():
        yield load_chart(task, field, peaks, seconds, limits, shades)
    if (force := review.true_force) is not None:
        yield chart("contact force, N", {"simulated": force}, seconds, (0, 1), shades=shades)
    if len(review.predicted):
        yield from _policy_charts(replay, seconds)


def _policy_charts(replay: Replay, seconds: tuple[float, float]) -> Iterator[Chart]:
    """The move that each step asks for: of the tool where the robot is known, and otherwise of each joint."""
    review, robot = replay.review, replay.review.task.robot_model

    def place(positions: np.ndarray) -> np.ndarray:
        return positions if robot is None else 1000 * robot.tool_position(positions)

    predicted, here = place(review.predicted), place(review.state)
    moves = {"recorded": place(review.action) - here, "predicted": predicted - here}
    if replay.without_residual is not None:
        moves["residual"] = predicted - place(replay.without_residual)
    names = review.task.joints if robot is None else [f"the tool along {axis}, mm" for axis in "xyz"]
    for column, name in enumerate(names):
        yield chart(f"move of {name}", {kind: move[:, column] for kind, move in moves.items()}, seconds)
