import os
import subprocess
import sys
from pathlib import Path

import pytest

from rate_core.ros.environment import discovery_variables, private_domain

PACKAGES = sorted(path.parent.name for path in Path(__file__).parents[2].glob("rate_*/package.xml"))


def test_private_domains_differ_from_each_other_and_from_the_users():
    with private_domain() as first, private_domain() as second:
        assert len({first["ROS_DOMAIN_ID"], second["ROS_DOMAIN_ID"], os.environ["ROS_DOMAIN_ID"]}) == 3


def test_local_discovery_overrides_whatever_names_other_machines(monkeypatch):
    monkeypatch.setenv("ROS_STATIC_PEERS", "robot.invalid")
    monkeypatch.setenv("ROS_DISTRO", "humble")
    expected = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1", "ROS_STATIC_PEERS": ""}
    assert expected.items() <= discovery_variables("local").items()


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        (PACKAGES, {"rclpy", "mujoco", "torch"}),
        (["rate_training.train", "rate_data.importer", "rate_eval.filming"], {"rclpy"}),
        (["rate_policy.policy_node"], {"torch"}),
        (["rate_bringup.arguments", "rate_bringup.processes"], {"numpy", "pydantic", "yaml"}),
    ],
    ids=["roots", "offline work", "policy node", "ros2 launch"],
)
def test_imports_load_only_what_they_need(modules, unwanted):
    assert len(PACKAGES) == 10
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    assert not unwanted & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
