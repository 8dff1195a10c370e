"""Commands that score policies."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rate_bringup.cli.common import (
    UNSEEN_SEED,
    AnyTask,
    Episodes,
    Json,
    Latency,
    Out,
    Seed,
    TaskName,
    named_task,
    show,
    show_results,
)


def eval_(
    task: TaskName,
    policies: Annotated[
        list[str], typer.Argument(metavar="POLICY...", help="Policies of any kind, bundled or expert.")
    ],
    out: Out = Path("runs/eval"),
    episodes: Episodes = 100,
    seed: Seed = UNSEEN_SEED,
    latency_ms: Latency = 0,
    any_task: AnyTask = False,
    as_json: Json = False,
) -> None:
    """Score policies in simulation, all on the same seeds. Leaves report.html, and trials for `rate replay`."""
    from rate_bringup.catalogue import find_policy
    from rate_core.files import set_aside
    from rate_data.trial_log import Trial, write_trials

    loaded = named_task(task, simulated=True)
    places = {name: find_policy(name, loaded, any_task=any_task) for name in policies}
    out.mkdir(parents=True, exist_ok=True)
    from rate_eval.filming import example_clips
    from rate_eval.logs import TRIAL_LOG
    from rate_eval.report import write_report
    from rate_eval.rollouts import roll_out_all

    trials: list[Trial] = []
    try:
        trials.extend(roll_out_all(loaded, places, range(seed, seed + episodes), latency_ms, out))
    finally:  # a policy that fails, or Ctrl-C, loses no finished rollout
        if trials:
            trials.sort(key=lambda trial: list(places).index(trial.policy))
            set_aside(out / TRIAL_LOG)
            write_trials(out / TRIAL_LOG, trials)
    how = (
        f"Simulated rollouts from seeds {seed} to {seed + episodes - 1}, with each policy's first success and failure."
    )
    how += f" `{shlex.join(['rate', 'replay', str(out)])}` shows any other trial."
    if not all(place is None or isinstance(place, Path) for place in places.values()):
        how += f" Policies that RATE did not train were given a latency of {latency_ms} ms."
    show_results([trials], write_report(out, [trials], how, example_clips(loaded, trials, places, latency_ms)), as_json)


def trial(
    task: TaskName,
    words: Annotated[list[str], typer.Argument(metavar="POLICY... [NAME:=VALUE]...", help="And launch arguments.")],
    out: Out = Path("runs/trial"),
    trials: Annotated[int, typer.Option("--trials", "--episodes", min=1, max=10_000, help="For each policy.")] = 20,
    seed: Seed = UNSEEN_SEED,
    any_task: AnyTask = False,
    as_json: Json = False,
) -> None:
    """Guide a blind evaluation on the robot, or on the simulated stack. Run it again to resume."""
    from rate_bringup.trial import run_trials
    from rate_eval.guided.plan import count_starts
    from rate_eval.logs import read_logs
    from rate_eval.report import write_report

    names, arguments = [word for word in words if ":=" not in word], [word for word in words if ":=" in word]
    arguments += ["any_task:=true"] * any_task
    if left := run_trials(task, names, arguments, out, trials, seed):
        show({"results": [], "remaining": left}, f"{left} trials remain. The same command resumes.", as_json)
        return
    done = read_logs([out])
    how = "Guided trials from the same initial conditions, with the policies shuffled and hidden from the operator."
    how += f" {max(count_starts(out) - len(done[0]), 0)} more were begun, and then repeated."
    show_results(done, write_report(out, done, how), as_json)


def report(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Trial logs, as CSV.")],
    out: Out = Path("runs/report"),
    limit_mm: Annotated[
        float | None, typer.Option(min=0.001, help="Score every trial by this depth or shear limit, not the log's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """SR and CSSR from trial logs, with intervals and paired tests. Leaves report.html and report.md."""
    from rate_eval.logs import read_logs
    from rate_eval.report import write_report

    trials = read_logs(logs, limit_mm)
    how = f"From {', '.join(log.name for log in logs)}" + (
        f", scored by a limit of {limit_mm} mm." if limit_mm else "."
    )
    show_results(trials, write_report(out, trials, how), as_json)


def univtac(
    policies: Annotated[list[str], typer.Argument(metavar="POLICY...", help="One policy folder for each task.")],
    out: Out,
    as_json: Json = False,
) -> None:
    """Write the plug-in that UniVTAC's own evaluation loads. OUT is a new folder in its policy/."""
    from rate_bringup.catalogue import policy_folders
    from rate_policy.univtac_plugin import write_plugin

    tasks = write_plugin([folder for name in policies for folder in policy_folders(name)], out)
    commands = [shlex.join(["pip", "install", "-r", str(out.resolve() / "requirements.txt")])]
    commands += [f"bash eval_policy.sh {task} demo {out.resolve().name}/deploy 0" for task in tasks]
    show(
        {"plugin": out, "tasks": tasks}, "\n  ".join(["In UniVTAC's environment and folder, run:", *commands]), as_json
    )
