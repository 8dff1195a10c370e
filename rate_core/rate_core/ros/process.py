"""Starting and stopping a process of nodes."""

import ctypes
import gc
import signal
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import TypeVar

import rclpy
from rclpy.client import Client
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from rate_core.errors import exit_on_bad_input
from rate_core.parallel import end_with_parent
from rate_core.ros.environment import prefer_large_messages
from rate_core.ros.node import RateNode

T = TypeVar("T")
NodeT = TypeVar("NodeT", bound=RateNode)
_POLL_S = 0.05
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


class NodeProcess:
    """One executor thread, since more make `rclpy` stall. A signal ends whichever wait is in progress."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._stopping = False
        # With rclpy's own handlers the context would be closed before a node could send its last message.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._request_stop)
        prefer_large_messages()
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        cleanup.callback(rclpy.try_shutdown)
        self._executor = SingleThreadedExecutor()

    def add(self, node: NodeT) -> NodeT:
        """Spin `node`, and close it at the end. The last added is the first closed."""
        self._executor.add_node(node)
        self._cleanup.callback(node.destroy_node)
        self._cleanup.callback(node.close)
        return node

    def hold(self, resource: AbstractContextManager[T]) -> T:
        """Keep `resource` until the nodes added after it have closed."""
        return self._cleanup.enter_context(resource)

    def spin_until(self, done: Callable[[], bool], timeout_s: float = float("inf")) -> bool:
        """Run callbacks, at least one if any is ready, until `done` or the timeout. Return `done`."""
        deadline, wait_s = time.monotonic() + timeout_s, 0.0
        while True:
            self._executor.spin_once(wait_s)
            if self._stopping:
                raise KeyboardInterrupt
            wait_s = min(deadline - time.monotonic(), _POLL_S)
            if (finished := done()) or wait_s <= 0:
                return finished

    def call(self, client: Client) -> Trigger.Response:
        """Call a `Trigger` service, however long it takes to appear and to answer."""
        self.spin_until(client.service_is_ready)
        answer = client.call_async(Trigger.Request())
        self.spin_until(answer.done)
        return answer.result()

    def spin(self, seconds: float = float("inf")) -> None:
        """Run callbacks for a while, or until a signal."""
        self.spin_until(lambda: False, seconds)

    def _request_stop(self, *_: object) -> None:
        self._stopping = True


def _keep_freed_memory() -> None:
    """By default each frame's buffers go back to the system, and faulting them in again doubles a camera's cost."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def run_process(body: Callable[[NodeProcess], None]) -> None:
    """Run `body` as this process's whole life. A signal exits 0, and bad input exits 2."""
    end_with_parent()  # `ros2 launch` leaves its nodes running when it gets SIGTERM
    _keep_freed_memory()
    gc.freeze()  # or every full collection, and the exit, would walk all that has been imported
    try:
        with exit_on_bad_input(), suppress(KeyboardInterrupt), ExitStack() as cleanup:
            body(NodeProcess(cleanup))
    finally:
        # Python restores the default handlers as it exits, and a second Ctrl-C would then kill us.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


def run_node(build: Callable[[], RateNode]) -> None:
    """Run a process of one node."""

    def body(process: NodeProcess) -> None:
        process.add(build())
        process.spin()

    run_process(body)
