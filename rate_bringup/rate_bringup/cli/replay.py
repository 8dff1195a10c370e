"""The command that shows a recording on a time line."""

import signal
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rate_bringup.cli.common import AnyTask, named_task

if TYPE_CHECKING:
    from rate_core.task import Task
    from rate_policy.loading import PolicyPlace


def replay(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A bag or an episode, a folder of them, or an evaluation's folder.")
    ],
    policy: Annotated[str | None, typer.Option(help="Also plot what this policy would have done.")] = None,
    task_name: Annotated[
        str | None, typer.Option("--task", help="For a bag that RATE did not record, or a scene of your own.")
    ] = None,
    rig: Annotated[Path | None, typer.Option(help="A rig file, for its topics' names and its limits.")] = None,
    any_task: AnyTask = False,
) -> None:
    """Show a recording in the browser, on a time line. Episodes can be trimmed, marked and excluded there."""
    from rate_bringup.catalogue import find_any_policy, task_for_policy
    from rate_core.progress import say
    from rate_core.rig import load_rig
    from rate_web.drawing import render_page
    from rate_web.replay.library import Library
    from rate_web.replay.page import ReplayPage
    from rate_web.replay.sources import find_items
    from rate_web.server import serve_page

    def find_policy(recorded: "Task") -> tuple["Task", "PolicyPlace | None"]:
        task = task_for_policy(recorded, policy)
        return task, None if policy is None else find_any_policy(policy, task, any_task=any_task)

    items = find_items(source, None if task_name is None else named_task(task_name), rig)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the scratch folder goes then too
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as scratch:
        library = Library(items, Path(scratch), find_policy)
        render = partial(render_page, "replay.html", source=source, library=library)
        with serve_page(render, partial(ReplayPage, library, partial(load_rig, rig))) as address:
            say(f"The replay is at {address}\nCtrl-C ends it.")
            library.serve()
