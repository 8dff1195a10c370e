"""Whether int8 is faster depends on the machine, so these tests make up its times and keep everything else real."""

import json
import shutil

import numpy as np
import onnx
import pytest
import torch

from rate_data import load_episode
from rate_policy import Controller
from rate_policy.export import load_network
from rate_policy.folder import read_manifest
from rate_policy.runtime.agreement import LIMITS, tool_error_mm
from rate_policy.runtime.cpu import CpuRuntime, Graph
from rate_policy.runtime.cuda import TorchRuntime
from rate_training.optimise import candidates, optimise
from rate_training.optimise.quantise import quantise_encoder
from support.samples import observation, random_policy

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def optimise_with_quick_int8(policy, episodes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(candidates, "median_ms", lambda call: 1.0 if "int8" in call.args[0].path.name else 2.0)
        patch.setattr(optimise, "network_ms", lambda *_: 100.0)
        patch.setattr(optimise, "step_ms", lambda *_: 100.0)
        patch.setattr(optimise, "has_cuda", lambda: False)
        return optimise.optimise(policy, [episodes])


@pytest.fixture(scope="module")
def optimised(bundled, demonstrations, tmp_path_factory):
    policy = shutil.copytree(
        bundled, tmp_path_factory.mktemp("optimise") / "policy", ignore=shutil.ignore_patterns("runtime")
    )
    return policy, optimise_with_quick_int8(policy, demonstrations)


@pytest.fixture
def copied(optimised, tmp_path):
    return shutil.copytree(optimised[0], tmp_path / "copy")


def edit_record(policy, change):
    path = policy / "runtime/runtime.json"
    record = json.loads(path.read_text())
    change(record)
    path.write_text(json.dumps(record))


def test_the_fastest_candidate_that_agrees_is_kept_and_is_what_loads(task, bundled, demonstrations, optimised):
    policy, result = optimised
    *refused, kept = result.candidates[1:]
    assert kept.agrees and not any(each.agrees for each in refused)
    assert [each.network_ms for each in result.candidates[1:]] == sorted(
        each.network_ms for each in result.candidates[1:]
    )
    assert 0 < kept.action_mm <= 0.2 and kept.contact_mm <= 0.1 and kept.alert <= 0.02
    assert 0 < result.contact_steps_checked < result.steps_checked
    fast, exact, episode = (
        Controller.load(policy),
        Controller.load(bundled),
        load_episode(max(demonstrations.iterdir())),
    )
    assert fast.runtime.name == kept.name == result.runtime
    steps = ((episode.observation(t), episode.touch(t)) for t in range(len(episode)))
    errors = [tool_error_mm(task, fast.step(*step), exact.step(*step)) for step in steps]
    assert 0 < np.median(errors) < LIMITS.contact_mm
    assert not result.holds_rate


def test_a_policy_that_hardly_moves_goes_wholly_into_int8(task, demonstrations, tmp_path):
    random_policy(policy := tmp_path / "policy", task, method="vision", scale=1e-5)
    assert optimise_with_quick_int8(policy, demonstrations).runtime == "cpu int8"
    for part, operation in (("vision", "QLinearConv"), ("transformer", "MatMulInteger")):
        assert operation in {node.op_type for node in onnx.load(policy / f"runtime/{part}.int8.onnx").graph.node}


def test_an_int8_encoder_is_close_on_each_sample_and_right_on_average(task, tmp_path):
    random_policy(policy := tmp_path / "policy", task)
    size, rng = read_manifest(policy).network.vision.size, np.random.default_rng(0)
    # Flat colours, as on a gel. In noise, pooling leaves few negative values for a lost ReLU to let through.
    images = list(np.tile(rng.integers(0, 256, (12, 1, 1, 1, 3), np.uint8), (size, size, 1)))
    quantise_encoder(policy / "view.onnx", tmp_path / "int8.onnx", images)
    graphs = Graph(policy / "view.onnx"), Graph(tmp_path / "int8.onnx")
    exact, fast = (np.array([graph({"camera": each})["view"] for each in images]) for graph in graphs)
    errors = fast - exact
    assert errors.std() < 0.1 * exact.std(axis=0).mean()
    assert np.abs(errors.mean(axis=0)).max() < 0.01 * errors.std()


def test_a_policy_with_a_cadence_goes_into_int8_and_is_checked_on_another_processor(task, demonstrations, tmp_path):
    random_policy(policy := tmp_path / "policy", task, "relative=null", scale=1e-5)
    optimise_with_quick_int8(policy, demonstrations)
    edit_record(policy, lambda record: record["choices"][0].update(processor="elsewhere"))
    assert {path.name for path in policy.glob("runtime/*.onnx")} >= {"view.int8.onnx", "pad_contact.int8.onnx"}
    assert Controller.load(policy).runtime.name.startswith("cpu int8")


def test_a_policy_that_int8_would_spoil_stays_in_full_precision(task, demonstrations, tmp_path):
    random_policy(tmp_path / "policy", task, method="vision", scale=3000.0)
    result = optimise_with_quick_int8(tmp_path / "policy", demonstrations)
    assert [each.agrees for each in result.candidates] == [True, False, False, False]
    assert Controller.load(tmp_path / "policy").runtime.name == "cpu fp32"


def test_a_runtime_from_other_weights_or_a_damaged_one_is_never_used(task, copied, tmp_path, capsys):
    random_policy(tmp_path / "other", task, tiny=False)
    shutil.copytree(copied / "runtime", tmp_path / "other/runtime")
    next(copied.glob("runtime/*.int8.onnx")).write_bytes(b"cut")
    for policy, reason in ((tmp_path / "other", "other weights"), (copied, "damaged")):
        assert Controller.load(policy).runtime.name == "cpu fp32"
        assert reason in capsys.readouterr().err


def test_on_another_processor_the_probes_decide(optimised, copied, capsys, monkeypatch):
    edit_record(copied, lambda record: record["choices"][0].update(processor="elsewhere"))
    assert Controller.load(copied).runtime.name == optimised[1].runtime
    decide = CpuRuntime.decide

    def saturating(runtime, recalled):
        outputs = decide(runtime, recalled)
        return outputs | {"chunk": outputs["chunk"] + 1e-3 * (runtime.name != "cpu fp32")}

    monkeypatch.setattr(CpuRuntime, "decide", saturating)
    assert Controller.load(copied).runtime.name == "cpu fp32"
    assert "here it is off by" in capsys.readouterr().err


@pytest.mark.parametrize("method", ["vision", "context", "rate"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("fp16", 2e-4)])
def test_the_torch_runtime_matches_the_exported_graphs(task, tmp_path, method, device, precision, tolerance):
    random_policy(tmp_path / "policy", task, method=method)
    exact, rng = Controller.load(tmp_path / "policy"), np.random.default_rng(0)
    manifest = read_manifest(tmp_path / "policy")
    fast = Controller(manifest, TorchRuntime(load_network(tmp_path / "policy"), manifest, precision, device))
    for seen in (observation(task, rng) for _ in range(8)):
        np.testing.assert_allclose(fast.step(seen), exact.step(seen), atol=tolerance)
        assert fast.alert == pytest.approx(exact.alert, abs=10 * tolerance)


@NEEDS_GPU
def test_a_gpu_is_chosen_by_itself_for_a_policy_of_the_papers_size(task, demonstrations, tmp_path):
    random_policy(tmp_path / "policy", task, tiny=False, preset="paper", scale=0.001)
    assert optimise.optimise(tmp_path / "policy", [demonstrations]).runtime.startswith("cuda")
    assert Controller.load(tmp_path / "policy", threads=1).runtime.name.startswith("cpu")
