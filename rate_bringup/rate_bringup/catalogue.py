"""The names that users give for tasks and policies, and the files that ship with the package."""

from pathlib import Path

from rate_core import RateError
from rate_core.files import expand_home
from rate_core.task import Task
from rate_data.fit import narrow
from rate_policy.folder import check_policy, read_manifest
from rate_policy.loading import PolicyPlace
from rate_policy.outside.sources import find_source
from rate_sim.requirements import EXPERT

BUNDLED = "bundled"
_PACKAGE = Path(__file__).parent


def find_task(name: str) -> Path:
    """The file for a shipped task's name, or for a path."""
    shipped = {path.stem: path for path in sorted((_PACKAGE / "tasks").glob("*.yaml"))}
    path = shipped.get(name) or user_path(name)
    if not path.is_file():
        raise RateError(
            f"There is no task '{name}'.", f"Give the path of a task file, or one of: {', '.join(shipped)}."
        )
    return path


def find_policy(name: str, task: Task, *, allow_simulated: bool = True, any_task: bool = False) -> PolicyPlace | None:
    """As `find_any_policy`, or `None` for the simulator's expert."""
    if name == EXPERT:
        return None
    return find_any_policy(name, task, allow_simulated=allow_simulated, any_task=any_task)


def find_any_policy(name: str, task: Task, *, allow_simulated: bool = True, any_task: bool = False) -> PolicyPlace:
    """Where a policy of any kind is, once it has been checked against `task` as far as it can be."""
    if (source := find_source(name)) is not None:
        source.check(task)
        return source
    return find_trained_policy(name, task, allow_simulated=allow_simulated, any_task=any_task)


def find_trained_policy(name: str, task: Task, *, allow_simulated: bool = True, any_task: bool = False) -> Path:
    """The folder of a sound policy that fits `task`."""
    if find_source(name) is not None:
        raise RateError(f"{name} is not a policy that RATE trained.", "Give the RUN/policy folder of `rate train`.")
    folder = _PACKAGE / "policies" / task.name if name == BUNDLED else user_path(name)
    if name == BUNDLED and not folder.is_dir():
        raise RateError(
            f"No policy is bundled for the task {task.name}.",
            "Get episodes with `rate collect` or `rate import`, run `rate train TASK EPISODES --out RUN`, "
            "and give RUN/policy as the policy. In simulation, `expert` needs no training.",
        )
    check_policy(folder, task, allow_simulated=allow_simulated, any_task=any_task)
    return folder


def task_for_policy(task: Task, policy: str | None) -> Task:
    """An episode's `task`, less any sensors that a policy folder does not use."""
    if policy is None or policy == BUNDLED or find_source(policy) is not None:
        return task
    return narrow(task, read_manifest(user_path(policy)).task)


def policy_folders(name: str) -> list[Path]:
    """What a policy's name means where no task is given: `bundled` is then every bundled policy."""
    return sorted((_PACKAGE / "policies").iterdir()) if name == BUNDLED else [user_path(name)]


def user_path(text: str) -> Path:
    """An absolute path. The shell does not expand the `~` in `name:=~/path`."""
    return expand_home(text).absolute()
