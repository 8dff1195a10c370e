"""Commands that make policies."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from rate_bringup.cli.common import (
    Json,
    Out,
    TaskName,
    named_task,
    show,
)


def train(
    task: TaskName,
    episodes: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of episode files.")],
    out: Out,
    method: Annotated[
        str | None,
        typer.Option(
            help="rate (default), context, alert-discrete, alert-continuous, alert-transition, tactile or vision."
        ),
    ] = None,
    preset: Annotated[str | None, typer.Option(help="small (default), for two CPU cores, or paper.")] = None,
    refit: Annotated[
        str | None, typer.Option(metavar="POLICY", help="Train only this policy's adapter further.")
    ] = None,
    settings: Annotated[str | None, typer.Option(help="A YAML file to lay over the preset, or to-the-letter.")] = None,
    overrides: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Cap every stage at this many steps.")] = None,
    as_json: Json = False,
) -> None:
    """Train a policy into OUT/policy. Run it again to resume."""
    from rate_bringup.catalogue import find_trained_policy
    from rate_core import RateError
    from rate_policy.folder import read_manifest
    from rate_training.settings import load_settings

    if refit is not None and (method or preset):
        raise RateError("A refit keeps its policy's method and preset.", "Leave out --method and --preset.")
    loaded = named_task(task)
    base = None if refit is None else find_trained_policy(refit, loaded)
    chosen = load_settings(read_manifest(base) if base else preset or "small", settings, overrides or (), steps)
    from rate_training import train as training

    if base is None:
        result = training.train(loaded, episodes, out, method or "rate", chosen)
    else:
        result = training.refit(loaded, episodes, out, base, chosen)
    lines = [
        f"  {stage}: {', '.join(f'{name} {value:.4f}' for name, value in figures.items())}"
        for stage, figures in result.validation.items()
    ]
    summary = "\n".join(["On held-out episodes:", *lines, f"The policy is in {result.policy}."])
    show(dataclasses.asdict(result), summary, as_json)
