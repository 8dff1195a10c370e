"""The clips that `rate demo` and `rate eval` put in their pages."""

from collections.abc import Sequence
from pathlib import Path

from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.bags.reader import BagReader
from rate_data.bags.storage import open_bag, storage_files
from rate_data.trial_log import Trial
from rate_eval.clips import Clip, filming
from rate_eval.rollouts import Rollout, roll_out
from rate_policy.loading import PolicyPlace


def clip_from_bag(task: Task, trial: Trial, bag: Path) -> Clip:
    """Film a trial from its recording."""
    clip = Clip(trial)
    with open_bag(storage_files(bag)) as reader, filming(clip, task.rate_hz) as watch:
        recording = BagReader(reader, task, Rig(version=1))
        alerts = recording.alerts()
        for step in recording.steps():
            watch(step.observation, alerts.get(step.stamp_ns))
    return clip


def example_clips(
    task: Task, trials: Sequence[Trial], places: dict[str, PolicyPlace | None], latency_ms: float
) -> list[Clip]:
    """Each policy's first success and first failure, filmed by running their seeds again."""
    examples: dict[tuple[str, bool], Clip] = {}
    for trial in trials:
        examples.setdefault((trial.policy, trial.success), Clip(trial))
    for clip in examples.values():
        trial = clip.trial
        assert trial.seed is not None
        with filming(clip, task.rate_hz) as watch:
            # A policy that samples may not do the same again, so the clip says what it shows.
            clip.trial = roll_out(
                task, Rollout(trial.policy, places[trial.policy], trial.trial, trial.seed, latency_ms), watch
            )
    return list(examples.values())
