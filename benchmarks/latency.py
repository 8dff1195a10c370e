"""From the newest sensor stamp to the published command, through ROS 2, and how soon the policy node is ready.

    .venv/bin/python benchmarks/latency.py POLICY

Frames are 640x480 and 320x240, at the policy's rate, and stamped as they are published.
A policy that reads depth and shear gets those too. The publisher and the listener share the machine.
"""

import os
import subprocess
import sys
import time
from bisect import bisect_right
from functools import partial
from itertools import product

from harness import TASK, report, spread, timings_ms
from sensor_msgs.msg import JointState
from sensors import rig_frames
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from rate_bringup.catalogue import find_policy, find_task
from rate_core import messages, topics
from rate_core.ros.convert import array_to_image, header
from rate_core.ros.environment import prefer_large_messages, private_domain
from rate_policy import Controller
from support.commands import RATE, Running
from support.probe import LATCHED, Probe

PHASES, STEPS = 5, 40


def main() -> None:
    controller = Controller.load(policy := find_policy(sys.argv[1], TASK))
    seen, felt = rig_frames(TASK, 1)[0]
    tick = spread(timings_ms(partial(controller.step, seen, felt), 50))
    arrays = [*seen.cameras.values(), *seen.tactile.values()]
    sent = {topic: array_to_image(array, 0, "") for topic, array in zip(topics.pictures(TASK), arrays, strict=True)}
    if controller.manifest.reads_load:
        for pad, field in product(TASK.tactile, TASK.touch_fields):
            sent[topics.tactile_field(pad, field)] = array_to_image(getattr(felt[pad], field), 0, "")
    sent[topics.JOINT_STATES] = JointState(name=list(TASK.joints), position=list(TASK.home))
    parameters = [f"task:={find_task(TASK.name)}", f"policy:={policy}", "allow_sim_policy:=true"]
    command = [
        sys.executable,
        "-m",
        "rate_policy.policy_node",
        "--ros-args",
        *(w for p in parameters for w in ("-p", p)),
    ]
    stamps, latencies = [], {}

    def on_command(message: JointTrajectory) -> None:
        newest_ns = stamps[bisect_right(stamps, messages.nanoseconds(message.header.stamp)) - 1]
        latencies.setdefault(newest_ns, (time.time_ns() - newest_ns) / 1e6)

    with private_domain() as variables:
        os.environ.update(variables)
        prefer_large_messages()
        with Probe() as probe, Running(*command) as node:
            start = time.perf_counter()
            node.wait_for("a step takes")
            ready_s = time.perf_counter() - start
            publishers = {topic: probe.publisher(type(message), topic) for topic, message in sent.items()}
            probe.node.create_subscription(JointTrajectory, topics.COMMAND, on_command, 10)
            modes = probe.publisher(String, topics.MODE, LATCHED)
            node.wait_for(lambda: all(each.get_subscription_count() for each in publishers.values()))
            for step in range(-STEPS, PHASES * STEPS):  # the sensors' phase against the task's steps is anyone's guess
                if step == 0:  # as on a rig, the node has warmed up before the start
                    modes.publish(String(data="policy"))
                phase_ns = TASK.period_ns * (2 * (step // STEPS) + 1) // (2 * PHASES)
                time.sleep((TASK.period_ns - (time.time_ns() - phase_ns) % TASK.period_ns) / 1e9)
                stamps.append(time.time_ns())
                for topic, message in sent.items():
                    message.header = header(stamps[-1])
                    publishers[topic].publish(message)
            if latencies.keys().isdisjoint(stamps[-STEPS // 2 :]):
                sys.exit(f"The policy node gave up before the end.\n{node.output}")
    timed = [latencies[stamp] for stamp in stamps[STEPS + 10 :] if stamp in latencies]
    usage = spread(timings_ms(partial(subprocess.run, [*RATE, "--help"], capture_output=True), 10))
    report(
        {
            "runtime": controller.runtime.name,
            "tick": tick,
            "latency": spread(timed),
            "commands": len(timed),
            "ready_s": round(ready_s, 2),
            "help": usage,
        }
    )


if __name__ == "__main__":
    main()
