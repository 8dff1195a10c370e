"""The `rate` command. Each subcommand imports what it needs itself, so that none waits for torch or MuJoCo in vain."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rate_core.errors import exit_on_bad_input

if TYPE_CHECKING:
    from rate_core.task import Task
    from rate_data.trial_log import Trial

UNSEEN_SEED = 1_000_000  # far above the seeds that `rate collect` starts from

app = typer.Typer(
    help="Teach a robot contact-rich work by touch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
TaskName = Annotated[str, typer.Argument(metavar="TASK", help="A shipped task's name, or a task file.")]
Out = Annotated[Path, typer.Option(help="The folder to write into.", file_okay=False)]
Episodes = Annotated[int, typer.Option(min=1, max=1_000_000, help="How many episodes.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The first episode's seed; the rest count up from it.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@app.command()
def demo(out: Out = Path("demo"), episodes: Episodes = 3, seed: Seed = UNSEEN_SEED, as_json: Json = False) -> None:
    """Insert a USB plug in simulation, over ROS 2. Leaves bags and report.html."""
    from rate_bringup.demo import run_demo

    _show_results(*run_demo(out, episodes, seed), as_json)


@app.command()
def run(
    task: TaskName,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Launch arguments.")] = None,
) -> None:
    """Start the stack, as the launch files do. The arguments are theirs: policy, record, rig, nodes and so on."""
    from rate_bringup.runner import run_stack
    from rate_bringup.stack import describe_stack

    raise typer.Exit(run_stack(describe_stack(task, arguments or ())))


@app.command()
def collect(task: TaskName, out: Out, episodes: Episodes = 100, seed: Seed = 0, as_json: Json = False) -> None:
    """Record the scripted expert's successes in simulation, as episode files."""
    loaded = _load_task(task, simulated=True)
    from rate_sim.collect import collect

    result = collect(loaded, episodes, seed, out)
    summary = f"{episodes} episodes are in {out}. The expert succeeded in {episodes} of {result.attempts} attempts."
    _show(dataclasses.asdict(result), summary, as_json)


@app.command("import")
def import_(
    task: TaskName,
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Bags, or folders of bags.")],
    out: Out,
    rig: Annotated[Path | None, typer.Option(help="A rig file, if the topics have other names.")] = None,
    as_json: Json = False,
) -> None:
    """Turn bags into episode files."""
    from rate_core.rig import load_rig
    from rate_data.bag_import import import_bags

    loaded = _load_task(task)
    results = import_bags(loaded, load_rig(rig, loaded), sources, out)
    lines = [f"{result.source}: {result.status}{f' ({result.note})' if result.note else ''}" for result in results]
    lines.append(
        f"{sum(result.episode is not None for result in results)} of {len(results)} bags are episodes in {out}."
    )
    _show({"sources": [dataclasses.asdict(result) for result in results]}, "\n".join(lines), as_json)


@app.command()
def train(
    task: TaskName,
    episodes: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of episode files.")],
    out: Out,
    method: Annotated[
        str, typer.Option(help="rate, context, alert-discrete, alert-continuous, alert-transition, tactile or vision.")
    ] = "rate",
    preset: Annotated[str, typer.Option(help="small, for two CPU cores, or paper.")] = "small",
    settings: Annotated[str | None, typer.Option(help="A YAML file to lay over the preset, or to-the-letter.")] = None,
    overrides: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Cap every stage at this many steps.")] = None,
    as_json: Json = False,
) -> None:
    """Train a policy into OUT/policy. Run it again to resume."""
    from rate_training.settings import load_settings

    loaded, chosen = _load_task(task), load_settings(preset, settings, overrides or (), steps)
    from rate_training.train import train

    result = train(loaded, episodes, out, method, chosen)
    lines = [
        f"  {stage}: {', '.join(f'{name} {value:.4f}' for name, value in figures.items())}"
        for stage, figures in result.validation.items()
    ]
    summary = "\n".join(["On held-out episodes:", *lines, f"The policy is in {result.policy}."])
    _show(dataclasses.asdict(result), summary, as_json)


@app.command("eval")
def eval_(
    task: TaskName,
    policies: Annotated[list[str], typer.Argument(metavar="POLICY...", help="Policy folders, bundled or expert.")],
    out: Out = Path("runs/eval"),
    episodes: Episodes = 100,
    seed: Seed = UNSEEN_SEED,
    as_json: Json = False,
) -> None:
    """Score policies in simulation, all on the same seeds. Leaves trials.csv and report.html."""
    from rate_bringup.catalogue import find_policy
    from rate_core.files import set_aside
    from rate_data.trial_log import write_trials

    loaded = _load_task(task, simulated=True)
    folders = {name: find_policy(name, loaded) for name in policies}
    out.mkdir(parents=True, exist_ok=True)
    from rate_eval.report import TRIAL_LOG, example_clips, write_report
    from rate_eval.rollouts import evaluate

    trials = evaluate(loaded, folders, range(seed, seed + episodes))
    set_aside(out / TRIAL_LOG)
    write_trials(out / TRIAL_LOG, trials)
    how = (
        f"Simulated rollouts from seeds {seed} to {seed + episodes - 1}, with each policy's first success and failure."
    )
    _show_results(trials, write_report(out, loaded, trials, example_clips(loaded, trials, folders), how), as_json)


@app.command()
def doctor(
    task: TaskName = "usb_insertion",
    rig: Annotated[Path | None, typer.Option(help="A rig file, whose sensors are checked.")] = None,
    robot_ip: Annotated[str | None, typer.Option(help="The xArm's address. The arm is only read.")] = None,
    press: Annotated[bool, typer.Option("--press", help="Check the fingertips' signs and scale by hand.")] = False,
    write_rig: Annotated[Path | None, typer.Option(help="Only write a first rig file, for what is plugged in.")] = None,
    daimon_python: Annotated[Path | None, typer.Option(help="With --write-rig: the Daimon SDK's Python.")] = None,
    daimon_sdk: Annotated[Path | None, typer.Option(help="With --write-rig: the folder holding dmrobotics.")] = None,
    as_json: Json = False,
) -> None:
    """Say what is wrong with this machine, the rig or the running graph, and the cure. Exits 1 if a check fails."""
    from rate_bringup.catalogue import find_task
    from rate_bringup.doctor.examine import discover_rig, examine

    def ask(prompt: str) -> None:
        typer.echo(prompt, err=True)
        input()

    findings = []
    checks = (
        discover_rig(write_rig, daimon_python, daimon_sdk)
        if write_rig
        else examine(find_task(task), rig, robot_ip, ask if press else None)
    )
    for finding in checks:
        findings.append(finding)
        typer.echo(finding, err=as_json)
    failures = sum(finding.status == "failed" for finding in findings)
    result = {"ok": not failures, "findings": [dataclasses.asdict(finding) for finding in findings]}
    _show(result, f"{failures} of {len(findings)} checks failed.", as_json)
    raise typer.Exit(1 if failures else 0)


def _load_task(name: str, *, simulated: bool = False) -> "Task":
    from rate_bringup.catalogue import find_task
    from rate_core.task import load_task
    from rate_sim.requirements import check_simulable

    task = load_task(find_task(name))
    if simulated:
        check_simulable(task)
    return task


def _show_results(trials: Sequence["Trial"], report: Path, as_json: bool) -> None:
    from rate_eval.scores import score

    rows = score(trials)
    lines = [
        f"{row.task}, {row.policy}: SR {row.sr:.0f}% ({row.successes}/{row.trials}), "
        f"CSSR {row.cssr:.0f}% ({row.safe}/{row.successes})"
        for row in rows
    ]
    result = {"results": [dataclasses.asdict(row) for row in rows], "report": report}
    _show(result, "\n".join([*lines, f"Open {report}."]), as_json)


def _show(result: dict[str, Any], summary: str, as_json: bool) -> None:
    print(json.dumps(result, default=str) if as_json else summary)


def main() -> None:
    with exit_on_bad_input():
        app(prog_name="rate")


if __name__ == "__main__":
    main()
