import pytest
import yaml

from rate_bringup.catalogue import find_task
from rate_core import RateError
from rate_core.rig import load_rig
from rate_core.task import load_task

TEXT = find_task("usb_insertion").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("rate_hz: 20", "rate_hz: '20.0'")
        .replace("version: 1", "version: '1'")
        .replace("0.0809", "809e-4")
        .encode(),
    ],
    ids=["crlf", "bom", "utf-16", "spelt numbers"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, task, saved):
    (tmp_path / "task.yaml").write_bytes(saved)
    assert load_task(tmp_path / "task.yaml") == task


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no `key: value` lines"),
        (TEXT + "rate_hz: 30\n", "'rate_hz' appears twice"),
        (TEXT.replace("cameras:", "camera:"), "did you mean 'cameras'"),
        (TEXT.replace("rate_hz: 20", "rate_hz: 0"), "rate_hz: Input should be greater"),
        (TEXT.replace("rate_hz: 20", "rate_hz: .nan"), "rate_hz"),
        (TEXT.replace("max_seconds: 12", "max_seconds: yes"), "cannot be true or false"),
        (TEXT.replace("version: 1", "version: 2"), "Upgrade"),
        (TEXT.replace("0.8717", "50"), "joint4 is 50.0, outside"),
        (TEXT.replace("home: [0.0, ", "home: ["), "7 positions for 8 joints"),
        (TEXT.replace("[head, wrist]", "[head, head]"), "appears twice"),
        (TEXT.replace("  depth_limit", "\tdepth_limit"), "line"),
        ("a: &a [1]\nb: *a\n", "aliases"),
        ("a: " + "[" * 5000, "nested more than"),
        (TEXT + "#" * 70000, "larger than 64 KiB"),
    ],
    ids=lambda value: value if len(value) < 35 else "",
)
def test_a_wrong_task_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "task.yaml").write_text(text)
    with pytest.raises(RateError, match=cause):
        load_task(tmp_path / "task.yaml")


def test_a_rig_renames_only_what_it_lists(tmp_path, task):
    (tmp_path / "rig.yaml").write_text("version: 1\ntopics: {/joint_states: /xarm/joint_states}\n")
    rig = load_rig(tmp_path / "rig.yaml", task)
    assert (rig.topic("/joint_states"), rig.topic("/rate/alert")) == ("/xarm/joint_states", "/rate/alert")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"topics": {"/joint_state": "/a"}}, "unknown topics: /joint_state"),
        ({"topics": {"/tactile/left/depth": "/tactile/right/depth"}}, "two topics the name"),
        ({"topics": {"/joint_states": "not a topic"}}, "should match"),
        ({"limits": {"joint_speed": 180}}, "less than or equal to 3.14"),
    ],
)
def test_a_wrong_rig_file_names_its_fault(tmp_path, task, values, cause):
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump({"version": 1} | values))
    with pytest.raises(RateError, match=cause):
        load_rig(tmp_path / "rig.yaml", task)
