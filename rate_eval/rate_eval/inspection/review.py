"""One pass through an episode: its video, its series and what a policy would have done."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rate_core import Observation, RateError
from rate_core.files import atomic
from rate_core.images import encode_jpeg
from rate_core.task import Task
from rate_core.touch import peak
from rate_data import Episode, load_episode
from rate_data.fit import misfits
from rate_data.loads import LoadMeter
from rate_data.marks import read_marks
from rate_data.pauses import training_steps
from rate_data.streams import Health
from rate_data.video import write_video
from rate_eval.rollouts import shared_controller
from rate_policy.loading import PolicyPlace
from rate_policy.panel import draw_tiles

VIDEOS = "videos"


@dataclass(frozen=True)
class Review:
    """Arrays have one row a step. Those of the policy are empty without one."""

    path: Path
    task: Task
    simulated: bool
    identity: bytes
    notes: list[str]
    faults: list[str]  # for which import excluded it
    streams: dict[str, Health]
    state: np.ndarray
    action: np.ndarray
    operator: np.ndarray
    taught: np.ndarray
    marked: np.ndarray  # as `Marks.severities`
    used: np.ndarray  # the steps that training reads
    true_force: np.ndarray | None  # newtons, in simulation
    load: np.ndarray
    peaks: dict[str, np.ndarray]  # of the worst pad, for each field that the episode has
    frozen: dict[str, int]  # each camera's longest run of repeated frames
    predicted: np.ndarray
    predicted_alert: np.ndarray
    media: str = ""  # the path of the video and of its poster, less their suffixes, from the page's folder


def review(task: Task, out: Path, policy: PolicyPlace | None, path: Path) -> Review | str:
    """The episode at `path`, or why it cannot be read. A video that an earlier run left in `out` is kept."""
    try:
        with load_episode(path) as episode:
            task = episode.task if misfits(task, episode.task) else task
        with load_episode(path, task) as episode:
            return _review_and_film(episode, task, out, policy)
    except RateError as error:
        return error.cause


def _review_and_film(episode: Episode, task: Task, out: Path, policy: PolicyPlace | None) -> Review:
    facts = episode.path.stat()
    shown = episode.path.name, facts.st_size, facts.st_mtime_ns, task.cameras, task.tactile
    key = hashlib.sha256(repr(shown).encode()).hexdigest()[:16]
    video = out / VIDEOS / f"{key}.mp4"
    if video.exists():
        return replace(review_episode(episode, task, policy), media=f"{VIDEOS}/{key}")
    with atomic(video) as scratch, scratch.open("wb") as file, write_video(file, task.rate_hz) as film:
        first = episode.observation(0)
        encode_jpeg(draw_tiles(first.cameras, first.tactile)).tofile(video.with_suffix(".jpg"))
        result = review_episode(episode, task, policy, lambda seen: film(draw_tiles(seen.cameras, seen.tactile)))
    return replace(result, media=f"{VIDEOS}/{key}")


def review_episode(
    episode: Episode, task: Task, policy: PolicyPlace | None, watch: Callable[[Observation], None] | None = None
) -> Review:
    """`watch` is shown every step."""
    marks, controller = read_marks(episode), None if policy is None else shared_controller(policy, task)
    if controller is not None and task.differences(controller.task):
        controller = None
    meter, repeats, frozen = LoadMeter(task, episode.fields), Counter[str](), Counter[str]()
    predicted, alerts, earlier, peaks = [], [], None, defaultdict(list)
    for t in range(len(episode)):
        seen = episode.observation(t)
        meter.add(seen.tactile, touch := episode.touch(t))
        for field in {field for reading in touch.values() for field in reading.fields()}:
            peaks[field].append(max(peak(field, getattr(reading, field)) for reading in touch.values()))
        for name, image in seen.cameras.items():
            repeats[name] = (repeats[name] + 1) * (earlier is not None and np.array_equal(image, earlier[name]))
        frozen, earlier = frozen | repeats, seen.cameras
        if watch is not None:
            watch(seen)
        if controller is not None:
            predicted.append(controller.step(seen, touch))
            alerts += [] if controller.alert is None else [controller.alert]
    return Review(
        path=episode.path,
        task=task,
        simulated=episode.simulated,
        identity=episode.identity(),
        notes=episode.notes,
        faults=episode.faults,
        streams=episode.streams,
        state=episode.state,
        action=episode.action,
        operator=episode.operator,
        taught=episode.taught,
        marked=marks.severities(len(episode)),
        used=training_steps(episode, marks),
        true_force=episode.extras.get("true_force"),
        load=meter.load(episode.action, episode.state),
        peaks={field: np.array(series) for field, series in sorted(peaks.items())},
        frozen=dict(frozen),
        predicted=np.array(predicted),
        predicted_alert=np.array(alerts),
    )
