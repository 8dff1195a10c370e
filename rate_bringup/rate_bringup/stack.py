"""The one description of the stack. The launch files and `rate run` both start what it lists."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rate_bringup.arguments import ARGUMENTS, NODES
from rate_bringup.catalogue import BUNDLED, find_policy, find_task, user_path
from rate_bringup.processes import Parameters, Process, Stack
from rate_bringup.rviz import rviz_command
from rate_core.arm_settings import XArmSettings
from rate_core.errors import RateError, exit_on_bad_input
from rate_core.rig import Rig, load_rig
from rate_core.ros.environment import discovery_variables
from rate_core.task import Task, load_task
from rate_robot.teleop.terminal import has_terminal
from rate_robot.xarm_link import check_address
from rate_sim.requirements import DEVICES, EXPERT, check_simulable

_SIMULATION_ONLY = ("episodes", "seed", "trial_log", "latency_ms")


def describe_stack(task_name: str, words: Sequence[str], *, guided: bool = False) -> Stack:
    """List the processes for `name:=value` words. Every input is checked, so that nothing starts if one is wrong.

    A `guided` stack is for `rate trial`, which has the terminal and says when each episode begins.
    """
    arguments = parse_arguments(words)
    task_file = find_task(task_name)
    task = load_task(task_file)
    rig_file = user_path(arguments["rig"]) if arguments["rig"] else None
    rig = load_rig(rig_file, task)
    folder = {"false": "", "true": "bags"}.get(arguments["record"].lower(), arguments["record"])
    nodes = _choose_nodes(arguments["nodes"], recording=bool(folder))
    device = arguments["teleop"]
    if arguments["policy"] == "auto":  # someone who comes to demonstrate does not expect the arm to set off by itself
        arguments["policy"] = BUNDLED if device == "none" else "none"
    if arguments["policy"] == "none":
        nodes.discard("policy")
    real = bool(arguments["robot_ip"]) or not isinstance(rig.arm, XArmSettings)
    simulated = not real and not nodes.isdisjoint(DEVICES)
    if not simulated and (strays := [name for name in _SIMULATION_ONLY if arguments[name] != ARGUMENTS[name].default]):
        raise RateError(f"{', '.join(strays)} can be set only for the simulated cell.", "Leave it out.")
    if real and arguments["sim_time"] == "true":
        raise RateError(
            "A real rig cannot run on a simulated clock.", "Leave out sim_time, or robot_ip and the rig's `arm`."
        )

    common: Parameters = {"task": str(task_file), "rig": str(rig_file or "")}
    timed = common | {"use_sim_time": simulated or arguments["sim_time"] == "true"}
    processes = _real_devices(task, rig, nodes, arguments["robot_ip"], common) if real else []
    if "policy" in nodes:
        options = policy_options(arguments)
        allowed = bool(options["allow_sim_policy"] or timed["use_sim_time"])
        policy = find_policy(arguments["policy"], task, allow_simulated=allowed, any_task=bool(options["any_task"]))
        if policy is not None:
            chosen: Parameters = {"policy": str(policy), **options}
            processes.append(Process("policy", "rate_policy.policy_node", timed | chosen))
        elif not simulated:
            raise RateError(f"The {EXPERT} exists only in simulation.", "Give a policy folder.")
    if "recorder" in nodes:
        place = user_path(folder or "bags")
        processes.append(Process("recorder", "rate_data.recorder_node", timed | {"folder": str(place)}))
    if device != "none":
        processes.append(_teleop(task, device, common | {"assisting": guided or "policy" in nodes}, guided))
    if "monitor" in nodes:
        processes.append(Process("monitor", "rate_policy.monitor_node", timed))
    rviz = rviz_command(arguments["rviz"], task, rig, nodes, guided=guided)
    if _serves_page(arguments["web"], device, in_place_of_rviz="monitor" in nodes and not rviz):
        processes.append(
            Process("web", "rate_web.live.node", common | {"driving": device == "browser", "guided": guided})
        )
    if simulated:
        check_simulable(task)
        cell = common | _cell(arguments, nodes, [process.name for process in processes]) | {"guided": guided}
        processes.insert(0, Process("cell", "rate_sim.routines", cell))
    return Stack(processes, discovery_variables(arguments["network"]), rviz)


def policy_options(arguments: Mapping[str, str]) -> Parameters:
    """The policy node's parameters, but for the policy itself."""
    waivers: Parameters = {name: arguments[name] == "true" for name in ("allow_sim_policy", "any_task")}
    return waivers | {"latency_ms": _count(arguments, "latency_ms")}


def _serves_page(choice: str, device: str, *, in_place_of_rviz: bool) -> bool:
    if (choice, device) == ("false", "browser"):
        raise RateError("teleop:=browser needs the live page, and web:=false turns it off.", "Leave one of them out.")
    return choice == "true" or (choice == "auto" and (in_place_of_rviz or device == "browser"))


def _real_devices(task: Task, rig: Rig, nodes: set[str], ip: str, common: Parameters) -> list[Process]:
    if isinstance(rig.arm, XArmSettings):
        check_address(ip)
    elif ip:
        raise RateError(f"robot_ip is for the xArm driver, and this rig's is {rig.arm.driver}.", "Leave it out.")
    processes = []
    if "arm" in nodes:
        task.require_robot()
        processes.append(Process("arm", "rate_robot.arm_node", common | {"robot_ip": ip}))
    if "camera" in nodes:
        rig.cameras_for(task)
        processes.append(Process("camera", "rate_perception.camera_node", common))
    if "tactile" in nodes:
        rig.pads_for(task)
        processes.append(Process("tactile", "rate_perception.tactile_node", common))
    return processes


def _teleop(task: Task, device: str, parameters: Parameters, guided: bool) -> Process:
    task.require_robot()
    if device == "keyboard" and not has_terminal():
        raise RateError("teleop:=keyboard reads the terminal, and there is none.", "Run it in one; ssh needs -t.")
    return Process("teleop", "rate_robot.teleop_node", parameters | {"device": device, "guided": guided}, not guided)


def _cell(arguments: Mapping[str, str], nodes: set[str], others: Sequence[str]) -> Parameters:
    repeats = {"arm", "tactile", "policy"} <= nodes
    operated = {"arm", "tactile"} <= nodes and arguments["teleop"] != "none"
    if arguments["trial_log"] and not repeats:
        raise RateError("trial_log needs the arm, tactile and policy nodes.", "Give a policy, or leave it out.")
    if arguments["policy"] == EXPERT and not repeats:
        raise RateError(f"The {EXPERT} needs the arm, tactile and policy nodes.", "Add them to `nodes`.")
    return {
        "devices": ",".join(name for name in DEVICES if name in nodes),
        "awaited": " ".join(name for name in others if name in ("policy", "recorder") and (repeats or operated)),
        "peers": " ".join(name for name in others if name != "monitor"),
        "operated": operated,
        "policy": arguments["policy"] if repeats else "",
        "episodes": _count(arguments, "episodes"),
        "seed": _count(arguments, "seed"),
        "trial_log": arguments["trial_log"] and str(_new_file(arguments["trial_log"])),
    }


def parse_arguments(words: Sequence[str]) -> dict[str, str]:
    """Every launch argument's value."""
    values = {name: argument.default for name, argument in ARGUMENTS.items()}
    for word in words:
        name, separator, value = word.partition(":=")
        if not separator or name not in ARGUMENTS:
            raise RateError(f"'{word}' is not a launch argument.", f"Write name:=value, for {', '.join(ARGUMENTS)}.")
        choices = ARGUMENTS[name].choices
        if choices and value.lower() not in choices:
            raise RateError(f"{name} cannot be '{value}'.", f"Choose {' or '.join(choices)}.")
        values[name] = value.lower() if choices else value
    return values


def _count(arguments: Mapping[str, str], name: str) -> int:
    if not arguments[name].isdecimal() or len(arguments[name]) > 18:
        raise RateError(
            f"{name} cannot be '{arguments[name]}'.", "Give a whole number from 0 up, of at most 18 digits."
        )
    return int(arguments[name])


def _choose_nodes(text: str, *, recording: bool) -> set[str]:
    nodes = set(NODES) - {"recorder"} if text == "all" else set(text.replace(",", " ").split())
    if not nodes or nodes - set(NODES):
        raise RateError(f"nodes:={text} is not a list of nodes.", f"Choose among {','.join(NODES)}.")
    return nodes | {"recorder"} if recording else nodes


def _new_file(text: str) -> Path:
    if (path := user_path(text)).exists():
        raise RateError(f"{path} already exists.", "Give trial_log a new name.")
    return path


def main() -> None:
    """Print the stack for `TASK name:=value...` as JSON, for the launch files."""
    with exit_on_bad_input():
        print(describe_stack(sys.argv[1], sys.argv[2:]).to_json())
