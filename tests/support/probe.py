"""A plain node, as a user's own would be, that watches and prods a running graph."""

import threading

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

from support.commands import wait_until

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Probe:
    def __enter__(self):
        self._context = rclpy.Context()
        self._context.init()
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing, self._clients = False, {}
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing = True
        self._thread.join()
        self.node.destroy_node()
        self._context.try_shutdown()

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(0.05)

    def watch(self, message_type, topic, qos=100):
        """A list that grows as messages arrive."""
        received = []
        self.node.create_subscription(message_type, topic, received.append, qos)
        return received

    def modes(self):
        received = []
        self.node.create_subscription(String, "/rate/mode", lambda message: received.append(message.data), LATCHED)
        return received

    def publisher(self, message_type, topic, qos=10):
        return self.node.create_publisher(message_type, topic, qos)

    def call_new_arm(self, service):
        """DDS drops a reply if the server has not yet found the client. A later subscription's message shows it has."""
        self._client(service)
        wait_until(self.modes().copy)
        return self.call(service)

    def _client(self, service):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(Trigger, service)
        return self._clients[service]

    def call(self, service):
        client = self._client(service)
        wait_until(client.service_is_ready, lambda: service)
        answer = client.call_async(Trigger.Request())
        wait_until(answer.done, lambda: service)
        return answer.result()
