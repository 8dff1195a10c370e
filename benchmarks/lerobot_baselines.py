"""Train LeRobot's ACT and Diffusion Policy with LeRobot, on `rate export` of usb_insertion, and score them as ours are.

    LEROBOT_PYTHON=... .venv/bin/python benchmarks/lerobot_baselines.py [--work DIR] [act] [diffusion]

Run it again to resume. Each trains on one thread, with the pads as cameras. How it plays its chunks is chosen on the
validation seeds. Beside its trial log goes a JSON file of its settings, that choice, and the CPU time that it had.
"""

import argparse
import json
import os
import shutil
import subprocess
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cells import TEST_SEEDS, USB, Cell
from experiment import training

from rate_core import RateError
from rate_core.errors import exit_on_bad_input
from rate_core.files import atomic
from rate_core.progress import say
from rate_core.task import Task, load_task
from rate_data.lerobot_export import export_dataset
from rate_data.trial_log import read_trials, write_trials
from rate_eval.rollouts import evaluate
from rate_policy.outside.lerobot import LeRobotSource, find_interpreter
from rate_policy.outside.lerobot_checkpoint import CONFIG

VALIDATION_SEEDS = range(10_000, 10_060)
LEAST_CPU_SECONDS = 4 * 13 * 60  # `rate train` takes about 13 minutes of one core with the `small` preset


@dataclass(frozen=True)
class Baseline:
    """`options` are `lerobot-train`'s. Each of `playbacks` is a change to config.json that needs no new training."""

    image_size: tuple[int, int]
    options: dict[str, object]
    playbacks: dict[str, dict[str, object]]


# ResNet-18 is the smallest encoder that LeRobot takes, and most of each step, so the images are about our size.
BASELINES = {
    "act": Baseline(
        (64, 48),
        {
            "steps": 5700,
            "batch_size": 8,
            "policy.chunk_size": 16,
            "policy.n_action_steps": 16,
            "policy.dim_model": 128,
            "policy.n_heads": 4,
            "policy.dim_feedforward": 512,
            "policy.n_encoder_layers": 2,
            "policy.n_vae_encoder_layers": 1,
            "policy.latent_dim": 8,
            "policy.dropout": 0.0,
            # ACT's preset, a constant 1e-5, is meant for 100,000 steps.
            "use_policy_training_preset": False,
            "optimizer.type": "adamw",
            "optimizer.lr": 2e-4,
            "optimizer.weight_decay": 1e-4,
            "scheduler.type": "diffuser",
            "scheduler.name": "cosine",
            "scheduler.num_warmup_steps": 100,
        },
        {
            "ensembled": {"n_action_steps": 1, "temporal_ensemble_coeff": 0.01},
            **{f"{steps}-steps": {"n_action_steps": steps} for steps in (2, 8, 16)},
        },
    ),
    "diffusion": Baseline(
        (64, 48),
        {
            "steps": 6000,
            "batch_size": 8,
            "policy.n_obs_steps": 1,  # as ACT has; a second would halve the samples that it sees in its time
            "policy.horizon": 16,  # our chunk
            "policy.n_action_steps": 8,
            "policy.down_dims": [64, 128, 256],
            "policy.noise_scheduler_type": "DDIM",
            "policy.num_inference_steps": 10,
            "policy.optimizer_lr": 5e-4,
            "policy.scheduler_warmup_steps": 200,
        },
        {f"{steps}-steps": {"n_action_steps": steps} for steps in (2, 8, 16)},
    ),
}
_COMMON = {"seed": 0, "num_workers": 0, "save_freq": 1000, "log_freq": 50}
_OFFLINE = {"policy.device": "cpu", "policy.push_to_hub": False, "trackio.enable": False, "dataset.repo_id": "rate/usb"}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}  # or each step faults its pages in


def exported(task: Task, work: Path) -> Path:
    """The same demonstrations as `experiment.py` trains on."""
    if not (dataset := work / f"{task.name}.lerobot").exists():
        export_dataset(training(Cell(USB, "rate")).collect(task, work), dataset)
    return dataset


def train(kind: str, baseline: Baseline, dataset: Path, run: Path) -> Path:
    """Return the last checkpoint. A run that was begun goes on with the options that it had, but for `steps`."""
    last = run / "checkpoints" / "last"
    if not last.exists():
        shutil.rmtree(run, ignore_errors=True)
        options = {"policy.type": kind, "dataset.root": dataset, "output_dir": run} | _OFFLINE | _COMMON
        options |= baseline.options
    elif int(last.resolve().name) < baseline.options["steps"]:
        options = {"resume": True, "config_path": last / "pretrained_model" / "train_config.json"}
        options["steps"] = baseline.options["steps"]
    else:
        return last
    words = [f"--{key}={each if isinstance(each, str | Path) else json.dumps(each)}" for key, each in options.items()]
    command = [find_interpreter(), "-E", Path(__file__).with_name("lerobot_train.py"), *map(str, baseline.image_size)]
    subprocess.run([*command, *words], check=True, env=os.environ | _ONE_THREAD | _KEEP_MEMORY)
    return last


def with_playback(checkpoint: Path, name: str, changes: dict[str, object]) -> LeRobotSource:
    """A copy of the checkpoint's policy, inside the checkpoint."""
    if not (folder := checkpoint.resolve() / name).exists():
        with atomic(folder) as scratch:
            shutil.copytree(checkpoint / "pretrained_model", scratch)
            (scratch / CONFIG).write_text(json.dumps(json.loads((scratch / CONFIG).read_bytes()) | changes, indent=4))
    return LeRobotSource(folder)


def validation_successes(task: Task, policy: LeRobotSource) -> int:
    if not (log := policy.folder / "validation.csv").exists():
        write_trials(log, evaluate(task, {policy.folder.name: policy}, VALIDATION_SEEDS))
    return sum(trial.success for trial in read_trials(log))


def run(kind: str, cell: Cell, work: Path) -> None:
    task, baseline = load_task(cell.task_file), BASELINES[kind]
    checkpoint = train(kind, baseline, exported(task, work), work / cell.name)
    if (spent := json.loads((checkpoint / "cpu_seconds.json").read_bytes())) < LEAST_CPU_SECONDS:
        raise RateError(
            f"{cell.name} trained for {spent:.0f} s of CPU time, and must have {LEAST_CPU_SECONDS}.",
            f"Raise its steps in proportion, delete {work / cell.name}, and run this again.",
        )
    policies = {name: with_playback(checkpoint, name, changes) for name, changes in baseline.playbacks.items()}
    successes = {name: validation_successes(task, policy) for name, policy in policies.items()}
    best = max(successes, key=successes.get)
    trials = evaluate(task, {cell.policy: policies[best]}, TEST_SEEDS)
    record = {"training_cpu_seconds": spent, "validation_successes": successes, "playback": best} | asdict(baseline)
    with atomic(cell.log.with_suffix(".json")) as scratch:
        scratch.write_text(json.dumps(record, indent=2) + "\n")
    write_trials(cell.log, (replace(trial, train_seed=cell.train_seed) for trial in trials))
    say(f"{cell.name}: {sum(trial.success for trial in trials)} of {len(trials)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=list(BASELINES), metavar="KIND")
    parser.add_argument("--work", type=Path, default=Path("runs/experiment"), help="for episodes and checkpoints")
    arguments = parser.parse_args()
    if not set(arguments.kinds) <= set(BASELINES):
        parser.error(f"the kinds are {', '.join(BASELINES)}")
    with exit_on_bad_input():
        find_interpreter()
        for kind in arguments.kinds:
            if (cell := Cell(USB, f"lerobot-{kind}")).log.exists():
                say(f"{cell.name} has its log.")
            else:
                run(kind, cell, arguments.work.absolute())


if __name__ == "__main__":
    main()
