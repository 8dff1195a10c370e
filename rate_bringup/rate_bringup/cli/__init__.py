"""The `rate` command. Each subcommand imports what it needs itself, so that none waits for torch or MuJoCo in vain."""

import sys

import typer

from rate_bringup.cli import benchmark, data, learning, scoring, stack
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
    data.exclude,
    data.export,
    learning.train,
    learning.optimize,
    scoring.eval_,
    benchmark.benchmark,
    scoring.trial,
    scoring.report,
    scoring.univtac,
    stack.doctor,
):
    app.command(command.__name__.rstrip("_"))(command)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with exit_on_bad_input():
        app(prog_name="rate")
