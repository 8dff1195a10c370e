"""The recorder as a process, fed over DDS."""

import os
import resource
import signal
import time
from functools import partial

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rosbags.rosbag2 import Reader
from std_msgs.msg import String

from rate_core import topics
from rate_data.bags.storage import open_bag, storage_files
from support.bags import contents, import_one
from support.feed import Feed, await_recorder, recorder
from support.probe import LATCHED
from support.running_rig import stretch_deadlines
from support.samples import step_messages


@pytest.fixture
def take(probe, task):
    """A function that starts a take and records some steps into it."""
    feed, reports = Feed(probe, task), probe.watch(DiagnosticArray, "/diagnostics")

    def record(running, steps):
        running.wait_for(feed.heard)
        running.wait_for(lambda: feed.step() and reports and reports[-1].status[0].message[:7] != "nothing")
        await_recorder(running, reports, feed.step())
        assert probe.call("/rate/record/start").success
        await_recorder(running, reports, feed.step(steps))
        reports.clear()

    return record


def test_after_a_kill_earlier_takes_are_whole_and_the_last_is_recovered(probe, task, take, tmp_path, monkeypatch):
    # The feed sends a take in one burst, so when each topic is logged shows the machine's load, and not its clock.
    monkeypatch.setattr("rate_data.bags.messages.check_clocks", lambda offsets_ns: None)
    statuses, last = probe.watch(String, "/rate/record/status", LATCHED), tmp_path / "unfinished/episode_0002"

    def on_disk():
        with open_bag(storage_files(last)) as bag:
            return list(bag.counts.values()).count(30) == len(topics.sensed(task))

    with recorder(tmp_path) as running:
        take(running, 21)
        answer = probe.call("/rate/record/keep").message
        assert "1.0 s, 0 frames dropped, longest gap 50 ms, peak depth 0.4" in answer and answer.endswith("1 kept.")
        take(running, 5)
        assert probe.call("/rate/record/keep").message.endswith("2 kept.")
        assert "Set aside" in probe.call("/rate/record/discard").message
        assert not probe.call("/rate/record/discard").success
        before = contents(tmp_path / "episode_0000")
        take(running, 30)
        running.wait_for(lambda: on_disk() and statuses[-1].data == "recording episode_0002, 1 kept")
        os.kill(running.child("recorder"), signal.SIGKILL)
        running.wait()
    episode, note = import_one(task, last)
    assert len(episode) == 29 and "cut short" in note
    with recorder(tmp_path) as running:
        running.wait_for(f"Recovered {last}")
    with Reader(last) as reader:
        assert reader.topics["/joint_states"].msgcount == 30
    assert contents(tmp_path / "episode_0000") == before
    assert (tmp_path / "discarded/episode_0001/metadata.yaml").exists()


def test_a_recorder_that_falls_behind_keeps_the_whole_take_and_logs_when_each_message_came(
    probe, task, tmp_path, monkeypatch
):
    stretch_deadlines(monkeypatch)
    feed, reports = Feed(probe, task), probe.watch(DiagnosticArray, "/diagnostics")
    with recorder(tmp_path) as running:
        running.wait_for(feed.heard)
        await_recorder(running, reports, feed.step())
        assert probe.call("/rate/record/start").success
        with running.hanging("recorder"):
            feed.step(20)
            for publisher in feed.publishers.values():
                running.wait_for(partial(publisher.wait_for_all_acked, Duration(seconds=1)))
            received_ns = time.time_ns()
        assert probe.call("/rate/record/keep").success
    with open_bag(storage_files(tmp_path / "episode_0000")) as bag:
        assert list(bag.counts.values()).count(20) == len(topics.sensed(task))
        assert max(logged_ns for _, _, logged_ns, _ in bag.rows(feed.publishers)) < received_ns


def test_a_publisher_of_the_wrong_type_is_named(probe, tmp_path):
    probe.publisher(String, "/joint_states")
    with recorder(tmp_path) as running:
        running.wait_for("/joint_states is published as std_msgs/msg/String, and only sensor_msgs/msg/JointState")


def test_when_writing_fails_the_recorder_says_so_keeps_what_it_wrote_and_can_go_on(probe, task, take, tmp_path):
    with recorder(tmp_path) as running:
        take(running, 10)
        running.wait_for(lambda: next(tmp_path.rglob("*.mcap")).stat().st_size > 100_000)
        assert probe.call("/rate/record/discard").success
        # To the process, a limit on a file's size is a full disk: a write is cut short, and the next one raises.
        resource.prlimit(running.child("recorder"), resource.RLIMIT_FSIZE, (1_000_000, resource.RLIM_INFINITY))
        take(running, 190)
        running.wait_for("recording stopped")
        refusal = probe.call("/rate/record/keep")
        assert not refusal.success and "unfinished/episode_0001" in refusal.message
        assert probe.call("/rate/record/start").success
    assert storage_files(tmp_path / "unfinished/episode_0001")[0].stat().st_size <= 1_000_000


def test_the_recorder_is_ready_and_content_with_pads_that_have_no_shear(probe, task, tmp_path):
    def without_shear(*arguments):
        return {topic: sent for topic, sent in step_messages(*arguments).items() if not topic.endswith("shear")}

    feed, reports = Feed(probe, task, make=without_shear), probe.watch(DiagnosticArray, "/diagnostics")
    with recorder(tmp_path) as running:
        running.wait_for(feed.heard)
        running.wait_for(lambda: feed.step() and reports and reports[-1].status[0].message.startswith("ready"))
        await_recorder(running, reports, feed.step())
        assert probe.call("/rate/record/start").success
        await_recorder(running, reports, feed.step(5))
        answer = probe.call("/rate/record/keep").message
    assert "0.2 s, 0 frames dropped" in answer and "BAD" not in answer
