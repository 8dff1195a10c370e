import dataclasses
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from rate_core import RateError
from rate_core.observation import Touch
from rate_data import load_episode
from rate_policy import Controller
from rate_policy.aggregation import Aggregator
from rate_policy.config import Aggregation
from rate_policy.export import load_network
from rate_policy.folder import check_policy
from rate_policy.preprocessing import preprocess
from support.samples import observation, random_policy


@pytest.fixture(scope="module")
def folder(task, tmp_path_factory):
    path = tmp_path_factory.mktemp("policy") / "policy"
    random_policy(path, task, "aggregation.horizon=3", "cadence=false", "relative=null")
    return path


@pytest.fixture
def with_relative_touch():
    return Path(__file__).parents[1] / "released/0.2.0/policy"


def observations(task, count, seed=0):
    rng = np.random.default_rng(seed)
    return [observation(task, rng) for _ in range(count)]


def actions(controller, seen):
    return np.array([controller.step(each) for each in seen])


@pytest.mark.parametrize("name", ["folder", "with_relative_touch"])
def test_the_cached_history_through_onnx_equals_re_encoding_it_in_torch(request, task, name):
    path = request.getfixturevalue(name)
    controller, network = Controller.load(path), load_network(path)
    controller = Controller(controller.manifest.model_copy(update={"wiggle_mm": 0}), controller.runtime)
    config, aggregator = controller.manifest.network, Aggregator(controller.manifest.aggregation)
    frames = []
    for seen in observations(task, 48):
        frames.append(
            {key: torch.from_numpy(value) for key, value in preprocess(seen, task, config, touch=True).items()}
        )
        window = [
            frames[max(len(frames) - 1 - config.history.stride * back, 0)] for back in range(config.history.frames)
        ]
        with torch.no_grad():
            history = network.risk.contact(torch.stack([frame["tactile"] for frame in reversed(window)]))
            now, rest = {key: value[None] for key, value in frames[-1].items()}, frames[0]["tactile"][None]
            chunk, alert = network(**now, history=history[None], rest=network.tactile(rest))
        np.testing.assert_allclose(controller.step(seen), aggregator.add(len(frames), chunk[0].numpy())[0], atol=2e-6)
        assert controller.alert == pytest.approx(alert.item(), abs=1e-4)


def test_touch_from_the_past_reaches_the_action_and_from_the_future_does_not(task, folder):
    seen = observations(task, 12)
    dark = {pad: 0 * image for pad, image in seen[5].tactile.items()}
    altered = [*seen[:5], dataclasses.replace(seen[5], tactile=dark), *seen[6:]]
    differs = (actions(Controller.load(folder), seen) != actions(Controller.load(folder), altered)).any(axis=1)
    # Step 9 is beyond the aggregation horizon of step 5, so only the history can carry it there.
    assert not differs[:5].any()
    assert differs[[5, 9]].all()


@pytest.mark.parametrize("relative", [True, False])
def test_only_relative_touch_remembers_the_first_frame_for_the_whole_episode(task, tmp_path, relative):
    random_policy(
        tmp_path / "policy", task, "network.history.lags_s=[0, 0.1]", *([] if relative else ["relative=null"])
    )
    seen = observations(task, 12)
    altered = [
        dataclasses.replace(seen[0], tactile={pad: 0 * image for pad, image in seen[0].tactile.items()}),
        *seen[1:],
    ]
    first, second = (actions(Controller.load(tmp_path / "policy"), each)[-1] for each in (seen, altered))
    assert (first != second).any() == relative


def test_reset_leaves_nothing_of_the_last_episode(task, folder):
    used, seen = Controller.load(folder), observations(task, 8)
    actions(used, observations(task, 7, seed=1))
    used.reset()
    assert used.alert is None
    np.testing.assert_array_equal(actions(used, seen), actions(Controller.load(folder), seen))


def test_a_held_grasp_does_not_creep(bundled, demonstrations):
    controller = Controller.load(bundled)
    with load_episode(min(demonstrations.iterdir())) as episode:
        seen, touch, grip = episode.observation(40), episode.touch(40), episode.action[40, 7]
    for _ in range(400):
        # The gripper follows each target, and reads a little further shut than it was told.
        seen.state[7] = controller.step(seen, touch)[7] + 0.002
    assert controller.plan[0, 7] == pytest.approx(grip, abs=5e-4)


def test_the_oldest_chunk_weighs_most():
    aggregator = Aggregator(Aggregation(horizon=2, decay=math.log(3)))
    plans = [aggregator.add(step, np.array([[10.0 * step], [10.0 * step + 1], [10.0 * step + 2]])) for step in range(3)]
    np.testing.assert_allclose(plans[2].ravel(), [0.75 * 11 + 0.25 * 20, 0.75 * 12 + 0.25 * 21, 22])


def test_a_horizon_of_one_turns_aggregation_off():
    aggregator = Aggregator(Aggregation(horizon=1, decay=0.01))
    aggregator.add(0, np.zeros((5, 1)))
    assert aggregator.add(1, np.arange(5.0)[:, None]).ravel().tolist() == [0, 1, 2]


def test_a_policy_without_touch_needs_no_pads_and_has_no_alert(task, tmp_path):
    random_policy(tmp_path / "policy", task, method="vision")
    controller = Controller.load(tmp_path / "policy")
    assert controller.step(dataclasses.replace(observations(task, 1)[0], tactile={})).shape == (8,)
    assert controller.alert is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"state": np.zeros(7)}, "one finite number each"),
        ({"state": np.full(8, np.nan)}, "one finite number each"),
        ({"cameras": {}}, "no 'head' image"),
        ({"tactile": {"left": np.zeros((4, 4, 3))}}, "'left' image is float64"),
    ],
)
def test_a_wrong_observation_names_its_fault(task, folder, change, cause):
    with pytest.raises(RateError, match=cause):
        Controller.load(folder).step(dataclasses.replace(observations(task, 1)[0], **change))


@pytest.mark.parametrize("name", ["policy.json", "weights.safetensors", "action.onnx", "touch.onnx"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_a_damaged_policy_never_loads(folder, tmp_path, name, damage):
    damage(shutil.copytree(folder, tmp_path / "copy") / name)
    with pytest.raises(RateError, match=name):
        Controller.load(tmp_path / "copy")


@pytest.mark.parametrize(("edit", "cause"), [({"version": 6}, "Upgrade"), ({"simulated": False}, "was edited")])
def test_an_edited_manifest_is_refused(folder, tmp_path, edit, cause):
    path = shutil.copytree(folder, tmp_path / "copy") / "policy.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | edit))
    with pytest.raises(RateError, match=cause):
        Controller.load(path.parent)


def test_the_aggregation_may_be_edited(folder, tmp_path):
    path = shutil.copytree(folder, tmp_path / "copy") / "policy.json"
    path.write_text(path.read_text().replace('"horizon": 3', '"horizon": 1'))
    assert Controller.load(path.parent).manifest.aggregation.horizon == 1


@pytest.mark.parametrize("change", [{"cameras": ("head",)}, {"tactile": ("right", "left")}, {"rate_hz": 30}])
def test_a_policy_for_other_sensors_is_refused(task, folder, change):
    with pytest.raises(RateError, match=next(iter(change))):
        check_policy(folder, task.model_copy(update=change))


def test_a_missed_step_does_not_misalign_the_chunks():
    aggregator = Aggregator(Aggregation(horizon=4, decay=0.0))
    for step in (0, 1, 3, 9):  # every chunk agrees that the position at step t is t
        np.testing.assert_allclose(aggregator.add(step, step + np.arange(6.0)[:, None]).ravel(), step + np.arange(3))


def test_a_missed_step_leaves_the_history_its_ages(task, folder):
    whole, gappy = Controller.load(folder), Controller.load(folder)
    for t, seen in enumerate(observations(task, 5)):
        whole.step(seen)
        gappy.skip(1) if t == 3 else gappy.step(seen)
    assert gappy.alert == whole.alert


def test_a_policy_for_another_task_is_refused_unless_that_is_meant(task, folder):
    other = task.model_copy(update={"name": "bottle_cap"})
    with pytest.raises(RateError, match="trained for the task usb_insertion"):
        check_policy(folder, other)
    assert check_policy(folder, other, any_task=True).task == task


def test_frames_of_other_proportions_are_refused_unless_that_is_meant(task, bundled, tmp_path):
    (seen,) = observations(task, 1)
    wide = dataclasses.replace(seen, cameras=dict(seen.cameras, wrist=np.zeros((720, 1280, 3), np.uint8)))
    with pytest.raises(RateError, match=r"cameras\.wrist is 1280x720"):
        Controller.load(bundled).step(wide)
    path = shutil.copytree(bundled, tmp_path / "copy") / "policy.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"image_sizes": {}}))
    touch = dict.fromkeys(task.tactile, Touch(np.zeros((12, 16), np.float32), np.zeros((12, 16, 2), np.float32)))
    assert Controller.load(path.parent).step(wide, touch).shape == (8,)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text.replace('"wiggle_mm"', '"wiggle_mm": 0, "wiggle_mm"'), "'wiggle_mm' appears twice"),
        (lambda text: text + " " * (5 << 20), "larger than 4,096 KiB"),
    ],
)
def test_a_doubtful_manifest_is_refused(folder, tmp_path, edit, cause):
    path = shutil.copytree(folder, tmp_path / "copy") / "policy.json"
    path.write_text(edit(path.read_text()))
    with pytest.raises(RateError, match=cause):
        Controller.load(path.parent)
