import os

from rate_data import load_episode
from rate_eval.rollouts import evaluate
from rate_sim.collect import collect


def test_results_do_not_depend_on_the_number_of_workers(task, bundled, demonstrations, tmp_path):
    brief, cores = task.model_copy(update={"max_seconds": 3.0}), os.sched_getaffinity(0)
    together = evaluate(brief, {"bundled": bundled}, range(7, 11))
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert evaluate(brief, {"bundled": bundled}, range(7, 11)) == together
        _, alone = collect(task, 2, 502, tmp_path).episodes
    finally:
        os.sched_setaffinity(0, cores)
    assert load_episode(alone).identity() == load_episode(demonstrations / alone.name).identity()
