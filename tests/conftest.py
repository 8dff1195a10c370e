import os

import pytest
from hypothesis import settings

from rate_bringup.catalogue import find_policy, find_task
from rate_core.ros.environment import private_domain
from rate_core.task import load_task

# The test workers share the cores, and threads that spin while they wait for each other waste most of them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Likewise a process for each core costs more to start than these small jobs take. `every_core` is for the exceptions.
os.environ.setdefault("PYTHON_CPU_COUNT", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
SLOWEST_FIRST = ["bringup", "web", "training", "eval", "sim"]


def pytest_collection_modifyitems(items):
    """Long files start first, so that no worker is left alone with one at the end."""
    ranks = {folder: rank for rank, folder in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Every process that a test starts inherits a ROS domain that can never reach a real arm."""
    with private_domain() as variables:
        os.environ.update(variables, ROS_LOG_DIR=str(tmp_path_factory.mktemp("ros_log")))
        os.environ.pop("DISPLAY", None)
        os.environ.pop("WAYLAND_DISPLAY", None)
        yield


@pytest.fixture
def every_core(monkeypatch):
    """Jobs go to worker processes, as they do for users."""
    monkeypatch.delenv("PYTHON_CPU_COUNT")


@pytest.fixture(scope="session")
def task():
    return load_task(find_task("usb_insertion"))


@pytest.fixture(scope="session")
def bundled(task):
    return find_policy("bundled", task)


@pytest.fixture(scope="session")
def demonstrations(task, tmp_path_factory):
    """A folder of six expert episodes."""
    from rate_sim.collect import collect

    folder = tmp_path_factory.mktemp("demonstrations")
    collect(task, 6, 500, folder)
    return folder


@pytest.fixture
def probe():
    from support.probe import Probe

    with Probe() as node:
        yield node


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """The rig file's `cameras`, with recordings in their place."""
    from support.hardware import record_cameras

    return record_cameras(tmp_path_factory.mktemp("recordings"), 160, 120)


@pytest.fixture
def daimons(tmp_path, monkeypatch):
    """One fake fingertip of each SDK generation."""
    from support.hardware import FakeDaimon

    folder = tmp_path / "daimons"
    monkeypatch.setenv("FAKE_DAIMON", str(folder))
    return {
        "left": FakeDaimon(folder, "S001", "first", shape=(48, 64)),
        "right": FakeDaimon(folder, "X002", "second", shape=(72, 96)),
    }
