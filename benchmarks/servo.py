"""The processor time of one servo step with its guards, beside another commit's, in alternating rounds.

    .venv/bin/python benchmarks/servo.py [COMMIT]

The arm is an ideal xArm 7 that is told to swing its first joint. COMMIT defaults to release 0.2.0.
"""

import sys

import numpy as np
from harness import HERE, RELEASE_0_2_0, checkout_of, report, run_python

ROUNDS = 5
# It runs in each checkout, on that checkout's own test bench.
_ROUND = """
import time
from rate_bringup.catalogue import find_task
from rate_core.task import load_task
from support.bench import Bench

bench, seconds = Bench(load_task(find_task("usb_insertion"))), []
servo = bench.supervisor.servo

def timed():
    start = time.thread_time()
    servo()
    seconds.append(time.thread_time() - start)

bench.supervisor.servo = timed
bench.supervisor.start()
for step in range(200):
    bench.supervisor.command(bench.to(bench.moved(0, 0.02 if step % 20 < 10 else -0.02)))
    bench.run(48)
assert bench.mode == "policy"
print(1e6 * sum(seconds) / len(seconds))
"""


def main() -> None:
    with checkout_of(commit := sys.argv[1] if len(sys.argv) > 1 else RELEASE_0_2_0) as other:
        rounds = [[float(run_python(checkout, "-c", _ROUND)) for checkout in (HERE, other)] for _ in range(ROUNDS)]
    ours, theirs = np.median(rounds, axis=0)
    report({"step_us": round(ours), f"{commit}_us": round(theirs), "ratio": round(ours / theirs, 2)})


if __name__ == "__main__":
    main()
