"""From nothing to a scored policy, beside release 0.2.0: `rate collect`, `rate train` and `rate eval`, with no wiggle.

    .venv/bin/python benchmarks/pipeline.py [--work DIR]

Each runs alone, with every core. It takes about twenty minutes. DIR keeps the episodes, policies and trial logs.
"""

import argparse
import tempfile
from pathlib import Path

from cells import DEMONSTRATIONS, TEST_SEEDS
from harness import HERE, RELEASE_0_2_0, TASK, checkout_of, measure, processor, report

from rate_data.trial_log import read_trials


def time_pipeline(checkout: Path, work: Path) -> dict[str, float]:
    data, run, scores = work / "episodes", work / "run", work / "eval"
    commands = {
        "collect": ["--episodes", DEMONSTRATIONS, "--seed", 0, "--out", data],
        "train": [data, "--out", run, "--set", "wiggle_mm=0"],
        "eval": [run / "policy", "--episodes", len(TEST_SEEDS), "--seed", TEST_SEEDS[0], "--out", scores],
    }
    seconds = {name: measure(name, TASK.name, *words, checkout=checkout)["seconds"] for name, words in commands.items()}
    trials = read_trials(scores / "trials.csv")
    return {f"{name}_s": each for name, each in seconds.items()} | {
        "collect_and_train_s": round(seconds["collect"] + seconds["train"], 2),
        "eval_steps_a_second": round(sum(trial.seconds for trial in trials) * TASK.rate_hz / seconds["eval"], 1),
        "episodes_gb": round(sum(path.stat().st_size for path in data.iterdir()) / 1e9, 3),
        "successes": sum(trial.success for trial in trials),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, help="a folder that does not exist yet")
    with tempfile.TemporaryDirectory() as scratch, checkout_of(RELEASE_0_2_0) as release:
        (work := (parser.parse_args().work or Path(scratch, "work")).absolute()).mkdir(parents=True)
        ours, theirs = time_pipeline(HERE, work / "now"), time_pipeline(release, work / "0.2.0")
    ratios = {name: round(ours[name] / theirs[name], 3) for name in ours if name != "successes"}
    report({"processor": processor(), "now": ours, "0.2.0": theirs, "ratio": ratios})


if __name__ == "__main__":
    main()
