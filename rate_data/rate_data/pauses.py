"""Which of an episode's steps training reads. A policy that is shown an operator's pauses learns to stall."""

import numpy as np

from rate_data.episode import Episode, runs, standing_still
from rate_data.marks import Marks

LONGEST_PAUSE_S = 0.5  # long enough for the arm to arrive and for a new grasp to settle


def training_steps(episode: Episode, marks: Marks, longest_pause_s: float | None = LONGEST_PAUSE_S) -> np.ndarray:
    """The steps within the trim, with each of the operator's pauses cut to its beginning."""
    steps = np.array(marks.kept(len(episode)))
    used = np.ones(len(steps), bool)
    if longest_pause_s is not None:
        for start, end in runs(episode.operator[steps] & standing_still(episode.action[steps])):
            used[start + round(longest_pause_s * episode.task.rate_hz) : end] = False
    return steps[used]
