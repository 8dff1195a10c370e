"""The one description of the stack. The launch files and `rate run` both start what it lists."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import Field

from rate_bringup.catalogue import BUNDLED, RVIZ_LAYOUT, find_policy, find_task, user_path
from rate_core import RateError
from rate_core.rig import Rig, load_rig
from rate_core.ros.environment import discovery_variables
from rate_core.schema import Schema, validate
from rate_core.task import load_task
from rate_sim.requirements import DEVICES, EXPERT, check_simulable

NODES = (*DEVICES, "policy", "monitor", "recorder")
Parameters = dict[str, str | int | bool]


class Arguments(Schema):
    """The launch arguments, all but `task`."""

    robot_ip: str = Field("", description="The xArm's address. Empty starts the simulated cell.")
    rig: str = Field("", description="A rig file, which renames topics and sets limits.")
    policy: str = Field(BUNDLED, description="A policy folder, `bundled`, or in simulation `expert`.")
    teleop: Literal["none"] = Field("none", description="The operator's input device.")
    record: str = Field("false", description="A folder for one bag an episode; `true` is ./bags.")
    rviz: Literal["auto", "true", "false"] = Field("auto", description="`auto` opens rviz if it and a display exist.")
    network: Literal["local", "subnet"] = Field("local", description="`subnet` lets other machines join the graph.")
    nodes: str = Field("all", description=f"`all`, or some of {','.join(NODES)}.")
    sim_time: Literal["auto", "true"] = Field("auto", description="`true` follows a /clock from elsewhere.")
    episodes: int = Field(0, ge=0, lt=2**31, description="In simulation, exit after this many episodes; 0 never does.")
    seed: int = Field(0, ge=0, lt=2**31, description="In simulation, the first episode's seed.")
    trial_log: str = Field("", description="In simulation, a CSV file to log each episode to.")


@dataclass(frozen=True)
class Process:
    """A process of nodes: `python -m module`, which colcon installs as the executable `name` of the module's package."""

    name: str
    module: str
    parameters: Parameters

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]


@dataclass(frozen=True)
class Stack:
    """What to start. When any of `processes` ends, the rest are stopped; closing rviz stops nothing."""

    processes: list[Process]
    environment: dict[str, str]
    rviz_command: list[str] = field(default_factory=list)


def describe_stack(task_name: str, given: Mapping[str, str]) -> Stack:
    """Check every input, so that nothing starts if one is wrong, and list the processes."""
    arguments = validate(
        Arguments, given, "The list of arguments", "Write each as name:=value; docs/ros.md lists them."
    )
    if arguments.robot_ip:
        raise RateError(
            "robot_ip is set, but this release has no drivers for real devices.",
            "Leave it out to run the simulated cell.",
        )
    task_file = find_task(task_name)
    task = load_task(task_file)
    rig_file = user_path(arguments.rig) if arguments.rig else None
    rig = load_rig(rig_file, task)
    folder = {"false": "", "true": "bags"}.get(arguments.record.lower(), arguments.record)
    nodes = _choose_nodes(arguments, recording=bool(folder))
    devices = [name for name in DEVICES if name in nodes]
    policy = find_policy(arguments.policy, task) if "policy" in nodes else None
    if "policy" in nodes and policy is None and "arm" not in nodes:
        raise RateError(f"The {EXPERT} needs the simulated arm.", "Add `arm` to nodes, or give a policy folder.")

    common: Parameters = {"task": str(task_file), "rig": str(rig_file or "")}
    timed = common | {"use_sim_time": bool(devices) or arguments.sim_time == "true"}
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
            "policy": arguments.policy if repeats else "",
            "episodes": arguments.episodes,
            "seed": arguments.seed,
            "trial_log": arguments.trial_log and str(_new_file(arguments.trial_log)),
        }
        processes.append(Process("cell", "rate_sim.cell_node", common | cell))
    if "monitor" in nodes:
        processes.append(Process("monitor", "rate_policy.monitor_node", timed))
    return Stack(processes, discovery_variables(arguments.network), _rviz_command(arguments, rig, nodes))


def _choose_nodes(arguments: Arguments, *, recording: bool) -> set[str]:
    nodes = set(NODES) - {"recorder"} if arguments.nodes == "all" else set(arguments.nodes.replace(",", " ").split())
    if not nodes or nodes - set(NODES):
        raise RateError(f"nodes:={arguments.nodes} is not a list of nodes.", f"Choose among {','.join(NODES)}.")
    return nodes | {"recorder"} if recording else nodes


def _new_file(text: str) -> Path:
    if (path := user_path(text)).exists():
        raise RateError(f"{path} already exists.", "Give trial_log a new name.")
    return path


def _rviz_command(arguments: Arguments, rig: Rig, nodes: set[str]) -> list[str]:
    program = shutil.which("rviz2")
    if arguments.rviz == "true" and program is None:
        raise RateError("rviz:=true, but rviz2 is not installed.", "Install ROS 2's rviz2 package, or use rviz:=false.")
    has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    if program is None or not (
        arguments.rviz == "true" or (arguments.rviz == "auto" and has_display and "monitor" in nodes)
    ):
        return []
    remaps = [word for default, name in rig.topics.items() for word in ("-r", f"{default}:={name}")]
    return [program, "-d", str(RVIZ_LAYOUT), "--ros-args", *remaps]


def describe_exit(name: str, code: int) -> str:
    """Why the stack is stopping, when a process has ended by itself."""
    return f"The {name} process {f'was killed by signal {-code}' if code < 0 else f'exited with code {code}'}."
