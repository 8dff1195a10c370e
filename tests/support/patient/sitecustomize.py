"""With this folder on PYTHONPATH, a process's wall-clock deadlines are ten times as long.

A busy machine then trips no guard, so a test can take every unasked stop for a fault. The real deadlines are tested on
a driven clock in tests/robot, and measured by benchmarks/safety.py. RATE_REAL_DEADLINES=1 keeps them here too.
"""

import ctypes
import os
import signal
import sys
import time

from rate_core import timeouts

_STRETCH = 1 if os.environ.get("RATE_REAL_DEADLINES") else 10

vars(timeouts).update({name: _STRETCH * value for name, value in vars(timeouts).items() if name.endswith("_NS")})


def _hang(*_):
    """Until SIGUSR2. A call through `PyDLL` keeps the interpreter's lock, so no Python thread runs."""
    library, wanted = ctypes.PyDLL(None), (ctypes.c_uint64 * 16)(1 << signal.SIGUSR2 - 1)
    os.write(2, b"Hanging.\n")
    library.sigwait(wanted, ctypes.byref(ctypes.c_int()))


if "--ros-args" in sys.orig_argv:  # a node, which `Running.hanging` can then hold up
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    signal.signal(signal.SIGUSR1, _hang)

if "rate_policy.policy_node" in sys.orig_argv:  # it times a step, to tell whether the machine can hold the task's rate
    time.perf_counter = lambda: time.monotonic() / _STRETCH

if "rate_robot.arm_node" in sys.orig_argv:
    from rate_robot import xarm_link

    xarm_link._TIMEOUT_S *= _STRETCH
    xarm_link._IDLE_TIMEOUT_S *= _STRETCH
