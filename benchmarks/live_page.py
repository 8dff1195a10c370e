"""What an open live page costs the arm and the policy, and how old its pictures are.

    .venv/bin/python benchmarks/live_page.py [--turns 3]

The hardware stack of `safety.py` runs with no page, with one in Chromium, and with one whose processor is throttled
twentyfold, turn and turn about. The emulator, the stand-in sensors and the browser all share the machine with it.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from harness import report, spread
from safety import TURN_RAD, Bench, running_bench
from trajectory_msgs.msg import JointTrajectory

from rate_core import messages, topics
from rate_core.ros.environment import private_domain
from support.browser import address_of, browser_at

SHRINK = 2  # full-size stand-in sensors fill two cores by themselves
THROTTLES = {"closed": None, "open": 1, "slow": 20}
# Each camera picture's age, in the animation frame that first shows it.
WATCH_AGES = """() => {
  window.ages = [];
  let last;
  (function look() {
    const captured = document.querySelector("#picture-0 img")?.dataset.captured;
    if (captured && last && captured !== last) ages.push(Date.now() - captured);
    last = captured;
    requestAnimationFrame(look);
  })();
}"""


def measure(bench: Bench, turns: int) -> dict[str, object]:
    latencies, figures, address = [], defaultdict(lambda: defaultdict(list)), address_of(bench.running)

    def on_command(message: JointTrajectory) -> None:
        latencies.append((time.time_ns() - messages.nanoseconds(message.header.stamp)) / 1e6)

    bench.probe.node.create_subscription(JointTrajectory, topics.COMMAND, on_command, 10)
    with browser_at(address) as page:
        tools = page.context.new_cdp_session(page)
        for name, throttle in list(THROTTLES.items()) * turns:
            page.goto(address if throttle else "about:blank")
            tools.send("Emulation.setCPUThrottlingRate", {"rate": throttle or 1})
            time.sleep(3)  # for the node to subscribe, or to stop
            bench.move()
            latencies.clear()
            page.evaluate(WATCH_AGES)
            while bench.emulator.joints[0] < TURN_RAD and bench.emulator.state != 4:
                time.sleep(0.1)
            own = figures[name]
            own["unasked_stops"].append(bench.emulator.state == 4)
            own["servo_gap"] += list(1000 * np.diff([stamp for stamp, _ in bench.emulator.targets]))
            own["step_to_command"] += latencies
            own["capture_to_screen"] += page.evaluate("ages")
            bench.probe.call(topics.STOP)
            tools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    return {
        name: {key: sum(values) if key == "unasked_stops" else spread(values) for key, values in own.items() if values}
        | {"pictures": len(own["capture_to_screen"])}
        for name, own in figures.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    turns = parser.parse_args().turns
    with private_domain() as variables, tempfile.TemporaryDirectory() as folder:
        os.environ.update(variables)
        with running_bench(Path(folder), SHRINK) as bench:
            report(measure(bench, turns))


if __name__ == "__main__":
    main()
