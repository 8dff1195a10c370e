"""UniVTAC, ACT and LeRobot datasets in, and LeRobot's out."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from rate_bringup.catalogue import find_task
from rate_core import RateError
from rate_core.task import load_task
from rate_core.touch import coarsen
from rate_data import load_episode
from rate_data.exclusions import exclude
from rate_data.importer import import_episodes
from rate_data.lerobot_export import export_dataset
from rate_data.sources import univtac
from rate_policy import Controller
from rate_training.train import train
from support.bags import RIG, contents, import_one
from support.datasets import changed, frame, write_act, write_lerobot_v2, write_univtac
from support.samples import tiny_settings

HOLE = load_task(find_task("insert_hole"))


def test_each_univtac_task_has_a_task_file():
    assert [load_task(find_task(name)).name for name in univtac.TASKS] == list(univtac.TASKS)


@pytest.mark.parametrize("release", univtac.RELEASES)
def test_a_univtac_episode_has_its_true_colours_depth_shear_and_pose(tmp_path, release):
    write_univtac(tmp_path / "0.hdf5", release)
    episode, note = import_one(HOLE, tmp_path / "0.hdf5")
    assert (len(episode), episode.simulated, episode.state.shape[1]) == (11, True, 8)
    assert "next state" in note
    np.testing.assert_array_equal(episode.action[:-1], episode.state[1:])
    for image in (episode.observation(3).cameras["wrist"], episode.observation(3).tactile["right"]):
        np.testing.assert_allclose(image, frame(3), atol=2)
    felt = episode.touch(6)["left"]
    np.testing.assert_allclose([felt.depth.min(), felt.depth.max()], [0, 0.8e-3], atol=1e-6)
    np.testing.assert_allclose(felt.shear.reshape(-1, 2), [[6 / 320 * 26.6e-3, 0]] * 192, atol=1e-6)
    np.testing.assert_allclose(felt.pose, [[0, 1, 0, 0.02], [-1, 0, 0, 0], [0, 0, 1, 0]], atol=1e-6)


def test_the_padding_marker_counts_once():
    rest = np.float32([[80, 120], [240, 120]])
    markers = np.array([rest, rest + np.float32([[0, 0], [8, 0]])])
    padded = np.pad(markers, ((0, 0), (0, 1000), (0, 0)), "edge")
    np.testing.assert_array_equal(univtac.marker_shear(padded, HOLE), univtac.marker_shear(markers, HOLE))


def test_a_univtac_download_trains_as_it_is_and_keeps_its_tasks_apart(tmp_path, capsys):
    root = tmp_path / "download"
    for seed, name in enumerate(
        ["isaac45/insert_hole/hdf5/10", "isaac45/insert_hole/hdf5/2", "isaac45/lift_can/hdf5/0", "contact/cube/0"]
    ):
        write_univtac(root / f"{name}.hdf5", "isaac45", seed=seed)
    results = import_episodes(HOLE, RIG, [root], tmp_path / "out")
    assert [result.episode.name[:4] for result in results] == ["0002", "0010"]
    trained = train(HOLE, [tmp_path / "out"], tmp_path / "run", "rate", tiny_settings())
    assert "depth, shear, the held object's pose" in capsys.readouterr().err
    assert Controller.load(trained.policy).step(load_episode(results[0].episode).observation(0)).shape == (8,)
    with pytest.raises(RateError, match="folder of lift_can"):
        import_episodes(HOLE, RIG, [root / "isaac45/lift_can"], tmp_path / "out")
    with pytest.raises(RateError, match="saved at 60 Hz"):
        import_episodes(changed(HOLE, rate_hz=30), RIG, [root], tmp_path / "slow")
    (root / "isaac51").mkdir()
    with pytest.raises(RateError, match="both of UniVTAC's releases"):
        import_episodes(HOLE, RIG, [root], tmp_path / "out")


@pytest.mark.parametrize("compress", [False, True])
def test_act_files_import_by_a_key_mapping_and_train_on_the_image_alone(task, tmp_path, capsys, compress):
    keys = {"head": "cam_high", "wrist": "cam_wrist", "left": "tac_left", "right": "/observations/images/tac_right"}
    names = [key.rpartition("/")[2] for key in keys.values()]
    written = [write_act(tmp_path / f"act/episode_{n}.hdf5", names, seed=n, compress=compress) for n in range(3)]
    (tmp_path / "act/episode_3.hdf5").write_bytes(b"cut")
    with h5py.File(tmp_path / "act/episode_2.hdf5", "r+") as file:
        file["action"][3] = np.nan
    with pytest.raises(RateError, match=r"lacks .*head, .*wrist, .*left, .*right; it has action, .*cam_high"):
        import_episodes(task, RIG, [tmp_path / "act"], tmp_path / "out")
    mapped, before = changed(task, dataset={"images": keys}), contents(tmp_path / "act")
    for good in ("imported", "skipped"):
        results = import_episodes(mapped, RIG, [tmp_path / "act"], tmp_path / "out")
        assert [result.status for result in results] == [good, good, "failed", "failed"]
    assert contents(tmp_path / "act") == before
    episode = load_episode(results[1].episode)
    np.testing.assert_array_equal([episode.state, episode.action], written[1])
    np.testing.assert_allclose(episode.observation(5).tactile["right"], frame(5), atol=2)
    assert episode.simulated != compress
    trained = train(mapped, [tmp_path / "out"], tmp_path / "run", "rate", tiny_settings())
    assert trained.targets == () and set(trained.validation["act"]) == {"loss", "l1", "kl", "progress", "alert"}
    assert "the image; not every episode has depth or shear or pose" in capsys.readouterr().err


def test_a_dataset_with_no_touch_trains_a_vision_policy_but_never_moves_an_arm(task, tmp_path):
    blind = changed(task, tactile=[], cameras=["top"])
    for n in range(2):
        write_act(tmp_path / f"act/episode_{n}.hdf5", ["top"], seed=n)
    import_episodes(blind, RIG, [tmp_path / "act"], tmp_path / "out")
    with pytest.raises(RateError, match="--method vision"):
        train(blind, [tmp_path / "out"], tmp_path / "run", "rate", tiny_settings())
    assert train(blind, [tmp_path / "out"], tmp_path / "run", "vision", tiny_settings()).policy.exists()
    with pytest.raises(RateError, match="guards need"):
        blind.require_robot()


def test_lerobot_v2_imports_video_and_embedded_pictures_and_joints_by_name(task, tmp_path):
    write_lerobot_v2(tmp_path / "set", [f"{joint}.pos" for joint in task.joints[::-1]])
    keys = {"images": {"head": "front", "left": "observation.images.gel"}}
    mapped = changed(task, cameras=["head"], tactile=["left"], dataset=keys)
    episodes = [
        load_episode(each.episode) for each in import_episodes(mapped, RIG, [tmp_path / "set"], tmp_path / "out")
    ]
    assert list(map(len, episodes)) == [12, 9]
    assert ((32 * episodes[1].state[2]).tolist(), 32 * episodes[1].action[2, 0]) == (list(range(9, 1, -1)), 10)
    for t in range(9):
        np.testing.assert_allclose(episodes[1].observation(t).cameras["head"], frame(t), atol=3)
        np.testing.assert_array_equal(episodes[1].observation(t).tactile["left"], frame(t))
    with pytest.raises(RateError, match="saved at 20 Hz"):
        import_episodes(changed(mapped, rate_hz=30), RIG, [tmp_path / "set"], tmp_path / "fast")


@pytest.fixture(scope="module")
def exported(demonstrations, tmp_path_factory):
    """Two of three demonstrations, and their dataset."""
    folder, paths = tmp_path_factory.mktemp("export"), sorted(demonstrations.iterdir())[:3]
    for path in paths:
        (folder / path.name).symlink_to(path)
    exclude(folder, [paths[1].stem], "")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHON_CPU_COUNT")
        return [load_episode(path) for path in paths[::2]], export_dataset(folder, folder / "lerobot").dataset


def test_an_export_imports_again_as_it_was(task, exported, tmp_path, every_core):
    originals, dataset = exported
    for original, result in zip(originals, import_episodes(task, RIG, [dataset], tmp_path), strict=True):
        episode = load_episode(result.episode)
        assert episode.simulated
        np.testing.assert_allclose(episode.action, original.action, atol=1e-7)
        for t in (0, 70, len(original) - 1):
            assert (
                np.abs(
                    episode.observation(t).tactile["left"] - original.observation(t).tactile["left"].astype(int)
                ).mean()
                < 3
            )
            np.testing.assert_allclose(
                episode.touch(t)["left"].shear, coarsen(original.touch(t)["left"].shear), atol=1e-6
            )
    with pytest.raises(RateError, match="not empty"):
        export_dataset(dataset.parent, dataset)


@pytest.mark.skipif("LEROBOT_PYTHON" not in os.environ, reason="needs LEROBOT_PYTHON, an interpreter with LeRobot")
def test_lerobot_itself_loads_an_export_and_writes_a_dataset_that_imports(task, exported, tmp_path):
    originals, dataset = exported
    script = Path(__file__).parents[1] / "support/through_lerobot.py"
    variables = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    subprocess.run([os.environ["LEROBOT_PYTHON"], script, dataset, tmp_path], check=True, env=variables)
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert (seen["frames"], seen["task"]) == (sum(map(len, originals)), task.name)
    np.testing.assert_allclose(seen["action"], originals[1].action[-5:], atol=1e-7)
    np.testing.assert_allclose(seen["mean"], np.concatenate([each.action for each in originals]).mean(0), atol=1e-6)
    assert (
        np.abs(np.load(tmp_path / "head.npy") - originals[1].observation(len(originals[1]) - 5).cameras["head"]).mean()
        < 3
    )

    mapped = changed(task, cameras=["head"], tactile=["left"], joints=list("abcdefgh"), gripper_joints=["h"])
    results = import_episodes(mapped, RIG, [tmp_path / "theirs"], tmp_path / "out")
    for index, episode in enumerate(load_episode(result.episode) for result in results):
        assert episode.state[:, 0].tolist() == list(range(10 * index, 10 * index + 10))
        for t in range(10):
            np.testing.assert_allclose(episode.observation(t).cameras["head"], frame(10 * index + t, 64), atol=3)
            np.testing.assert_array_equal(episode.observation(t).tactile["left"], frame(10 * index + t, 64))
    assert index == 2
