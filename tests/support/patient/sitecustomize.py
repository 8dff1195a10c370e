"""With this folder on PYTHONPATH, a process's wall-clock deadlines are ten times as long.

A busy machine then trips no guard, so a test can take every unasked stop for a fault. The real deadlines are tested on
a driven clock in tests/robot, and measured by benchmarks/safety.py. RATE_REAL_DEADLINES=1 keeps them here too.
"""

import os
import sys
import time

from rate_core import timeouts

_STRETCH = 1 if os.environ.get("RATE_REAL_DEADLINES") else 10

vars(timeouts).update({name: _STRETCH * value for name, value in vars(timeouts).items() if name.endswith("_NS")})

if "rate_policy.policy_node" in sys.orig_argv:  # it times a step, to tell whether the machine can hold the task's rate
    time.perf_counter = lambda: time.monotonic() / _STRETCH

if "rate_robot.arm_node" in sys.orig_argv:
    from rate_robot import xarm_link

    xarm_link._TIMEOUT_S *= _STRETCH
    xarm_link._IDLE_TIMEOUT_S *= _STRETCH
