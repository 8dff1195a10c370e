"""Subscriptions that are read in batches, since the executor takes about a millisecond over each message."""

import time
from operator import itemgetter

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node


class Inbox(CallbackGroup):
    """The executor never runs this group. Its messages wait in DDS until `deliver`."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node = node

    def can_execute(self, entity: object) -> bool:
        return False

    def deliver(self) -> None:
        """Call back with each waiting message and the wall time, in nanoseconds, at which it arrived, oldest first."""
        waiting = []
        for subscription in filter(self.has_entity, self._node.subscriptions):
            with subscription.handle:
                for _ in range(subscription.qos_profile.depth):  # no more, or a flood would keep us here
                    if (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)) is None:
                        break
                    message, info = taken
                    arrived_ns = info["received_timestamp"] or time.time_ns()  # some middlewares leave it zero
                    waiting.append((arrived_ns, subscription.callback, message))
        for arrived_ns, callback, message in sorted(waiting, key=itemgetter(0)):
            callback(message, arrived_ns)
