import os
import signal

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from support.commands import alive, stack, wait_until
from support.samples import command_message


def test_when_a_node_dies_the_stack_stops_and_says_which(probe):
    modes = probe.modes()
    with stack("nodes:=all") as running:
        running.wait_for(lambda: "policy" in modes)
        children = running.children()
        os.kill(running.child("policy_node"), signal.SIGKILL)
        assert running.wait() == 1
        assert "The policy process was killed by signal 9" in running.output
        assert not any(map(alive, children.values()))


def test_no_node_outlives_a_killed_runner(probe):
    modes = probe.modes()
    with stack("nodes:=arm,monitor") as running:
        running.wait_for(lambda: modes)
        children = running.children()
        running.stop(signal.SIGKILL)
        assert len(children) == 2
        wait_until(lambda: not any(map(alive, children.values())))


def test_a_stopped_simulation_stays_stopped_until_it_is_started(probe):
    modes, states = probe.modes(), probe.watch(JointState, "/joint_states")
    with stack("policy:=expert") as running:
        running.wait_for(lambda: "policy" in modes and probe.call("/rate/stop") and "Stopped." in running.output)
        seen, entries = len(states), modes.count("policy")
        running.wait_for(lambda: len(states) > seen + 30)
        assert modes.count("policy") == entries
        np.testing.assert_allclose(states[-1].position, states[-10].position, atol=1e-4)
        assert probe.call("/rate/start").success
        running.wait_for(lambda: modes.count("policy") > entries + 1)


def test_the_arm_alone_follows_a_users_commands_on_renamed_topics_only_once_started(probe, task, tmp_path):
    (tmp_path / "rig.yaml").write_text("version: 1\ntopics: {/joint_states: /arm/joints}")
    states, commands = probe.watch(JointState, "/arm/joints"), probe.publisher(JointTrajectory, "/rate/command")
    with stack("nodes:=arm,tactile", f"rig:={tmp_path}/rig.yaml") as running:
        start = np.array(running.wait_for(lambda: states)[0].position)
        target = start + 0.05 * np.eye(8)[0]

        def command(until):
            commands.publish(command_message(task, 0, target))
            return until

        running.wait_for(lambda: command(len(states) > 30))
        assert states[-1].position[0] == pytest.approx(start[0], abs=1e-4)
        arrived = pytest.approx(target[0], abs=1e-4)
        running.wait_for(lambda: probe.call("/rate/start") and command(states[-1].position[0] == arrived))
        running.wait_for("the commands lapsed")
