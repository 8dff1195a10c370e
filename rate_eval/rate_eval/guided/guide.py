"""One trial after another: set up, run, judge, log."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from rate_core import RateError, topics
from rate_core.files import atomic
from rate_core.images import decode_rgb
from rate_core.modes import Mode
from rate_core.ros.process import NodeProcess
from rate_core.status import Level, State
from rate_core.touch import UNITS
from rate_data.compression import to_png
from rate_data.trial_log import CORRECTED, STOPPED, Trial, append_trial, load_columns
from rate_eval.guided.console import Console
from rate_eval.guided.node import GuideNode
from rate_eval.guided.plan import STARTS, Plan, remaining
from rate_eval.logs import TRIAL_LOG

BAGS, CONDITIONS, OVERLAY = "bags", "conditions", "overlay.png"
_PATIENCE_S, _SETTLE_S = 10.0, 0.5
_LOADING_S = 2.5  # spent on every policy alike, so that a quick one does not give itself away
_LOADING_MARGIN = 1.5  # on the slowest policy's start in the rehearsal
_HELPERS = {"h": topics.HOME, "x": topics.RESET, "v": topics.OPEN}
_PREPARATIONS = {"": "Start the trial", "h": "Home", "x": "Reset fault", "v": "Open gripper", "o": ""}
_VERDICTS = {"y": "It succeeded", "n": "It failed", "r": "Repeat it"}
PolicyStarter = Callable[[str], AbstractContextManager[object]]  # runs a policy's node for the length of a block


class Guide:
    """Nothing that it says depends on which policy runs, short of that one being unfit to."""

    def __init__(self, process: NodeProcess, node: GuideNode, plan: Plan, out: Path) -> None:
        self._process, self._node, self._plan, self._out = process, node, plan, out
        self._console = Console(process.spin_until, node)
        self._loading_s = _LOADING_S

    def rehearse(self, start_policy: PolicyStarter, policies: Sequence[str]) -> None:
        """Start each of `policies` once, with the arm idle, so that every trial can wait as long as the slowest."""
        self._console.tell("Timing how long the policies take to start.")
        for policy in policies:
            with self._running(start_policy, policy):
                began = time.monotonic()
                self._await(lambda: "policy" in self._node.statuses)
                # Its inputs may not come until the operator has opened the gripper.
                self._await(lambda: self._node.status_of("policy").state is not State.WAITING, _PATIENCE_S)
                self._await(lambda: self._node.status_of("policy").state is not State.WARMING_UP)
                self._loading_s = max(self._loading_s, _LOADING_MARGIN * (time.monotonic() - began))

    def run(self, start_policy: PolicyStarter) -> None:
        """Go through what remains of the plan."""
        while turns := remaining(self._plan, self._out):
            condition, policy = turns[0]
            number, count = len(self._plan.order) - len(turns) + 1, len(self._plan.order)
            self._console.tell(f"Trial {number} of {count}: condition {condition}.", afresh=True)
            with self._running(start_policy, policy):
                trial = self._attempt(condition, policy)
            if trial is not None:
                append_trial(self._out / TRIAL_LOG, trial)

    def _running(self, start_policy: PolicyStarter, policy: str) -> AbstractContextManager[object]:
        self._process.spin(_SETTLE_S)  # for the last policy's last words
        self._node.statuses.pop("policy", None)
        return start_policy(policy)

    def _attempt(self, condition: int, policy: str) -> Trial | None:
        node, seed = self._node, None if self._plan.seed is None else self._plan.seed + condition - 1
        self._set_up(condition, seed)
        if not (take := node.ask(topics.RECORD_START)).success:
            raise RateError(f"The recorder refused: {take.message}.", "Mend that, and resume.")
        node.peaks.clear()
        self._console.forget()
        if not (started := node.ask(topics.START)).success:
            self._console.tell(f"The arm did not start: {started.message}.")
            node.ask(topics.RECORD_DISCARD)
            return None
        with (self._out / STARTS).open("a") as starts:  # so that the report can say how many were repeated
            print(condition, take.message, file=starts)
        seconds, ending = self._watch()
        peaks = dict(node.peaks)
        kept = node.ask(topics.RECORD_KEEP)
        field = node.task.touch_fields[0]
        load = f"a peak {field} of {peaks.get(field, 0):.2f} {UNITS[field]}"
        self._console.tell(f"It ended after {seconds:.1f} s ({ending}), with {load}.")
        if not kept.success:
            self._console.tell(f"Its bag is incomplete: {kept.message}.")
        if ending == CORRECTED:
            self._console.tell("You took over, so it counts as a failure unless you repeat it.")
        verdict = self._console.choose("Did it succeed? y, n, or r to repeat a trial that was spoilt", _VERDICTS)
        if verdict == "r":
            node.ask(topics.RECORD_DISCARD)
            return None
        return Trial(
            task=self._plan.task,
            policy=policy,
            trial=condition,
            success=verdict == "y" and ending != CORRECTED,
            **load_columns(node.task, peaks),
            seed=seed,
            seconds=round(seconds, 2),
            ending=ending,
            bag=f"{BAGS}/{take.message}" if kept.success else "",
        )

    def _set_up(self, condition: int, seed: int | None) -> None:
        """Until the operator says go, with everything ready. A condition's first trial leaves the overlay's picture."""
        node, path = self._node, self._out / CONDITIONS / f"{condition}.png"
        node.reference = decode_rgb(path.read_bytes()) if path.exists() else None
        if seed is None:
            self._console.tell(
                "Lay out a new initial condition."
                if node.reference is None
                else "Move things until the overlay is grey."
            )
        self._process.spin(self._loading_s)

        def ready() -> bool:
            if node.status_of("policy").holds_rate is False:
                raise RateError(
                    "This machine is too slow for one of the policies.", "Run `rate optimize` on each, and resume."
                )
            statuses = map(node.status_of, ("policy", "recorder"))
            nodes = all((each.state, each.level) == (State.READY, Level.OK) for each in statuses)
            return (
                (seed is None or node.lay_out(seed))
                and nodes
                and node.status_of("arm").level in (Level.OK, Level.ERROR)  # a fault is named when Enter is refused
                and node.picture() is not None
                and node.mode != Mode.HOMING.value
            )

        question = f"Enter starts the arm; h home, x reset, v open the gripper, o write {self._out / OVERLAY}, q quit"
        # The pads may wait for the gripper to open, so the operator can act before all is ready. But the arm starts
        # at once on Enter or not at all, and never later when someone may be reaching in.
        self._await(ready, _PATIENCE_S if self._console.live else math.inf)
        while (answer := self._console.choose(question, _PREPARATIONS, moves=True)) or not ready():
            if not answer:
                self._console.tell(f"Not ready. {self._troubles()}")
            elif answer == "o":
                _save(self._out / OVERLAY, node.overlay())
            elif not (response := node.ask(_HELPERS[answer])).success:
                self._console.tell(f"Refused: {response.message}.")
        if node.reference is None:
            _save(path, node.picture())

    def _watch(self) -> tuple[float, str]:
        """Until the arm stops, the operator stops it, or the time is up. Return how long that took, and which."""
        node, started_ns = self._node, self._node.now_ns()
        self._console.tell("Running. Enter stops the arm.")
        self._process.spin_until(lambda: node.mode == Mode.POLICY.value, _SETTLE_S)

        def seconds() -> float:
            return (node.now_ns() - started_ns) / 1e9

        def late() -> bool:  # the simulated cell keeps its own time limit
            return self._plan.seed is None and seconds() >= node.task.max_seconds

        self._process.spin_until(lambda: node.mode != Mode.POLICY.value or late() or self._console.interrupted())
        took_s, by_itself, corrected = seconds(), node.mode != Mode.POLICY.value, node.mode == Mode.TELEOP.value
        ending = "timeout" if late() else STOPPED
        if corrected:  # never stop an operator who is steering out of trouble
            self._process.spin_until(lambda: node.mode != Mode.TELEOP.value or self._console.interrupted())
        node.ask(topics.STOP)
        self._process.spin(_SETTLE_S)  # the pads may peak as the arm brakes
        if self._plan.seed is not None:
            self._await(lambda: node.status_of("cell").state is State.OVER)
            ending = node.status_of("cell").reason or ending
        elif by_itself:
            ending = node.status_of("arm").reason or ending
        return took_s, CORRECTED if corrected else ending

    def _await(self, done: Callable[[], bool], most_s: float = math.inf) -> None:
        began = reminded = time.monotonic()
        while not done() and time.monotonic() - began < most_s:
            self._process.spin(0.1)
            if time.monotonic() - reminded > _PATIENCE_S:
                self._console.tell(f"Waiting. {self._troubles()}")
                reminded = time.monotonic()

    def _troubles(self) -> str:
        return "; ".join(f"{name}: {each.message}" for name, each in self._node.statuses.items() if each.level)


def _save(path: Path, picture: np.ndarray | None) -> None:
    if picture is not None:
        with atomic(path) as scratch:
            to_png(picture).tofile(scratch)
