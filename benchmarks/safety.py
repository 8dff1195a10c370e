"""Stop times, servo jitter and memory of the whole hardware stack, on the emulated controller and stand-in sensors.

    .venv/bin/python benchmarks/safety.py [--minutes 20] [--repeats 10]

The sensors have their real sizes and rates. The emulator runs in this process and shares the machine with the stack.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import harness  # noqa: F401
import numpy as np

from rate_bringup.catalogue import find_task
from rate_core.ros.environment import private_domain
from rate_core.task import load_task
from rate_robot.arm_node import SERVO_PERIOD_NS
from support.commands import stack, wait_until
from support.emulator import Emulator
from support.hardware import FakeDaimon, record_cameras, write_rig
from support.probe import Probe
from support.samples import random_policy

TASK = load_task(find_task("usb_insertion"))
VELOCITY = 0.2  # rad/s of joint 1 that the policy asks for
TURN_RAD = 0.9  # after this the arm is put back, to stay in the workspace


class Bench:
    """A running stack, and the means to upset it."""

    def __init__(self, running, emulator, pad, probe):
        self.running, self.emulator, self.pad, self.probe = running, emulator, pad, probe
        running.wait_for("Connected.")

    def move(self) -> None:
        """From home, until the arm is up to speed or has stopped by itself."""
        self.probe.call("/rate/stop")
        wait_until(lambda: self.probe.call("/rate/reset").success and self.emulator.state == 4)
        self.emulator.joints = np.float32(TASK.home[:7])
        time.sleep(0.3)  # the policy must see the arm where it now is
        self.emulator.targets.clear()
        wait_until(lambda: self.probe.call("/rate/start").success)
        self.running.wait_for(lambda: self.emulator.joints[0] > 0.06 or self.emulator.state == 4)

    def time_stop(self, upset: Callable[[], object], mend: Callable[[], object]) -> float:
        """Milliseconds from `upset` until the last target that moves the arm."""
        self.move()
        time.sleep(np.random.default_rng().uniform(0, 0.05))  # any phase of the policy's step
        began = time.time()
        upset()
        time.sleep(1.0)
        stamps, targets = map(np.array, zip(*self.emulator.targets, strict=True))
        mend()
        return 1000 * (stamps[1:][np.diff(targets, axis=0).any(axis=1)][-1] - began)


@contextmanager
def running_bench(folder: Path, shrink: int = 1) -> Iterator[Bench]:
    """Each side of every image is `shrink` times shorter than on the real rig."""
    shape = 240 // shrink, 320 // shrink
    os.environ["FAKE_DAIMON"] = str(folder)
    pads = {
        "left": FakeDaimon(folder, "S001", "first", shape=shape),
        "right": FakeDaimon(folder, "S002", "first", shape=shape),
    }
    with Emulator(TASK.home) as emulator, Probe() as probe:
        rig = write_rig(folder / "rig.yaml", emulator, record_cameras(folder, 640 // shrink, 480 // shrink), pads)
        random_policy(folder / "policy", TASK, simulated=False, velocity=VELOCITY, tiny=False)
        whole = "nodes:=all", "web:=auto"
        with stack("robot_ip:=127.0.0.1", f"rig:={rig}", f"policy:={folder / 'policy'}", *whole) as running:
            yield Bench(running, emulator, pads["left"], probe)


def stop_times(bench: Bench, repeats: int) -> dict[str, dict[str, float]]:
    policy, pad = bench.running.child("policy_node"), bench.pad
    mishaps = {
        "/rate/stop": (lambda: bench.probe.call("/rate/stop"), lambda: None),
        "depth past its limit": (lambda: pad.set(depth=2), lambda: pad.set(depth=0)),
        "shear past its limit": (lambda: pad.set(shear=(2, 0)), lambda: pad.set(shear=(0, 0))),
        "frozen fingertip": (lambda: pad.set(frozen=True), lambda: pad.set(frozen=False)),
        "hung policy": (lambda: os.kill(policy, signal.SIGSTOP), lambda: os.kill(policy, signal.SIGCONT)),
    }
    times = {name: [bench.time_stop(*mishap) for _ in range(repeats)] for name, mishap in mishaps.items()}
    return {name: {"median": round(np.median(values)), "max": round(max(values))} for name, values in times.items()}


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def soak(bench: Bench, minutes: float) -> dict[str, object]:
    """Turn after turn. Memory is compared between the end of the first tenth and the end."""
    pids = {command.split()[2]: pid for command, pid in bench.running.children().items()}
    pids["daimon worker"] = bench.pad.events("zero")[-1]
    began, gaps, memory, unasked_stops = time.monotonic(), [], [], 0
    while time.monotonic() - began < 60 * minutes:
        bench.move()
        bench.running.wait_for(lambda: bench.emulator.joints[0] > TURN_RAD or bench.emulator.state == 4)
        unasked_stops += bench.emulator.state == 4
        gaps.append(np.diff([stamp for stamp, _ in bench.emulator.targets]))
        memory.append({name: resident_mb(pid) for name, pid in pids.items()})
    gaps_ms, early = 1000 * np.concatenate(gaps), memory[len(memory) // 10]
    return {
        "minutes": minutes,
        "turns": len(gaps),
        "unasked_stops": unasked_stops,
        "servo_hz": round(1000 / gaps_ms.mean(), 1),
        "servo_period_ms": SERVO_PERIOD_NS / 1e6,
        "servo_gap_ms": {f"p{share}": round(np.percentile(gaps_ms, share), 2) for share in (1, 50, 99, 99.9, 100)},
        "memory_mb": {name: [round(early[name], 1), round(memory[-1][name], 1)] for name in pids},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    with private_domain() as variables, tempfile.TemporaryDirectory() as folder:
        os.environ.update(variables)
        with running_bench(Path(folder)) as bench:
            result = {"stop_ms": stop_times(bench, options.repeats), **soak(bench, options.minutes)}
            print(bench.running.output, file=sys.stderr)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
