"""The experiment in benchmarks/: its tasks stay frozen, it resumes, and its page says what its logs do."""

import importlib
from dataclasses import replace
from pathlib import Path

import pytest

from rate_bringup.catalogue import find_task
from rate_core.task import load_task
from rate_data import load_episode
from rate_data.trial_log import read_trials, write_trials
from rate_eval.rollouts import evaluate
from rate_policy import Controller
from rate_sim.requirements import UNIVTAC_TASKS
from support.samples import TINY

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


@pytest.mark.parametrize("name", ["usb_insertion", "bottle_cap", "plug_insertion", *UNIVTAC_TASKS])
def test_the_frozen_tasks_still_give_the_experts_logged_trials(name):
    (log,) = BENCHMARKS.glob(f"trials/**/{name}.expert.0.csv")
    logged = read_trials(log)[: 2 if name in UNIVTAC_TASKS else 4]
    again = evaluate(load_task(find_task(name)), {"expert": None}, [trial.seed for trial in logged])
    assert {trial.limit_mm for trial in again} == {trial.limit_mm for trial in logged}
    # Another processor's rounding may send one of them another way.
    alike = [
        (new.seconds, new.max_shear_mm) == pytest.approx((old.seconds, old.max_shear_mm), rel=0.03)
        for new, old in zip(again, logged, strict=True)
    ]
    assert sum(alike) >= len(logged) - 1


def test_the_page_has_the_logs_tables(script):
    page = script("results_page")
    text = page.PAGE.read_text()
    assert all(f"<!-- table: {name} -->" in text for name in page.TABLES)
    assert page.fill(text) == text


def test_pooled_cells_pair_by_task_and_seed(script, monkeypatch, tmp_path):
    cells, page = script("cells"), script("results_page")
    (trial, *_) = read_trials(BENCHMARKS / "trials/usb_insertion.expert.0.csv")
    monkeypatch.setattr(cells, "TRIALS", tmp_path)
    for task in cells.TASKS:
        for policy in ("rate", "tactile"):  # they succeed alike, on one task alone, but for one more of rate's
            won = [task == cells.CAP or (policy, task, seed) == ("rate", cells.USB, 0) for seed in range(10)]
            rows = ({"task": task, "policy": policy, "seed": seed, "success": each} for seed, each in enumerate(won))
            write_trials(page.default(task, policy).log, (replace(trial, **row) for row in rows))
    assert page.differences_table()[1][-3:] == ["+3.3", "-7.4 to +13.7", "1"]


def test_the_alert_is_scored_on_held_out_episodes_alone(script, bundled, demonstrations, monkeypatch):
    quality, (held_out, *_) = script("alert_quality"), sorted(demonstrations.iterdir())
    controller = Controller.load(bundled)
    monkeypatch.setitem(controller.manifest.training, "validation_episodes", [held_out.name])
    monkeypatch.setattr(quality.Controller, "load", lambda *_, **__: controller)
    scores = quality.alert_quality(bundled, demonstrations)
    assert scores["head"] < scores["constant"] and scores["false_alarms"] < scores["benign_steps"] / 10
    steps = len(load_episode(held_out))
    assert 0 < scores["benign_steps"] < steps

    monkeypatch.setattr(quality, "_predict", lambda *_: [1.0] * steps)
    alarmist = quality.alert_quality(bundled, demonstrations)
    assert alarmist["head"] > scores["constant"] and alarmist["false_alarms"] == scores["benign_steps"]


def test_a_cell_runs_once_and_logs_its_name_and_training_seed(script, monkeypatch, tmp_path):
    cells, experiment = script("cells"), script("experiment")
    monkeypatch.setattr(cells, "TRIALS", tmp_path / "trials")
    brief = (f"{stage}.steps=2" for stage in ("static", "probe", "act", "risk", "adapter"))
    monkeypatch.setitem(cells.RECIPES, "rate-plain", cells.Recipe("rate-plain", overrides=(*TINY, *brief)))
    monkeypatch.setattr(experiment, "DEMONSTRATIONS", 2)
    monkeypatch.setattr(experiment, "TEST_SEEDS", [7])
    monkeypatch.setattr("sys.argv", ["", "--work", str(tmp_path / "work"), "usb*.rate-plain.0"])
    experiment.main()
    cell = cells.Cell(cells.USB, "rate-plain")
    assert [(trial.policy, trial.train_seed, trial.seed) for trial in read_trials(cell.log)] == [("rate-plain", 0, 7)]
    written = cell.log.stat().st_mtime_ns
    experiment.main()
    assert cell.log.stat().st_mtime_ns == written
