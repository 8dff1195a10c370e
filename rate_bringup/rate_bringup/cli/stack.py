"""Commands for the running stack."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from rate_bringup.arguments import ARGUMENTS
from rate_bringup.cli.common import (
    UNSEEN_SEED,
    Episodes,
    Json,
    Out,
    Seed,
    TaskName,
    show,
    show_results,
)

LAUNCH_ARGUMENTS = "Launch arguments:\n\n" + "\n\n".join(
    f"{name}:={'|'.join(each.choices) or name.upper()}  {each.description} Default: {each.default or 'none'}."
    for name, each in ARGUMENTS.items()
)


def demo(out: Out = Path("demo"), episodes: Episodes = 3, seed: Seed = UNSEEN_SEED, as_json: Json = False) -> None:
    """Insert a USB plug in simulation, over ROS 2. Leaves bags and report.html."""
    from rate_bringup.demo import run_demo

    trials, report = run_demo(out, episodes, seed)
    show_results([trials], report, as_json)


def run(
    task: TaskName,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Launch arguments.")] = None,
) -> None:
    """Start the stack, as the launch files do, and with the same arguments."""
    from rate_bringup.runner import run_stack
    from rate_bringup.stack import describe_stack

    raise typer.Exit(run_stack(describe_stack(task, arguments or ())))


def doctor(
    task: TaskName = "usb_insertion",
    rig: Annotated[Path | None, typer.Option(help="A rig file, whose sensors are checked.")] = None,
    robot_ip: Annotated[str | None, typer.Option(help="The xArm's address. The arm is only read.")] = None,
    press: Annotated[bool, typer.Option("--press", help="Check the fingertips' signs and guard by hand.")] = False,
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
    show(result, f"{failures} of {len(findings)} checks failed.", as_json)
    raise typer.Exit(1 if failures else 0)
