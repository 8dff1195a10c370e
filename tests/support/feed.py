"""A rig's sensors on live topics, and a recorder that listens to them."""

import time

import numpy as np

from rate_core import messages
from support.commands import stack
from support.samples import step_messages


class Feed:
    """Each `step` is stamped one period after the last, however long it took to come."""

    def __init__(self, probe, task, qos=200, make=step_messages):
        self._task, self._make, self._rng = task, make, np.random.default_rng(0)
        self.steps, self._start_ns = 0, time.time_ns() // task.period_ns * task.period_ns
        sent = make(task, 1, self._rng)
        self.publishers = {topic: probe.publisher(type(message), topic, qos) for topic, message in sent.items()}

    def heard(self):
        return all(publisher.get_subscription_count() for publisher in self.publishers.values())

    def step(self, count=1):
        for _ in range(count):
            stamp_ns = self._start_ns + self.steps * self._task.period_ns
            for topic, message in self._make(self._task, stamp_ns, self._rng).items():
                self.publishers[topic].publish(message)
            self.steps += 1
        return stamp_ns


def recorder(folder):
    return stack("nodes:=recorder", f"record:={folder}")


def await_recorder(running, reports, stamp_ns):
    """Until the recorder has received every sensor up to `stamp_ns`. `reports` watches /diagnostics."""
    running.wait_for(lambda: any(messages.nanoseconds(report.header.stamp) >= stamp_ns for report in reports))
