"""`rate benchmark`, on this machine and on a Dask cluster."""

from dataclasses import replace

import pytest
from distributed import LocalCluster

from rate_bringup.catalogue import find_task
from rate_data.trial_log import Trial, read_trials
from rate_eval.benchmark.job import Job
from rate_eval.benchmark.summary import summarise
from support.commands import rate, rate_json
from support.samples import TINY


@pytest.fixture
def brief(tmp_path):
    """A task whose failures are over quickly."""
    text = find_task("grasp_classify_sim").read_text().replace("max_seconds: 15", "max_seconds: 1.5")
    (path := tmp_path / "brief.yaml").write_text(text)
    return path


def test_it_trains_scores_and_resumes_and_never_mixes_settings(brief, tmp_path):
    out = tmp_path / "out"
    words = ["benchmark", brief, "--method=vision", "--policy=expert", "--demonstrations=2", "--episodes=2"]
    words += ["--train-seed=3", "--out", out, *(f"--set={each}" for each in TINY)]
    result = rate_json(*words, "--steps=2")
    assert [(row["policy"], row["successes"]) for row in result["results"]] == [("vision", 0), ("expert", 2)]
    assert "| All | vision | expert | 2 | 0 | 2 | -100.0 |" in (out / "summary.md").read_text()
    log = out / "trials/grasp_classify_sim.vision.3.csv"
    assert [(trial.train_seed, trial.seed) for trial in read_trials(log)] == [(3, 1_000_000), (3, 1_000_001)]

    written = log.stat().st_mtime_ns
    (out / "trials/grasp_classify_sim.expert.0.csv").unlink()
    assert rate_json(*words, "--steps=2") == result
    assert "another task file, policy, settings or seeds" in rate(*words, "--steps=3", expect=2).stderr
    assert log.stat().st_mtime_ns == written


def test_dask_workers_run_the_cells_and_a_failure_loses_none_of_the_others(brief, tmp_path):
    (broken := tmp_path / "broken.py").write_text("class Policy:\n    def __init__(self, task):\n        1 / 0\n")
    words = "benchmark", brief, "--policy=expert", "--episodes=2", "--out", tmp_path / "out"
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        scheduler = f"--scheduler={cluster.scheduler_address}"
        assert "ZeroDivisionError" in rate(*words, scheduler, f"--policy={broken}:Policy", expect=2).stderr
        assert sum(each.duration_average > 0 for each in cluster.scheduler.task_prefixes.values()) == 1
    again = rate(*words)
    assert "1 of 1 cells are done" in again.stderr
    assert "| expert | 100.0 | 100.0 |" in again.stdout


def test_a_worker_that_does_not_share_the_folder_says_so(tmp_path):
    assert "cannot see" in Job([], tmp_path / "elsewhere/job.log").run()


def test_the_table_pairs_by_task_and_seed_whatever_the_number_of_training_seeds():
    first = Trial(task="one", policy="a", trial=1, success=True, max_depth_mm=0.5)
    trials = [
        replace(first, task=task, policy=policy, seed=seed, success=task == "two")
        for task in ("one", "two")
        for policy in ("a", "a", "b")
        for seed in range(5)
    ]
    summary = summarise(trials)
    assert "| a | 0.0 | 100.0 | 50.0 |" in summary
    assert "| All | a | b | 10 | 0 | 0 | +0.0 |" in summary


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "nothing to compare"),
        (["--method=rait"], "no method 'rait'"),
        (["--method=rate", "--method=rate"], "given twice"),
        (["--method=rate", "--set=seed=2"], "--train-seed"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, words, cause):
    assert cause in rate("benchmark", "univtac", *words, "--out", tmp_path / "out", expect=2).stderr
    assert not (tmp_path / "out").exists()
