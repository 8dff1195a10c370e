"""The recorded attempts that reached their goal: demonstrations, kept takes, and trials that the operator passed."""

from collections.abc import Sequence
from pathlib import Path

from rate_core import RateError
from rate_core.progress import say
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data import load_episode
from rate_data.exclusions import find_episodes, read_exclusions
from rate_data.importer import import_episodes
from rate_data.marks import read_marks
from rate_data.trial_log import CORRECTED, read_trials
from rate_eval.command_record import SUFFIX
from rate_eval.logs import TRIAL_LOG
from rate_policy.config import LAGS_S
from rate_policy.touch_history import Recalled, TouchHistory


def find_successes(task: Task, rig: Rig, folders: Sequence[Path], imported: Path) -> list[Path]:
    """Their episode files. Bags are imported into the folder `imported`, and bad takes are left out."""
    episodes, bags = list[Path](), list[Path]()
    for folder in folders:
        if not folder.is_dir():
            raise RateError(f"There is no folder {folder}.", "Give folders of episodes, of takes or of trials.")
        if (log := folder / TRIAL_LOG).exists():
            passed = [trial.bag for trial in read_trials(log) if trial.success or trial.ending == CORRECTED]
            bags += [folder / bag for bag in passed if bag and not bag.endswith(SUFFIX)]  # never an evaluation's seeds
        elif any(folder.glob("*.hdf5")):
            episodes += find_episodes(folder)
        else:
            bags.append(folder)
    if bags:
        results = import_episodes(task, rig, bags, imported)
        excluded = read_exclusions(imported)
        for each in results:
            if each.episode is None or each.episode in excluded:
                say(f"Leaving out {each.source}: {each.note if each.episode is None else excluded[each.episode]}")
            else:
                episodes.append(each.episode)
    return list(dict.fromkeys(episodes))


def recall_episode(task: Task, fields: Sequence[str], path: Path) -> list[Recalled]:
    """What the residual would have read at each step within the episode's trim."""
    history = TouchHistory(task, fields, LAGS_S)
    with load_episode(path, task) as episode:
        kept = read_marks(episode).kept(len(episode))
        return [history.update(t, episode.state[t], episode.touch(t)) for t in kept]
