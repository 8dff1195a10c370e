"""A scene that a user writes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rate_core import RateError
from rate_core.task import load_task
from rate_data import load_episode
from rate_data.trial_log import read_trials
from rate_sim.cell import Cell
from rate_sim.collect import collect
from support.commands import rate, rate_json
from support.samples import TINY

ROOT = Path(__file__).parents[2]


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(ROOT / "examples/own_scene", tmp_path / "my scene")


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_example_goes_through_every_command_from_an_installed_wheel(example, tmp_path, monkeypatch, every_core):
    assert len((example / "scene.py").read_text().splitlines()) < 100
    site = tmp_path / "site"
    options = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--target", site
    subprocess.run([sys.executable, "-m", "pip", "install", *options, ROOT], check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")])))
    monkeypatch.chdir(tmp_path)
    assert str(site) in subprocess.getoutput(f"'{sys.executable}' -c 'import rate_sim; print(rate_sim.__file__)'")

    task = example / "task.yaml"
    rate("collect", task, "--episodes=2", "--out=data")
    policy = rate_json("train", task, "data", "--out=run", "--steps=2", *(f"--set={each}" for each in TINY))["policy"]
    assert str(tmp_path) not in Path(policy, "policy.json").read_text()
    replace_in(task, "max_seconds: 12", "max_seconds: 0.5")
    assert rate_json("eval", task, policy, "--episodes=1")["results"][0]["trials"] == 1
    rate("run", task, f"policy:={policy}", "episodes:=1", "trial_log:=log.csv")
    assert read_trials(tmp_path / "log.csv")[0].ending == "timeout"


def test_a_stored_task_runs_no_code_and_an_edited_scene_gets_no_old_episodes(example, tmp_path):
    task = load_task(example / "task.yaml")
    (path,) = collect(task, 1, 0, tmp_path / "data").episodes
    assert collect(task, 1, 0, tmp_path / "data").episodes == [path]
    replace_in(example / "scene.py", "BLOCK = 0.03", "BLOCK = 0.04")
    with pytest.raises(RateError, match="before the scene's last edit"):
        collect(task, 1, 0, tmp_path / "data")

    (trap := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(RateError, match="named by an episode or a policy"):
        Cell(load_episode(path).task.model_copy(update={"scene": f"{trap}:Scene"}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("task.yaml", "scene.py:", "other.py:", "other.py, which is not there"),
        ("task.yaml", ":PickAndPlace", ":Pick", "no attribute 'Pick'"),
        ("task.yaml", ":PickAndPlace", ":BLOCK", "not a subclass"),
        ("task.yaml", "scene.py:PickAndPlace", "pick", "give FILE.py:Class, or one of"),
        ("task.yaml", "robot:", "cameras: [top]\nrobot:", "cameras among head, wrist, side"),
        ("scene.py", "def achieved", "def done", "lacks achieved"),
        ("scene.py", "import mujoco", "import mujoco as", "SyntaxError"),
        ("scene.py", "<freejoint/>", "<freejoin/>", "cannot be built"),
    ],
)
def test_a_mistake_is_named(example, file, old, new, cause):
    replace_in(example / file, old, new)
    with pytest.raises(RateError, match=cause):
        Cell(load_task(example / "task.yaml"))
