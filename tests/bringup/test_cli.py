import base64
import io
import re
import shutil
from dataclasses import replace

import av
import pytest
from mcap.reader import make_reader

from rate_bringup.catalogue import find_policy, find_task
from rate_core.task import load_task
from rate_data.trial_log import read_trials
from rate_eval.rollouts import evaluate
from rate_policy.folder import MANIFEST, read_manifest
from support.commands import rate, rate_json


def test_the_demo_inserts_the_plug_over_topics_exactly_as_a_rollout_does(tmp_path):
    (row,) = rate_json("demo", "--out", tmp_path / "demo", "--episodes", 2)["results"]
    assert (row["task"], row["policy"], row["trials"]) == ("usb_insertion", "bundled", 2)
    trials = read_trials(tmp_path / "demo/trials.csv")
    assert trials[0].success
    rate("eval", "usb_insertion", "bundled", "--episodes", 2, "--out", tmp_path / "eval")
    assert trials == [replace(trial, bag="") for trial in read_trials(tmp_path / "eval/trials.csv")]

    steps = round(20 * trials[0].seconds)
    with (tmp_path / "demo/bags/episode_0000/episode_0000_0.mcap").open("rb") as file:
        summary = make_reader(file).get_summary()
    counts = {summary.channels[key].topic: count for key, count in summary.statistics.channel_message_counts.items()}
    assert {counts[topic] for topic in ("/rate/alert", "/rate/command", "/tactile/left/shear", "/joint_states")} == {
        steps
    }

    page = (tmp_path / "demo/report.html").read_text()
    assert not re.search(r"""(src|href)=["'](?!data:)""", page)
    assert page.count("<polyline") == 2
    video = base64.b64decode(re.search(r'data:video/mp4;base64,([^"]+)', page)[1])
    assert len(list(av.open(io.BytesIO(video)).decode(video=0))) == steps


@pytest.mark.parametrize("name", ["usb_insertion", "bottle_cap", "plug_insertion"])
def test_each_bundled_policy_is_rate_without_a_wiggle_and_is_small_and_good(name):
    task = load_task(find_task(name))
    manifest = read_manifest(policy := find_policy("bundled", task))
    assert (manifest.method, manifest.wiggle_mm) == ("rate", 0)
    assert sum((policy / file).stat().st_size for file in (MANIFEST, *manifest.files)) <= 5_000_000
    trials = evaluate(task, {"bundled": policy}, range(800, 810))
    assert sum(trial.success for trial in trials) >= 7  # a policy at 95% falls below this once in a thousand


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("eval usb bundled", "usb_insertion."),
        ("eval {wrong} bundled", "did you mean 'rate_hz'"),
        ("collect {wrong} --out {tmp}/out", "did you mean 'rate_hz'"),
        ("eval usb_insertion {tmp}/absent", "There is no policy"),
        ("eval usb_insertion {tmp}/damaged", "action.onnx is not the file"),
        ("run usb_insertion policy:={tmp}/damaged", "action.onnx is not the file"),
        ("run {other}", "made for other sensors"),
        ("run usb_insertion polcy:=expert", "not a launch argument"),
        ("run usb_insertion nodes:=arm,eyes", "Choose among"),
        ("run usb_insertion episodes:=-1", "whole number"),
        ("run usb_insertion record:={wrong}/bags", "Cannot record into"),
        ("import usb_insertion {tmp}/damaged --out {tmp}/out", "Nothing could be imported"),
        ("train usb_insertion {tmp} --out {tmp}/run", "no episodes"),
        ("train usb_insertion {tmp} --out {tmp}/run --method act", "Choose one of vision"),
        ("demo --out {wrong}/out", "Not a directory"),
    ],
)
def test_bad_input_exits_2_with_its_cause(bundled, tmp_path, words, cause):
    text = find_task("usb_insertion").read_text()
    (tmp_path / "wrong.yaml").write_text(text.replace("rate_hz", "rate"))
    (tmp_path / "other.yaml").write_text(text.replace("[head, wrist]", "[head]"))
    (shutil.copytree(bundled, tmp_path / "damaged") / "action.onnx").write_bytes(b"")
    paths = {"tmp": tmp_path, "wrong": tmp_path / "wrong.yaml", "other": tmp_path / "other.yaml"}
    assert cause in rate(*words.format(**paths).split(), expect=2).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("eval bottle_cap {bundled}", "add --any-task"),
        ("run bottle_cap policy:={bundled}", "trained for the task usb_insertion"),
        ("eval usb_insertion bundled --episodes 100000 --out /proc/self", "Cannot write to /proc/self"),
        ("univtac bundled --out {tmp}/RATE", "is for bottle_cap"),
    ],
)
def test_what_would_give_a_wrong_result_or_none_is_refused_at_once(bundled, tmp_path, words, cause):
    assert cause in rate(*words.format(bundled=bundled, tmp=tmp_path).split(), expect=2).stderr
