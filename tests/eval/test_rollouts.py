import shutil

from rate_data import load_episode
from rate_eval.rollouts import evaluate
from rate_sim.collect import collect
from support.samples import random_policy


def test_results_do_not_depend_on_the_number_of_workers(task, bundled, demonstrations, tmp_path, request):
    brief = task.model_copy(update={"max_seconds": 3.0})
    alone = evaluate(brief, {"bundled": bundled}, range(7, 11))
    request.getfixturevalue("every_core")
    assert evaluate(brief, {"bundled": bundled}, range(7, 11)) == alone
    _, path = collect(task, 2, 502, tmp_path).episodes
    assert load_episode(path).identity() == load_episode(demonstrations / path.name).identity()


def test_a_folder_that_now_holds_another_policy_is_scored_as_that_one(task, bundled, tmp_path):
    brief, folder = task.model_copy(update={"max_seconds": 3.0}), tmp_path / "policy"
    random_policy(folder, task)
    first = evaluate(brief, {"policy": folder}, [7])
    shutil.rmtree(folder)
    shutil.copytree(bundled, folder)
    assert evaluate(brief, {"policy": folder}, [7]) == evaluate(brief, {"policy": bundled}, [7]) != first
