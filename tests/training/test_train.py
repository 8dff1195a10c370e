import json
import shutil
import signal
import sys
from collections import Counter

import numpy as np
import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rate_core import RateError
from rate_data.exclusions import find_episodes
from rate_policy import Controller
from rate_policy.export import load_network
from rate_policy.folder import read_manifest
from rate_policy.networks.rate import RateNetwork
from rate_training import loop, stage_runner
from rate_training import train as training
from rate_training.dataset import Dataset
from rate_training.episode_arrays import contact_pose
from rate_training.methods import METHODS
from rate_training.settings import TO_THE_LETTER, load_settings
from rate_training.stages.act import shift
from rate_training.stages.contrastive import ContrastiveStage
from rate_training.stages.risk import RiskStage
from rate_training.train import train
from support.commands import Running
from support.samples import TINY, observation, tiny_settings, write_episodes

STAGES = {
    "vision": ["act"],
    "tactile": ["static", "act"],
    "vital": ["contrastive", "act"],
    "alert-discrete": ["static", "act", "probe"],
    "alert-continuous": ["static", "act", "probe"],
    "alert-transition": ["static", "act", "probe"],
    "context": ["static", "act", "risk", "adapter"],
    "rate-plain": ["static", "act", "probe", "risk", "adapter"],
    "rate": ["static", "act", "probe"],
}


@pytest.fixture(scope="module")
def episodes(task, tmp_path_factory):
    return write_episodes(tmp_path_factory.mktemp("episodes"), task)


@pytest.fixture(scope="module")
def rows(task, episodes, tmp_path_factory):
    """Every method trained into one run folder, each policy copied out, and each method's figures."""
    run, copies = tmp_path_factory.mktemp("run"), tmp_path_factory.mktemp("copies")
    figures = {}
    for method in METHODS:
        result = train(task, [episodes], run, method, tiny_settings())
        shutil.copytree(result.policy, copies / method)
        figures[method] = result.validation
    return run, copies, figures


def weights(policy):
    return safetensors.torch.load_file(policy / "weights.safetensors")


@pytest.mark.parametrize("method", STAGES)
def test_each_row_runs_its_stages_and_gives_a_working_policy(task, rows, method):
    _, copies, figures = rows
    assert list(figures[method]) == STAGES[method]
    controller = Controller.load(copies / method)
    assert np.isfinite(controller.step(observation(task, np.random.default_rng(0)))).all()
    assert (
        (controller.alert is not None)
        == (method in ("rate", "rate-plain"))
        == any("alert" in stage for stage in figures[method].values())
    )


def test_rows_share_stages_and_no_policy_is_overwritten(rows):
    run, copies, _ = rows
    names = [path.name.split("-")[0] for path in (run / "stages").iterdir()]
    assert Counter(names) == {
        "static": 1,
        "contrastive": 1,
        "probe": 3,
        "act": 7,
        "risk": 2,
        "adapter": 2,
    }
    assert len(list(run.glob("policy*"))) == len(METHODS)
    assert len({weights(copies / method)["act.head.weight"].sum().item() for method in METHODS}) == 7


def test_vital_starts_act_from_both_pretrained_encoders_and_tunes_them(rows):
    run, copies, _ = rows
    pretrained, tuned = weights(next(run.glob("stages/contrastive-*"))), weights(copies / "vital")
    for name, prefix in (("vision.conv1.weight", "act."), ("tactile.backbone.conv1.weight", "")):
        assert not torch.equal(tuned[prefix + name], pretrained[name])
    # Batch norm counts the batches that it has seen: three in each stage.
    assert tuned["act.vision.bn1.num_batches_tracked"] == tuned["tactile.backbone.bn1.num_batches_tracked"] == 6


@pytest.mark.parametrize(("length", "gap"), [(100, 10), (30, 4), (3, 0)])
def test_contrastive_samples_are_spaced_steps_of_one_episode(task, tmp_path, length, gap):
    settings = tiny_settings("contrastive={steps: 1, batch: 200, rate: 1}")
    data = Dataset(task, sorted(write_episodes(tmp_path, task, 3, length).glob("*.hdf5")), settings, tmp_path)
    stage = ContrastiveStage(data, settings, RateNetwork(task, settings.network, METHODS["vital"].parts(settings)))
    steps = stage.draw(np.random.default_rng(0))
    assert steps.shape == (200, 7) and np.diff(steps).min() == gap and np.isin(steps, data.training).all()
    assert (data.first[steps] == data.first[steps[:, :1]]).all()


def test_the_encoders_stand_still_while_our_additions_are_learned(task, episodes, tmp_path):
    def trained(steps, share):
        settings = tiny_settings("act.cosine=false", f"relative.share={share}", steps=steps)
        settings = tiny_settings().model_copy(update={"act": settings.act, "relative": settings.relative})
        return weights(train(task, [episodes], tmp_path, "rate", settings).policy)

    before, after = trained(2, 0.1), trained(4, 0.5)  # each has two steps in which everything learns
    changed = {name for name, value in before.items() if not torch.equal(value, after[name])}
    learned = {name.split(".")[1] for name in changed if name.startswith("act.")}
    assert learned == {"state_projection", "encoder", "decoder", "head"}
    for name in ("relative.weight", "adapter.output.weight"):
        assert after[name].any() and not before[name].any()
    assert {"history.fuse.weight", "alert_head.layers.0.weight"} <= changed


def test_our_additions_go_to_rate_alone(rows):
    _, copies, _ = rows
    manifests = [read_manifest(copies / method) for method in METHODS]
    for part in ("relative", "cadence", "history", "relative_gripper"):
        assert [each.method for each in manifests if getattr(each.parts, part)] == ["rate"]
    assert not any(each.wiggle_mm for each in manifests)


@pytest.mark.parametrize("adapted", ["rate-plain", "context"])
def test_adaptation_changes_only_the_adapter(rows, adapted):
    run, copies, _ = rows
    after, base = (
        weights(copies / adapted),
        weights(copies / ("tactile" if adapted == "context" else "alert-continuous")),
    )
    assert all(torch.equal(value, after[name]) for name, value in base.items())
    risks = [weights(stage) for stage in run.glob("stages/risk-*")]
    assert any(all(torch.equal(risk[n], after[n]) for n in after if n.startswith("risk.")) for risk in risks)
    assert not torch.equal(after["risk.contact.encoder.fc.weight"], after["tactile.fc.weight"])  # its warm start
    assert after["adapter.output.weight"].abs().sum() > 0


def test_a_row_is_the_same_trained_alone_and_differs_by_seed(task, episodes, rows, tmp_path, every_core):
    expected = (rows[1] / "rate/weights.safetensors").read_bytes()
    alone = [train(task, [episodes], tmp_path / str(seed), "rate", tiny_settings(f"seed={seed}")) for seed in (0, 1)]
    assert [(result.policy / "weights.safetensors").read_bytes() == expected for result in alone] == [True, False]


def test_training_logs_to_tensorboard(rows):
    log = EventAccumulator(str(next(rows[0].glob("stages/risk-*")))).Reload()
    assert {"training/loss", "validation/rgb"} <= set(log.Tags()["scalars"])


def test_a_run_killed_in_any_stage_resumes_to_the_same_policy(task, episodes, rows, tmp_path, monkeypatch):
    # First a process kills itself outright in the middle of ACT, having saved after every step.
    script = """
import os, signal, rate_training.loop as loop, rate_bringup.cli as cli
def dying(steps, label, *_):
    for step in steps:
        if "act" in label and step == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        yield step
loop.track, loop.CHECKPOINT_INTERVAL_S = dying, -1
cli.main()
"""
    words = ["train", "usb_insertion", episodes, "--steps=3", "--out", tmp_path, *(f"--set={each}" for each in TINY)]
    with Running(sys.executable, "-c", script, *words, "--method=rate-plain") as run:
        assert run.wait() == -signal.SIGKILL
    ran = []

    def interrupted(steps, label, *_):
        for step in steps:
            if steps.start == 0 and step == 2:
                raise KeyboardInterrupt
            ran.append((label.split()[-1].strip("()"), step))
            yield step

    monkeypatch.setattr(loop, "track", interrupted)
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", -1)
    later = STAGES["rate-plain"][2:]
    for _ in later:
        with pytest.raises(KeyboardInterrupt):
            train(task, [episodes], tmp_path, "rate-plain", tiny_settings())
    resumed = train(task, [episodes], tmp_path, "rate-plain", tiny_settings()).policy
    assert ran == [("act", 2), *((stage, step) for stage in later for step in range(3))]
    assert (resumed / "weights.safetensors").read_bytes() == (rows[1] / "rate-plain/weights.safetensors").read_bytes()


def test_the_papers_choices_train_and_tune_the_tactile_encoder_but_not_its_norms(task, episodes, tmp_path):
    settings = load_settings("small", TO_THE_LETTER, TINY[:2], 2)
    network = load_network(train(task, [episodes], tmp_path, "rate", settings).policy)
    static = weights(next(tmp_path.glob("stages/static-*")))
    assert not torch.equal(network.tactile.fc.weight, static["encoder.fc.weight"])
    assert torch.equal(network.tactile.backbone.bn1.running_mean, static["encoder.backbone.bn1.running_mean"])
    assert not network.normaliser.relative.any()
    assert (network.relative, read_manifest(tmp_path / "policy").wiggle_mm) == (None, 0)
    assert not network.cadence


def test_validation_holds_out_whole_episodes_and_windows_stay_inside_theirs(task, episodes, tmp_path):
    data = Dataset(task, find_episodes(episodes), tiny_settings(), tmp_path)
    assert len(data.validation) == 14
    assert not set(data.first[data.training]) & set(data.first[data.validation])
    steps, valid = data.shifted(np.array([15, 26]), [-4, 0, 4])
    assert steps.tolist() == [[14, 15, 19], [22, 26, 27]]
    assert valid.tolist() == [[False, True, True], [True, True, False]]


def test_a_copy_of_an_episode_is_left_out(task, episodes, tmp_path):
    paths = [*find_episodes(episodes), shutil.copy(episodes / "0.hdf5", tmp_path / "copy.hdf5")]
    assert len(Dataset(task, paths, tiny_settings(), tmp_path)) == 4 * 14


def test_new_data_is_never_served_old_stages(task, tmp_path):
    for seed in (0, 1):
        train(task, [write_episodes(tmp_path / "data", task, seed=seed)], tmp_path / "run", "vision", tiny_settings())
    assert len(list(tmp_path.glob("run/stages/act-*"))) == 2


def test_unfit_data_is_refused(task, episodes, tmp_path):
    with pytest.raises(RateError, match="rate_hz"):
        train(task.model_copy(update={"rate_hz": 30}), [episodes], tmp_path, "rate", tiny_settings())
    with pytest.raises(RateError, match="two episodes"):
        train(task, [write_episodes(tmp_path / "one", task, count=1)], tmp_path, "rate", tiny_settings())


def test_the_contact_pose_follows_the_patch():
    depth = np.zeros((2, 5, 5))
    depth[1, :, 4] = 1.0
    nothing, (x, y, _, elongation, diagonal) = contact_pose(depth)
    assert not nothing.any()
    assert (x, y, diagonal) == pytest.approx((1, 0, 0), abs=0.02)
    assert elongation < -0.4


def test_a_shift_moves_each_image_by_its_own_pixels_and_repeats_the_border():
    images = torch.arange(9, dtype=torch.uint8).reshape(3, 3, 1).expand(1, 2, 3, 3, 3)
    moved = shift(images, torch.tensor([[[0, 1], [-1, 0]]]))[0, ..., 0]
    assert moved.tolist() == [[[1, 2, 2], [4, 5, 5], [7, 8, 8]], [[0, 1, 2], [0, 1, 2], [3, 4, 5]]]


def test_the_risk_stage_draws_every_step_equally_and_encodes_each_frame_once(task, episodes, tmp_path):
    settings = tiny_settings("risk.batch=7")
    data, network = (
        Dataset(task, find_episodes(episodes), settings, tmp_path),
        RateNetwork(task, settings.network, METHODS["rate-plain"].parts(settings)),
    )
    stage = RiskStage(data, settings, network.risk, network.alert_head, "continuous").eval()
    stage.prepare()
    rng = np.random.default_rng(0)
    steps, counts = np.unique([stage.draw(rng) for _ in range(4000)], return_counts=True)
    assert steps.tolist() == stage.usable(data.training).tolist()
    assert counts.max() < 1.3 * counts.min()
    windows, _ = data.shifted(stage.draw(rng), settings.network.history.offsets())
    separately = network.risk.contact(data.get("tactile", windows.ravel())).unflatten(0, windows.shape)
    torch.testing.assert_close(stage.encode_windows(windows), separately)


def test_a_stage_from_other_code_is_not_reused(task, episodes, tmp_path, monkeypatch):
    for digest in ("one", "one", "two"):
        for module in (stage_runner, training):
            monkeypatch.setattr(module, "code_digest", lambda digest=digest: digest)
        train(task, [episodes], tmp_path, "vision", tiny_settings())
    assert len(list(tmp_path.glob("stages/act-*"))) == len(list(tmp_path.glob("policy*"))) == 2


def test_training_again_keeps_an_edit_unless_that_setting_is_given_anew(task, episodes, tmp_path):
    def horizon(*overrides):
        return read_manifest(
            train(task, [episodes], tmp_path, "vision", tiny_settings(*overrides)).policy
        ).aggregation.horizon

    assert horizon() == 2
    path = tmp_path / "policy/policy.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"aggregation": {"horizon": 5, "decay": 0}}))
    assert (horizon(), len(list(tmp_path.glob("policy*")))) == (5, 1)
    assert (horizon("seed=1"), horizon("aggregation.horizon=3")) == (5, 3)


def test_the_images_proportions_are_recorded_and_never_mixed_unless_that_is_meant(task, episodes, rows, tmp_path):
    assert read_manifest(rows[1] / "rate").image_sizes["tactile.left"] == (32, 24)
    folders = [episodes, write_episodes(tmp_path / "wide", task, count=1, seed=1, width=48)]
    with pytest.raises(RateError, match=r"cameras\.head is 48x24"):
        train(task, folders, tmp_path, "vision", tiny_settings())
    assert not read_manifest(
        train(task, folders, tmp_path, "vision", tiny_settings("any_aspect=true")).policy
    ).image_sizes


def test_a_task_may_use_only_some_of_the_episodes_sensors(task, episodes, tmp_path):
    fewer = task.model_copy(update={"cameras": ("wrist",), "tactile": ("right",)})
    controller = Controller.load(train(fewer, [episodes], tmp_path, "rate", tiny_settings()).policy)
    assert np.isfinite(controller.step(observation(fewer, np.random.default_rng(0)))).all()
