"""The `rate` command. Each subcommand imports what it needs itself, so that none waits for torch or MuJoCo in vain."""

import sys
from typing import Annotated

import typer

from rate_bringup.cli import benchmark, data, learning, replay, scoring, stack
from rate_core.errors import exit_on_bad_input

app = typer.Typer(
    help="Teach a robot contact-rich work by touch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    stack.demo,
    stack.run,
    data.collect,
    data.import_,
    data.inspect,
    replay.replay,
    data.exclude,
    data.export,
    learning.train,
    learning.improve,
    learning.optimize,
    scoring.eval_,
    benchmark.benchmark,
    scoring.trial,
    scoring.report,
    scoring.univtac,
    stack.doctor,
):
    epilog = stack.LAUNCH_ARGUMENTS if command is stack.run else None
    app.command(command.__name__.rstrip("_"), epilog=epilog)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print("rate", metadata.version("rate-robot"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """The options that come before a command."""


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with exit_on_bad_input():
        app(prog_name="rate")
