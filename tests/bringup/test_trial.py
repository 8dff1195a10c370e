"""`rate trial`, with its answers piped in."""

import json
import shutil
import subprocess

import pytest

from rate_bringup.catalogue import find_task
from rate_core.images import decode_file
from rate_data.trial_log import read_trials
from support.commands import HEADLESS, PATIENCE_S, RATE, rate
from support.emulator import Emulator
from support.hardware import write_rig
from support.policy_server import hold_still, serving
from support.running_rig import stretch_deadlines
from support.samples import random_policy


def trial(answers, *words):
    command = [*RATE, "trial", *map(str, words), *HEADLESS, "--json"]
    result = subprocess.run(command, input=answers, capture_output=True, text=True, timeout=2 * PATIENCE_S)
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    return json.loads(result.stdout), result.stderr


def brief_task(folder):
    (folder / "task.yaml").write_text(
        find_task("usb_insertion").read_text().replace("max_seconds: 12", "max_seconds: 1")
    )
    return folder / "task.yaml"


@pytest.fixture
def server():
    with serving(hold_still) as address:
        yield address


def test_a_blind_trial_is_interrupted_resumed_and_ends_in_a_report(bundled, server, tmp_path):
    (tmp_path / "zebra.yaml").write_text(f"address: {server}\nactions: absolute")
    out = tmp_path / "out"
    words = [
        brief_task(tmp_path),
        shutil.copytree(bundled, tmp_path / "yak"),
        tmp_path / "zebra.yaml",
        "latency_ms:=200",
        "--trials=2",
        "--out",
        out,
    ]
    # One trial is repeated and judged. The next is run, but the operator leaves before judging it.
    first, said = trial("\nr\n\nmaybe\ny\no\n\n", *words)
    assert first == {"results": [], "remaining": 3}
    assert "policies" in rate("trial", *words[:2], *words[3:], expect=2).stderr
    (earlier,) = read_trials(out / "trials.csv")
    assert (
        decode_file((out / "overlay.png").read_bytes()).shape
        == decode_file((out / "conditions/1.png").read_bytes()).shape
    )

    result, more = trial("\nn\n" * 3, *words)
    assert "Timing how long" in said
    assert "Trial 2 of 4" in more and not any(name in said + more for name in ("yak", "zebra", "ws:", "server"))
    trials = read_trials(out / "trials.csv")
    assert trials[0] == earlier and earlier.success
    assert sorted((each.policy[-1], each.trial, each.seed % 10) for each in trials) == [
        (p, n, n - 1) for p in "kl" for n in (1, 2)
    ]
    assert all(0.3 < each.max_depth_mm < 0.8 and each.ending == "timeout" for each in trials)
    assert len({each.bag for each in trials}) == 4 and all(
        (out / each.bag / "metadata.yaml").exists() for each in trials
    )
    assert [row["trials"] for row in result["results"]] == [2, 2] and result["comparisons"][0]["pairs"] == 2
    assert "2 more were begun, and then repeated" in (out / "report.html").read_text()


def test_on_the_rig_the_arm_moves_only_during_a_trial(task, recordings, daimons, tmp_path, monkeypatch):
    stretch_deadlines(monkeypatch)
    random_policy(tmp_path / "policy", task, simulated=False, velocity=0.1)
    with Emulator(task.home) as emulator:
        rig = write_rig(tmp_path / "rig.yaml", emulator, recordings, daimons)
        words = [
            brief_task(tmp_path),
            tmp_path / "policy",
            "robot_ip:=127.0.0.1",
            f"rig:={rig}",
            "--trials=1",
            "--out",
            tmp_path,
        ]
        assert trial("q\n", *words)[0]["remaining"] == 1
        assert emulator.writes == []
        assert trial("\nyes\n", *words)[0]["results"][0]["successes"] == 1
        assert emulator.writes and emulator.state == 4
    assert read_trials(tmp_path / "trials.csv")[0].seed is None


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("bundled robot_ip:=127.0.0.1 nodes:=arm", "trained in simulation"),
        ("bundled bundled", "each once"),
        ("bundled record:=x", "cannot take"),
    ],
)
def test_what_cannot_be_tried_is_refused_before_anything_starts(tmp_path, words, cause):
    assert cause in rate("trial", "usb_insertion", *words.split(), "--out", tmp_path, expect=2).stderr
