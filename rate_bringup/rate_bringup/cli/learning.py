"""Commands that make policies."""

import dataclasses
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rate_bringup.cli.common import (
    AnyTask,
    Json,
    Out,
    Overrides,
    SettingsFile,
    Steps,
    TaskName,
    named_task,
    show,
)

if TYPE_CHECKING:
    from rate_training.optimise.optimise import Optimised


def train(
    task: TaskName,
    episodes: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of episode files.")],
    out: Out,
    method: Annotated[
        str,
        typer.Option(
            help="rate, rate-plain, context, alert-discrete, alert-continuous, alert-transition, vital, tactile or "
            "vision."
        ),
    ] = "rate",
    preset: Annotated[str, typer.Option(help="small, for two CPU cores, or paper.")] = "small",
    settings: SettingsFile = None,
    overrides: Overrides = None,
    steps: Steps = None,
    any_task: AnyTask = False,
    as_json: Json = False,
) -> None:
    """Train a policy into OUT/policy, and optimize it. Run it again to resume."""
    from rate_core.progress import say
    from rate_policy.gpu import unusable_gpu
    from rate_training.methods import find_method
    from rate_training.settings import load_settings

    loaded, chosen = named_task(task), load_settings(preset, settings, overrides or (), steps)
    find_method(method)  # before torch is loaded
    if problem := unusable_gpu():
        say(f"{problem}\nTraining goes on with the CPU alone.")
    from rate_training import distributed
    from rate_training import train as training
    from rate_training.optimise.optimise import optimise

    result = training.train(loaded, episodes, out, method, chosen, any_task=any_task)
    distributed.accelerator().end_training()
    if not distributed.accelerator().is_main_process:
        return
    lines = [
        f"  {stage}: {', '.join(f'{name} {value:.4f}' for name, value in figures.items())}"
        for stage, figures in result.validation.items()
    ]
    optimised = optimise(result.policy, episodes, any_task=any_task)
    lines += [*_describe(optimised), f"The policy is in {result.policy}."]
    whole = dataclasses.asdict(result) | {"optimize": dataclasses.asdict(optimised)}
    show(whole, "\n".join(["On held-out episodes:", *lines]), as_json)


def improve(
    task: TaskName,
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="A policy folder, or bundled.")],
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Episodes, kept takes, or the --out folder of `rate trial`.")
    ],
    out: Out,
    attempts: Annotated[int, typer.Option(min=0, max=10_000, help="In simulation, how many to make.")] = 100,
    rollouts: Annotated[int, typer.Option(min=1, max=200, help="In simulation, how many seeds check it.")] = 50,
    rig: Annotated[Path | None, typer.Option(help="A rig file, if a bag's topics have other names.")] = None,
    as_json: Json = False,
) -> None:
    """Give a policy a residual that learns from its attempts how to give way under load. Writes OUT/policy."""
    from rate_bringup.catalogue import find_trained_policy
    from rate_core.rig import load_rig
    from rate_eval.improve.improve import improve

    loaded = named_task(task)
    base = find_trained_policy(policy, loaded)
    result = improve(loaded, load_rig(rig, loaded), base, folders, out, attempts, rollouts)
    lines = [f"The residual learned from {result.successes} successes, with a held-out R² of {result.held_out_r2:.2f}."]
    if result.before is None:
        trial = shlex.join(["rate", "trial", task, policy, str(result.policy)])
        lines.append(f"Only trials can tell whether it is better. Add your rig's launch arguments to:\n  {trial}")
    else:
        lines.append(f"On {rollouts} validation seeds, successes went from {result.before} to {result.after}.")
    lines.append(
        f"The policy is in {result.policy}." if result.policy else "That is worse, so keep the policy you had."
    )
    show(dataclasses.asdict(result), "\n".join(lines), as_json)


def optimize(
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="A policy folder.")],
    episodes: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of its episodes.")],
    any_task: AnyTask = False,
    as_json: Json = False,
) -> None:
    """Save with a policy the fastest runtime for this machine that agrees with full precision."""
    from rate_bringup.catalogue import BUNDLED, find_trained_policy, user_path
    from rate_data.exclusions import dataset_task
    from rate_policy.folder import read_manifest

    folder = find_trained_policy(policy, dataset_task(episodes[0])) if policy == BUNDLED else user_path(policy)
    read_manifest(folder)  # before torch is loaded
    from rate_training.optimise.optimise import optimise

    result = optimise(folder, episodes, any_task=any_task)
    show(dataclasses.asdict(result), "\n".join(_describe(result)), as_json)


def _describe(result: "Optimised") -> list[str]:
    checked = f"{result.steps_checked} held-out steps, {result.contact_steps_checked} of them in contact"
    lines = [f"Runtimes, with their errors at the 99th percentile of {checked}:"]
    for each in result.candidates:
        errors = f"action {each.action_mm:.3f} mm, in contact {each.contact_mm:.3f} mm, alert {each.alert:.3f}"
        lines.append(f"  {each.name}: {each.network_ms:.1f} ms; {errors}{'' if each.agrees else '; refused'}")
    too_slow = "" if result.holds_rate else " This machine cannot hold the task's rate."
    return [*lines, f"A step takes {result.step_ms:.1f} ms on {result.runtime}.{too_slow}"]
