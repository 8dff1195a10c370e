"""`rate trial`: the stack with no policy, and a guide that brings in one policy for each trial."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from rate_bringup.catalogue import find_any_policy, find_task, user_path
from rate_bringup.processes import Process, Stack
from rate_bringup.runner import RunningStack
from rate_bringup.stack import describe_stack, parse_arguments, policy_options
from rate_core import RateError
from rate_core.files import exclusive
from rate_core.progress import say
from rate_core.rig import load_rig
from rate_core.ros.environment import require_rclpy
from rate_core.task import load_task
from rate_eval.guided.plan import Plan, open_plan, remaining

_OURS = ("policy", "record", "episodes", "seed", "trial_log")
_STACK_LOG = "stack.log"


def run_trials(
    task_name: str, names: Sequence[str], words: Sequence[str], out: Path, conditions: int, seed: int
) -> int:
    """Guide the operator through what remains in `out`, and return how many trials are left after that."""
    require_rclpy()
    from rate_eval.guided.guide import BAGS

    out, arguments = user_path(str(out)), parse_arguments(words)
    if strays := [word for word in words if word.partition(":=")[0] in _OURS or word.lower() == "teleop:=keyboard"]:
        raise RateError(f"`rate trial` cannot take {strays[0]}.", "Leave it out: the guide does that part itself.")
    if not names or len(set(names)) < len(names):
        raise RateError(
            "`rate trial` needs one policy or more, each once.", "Give their names, such as folders or `bundled`."
        )
    stack = describe_stack(task_name, [*words, "policy:=none", f"record:={out / BAGS}"], guided=True)
    (timed,) = (process.parameters for process in stack.processes if process.name == "recorder")
    task, simulated = load_task(find_task(task_name)), any(process.name == "cell" for process in stack.processes)
    options = policy_options(arguments)
    allowed, any_task = bool(options["allow_sim_policy"] or simulated), bool(options["any_task"])
    places = {name: find_any_policy(name, task, allow_simulated=allowed, any_task=any_task) for name in names}
    common = {key: value for key, value in timed.items() if key != "folder"}
    policies = {
        name: Process(
            "policy",
            "rate_policy.policy_node",
            common | {"policy": str(place), **options, "blind": True},
        )
        for name, place in places.items()
    }
    with exclusive(out):
        rig = load_rig(user_path(arguments["rig"]) if arguments["rig"] else None, task)
        check_plan = partial(
            open_plan, out, task, rig, places, conditions, seed if simulated else None, options["latency_ms"]
        )
        plan = check_plan()
        # Ours all start alike. Another kind may take a minute, which would give it away.
        rehearsed = [name for name, place in places.items() if len(places) > 1 and not isinstance(place, Path)]
        if remaining(plan, out):
            say(f"Starting the stack. Its log, {out / _STACK_LOG}, can give the policies away: do not look yet.")
            with (out / _STACK_LOG).open("a") as log, suppress(KeyboardInterrupt):
                _guide(stack, policies, rehearsed, common, check_plan, out, log)
        return len(remaining(plan, out))


def _guide(
    stack: Stack,
    policies: dict[str, Process],
    rehearsed: list[str],
    parameters: dict,
    check_plan: Callable[[], Plan],
    out: Path,
    log: IO,
) -> None:
    from rate_core.ros.process import NodeProcess
    from rate_eval.guided.guide import Guide
    from rate_eval.guided.node import GuideNode

    os.environ.update(stack.environment)
    with ExitStack() as cleanup:
        process = NodeProcess(cleanup)
        node = process.add(GuideNode(process, parameters))
        # The page's address belongs in the terminal. The rest is the last in, so that the arm stops first.
        page = Stack([each for each in stack.processes if each.name == "web"], stack.environment, [])
        rest = replace(stack, processes=[each for each in stack.processes if each.name != "web"])
        running = [cleanup.enter_context(each) for each in (RunningStack(page), RunningStack(rest, output=log))]

        def check() -> None:
            for each in running:
                if ended := each.ended():
                    cause = ended[0].describe_exit(ended[1])
                    raise RateError(cause, f"The end of {log.name} says why. The same command then resumes.")

        @contextmanager
        def start_policy(name: str) -> Iterator[None]:
            check_plan()  # each trial reads the policy and the task anew, and either may have been edited meanwhile
            with RunningStack(Stack([policies[name]], stack.environment, []), output=log) as policy:
                running.append(policy)
                try:
                    yield
                finally:
                    running.pop()

        node.every(0.2, check)
        guide = Guide(process, node, check_plan(), out)
        if rehearsed:
            guide.rehearse(start_policy, rehearsed)
        guide.run(start_policy)
