"""Calling `Trigger` services on a person's behalf."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger


class Callers:
    """A call does not wait for its answer. One that fails is a warning in the node's log."""

    def __init__(self, node: Node, services: Iterable[str]) -> None:
        self._log = node.get_logger()
        self._clients = {name: node.create_client(Trigger, name) for name in services}

    def call(self, service: str) -> None:
        if self._clients[service].service_is_ready():
            self._clients[service].call_async(Trigger.Request()).add_done_callback(partial(self._on_answer, service))
        else:
            cure = " Launch with record:=FOLDER." if service.startswith("/rate/record") else ""
            self._log.warning(f"No node offers {service}.{cure}")

    def _on_answer(self, service: str, future: Any) -> None:
        if not future.result().success:
            self._log.warning(f"{service} was refused: {future.result().message}.")
