"""`Controller.step` beside LeRobot's ACT, in alternating rounds, and the rendering of both pads.

    LEROBOT_PYTHON=... .venv/bin/python benchmarks/tick.py POLICY

POLICY is of the paper preset, and has been through `rate optimize`. Cameras are 640x480 and pads 320x240.
"""

import itertools
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

from harness import TASK, lerobot, report, spread, timings_ms
from sensors import rig_frames

from rate_bringup.catalogue import find_policy
from rate_core.parallel import cores
from rate_perception.gelsight import render
from rate_policy import Controller
from rate_policy.runtime.cpu import full_precision

ROUNDS, STEPS = 8, {"cpu": 12, "cuda": 250}


def main() -> None:
    policy, frames = Path(sys.argv[1]), itertools.cycle(rig_frames(TASK, 24))
    fastest = Controller.load(policy)
    exact = Controller(fastest.manifest, full_precision(policy, fastest.manifest))
    controllers = {each.runtime.name: each for each in (exact, Controller.load(policy, threads=cores()), fastest)}
    small, times = Controller.load(find_policy("bundled", TASK)), defaultdict(list)

    def step(controller: Controller) -> None:
        controller.step(next(frames)[0])

    with lerobot() as peer:
        for _ in range(ROUNDS):
            for name, controller in controllers.items():
                times[name] += timings_ms(partial(step, controller), STEPS[name.split()[0]])
            for device in {name.split()[0] for name in controllers}:
                times[f"LeRobot {device}"] += peer("tick", device, STEPS[device])
            times["small preset"] += timings_ms(partial(step, small), 50)
            times["rendering"] += timings_ms(
                lambda: [render(pad, TASK.rendering) for pad in next(frames)[1].values()], 50
            )
        result = {"peer": peer("version")} | {name: spread(each) for name, each in times.items()}
    for name in controllers:
        theirs = result[f"LeRobot {name.split()[0]}"]
        result[name]["times_lerobot"] = round(theirs["median_ms"] / result[name]["median_ms"], 2)
    cpu_ms = min(result[name]["median_ms"] for name in controllers if name.startswith("cpu"))
    result["rendering"]["share_of_cpu_tick"] = round(result["rendering"]["median_ms"] / cpu_ms, 3)
    report(result)


if __name__ == "__main__":
    main()
