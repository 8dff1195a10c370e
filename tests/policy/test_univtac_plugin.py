"""The plug-in, loaded as the benchmark loads it, by this Python or by the one that UNIVTAC_PYTHON names."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from rate_bringup.catalogue import find_task
from rate_core import RateError
from rate_core.task import load_task
from rate_data import load_episode
from rate_data.importer import import_episodes
from rate_policy import Controller
from rate_policy.folder import read_manifest, write_manifest
from rate_policy.univtac_plugin import write_plugin
from rate_training.dataset import Dataset
from rate_training.train import train
from support.bags import RIG
from support.commands import rate
from support.datasets import write_univtac
from support.samples import random_policy, tiny_settings


def test_the_plug_in_feeds_the_network_what_training_does(tmp_path):
    task, settings, root = load_task(find_task("insert_hole")), tiny_settings(), tmp_path / "UniVTAC"
    for seed, release in enumerate(("isaac45", "isaac51")):
        write_univtac(tmp_path / f"raw/{seed}.hdf5", release, seed=seed)
    paths = [result.episode for result in import_episodes(task, RIG, [tmp_path / "raw"], tmp_path / "data")]
    policy = train(task, [tmp_path / "data"], tmp_path / "run", "rate", settings).policy
    (root / "policy").mkdir(parents=True)
    (root / "policy/_base_policy.py").write_text(
        "class BasePolicy:\n    def __init__(self, args):\n        self.model = None\n"
    )
    assert (
        "eval_policy.sh insert_hole demo RATE/deploy" in rate("univtac", policy, "--out", root / "policy/RATE").stdout
    )
    deploy = yaml.safe_load((root / "policy/RATE/deploy.yml").read_text())
    assert deploy == {"policy_name": "RATE", "seed": 0, "instruction_type": "seen", "instuction_file": None}

    host = [
        os.environ.get("UNIVTAC_PYTHON", sys.executable),
        "-I",
        Path(__file__).parents[1] / "support/univtac_host.py",
    ]
    subprocess.run([*host, *sorted((tmp_path / "raw").iterdir())], cwd=root, check=True)
    seen, data = np.load(root / "seen.npz"), Dataset(task, paths, settings, tmp_path)
    for name in ("tactile", "state"):
        np.testing.assert_array_equal(seen[name], data.get(name, np.arange(len(data))))
    known = {image.tobytes() for image in data.get("cameras", np.arange(len(data))).flatten(0, 1).numpy()}
    assert {image.tobytes() for image in seen["camera"]} <= known  # one at a time, as the cadence takes them
    expected = []
    for episode, controller in ((load_episode(path), Controller.load(policy)) for path in paths):
        expected += [controller.step(episode.observation(t)) for t in range(len(episode))]
    np.testing.assert_allclose(seen["actions"], expected, atol=1e-6)


def test_a_policy_for_another_arm_or_the_wrong_folder_is_refused(bundled, tmp_path):
    with pytest.raises(RateError, match="not a task for UniVTAC's arm"):
        write_plugin([bundled], tmp_path / "RATE")
    (tmp_path / "policy").mkdir()
    (tmp_path / "policy/_base_policy.py").touch()
    with pytest.raises(RateError, match="cannot be the plug-in's folder"):
        write_plugin([bundled], tmp_path / "policy")


def test_an_improved_policy_is_refused_since_the_benchmark_gives_no_depth_or_shear(bundled, tmp_path):
    random_policy(policy := tmp_path / "improved", load_task(find_task("insert_hole_sim")))
    write_manifest(policy, read_manifest(policy).model_copy(update={"residual": read_manifest(bundled).residual}))
    with pytest.raises(RateError, match="as it was before `rate improve`"):
        write_plugin([policy], tmp_path / "RATE")
    assert not (tmp_path / "RATE").exists()
