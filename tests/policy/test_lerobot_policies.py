"""A LeRobot checkpoint as a policy. What needs LeRobot itself is skipped unless LEROBOT_PYTHON is set."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rate_core import RateError
from rate_data.trial_log import read_trials
from rate_policy.loading import open_policy
from rate_policy.outside.sources import find_source
from support.commands import Running, alive, rate, wait_until
from support.samples import observation

needs_lerobot = pytest.mark.skipif("LEROBOT_PYTHON" not in os.environ, reason="needs LEROBOT_PYTHON")
STATISTICS = "policy_preprocessor_step_3_normalizer_processor.safetensors"


def write_checkpoint(folder, inputs=None, action=(8,), kind="act", rename=None):
    """The files that `check` reads, as LeRobot 0.4.4 writes them."""
    shapes = {"observation.state": [8], "observation.images.left": [3, 24, 32]} | (inputs or {})
    features = {key: {"shape": shape} for key, shape in shapes.items()}
    steps = [
        {"registry_name": "rename_observations_processor", "config": {"rename_map": rename or {}}},
        {"registry_name": "normalizer_processor", "config": {}, "state_file": STATISTICS},
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in {
        "config.json": {"type": kind, "input_features": features, "output_features": {"action": {"shape": action}}},
        "policy_preprocessor.json": {"steps": steps},
        "policy_postprocessor.json": {"steps": []},
        "model.safetensors": {},
        STATISTICS: {},
    }.items():
        (folder / name).write_text(json.dumps(content))
    return find_source(str(folder))


@pytest.fixture
def interpreter(tmp_path, monkeypatch):
    """Make a shell script the interpreter."""

    def use(script):
        (path := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("LEROBOT_PYTHON", str(path))

    return use


def test_a_run_its_checkpoint_and_the_model_name_one_policy(tmp_path, bundled):
    checkpoints = tmp_path / "checkpoints"
    early, late = (write_checkpoint(checkpoints / step / "pretrained_model") for step in ("999999", "1000000"))
    assert {find_source(str(each)) for each in (tmp_path, checkpoints, late.folder.parent, late.folder)} == {late}
    (checkpoints / "last").symlink_to("999999")
    assert {find_source(str(each)) for each in (tmp_path, checkpoints, checkpoints / "last")} == {early}
    assert pickle.loads(pickle.dumps(early)) == find_source(str(early)) == early
    assert find_source(str(bundled)) is find_source(str(tmp_path / "nothing")) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": {"observation.state": [6]}}, r"state of .* \(6,\), and usb_insertion has 8 joints"),
        ({"action": [7]}, r"action of .* \(7,\)"),
        ({"inputs": {"observation.images.top": [3, 24, 32]}}, "takes observation.images.top, .*images.wrist"),
        ({"inputs": {"observation.environment_state": [2]}}, "takes observation.environment_state"),
        ({"inputs": {"observation.images.head": [1, 24, 32]}}, "not as RGB"),
        ({"inputs": {"observation.images.head": "large"}}, "config.json is not valid"),
        ({"kind": "smolvla"}, "'smolvla' policy"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(task, tmp_path, changes, message):
    with pytest.raises(RateError, match=message):
        write_checkpoint(tmp_path, **changes).check(task)


def test_a_camera_that_was_renamed_in_training_goes_by_its_name_in_the_dataset(task, tmp_path, interpreter):
    interpreter("")
    top = "observation.images.top"
    source = write_checkpoint(tmp_path, {top: [3, 24, 32]}, rename={"observation.images.head": top})
    source.check(task)
    with pytest.raises(RateError, match=r"takes observation\.images\.head"):
        source.check(task.model_copy(update={"cameras": ("top",)}))


@pytest.mark.parametrize("name", ["model.safetensors", "policy_postprocessor.json", STATISTICS])
def test_each_file_is_needed_and_is_in_the_fingerprint(task, tmp_path, name):
    source = write_checkpoint(tmp_path)
    before = source.fingerprint()
    (tmp_path / name).write_text((tmp_path / name).read_text() + "\n")
    assert source.fingerprint() != before
    (tmp_path / name).unlink()
    with pytest.raises(RateError, match=f"has no {name}"):
        source.check(task)


def test_a_checkpoint_cannot_name_code_to_import(task, tmp_path):
    source = write_checkpoint(tmp_path)
    (tmp_path / "policy_postprocessor.json").write_text('{"steps": [{"class": "my_steps.Smooth"}]}')
    with pytest.raises(RateError, match="registry_name"):
        source.check(task)


def test_the_interpreter_must_be_named_and_have_lerobot(task, tmp_path, monkeypatch):
    source = write_checkpoint(tmp_path)
    monkeypatch.delenv("LEROBOT_PYTHON", raising=False)
    with pytest.raises(RateError, match="LEROBOT_PYTHON, which is not set"):
        source.check(task)
    monkeypatch.setenv("LEROBOT_PYTHON", str(tmp_path))
    with pytest.raises(RateError, match="not a program"):
        source.check(task)
    monkeypatch.setenv("LEROBOT_PYTHON", sys.executable)
    with pytest.raises(RateError, match="No module named 'lerobot'\nInstall LeRobot"):
        source.build(task, 1)


def test_a_worker_that_dies_is_named(task, tmp_path, interpreter):
    interpreter("read request; echo null; read request; kill -9 $$")
    with pytest.raises(RateError, match=f"(?s){tmp_path} failed. LeRobot's worker, .* killed by signal 9"):
        runner = open_policy(write_checkpoint(tmp_path), task, latency_ms=0)
        runner.step(observation(task, np.random.default_rng(0)))
    runner.close()


def test_other_proportions_are_refused(task, tmp_path, interpreter):
    interpreter("while read request; do echo null; done")
    with closing(write_checkpoint(tmp_path).build(task, 1)) as policy, pytest.raises(RateError, match="left is 48x24"):
        policy.step(observation(task, np.random.default_rng(0), width=48))


def test_the_worker_ends_with_its_parent_even_while_it_loads(tmp_path, interpreter):
    write_checkpoint(tmp_path)
    slow = "import os, time; open('pid', 'w').write(str(os.getpid())); os.rename('pid', 'loading'); time.sleep(600)"
    (tmp_path / "site").mkdir()
    (tmp_path / "site/lerobot.py").write_text(slow)
    interpreter(f'shift; PYTHONPATH=site exec {sys.executable} "$@"')
    parent = "from pathlib import Path; from rate_policy.outside.lerobot import *; LeRobotPolicy(Path(), {}, 1)"
    with Running(sys.executable, "-c", parent, cwd=tmp_path) as running:
        wait_until((tmp_path / "loading").exists)
        worker = int((tmp_path / "loading").read_text())
        running.process.send_signal(signal.SIGKILL)
        wait_until(lambda: not alive(worker))


@pytest.fixture(scope="module")
def seen(task):
    rng = np.random.default_rng(0)
    return [observation(task, rng) for _ in range(10)]


@pytest.fixture(scope="module")
def reference(tmp_path_factory, seen):
    """A folder of LeRobot's own checkpoints, and of its actions for `seen`."""
    folder, images = tmp_path_factory.mktemp("lerobot"), [{**each.cameras, **each.tactile} for each in seen]
    series = {f"observation.images.{name}": [each[name] for each in images] for name in ("wrist", "right", "left")}
    np.savez(folder / "observations.npz", **series, **{"observation.state": np.float32([each.state for each in seen])})
    script = Path(__file__).parents[1] / "support/lerobot_reference.py"
    subprocess.run([os.environ["LEROBOT_PYTHON"], "-E", script, folder], check=True)
    return folder


def doubled(each):
    def double(images):
        return {name: image.repeat(2, 0).repeat(2, 1) for name, image in images.items()}

    return replace(each, cameras=double(each.cameras), tactile=double(each.tactile))


@needs_lerobot
@pytest.mark.parametrize("name", ["queued", "ensembled", "diffusion"])
def test_without_latency_the_actions_are_exactly_lerobots(task, reference, seen, name):
    with closing(open_policy(find_source(str(reference / name)), task, latency_ms=0, threads=1)) as runner:
        for episode in (seen, map(doubled, seen)):
            np.testing.assert_array_equal([runner.step(each) for each in episode], np.load(reference / f"{name}.npy"))
            runner.reset()


def answers(policy, observations):
    """For one episode, in which `None` is a step that was skipped."""
    policy.reset()
    return [policy.skip(1) if each is None else policy.step(each) for each in observations]


@needs_lerobot
@pytest.mark.parametrize(("name", "length"), [("queued", 8), ("diffusion", 7)])
def test_skipped_steps_leave_the_queue_aligned(task, reference, seen, name, length):
    # Where the arm and the scene stand still but for one joint's steady motion, interpolation loses nothing.
    steady = [replace(seen[0], state=seen[0].state + 0.004 * step * np.eye(8)[1]) for step in range(5)]
    with closing(find_source(str(reference / name)).build(task, 1)) as policy:
        whole, gapped = answers(policy, steady), answers(policy, [steady[0], None, steady[2], None, steady[4]])
    assert len(whole[0]) == len(whole[4]) == length
    np.testing.assert_array_equal(gapped[2], whole[0][2:])
    np.testing.assert_allclose(gapped[4], whole[4], atol=1e-6, rtol=0)


@needs_lerobot
def test_skipped_steps_leave_the_ensemble_aligned(task, reference, seen):
    with closing(find_source(str(reference / "ensembled")).build(task, 1)) as policy:
        first, *_, mixed = answers(policy, [seen[0], None, None, seen[1]])
        (second,), (*_, after_long_gap) = answers(policy, [seen[1]]), answers(policy, [seen[0], *[None] * 9, seen[1]])
    weight = np.exp(-0.01)  # of the newer prediction
    np.testing.assert_allclose(mixed[:5], (first[3:] + weight * second[:5]) / (1 + weight), atol=1e-6)
    np.testing.assert_allclose(mixed[5:], second[5:], atol=1e-6)
    np.testing.assert_allclose(after_long_gap, second, atol=1e-6)


@needs_lerobot
def test_eval_scores_one_that_began_from_imagenet_without_downloading_it(reference, tmp_path, monkeypatch):
    config = shutil.copytree(reference / "queued", tmp_path / "act/checkpoints/last/pretrained_model") / "config.json"
    changes = {"pretrained_backbone_weights": "ResNet18_Weights.IMAGENET1K_V1", "device": "cuda"}
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    rate("eval", "usb_insertion", tmp_path / "act", "--episodes", 1, "--out", tmp_path / "eval")
    assert len(read_trials(tmp_path / "eval/trials.csv")) == 1
    assert not (tmp_path / "torch").exists()
