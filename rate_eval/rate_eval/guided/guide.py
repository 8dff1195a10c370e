"""One trial after another: set up, run, judge, log."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import cv2
import numpy as np

from rate_core import RateError, topics
from rate_core.files import atomic
from rate_core.images import decode_file
from rate_core.modes import Mode
from rate_core.progress import say
from rate_core.ros.node import OK
from rate_core.ros.process import NodeProcess
from rate_data.compression import to_png
from rate_data.trial_log import STOPPED, Trial, append_trial
from rate_eval.guided.console import Console
from rate_eval.guided.node import GuideNode
from rate_eval.guided.plan import Plan, remaining
from rate_eval.report import TRIAL_LOG

BAGS, CONDITIONS, OVERLAY = "bags", "conditions", "overlay.png"
_REMINDER_S, _SETTLE_S = 10.0, 0.5
_HELPERS = {"h": topics.HOME, "x": topics.RESET, "v": topics.OPEN}


class Guide:
    """Nothing that it says depends on which policy runs, short of that one failing to load."""

    def __init__(self, process: NodeProcess, node: GuideNode, plan: Plan, out: Path) -> None:
        self._process, self._node, self._plan, self._out = process, node, plan, out
        self._console = Console(process.spin_until)

    def run(self, start_policy: Callable[[str], AbstractContextManager[object]]) -> None:
        """Go through what remains of the plan. `start_policy` runs a policy's node for the length of a block."""
        while turns := remaining(self._plan, self._out):
            condition, policy = turns[0]
            say(f"\nTrial {len(self._plan.order) - len(turns) + 1} of {len(self._plan.order)}: condition {condition}.")
            self._process.spin(_SETTLE_S)  # for the last policy's last words
            self._node.reports.pop("rate_policy", None)
            with start_policy(policy):  # it loads while the operator sets up, which also hides how long that takes
                trial = self._attempt(condition, policy)
            if trial is not None:
                append_trial(self._out / TRIAL_LOG, trial)

    def _attempt(self, condition: int, policy: str) -> Trial | None:
        node, seed = self._node, None if self._plan.seed is None else self._plan.seed + condition - 1
        if seed is not None:
            self._await("the simulated scene", lambda: node.lay_out(seed))
        self._set_up(condition)
        self._await("the policy", lambda: node.says("policy").startswith("ready"))
        self._await("the recorder", lambda: node.says("recorder").startswith("ready"))
        if node.reports["rate_policy"].level != OK:
            raise RateError(f"The policy {policy} is {node.says('policy')}.", "Try `rate optimize`, and resume.")
        if not (take := node.ask(topics.RECORD_START)).success:
            raise RateError(f"The recorder refused: {take.message}.", "Mend that, and resume.")
        node.peaks_mm.clear()
        self._console.forget()
        if not (started := node.ask(topics.START)).success:
            say(f"The arm did not start: {started.message}.")
            node.ask(topics.RECORD_DISCARD)
            return None
        seconds, ending = self._watch()
        peaks = {field: round(peak_mm, 4) for field, peak_mm in node.peaks_mm.items()}
        kept = node.ask(topics.RECORD_KEEP)
        say(f"It ended after {seconds:.1f} s ({ending}), with a peak depth of {peaks.get('depth', 0):.2f} mm.")
        if not kept.success:
            say(f"Its bag is incomplete: {kept.message}.")
        verdict = self._console.choose("Did it succeed? y, n, or r to repeat a trial that was spoilt", ["y", "n", "r"])
        if verdict == "r":
            node.ask(topics.RECORD_DISCARD)
            return None
        return Trial(
            task=self._plan.task,
            policy=policy,
            trial=condition,
            success=verdict == "y",
            max_depth_mm=peaks["depth"],
            limit_mm=self._plan.limit_mm,
            max_shear_mm=peaks.get("shear"),
            seed=seed,
            seconds=round(seconds, 2),
            ending=ending,
            bag=f"{BAGS}/{take.message}" if kept.success else "",
        )

    def _set_up(self, condition: int) -> None:
        """The first trial of a condition leaves the picture to which later ones are matched."""
        node, path = self._node, self._out / CONDITIONS / f"{condition}.png"
        node.reference = cv2.cvtColor(decode_file(path.read_bytes()), cv2.COLOR_BGR2RGB) if path.exists() else None
        self._await("the camera", lambda: node.picture() is not None)
        if self._plan.seed is None:
            say(
                "Lay out a new initial condition."
                if node.reference is None
                else "Move things until the overlay is grey."
            )
        question = f"Enter starts the arm; h home, x reset, v open the gripper, o write {self._out / OVERLAY}, q quit"
        while answer := self._console.choose(question, ["", "o", *_HELPERS]):
            if answer == "o":
                _save(self._out / OVERLAY, node.overlay())
            elif not (response := node.ask(_HELPERS[answer])).success:
                say(f"Refused: {response.message}.")
        self._await("the arm to stop", lambda: node.mode != Mode.HOMING.value)
        if node.reference is None:
            _save(path, node.picture())

    def _watch(self) -> tuple[float, str]:
        """Until the arm stops, the operator stops it, or the time is up. Return how long that took, and which."""
        node, started_ns = self._node, self._node.now_ns()
        say("Running. Enter stops the arm.")
        self._process.spin_until(lambda: node.mode == Mode.POLICY.value, _SETTLE_S)

        def seconds() -> float:
            return (node.now_ns() - started_ns) / 1e9

        def late() -> bool:  # the simulated cell keeps its own time limit
            return self._plan.seed is None and seconds() >= node.task.max_seconds

        self._process.spin_until(lambda: node.mode != Mode.POLICY.value or late() or self._console.interrupted())
        took_s, ending, by_itself = seconds(), "timeout" if late() else STOPPED, node.mode != Mode.POLICY.value
        node.ask(topics.STOP)
        self._process.spin(_SETTLE_S)  # the pads may peak as the arm brakes
        if self._plan.seed is not None:
            self._await("the simulated cell", lambda: node.says("cell").startswith("over"))
            return took_s, node.says("cell").partition(": ")[2]
        return took_s, (by_itself and node.says("arm").partition(": ")[2]) or ending

    def _await(self, what: str, done: Callable[[], object]) -> None:
        reminded = time.monotonic()
        while not done():
            self._process.spin(0.1)
            if time.monotonic() - reminded > _REMINDER_S:
                troubles = [f"{name}: {each.message}" for name, each in self._node.reports.items() if each.level != OK]
                say(f"Waiting for {what}. {'; '.join(troubles)}")
                reminded = time.monotonic()


def _save(path: Path, picture: np.ndarray | None) -> None:
    if picture is not None:
        with atomic(path) as scratch:
            to_png(picture).tofile(scratch)
