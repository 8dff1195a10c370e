"""A subscription that follows its topic's publishers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

_Policies = tuple[ReliabilityPolicy, DurabilityPolicy]
# rclpy's warnings of a wrong QoS or type double the executor's work for each message. `match_publishers` covers both.
_NO_EVENTS = SubscriptionEventCallbacks(use_default_callbacks=False)


@dataclass
class Input:
    """It has the strongest QoS that all the publishers offer."""

    message_type: type
    topic: str
    callback: Callable[..., None]
    depth: int
    raw: bool
    when: Callable[[], bool] | None  # whether it is needed at present
    latched: bool = False  # otherwise an old command or frame from someone's latched publisher is not replayed
    unless: str | None = None  # a topic whose publishers make this one needless
    _subscription: Subscription | None = None
    _policies: _Policies | None = None
    _wrong_types: set[str] = field(default_factory=set)

    def match_publishers(self, node: Node, group: CallbackGroup | None) -> None:
        """Subscribe, subscribe anew or unsubscribe, as the graph now requires."""
        policies = self._choose_policies(node)
        if policies == self._policies:
            return
        if self._subscription is not None:
            node.destroy_subscription(self._subscription)
        self._policies, self._subscription = policies, None
        if policies is not None:
            self._subscription = node.create_subscription(
                self.message_type,
                self.topic,
                self.callback,
                QoSProfile(depth=self.depth, reliability=policies[0], durability=policies[1]),
                raw=self.raw,
                callback_group=group,
                event_callbacks=_NO_EVENTS,
            )

    def _choose_policies(self, node: Node) -> _Policies | None:
        if self.when is not None and not self.when():
            return None
        if self.unless is not None and (node.count_publishers(self.unless) or not node.count_publishers(self.topic)):
            return None
        publishers = node.get_publishers_info_by_topic(self.topic)
        self._warn_of_wrong_types(node, {info.topic_type for info in publishers})
        offers = [info.qos_profile for info in publishers]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = self.latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        return (
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

    def _warn_of_wrong_types(self, node: Node, offered: set[str]) -> None:
        needed = f"{self.message_type.__module__.partition('.')[0]}/msg/{self.message_type.__name__}"
        for name in offered - {needed} - self._wrong_types:
            self._wrong_types.add(name)
            node.get_logger().warning(f"{self.topic} is published as {name}, and only {needed} can be read.")
