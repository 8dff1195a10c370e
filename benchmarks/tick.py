"""`Controller.step` beside LeRobot's ACT, in alternating rounds, and the rendering of both pads.

    LEROBOT_PYTHON=... .venv/bin/python benchmarks/tick.py POLICY DIR [SMALL_POLICY]

POLICY is of the paper preset, as `rate train` left it, and DIR holds its episodes. It is also timed without its
cadence, as `to-the-letter` runs, and with its encoders in full precision, as when `rate optimize` refuses them in int8.
Cameras are 640x480 and pads 320x240.
"""

import itertools
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from harness import TASK, lerobot, processor, report, spread, timings_ms
from sensors import rig_frames

from rate_bringup.catalogue import find_policy
from rate_core.parallel import cores
from rate_perception.gelsight import render
from rate_policy import Controller
from rate_policy.export import load_network, save_policy
from rate_policy.folder import read_manifest
from rate_policy.runtime.cpu import CpuRuntime, Graph, full_precision
from rate_training.optimise.optimise import optimise

ROUNDS, STEPS = 8, {"cpu": 15, "cuda": 250}  # whole cycles of a cadence


def without_cadence(policy: Path, episodes: Path, copy: Path) -> Path:
    manifest, network = read_manifest(policy), load_network(policy)
    network.cadence, parts = False, manifest.parts.model_copy(update={"cadence": False})
    save_policy(copy, network, manifest.model_copy(update={"parts": parts}))
    return optimise(copy, [episodes]).policy


def with_int8_transformer(policy: Path) -> Controller:
    manifest = read_manifest(policy)
    paths = [*(policy / name for name in manifest.graphs[:-1]), policy / "runtime/transformer.int8.onnx"]
    return Controller(manifest, CpuRuntime("cpu int8 transformer", list(map(Graph, paths))))


def main() -> None:
    policy, episodes, frames = Path(sys.argv[1]), Path(sys.argv[2]), itertools.cycle(rig_frames(TASK, 24))
    fastest = Controller.load(policy)
    exact = Controller(fastest.manifest, full_precision(policy, fastest.manifest))
    timed = exact, with_int8_transformer(policy), Controller.load(policy, threads=cores()), fastest
    controllers = {each.runtime.name: each for each in timed}
    with tempfile.TemporaryDirectory() as scratch:
        plain = Controller.load(without_cadence(policy, episodes, Path(scratch, "policy")))
    controllers[f"{plain.runtime.name}, no cadence"] = plain
    small, times = Controller.load(find_policy([*sys.argv, "bundled"][3], TASK)), defaultdict(list)

    def step(controller: Controller) -> None:
        controller.step(*next(frames))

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
        result = {"processor": processor(), "peer": peer("version")}
    result |= {name: spread(each) for name, each in times.items()}
    for name in controllers:
        theirs = result[f"LeRobot {name.split()[0]}"]
        result[name]["times_lerobot"] = round(theirs["mean_ms"] / result[name]["mean_ms"], 2)
    report(result)


if __name__ == "__main__":
    main()
