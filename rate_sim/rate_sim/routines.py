"""What the simulated cell does between episodes: repeat the task, serve an operator, or serve `rate trial`."""

import itertools
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from std_msgs.msg import Int64
from std_srvs.srv import Trigger

from rate_core import topics
from rate_core.modes import Mode
from rate_core.ros.process import NodeProcess, run_process
from rate_core.status import NOT_STARTED, NodeStatus, State
from rate_data.trial_log import CORRECTED, STOPPED, Trial, append_trial
from rate_sim.cell_node import CellNode


class Routines:
    """The node's parameters say which one runs."""

    def __init__(self, process: NodeProcess) -> None:
        self._process = process
        self._node = node = CellNode(process)
        self._operated = node.setting("operated", False, "Whether there is an operator, to demonstrate or to correct.")
        self._guided = node.setting("guided", False, "Lay out what /rate/scene asks for, and await each start.")
        self._episodes = node.setting("episodes", 0, "Exit after this many episodes; 0 never does.")
        self._seed = node.setting("seed", 0, "The first episode's seed.")
        self._trial_log = node.setting("trial_log", "", "Where to write the trial log, if anywhere.")
        services = (topics.RECORD_START, topics.RECORD_KEEP, topics.RECORD_DISCARD)
        self._recorder = {name: node.create_client(Trigger, name) for name in services if "recorder" in node.awaited}
        self._next_asked = False
        self._asked_for: int | None = None

    def run(self) -> None:
        """With nobody to serve and no policy, the cell just runs in real time."""
        node = self._node
        seeds = range(self._seed, self._seed + self._episodes) if self._episodes else itertools.count(self._seed)
        node.cell.reset(self._seed)
        node.idle_until(node.peers_connected)
        if self._guided:
            self._serve_guide()
        elif node.policy or self._operated:
            node.idle_until(lambda: not node.laggards(0) and node.supervisor.touch.silence() is None)
            (self._repeat if node.policy else self._serve_operator)(seeds)
        else:
            node.idle_until(lambda: False)

    def _repeat(self, seeds: Iterable[int]) -> None:
        node, log = self._node, self._node.get_logger()
        for number, seed in enumerate(seeds, 1):
            trial = self._attempt(number, seed)
            outcome = {"done": "success", CORRECTED: CORRECTED}.get(trial.ending, f"failure ({trial.how_it_failed})")
            log.info(f"Episode {number}, seed {seed}: {outcome} after {trial.seconds:.1f} s.")
            if self._trial_log:
                append_trial(Path(self._trial_log), trial)
            if trial.ending == STOPPED:
                log.info(f"Stopped. Call {topics.START} for the next episode.")
                node.idle_until(lambda: node.supervisor.mode is Mode.POLICY)

    def _attempt(self, number: int, seed: int) -> Trial:
        self._node.lay_out(seed)
        self._ask_recorder(topics.RECORD_START)
        trial = self._node.play(number, seed, start=True)
        # Someone who is there to correct a policy does not want its own rollouts among the data.
        wanted = trial.ending == CORRECTED or (trial.success and not self._operated)
        if self._recorder_status.state is State.RECORDING:  # unless the operator has already chosen
            self._ask_recorder(topics.RECORD_KEEP if wanted else topics.RECORD_DISCARD)
        return trial

    def _ask_recorder(self, service: str) -> None:
        if client := self._recorder.get(service):
            answer = self._process.call(client)
            if not answer.success:
                self._node.get_logger().warning(f"The recorder refused {service}: {answer.message}.")

    def _serve_operator(self, seeds: Iterable[int]) -> None:
        """A started arm in each scene, until a take ends or the operator asks for the next."""
        node = self._node
        node.serve(topics.NEXT_SCENE, self._next_scene)
        for seed in seeds:
            node.lay_out(seed)
            node.idle_until(lambda: node.supervisor.touch.silence() is None)
            node.supervisor.start_teleop()
            self._next_asked = False
            node.get_logger().info(f"Scene {seed} is ready.")
            scene_over = partial(self._scene_over, self._recorder_status.takes_ended or 0)
            node.idle_until(lambda: scene_over() or node.cell.scene.achieved())  # noqa: B023
            if not scene_over():
                node.get_logger().info("The goal is reached.")
            node.idle_until(scene_over)

    @property
    def _recorder_status(self) -> NodeStatus:
        return self._node.statuses.get("recorder", NOT_STARTED)

    def _scene_over(self, takes_before: int) -> bool:
        return self._next_asked or (self._recorder_status.takes_ended or 0) > takes_before

    def _next_scene(self) -> str:
        if self._recorder_status.state is State.RECORDING:
            raise ValueError("a take is being recorded; keep or discard it")
        self._next_asked = True
        return "laying it out"

    def _serve_guide(self) -> None:
        """`rate trial` follows the node's status. The scene waits frozen, so that every policy meets the same one."""
        node = self._node
        node.listen(Int64, topics.SCENE, lambda message: setattr(self, "_asked_for", message.data), depth=1)
        while True:
            node.idle_until(lambda: self._asked_for is not None)
            self._guide_one(self._asked_for or 0)

    def _guide_one(self, seed: int) -> None:
        node = self._node
        node.lay_out(seed)
        node.own_status = NodeStatus(message=f"scene {seed}", state=State.LAID_OUT, seed=seed)
        node.idle_until(
            lambda: node.supervisor.mode in (Mode.POLICY, Mode.FAULT) or self._asked_for != seed, frozen=True
        )
        if self._asked_for == seed:
            node.own_status = NodeStatus(message="playing", state=State.PLAYING, seed=seed)
            ending, self._asked_for = node.play(1, seed, start=False).ending, None
            node.own_status = NodeStatus(message=f"over: {ending}", state=State.OVER, seed=seed, reason=ending)


def main() -> None:
    run_process(lambda process: Routines(process).run())


if __name__ == "__main__":
    main()
