"""The colcon workspace, and the launch files wherever `launch_ros` is installed."""

import importlib.util
import os
import shlex
import signal
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from rate_bringup.catalogue import find_task
from rate_bringup.processes import Stack
from rate_data.trial_log import read_trials
from support.commands import Running, alive, wait_until

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(" " in sys.executable, reason="a script's first line cannot name a path with a space")
needs_launch = pytest.mark.skipif(importlib.util.find_spec("launch_ros") is None, reason="needs launch_ros")


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    build = [sys.executable, "-m", "colcon", "build", "--base-paths", ROOT / "ros2_ws/src"]
    subprocess.run(build, cwd=folder, check=True, capture_output=True)
    return folder / "install"


@pytest.fixture(scope="module")
def system_python(tmp_path_factory):
    """A Python that has NumPy, as every ROS 2 installation's does, and none of our other libraries."""
    folder = tmp_path_factory.mktemp("system")
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "numpy").symlink_to(Path(np.__file__).parent)
    return folder / "bin/python"


def sourced(install, *command):
    return ["bash", "-c", 'source "$0/setup.bash" && exec "$@"', install, *command]


def launch(install, *words):
    return Running(
        *sourced(
            install,
            sys.executable,
            "-c",
            "from ros2cli.cli import main; exit(main())",
            "launch",
            "rate_bringup",
            *words,
        )
    )


def test_the_workspace_installs_every_executable_and_file_that_the_stack_needs(install):
    describe = install / "rate_bringup/lib/rate_bringup/describe_stack"
    stack = Stack.from_json(subprocess.check_output(sourced(install, describe, "usb_insertion", "record:=true")))
    assert len(stack.processes) == 5
    for process in stack.processes:
        script = install / process.package / "lib" / process.package / process.name
        assert script.read_text().startswith(f"#!{sys.executable}")
        assert process.parameters["task"].startswith(str(install))
    for package in ROOT.glob("rate_*/rate_*/"):
        sources = {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}
        (installed,) = install.glob(f"{package.name}/**/*-packages/{package.name}")
        assert {path for path in sources if not (installed / path).exists()} == set()
    assert (install / "rate_bringup/share/rate_bringup/launch/usb_insertion.launch.py").exists()


@pytest.mark.skipif(not (ROOT / ".venv/installed").exists(), reason="needs the .venv of `make setup`")
def test_an_executable_built_by_the_systems_python_runs_in_the_checkouts_venv(install, system_python):
    describe = install / "rate_bringup/lib/rate_bringup/describe_stack"
    stack = Stack.from_json(subprocess.check_output(sourced(install, system_python, describe, "usb_insertion")))
    assert stack.processes[0].parameters["task"].startswith(str(install))


def test_without_its_libraries_every_executable_names_the_command_that_installs_them(install, system_python):
    scripts = list(install.glob("rate_*/lib/rate_*/*"))
    assert {"describe_stack", "arm", "cell", "policy"} <= {script.name for script in scripts}
    for script in scripts:
        command = sourced(install, "env", "ROS_DISTRO=not_that_of_the_venv", system_python, script)
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 2, result.stderr
        assert "No module named" in result.stderr
        assert f"make -C {shlex.quote(str(ROOT.resolve()))} setup" in result.stderr


@needs_launch
def test_the_launch_file_repeats_the_task_until_ctrl_c(install):
    with launch(install, "usb_insertion.launch.py") as running:
        running.wait_for("Episode 2")
        os.killpg(running.process.pid, signal.SIGINT)
        assert running.wait() == 0
        assert running.output.count("finished cleanly") == 3


@needs_launch
@pytest.mark.parametrize("name", ["bottle_cap", "plug_insertion"])
def test_each_launch_file_runs_its_task(install, name):
    with launch(install, f"{name}.launch.py", "policy:=expert", "episodes:=1") as running:
        assert running.wait() == 0
        assert "Episode 1, seed 0: success" in running.output


@needs_launch
def test_any_task_file_can_be_launched(install, tmp_path):
    words = f"task:={find_task('usb_insertion')}", "episodes:=1", f"trial_log:={tmp_path}/log.csv"
    with launch(install, "task.launch.py", *words) as running:
        assert running.wait() == 0
    assert read_trials(tmp_path / "log.csv")[0].success


@needs_launch
def test_a_launched_stack_stops_and_says_which_node_died(install):
    with launch(install, "usb_insertion.launch.py") as running:
        running.wait_for("Episode 1")
        os.kill(running.child("rate_policy/monitor"), signal.SIGKILL)
        assert running.wait() != 0
        assert "The monitor process was killed" in running.output


@needs_launch
def test_no_node_outlives_a_terminated_launch(install):
    with launch(install, "usb_insertion.launch.py") as running:
        running.wait_for("Episode 1")
        children = running.children()
        running.stop(signal.SIGTERM)
        wait_until(lambda: not any(map(alive, children.values())))


@needs_launch
def test_a_wrong_launch_argument_exits_2(install):
    with launch(install, "usb_insertion.launch.py", "policy:=absent") as running:
        assert running.wait() == 2
        assert "There is no policy" in running.output
