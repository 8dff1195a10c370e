"""The one description of the stack. The launch files and `rate run` both start what it lists."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rate_bringup.arguments import ARGUMENTS, NODES
from rate_bringup.catalogue import RVIZ_LAYOUT, find_policy, find_task, user_path
from rate_bringup.processes import Parameters, Process, Stack
from rate_core.errors import RateError, exit_on_bad_input
from rate_core.rig import Rig, load_rig
from rate_core.ros.environment import discovery_variables
from rate_core.task import load_task
from rate_sim.requirements import DEVICES, EXPERT, check_simulable


def describe_stack(task_name: str, words: Sequence[str]) -> Stack:
    """List the processes for `name:=value` words. Every input is checked, so that nothing starts if one is wrong."""
    arguments = _parse(words)
    if arguments["robot_ip"]:
        raise RateError("robot_ip is set, but this release has no drivers for real devices.", "Leave it out.")
    task_file = find_task(task_name)
    task = load_task(task_file)
    rig_file = user_path(arguments["rig"]) if arguments["rig"] else None
    rig = load_rig(rig_file, task)
    folder = {"false": "", "true": "bags"}.get(arguments["record"].lower(), arguments["record"])
    nodes = _choose_nodes(arguments["nodes"], recording=bool(folder))
    devices = [name for name in DEVICES if name in nodes]
    policy = find_policy(arguments["policy"], task) if "policy" in nodes else None
    if "policy" in nodes and policy is None and "arm" not in nodes:
        raise RateError(f"The {EXPERT} needs the simulated arm.", "Add `arm` to nodes, or give a policy folder.")

    common: Parameters = {"task": str(task_file), "rig": str(rig_file or "")}
    timed = common | {"use_sim_time": bool(devices) or arguments["sim_time"] == "true"}
    processes = []
    if policy is not None:
        processes.append(Process("policy", "rate_policy.policy_node", timed | {"policy": str(policy)}))
    if "recorder" in nodes:
        place = user_path(folder or "bags")
        processes.append(Process("recorder", "rate_data.recorder_node", timed | {"folder": str(place)}))
    if devices:
        check_simulable(task)
        repeats = {"arm", "policy"} <= nodes
        cell: Parameters = {
            "devices": ",".join(devices),
            "awaited": " ".join(process.name for process in processes if repeats),
            "policy": arguments["policy"] if repeats else "",
            "episodes": _count(arguments, "episodes"),
            "seed": _count(arguments, "seed"),
            "trial_log": arguments["trial_log"] and str(_new_file(arguments["trial_log"])),
        }
        processes.append(Process("cell", "rate_sim.cell_node", common | cell))
    if "monitor" in nodes:
        processes.append(Process("monitor", "rate_policy.monitor_node", timed))
    return Stack(processes, discovery_variables(arguments["network"]), _rviz_command(arguments["rviz"], rig, nodes))


def _parse(words: Sequence[str]) -> dict[str, str]:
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


def _rviz_command(choice: str, rig: Rig, nodes: set[str]) -> list[str]:
    program = shutil.which("rviz2")
    if choice == "true" and program is None:
        raise RateError("rviz:=true, but rviz2 is not installed.", "Install ROS 2's rviz2 package, or use rviz:=false.")
    useful = "monitor" in nodes and bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    if program is None or choice == "false" or (choice == "auto" and not useful):
        return []
    remaps = [word for default, name in rig.topics.items() for word in ("-r", f"{default}:={name}")]
    return [program, "-d", str(RVIZ_LAYOUT), "--ros-args", *remaps]


def main() -> None:
    """Print the stack for `TASK name:=value...` as JSON, for the launch files."""
    with exit_on_bad_input():
        print(describe_stack(sys.argv[1], sys.argv[2:]).to_json())
