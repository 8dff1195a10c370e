"""The launch arguments. `ros2 launch` imports this with the system's Python, so it uses the standard library alone."""

from dataclasses import dataclass

NODES = ("camera", "tactile", "arm", "policy", "monitor", "recorder")


@dataclass(frozen=True)
class Argument:
    """One `name:=value`. Without `choices`, any text is allowed."""

    default: str
    description: str
    choices: tuple[str, ...] = ()


ARGUMENTS = {
    "robot_ip": Argument("", "The xArm's address. Empty starts the simulated cell."),
    "rig": Argument("", "A rig file."),
    "policy": Argument(
        "auto",
        "Any policy, `bundled`, `none`, or in simulation `expert`. `auto` is `bundled`, or with `teleop` none.",
    ),
    "allow_sim_policy": Argument("false", "Run a policy trained in simulation on a real rig.", ("true", "false")),
    "any_task": Argument("false", "Run a policy that was trained for another task.", ("true", "false")),
    "teleop": Argument(
        "none", "The operator's input device.", ("none", "keyboard", "browser", "gamepad", "spacemouse", "leader")
    ),
    "record": Argument("false", "A folder for one bag an episode; `true` is ./bags."),
    "rviz": Argument("auto", "`auto` opens rviz if it and a display exist.", ("auto", "true", "false")),
    "web": Argument("auto", "Serve the live page; `auto` does where rviz does not open.", ("auto", "true", "false")),
    "network": Argument("local", "`subnet` lets other machines join the graph.", ("local", "subnet")),
    "nodes": Argument("all", f"`all`, or some of {','.join(NODES)}."),
    "sim_time": Argument("false", "Follow a /clock from elsewhere, such as a bag's.", ("true", "false")),
    "latency_ms": Argument("0", "In simulation, how long a policy that RATE did not train takes to answer."),
    "episodes": Argument("0", "In simulation, exit after this many episodes; 0 never does."),
    "seed": Argument("0", "In simulation, the first episode's seed."),
    "trial_log": Argument("", "In simulation, a new CSV file to log each episode to."),
}
