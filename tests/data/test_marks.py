"""Trims, marked spans and the operator's pauses."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rate_core import RateError
from rate_data import load_episode
from rate_data.episode_writer import write_episode
from rate_data.lerobot_export import export_dataset
from rate_data.marks import NO_MARKS, LabelledSpan, Marks, read_marks
from rate_data.pauses import training_steps
from rate_training.dataset import Dataset
from support.samples import observation, tiny_settings, touch, write_episodes

MOVES = [0, 1, 1] + [0] * 30 + [1] + [0] * 6  # a long pause, and a short one


def write_take(path, task, *, operator=True):
    rng = np.random.default_rng(0)
    with write_episode(path, task, simulated=True, source="test") as writer:
        for step, turned in enumerate(np.cumsum(MOVES)):
            action = np.array(task.home) + 0.01 * turned * np.eye(8)[0]
            writer.append(step, observation(task, rng), touch(task, rng), action, operator=operator)
    return load_episode(path)


def test_only_an_operators_long_pauses_are_cut_and_no_move_is_lost(task, tmp_path):
    take, scripted = write_take(tmp_path / "a.hdf5", task), write_take(tmp_path / "b.hdf5", task, operator=False)
    assert training_steps(take, NO_MARKS).tolist() == [*range(13), *range(33, 40)]
    assert len(training_steps(take, NO_MARKS, None)) == len(training_steps(scripted, NO_MARKS)) == 40


def test_training_and_export_follow_the_marks_whenever_they_change(task, tmp_path):
    folder = write_episodes(tmp_path / "data", task, count=1)
    take = write_take(folder / "take.hdf5", task)

    def dataset(*overrides):
        return Dataset(task, [take.path, folder / "0.hdf5"], tiny_settings(*overrides), tmp_path / "run")

    assert [len(dataset()), len(dataset("longest_pause_s=null"))] == [20 + 14, 40 + 14]
    (folder / "take.marks.yaml").write_text(
        "version: 1\ntrim: {start: 2, end: 36}\nspans:\n"
        "- {start: 0, end: 40, label: benign}\n- {start: 33, end: 35, label: risky}"
    )
    data, steps = dataset(), [*range(2, 13), 33, 34, 35]
    np.testing.assert_allclose(data.get("state", np.arange(14)), take.state[steps], rtol=1e-6)
    assert data.last[0] == 13 and data.alerts("continuous")[:14].tolist() == [0] * 11 + [1, 1, 0]
    export_dataset(folder, tmp_path / "exported")
    assert json.loads((tmp_path / "exported/meta/info.json").read_text())["total_frames"] == 14 + 34


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version: 1\ntrim: {start: 5, end: 41}", "marks up to step 41"),
        ("version: 1\ntrim: {start: 5, end: 5}", "end must be greater"),
        ("version: 1\nspans: [{start: 1, end: 2, label: odd}]", "'risky' or 'benign'"),
        ("version: 2", "format version 2"),
    ],
)
def test_marks_that_do_not_fit_are_an_error(task, tmp_path, text, cause):
    (tmp_path / "take.marks.yaml").write_text(text)
    with pytest.raises(RateError, match=cause):
        read_marks(write_take(tmp_path / "take.hdf5", task))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 9), st.sampled_from(["risky", "benign"]))))
def test_each_step_has_the_last_label_that_covers_it(spans):
    marks = Marks(version=1, spans=[LabelledSpan(start=at, end=at + count, label=label) for at, count, label in spans])
    for step, severity in enumerate(marks.severities(20)):
        labels = [label for at, count, label in spans if at <= step < at + count]
        assert severity == (labels[-1] == "risky") if labels else np.isnan(severity)
