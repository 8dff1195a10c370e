"""`rate replay` of evaluations, bags and episodes."""

import re
import shutil

import numpy as np
import pytest

from rate_bringup.catalogue import find_task
from rate_core import RateError
from rate_data import load_episode
from rate_data.marks import read_marks
from rate_data.trial_log import read_trials
from rate_web.replay.sources import find_items
from support.browser import Tab, address_of
from support.commands import RATE, Running, rate

OWN_POLICIES = """
import numpy as np

class Wanderer:
    def __init__(self, task):
        self.robot = task.require_robot()

    def reset(self):
        pass

    def step(self, observation):
        return observation.state + np.append(self.robot.joint_step(observation.state, [0, 0, -0.005, 0, 0, 0]), 0)

class Idler(Wanderer):
    def step(self, observation):
        return observation.state
"""


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    """Three policies have four seconds each. Two of them are deleted afterwards."""
    folder = tmp_path_factory.mktemp("evaluation")
    (folder / "own.py").write_text(OWN_POLICIES)
    (folder / "task.yaml").write_text(find_task("usb_insertion").read_text().replace("seconds: 12", "seconds: 4"))
    policies = ["bundled", f"{folder}/own.py:Wanderer", f"{folder}/own.py:Idler"]
    said = rate("eval", folder / "task.yaml", *policies, "--episodes", 1, "--out", folder / "out").stdout
    (folder / "own.py").unlink()
    return folder / "out", said


def test_an_evaluation_says_how_each_trial_failed_and_repeats_it_without_its_policy(evaluation, tmp_path):
    out, said = evaluation
    trials = read_trials(out / "trials.csv")
    assert [trial.cause for trial in trials[1:]] == ["workspace guard", "never made contact"]
    assert "1 failed: workspace guard" in said and "never made contact" in (out / "report.html").read_text()
    for trial, item in zip(trials, find_items(out, None, None), strict=True):
        opened = item.open(tmp_path / "repeated.hdf5")
        with load_episode(opened.episode) as episode:
            assert len(episode) == round(20 * trial.seconds) and not opened.warning
            assert episode.extras["true_force"].max() == pytest.approx(trial.max_force_n, rel=0.3)
        assert (opened.alerts is not None) == (trial.policy == "bundled")


def test_it_plots_what_a_policy_would_have_done_and_its_residual_and_keeps_edits(demonstrations, tmp_path):
    first, second = (shutil.copy(path, tmp_path) for path in sorted(demonstrations.glob("*.hdf5"))[:2])
    (tmp_path / "z <b>.hdf5").write_text("cut")
    with Running(*RATE, "replay", tmp_path, "--policy", "bundled") as running, Tab(address_of(running)) as tab:
        charts = tab.draw()["charts"]
        assert all(word in charts for word in ("label", "predicted alert", "guard limit 1.5", "contact force"))
        heights = [
            [float(point.split(",")[1]) for point in points.split()]
            for points in re.findall(r'class="residual" points="([^"]*)"', charts)
        ]
        assert len(heights) == 3 and np.ptp(heights) > 0
        pictures = tab.regions["pictures"]
        assert pictures.count("<img") == 4 and tab.draw(step=10**9)["pictures"] != pictures
        tab.send("trim", span_s=[1, 1])
        assert "No span is selected" in tab.draw()["notice"]
        tab.send("choose", "1")
        running.wait_for(lambda: 'data-item="1"' in tab.draw()["timeline"])
        for action, span_s in (("trim", [1e300, 1]), ("benign", [2, 3]), ("risky", [-5, 1])):
            tab.send(action, span_s=span_s)
        tab.send("unmark", "40 60 benign")
        tab.send("choose", "2")
        running.wait_for(lambda: "z &lt;b&gt;.hdf5 cannot be read" in tab.draw()["notice"])
        assert running.stop() == 0
    marks = read_marks(episode := load_episode(second))
    assert marks.kept(len(episode)) == range(20, len(episode)) and not read_marks(load_episode(first)).spans
    assert [(span.start, span.end, span.label) for span in marks.spans] == [(0, 20, "risky")]


def test_what_cannot_be_replayed_is_refused_with_its_cause(evaluation, tmp_path):
    for source, cause in ((tmp_path / "absent", "does not exist"), (tmp_path, "nothing to replay")):
        with pytest.raises(RateError, match=cause):
            find_items(source, None, None)
    shutil.copy(evaluation[0] / "trials.csv", tmp_path)
    with pytest.raises(RateError, match="cannot be read"):
        find_items(tmp_path, None, None)[0].open(tmp_path / "scratch")
