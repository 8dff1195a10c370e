"""Episodes to a LeRobot v3.0 dataset, with one data file and one video of each sensor for each episode."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from rate_core import RateError
from rate_core.files import atomic
from rate_core.parallel import parallel_map
from rate_core.progress import track
from rate_core.task import Task
from rate_core.touch import CELLS, coarsen
from rate_data.episode import Episode, load_episode
from rate_data.exclusions import dataset_task, find_episodes
from rate_data.fit import require_fit
from rate_data.marks import read_marks
from rate_data.sources.keys import require_distinct_sensors
from rate_data.sources.lerobot import KEYS, OPERATOR, PROVENANCE
from rate_data.sources.lerobot_layout import INFO
from rate_data.video import FOR_TRAINING, write_video

_FILES_IN_CHUNK = 1000
_PLACE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA_PATH, _VIDEO_PATH = f"data/{_PLACE}.parquet", f"videos/{{video_key}}/{_PLACE}.mp4"
_STATE, _ACTION = KEYS["state"][0], KEYS["action"][0]
_FIELD_SHAPES = {"depth": CELLS[::-1], "shear": (*CELLS[::-1], 2), "change": CELLS[::-1]}
_SAMPLED_PIXELS = np.s_[::8, ::8]
_SAMPLED_STEPS = 32  # of an episode, for its images' statistics
_QUANTILES = (1, 10, 50, 90, 99)


@dataclass(frozen=True)
class Exported:
    """What was written."""

    dataset: Path
    episodes: int
    frames: int


@dataclass(frozen=True)
class _Job:
    path: Path
    index: int
    first_row: int
    steps: range  # those that its trim keeps
    task_name: str

    @property
    def length(self) -> int:
        return len(self.steps)

    @property
    def place(self) -> dict[str, int]:
        return dict(zip(("chunk_index", "file_index"), divmod(self.index, _FILES_IN_CHUNK), strict=True))


def export_dataset(folder: Path, out: Path, task: Task | None = None, *, any_task: bool = False) -> Exported:
    """Write the episodes of `folder` that are not excluded into the new folder `out`, with the sensors of `task`."""
    if out.exists() and any(out.iterdir()):
        raise RateError(f"{out} is not empty.", "Choose a new --out folder.")
    paths, task = find_episodes(folder), task or dataset_task(folder)
    require_distinct_sensors(task)
    jobs, simulated, rows, fields = [], [], 0, set(_FIELD_SHAPES)
    with load_episode(paths[0], task) as first:
        shapes = _image_shapes(first)
    for index, path in enumerate(paths):
        with load_episode(path, task) as episode:
            require_fit(task, episode, any_task=any_task)
            if _image_shapes(episode) != shapes:
                raise RateError(
                    f"{path} and {paths[0]} differ in the size of their images.",
                    "A LeRobot dataset has one size for each. Exclude some, or export them from separate folders.",
                )
            jobs.append(_Job(path, index, rows, read_marks(episode).kept(len(episode)), episode.task.name))
            rows, fields = rows + jobs[-1].length, fields & set(episode.stored_fields)
            simulated += [index] * episode.simulated
    features = _features(task, shapes, sorted(fields))
    names = list(dict.fromkeys(job.task_name for job in jobs))
    with atomic(out.resolve()) as root:
        written = parallel_map(partial(_write_episode, root, task, features, names), jobs)
        statistics = list(track(written, "Exporting", len(jobs)))
        _write_tables(root, task, names, jobs, list(shapes))
        for name, content in {
            INFO: _info(task, features, len(jobs), rows, len(names)),
            "meta/stats.json": {key: _combine([each[key] for each in statistics]) for key in statistics[0]},
            PROVENANCE: {
                "simulated": simulated,
                "episodes": [path.name for path in paths],
                "rendering": task.rendering.model_dump(),
            },
        }.items():
            (root / name).write_text(json.dumps(content, indent=2), encoding="utf-8")
    return Exported(out, len(jobs), rows)


def _images(episode: Episode, t: int) -> dict[str, np.ndarray]:
    observation = episode.observation(t)
    return {
        KEYS["image"][0].format(name): each for name, each in {**observation.cameras, **observation.tactile}.items()
    }


def _image_shapes(episode: Episode) -> dict[str, tuple[int, ...]]:
    return {key: image.shape for key, image in _images(episode, 0).items()}


def _features(task: Task, shapes: dict[str, tuple[int, ...]], fields: Sequence[str]) -> dict[str, dict[str, Any]]:
    def feature(dtype: str, shape: Sequence[int] = (1,), names: Sequence[str] | None = None) -> dict[str, Any]:
        return {"dtype": dtype, "shape": shape, "names": names}

    video = {"video.codec": "h264", "video.pix_fmt": FOR_TRAINING[0], "video.fps": _fps(task), "has_audio": False}
    return {
        **dict.fromkeys((_STATE, _ACTION), feature("float32", (len(task.joints),), task.joints)),
        **{
            key: feature("video", shape, ("height", "width", "channels")) | {"info": video}
            for key, shape in shapes.items()
        },
        # Outside `observation.`, so that LeRobot's policies do not take them for inputs.
        **{
            KEYS[kind][0].format(pad): feature("float32", _FIELD_SHAPES[kind])
            for pad in task.tactile
            for kind in fields
        },
        OPERATOR: feature("bool"),
        "timestamp": feature("float32"),
        **dict.fromkeys(("frame_index", "episode_index", "index", "task_index"), feature("int64")),
    }


def _fps(task: Task) -> float:
    return int(task.rate_hz) if task.rate_hz.is_integer() else task.rate_hz


def _info(task: Task, features: dict[str, Any], episodes: int, rows: int, tasks: int) -> dict[str, Any]:
    return {
        "codebase_version": "v3.0",
        "robot_type": None,
        "total_episodes": episodes,
        "total_frames": rows,
        "total_tasks": tasks,
        "chunks_size": _FILES_IN_CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": _fps(task),
        "splits": {"train": f"0:{episodes}"},
        "data_path": _DATA_PATH,
        "video_path": _VIDEO_PATH,
        "features": features,
    }


def _write_episode(
    root: Path, task: Task, features: dict[str, dict[str, Any]], names: list[str], job: _Job
) -> dict[str, dict[str, np.ndarray]]:
    """Return the statistics of its joints and its images."""
    fields, pixels, steps = defaultdict(list), defaultdict(list), np.arange(job.length)
    with load_episode(job.path, task) as episode, ExitStack() as files:
        videos = {}
        for key in _image_shapes(episode):
            file = files.enter_context(_new(root / _VIDEO_PATH.format(video_key=key, **job.place)).open("wb"))
            videos[key] = files.enter_context(write_video(file, episode.task.rate_hz, FOR_TRAINING))
        for t in job.steps:
            for key, image in _images(episode, t).items():
                videos[key](image)
                if (t - job.steps.start) % (1 + job.length // _SAMPLED_STEPS) == 0:
                    pixels[key].append(image[_SAMPLED_PIXELS].reshape(-1, 3) / 255)
            for pad, felt in episode.touch(t).items():
                for kind in _FIELD_SHAPES:
                    if (key := KEYS[kind][0].format(pad)) in features:
                        fields[key].append(coarsen(getattr(felt, kind)))
    joints = {_STATE: episode.state[job.steps], _ACTION: episode.action[job.steps]}
    columns = {**joints, OPERATOR: episode.operator[job.steps], **fields}
    columns |= {"timestamp": steps / episode.task.rate_hz, "frame_index": steps, "index": job.first_row + steps}
    columns |= {
        "episode_index": np.full(job.length, job.index),
        "task_index": np.full(job.length, names.index(job.task_name)),
    }
    table = {key: _column(columns[key], feature) for key, feature in features.items() if key in columns}
    pyarrow.parquet.write_table(pyarrow.table(table), _new(root / _DATA_PATH.format(**job.place)))
    samples = {key: np.concatenate(each)[..., None, None] for key, each in pixels.items()}
    return {key: _summarise(rows, job.length) for key, rows in (joints | samples).items()}


def _column(values: Any, feature: dict[str, Any]) -> pyarrow.Array:
    array = pyarrow.array(np.asarray(values, feature["dtype"]).ravel())
    for size in reversed(feature["shape"]) if feature["shape"] != (1,) else ():
        array = pyarrow.ListArray.from_arrays(np.arange(0, len(array) + 1, size, dtype=np.int32), array)
    return array


def _summarise(rows: np.ndarray, count: int) -> dict[str, np.ndarray]:
    quantiles = dict(
        zip((f"q{share:02d}" for share in _QUANTILES), np.percentile(rows, _QUANTILES, axis=0), strict=True)
    )
    return {
        "min": rows.min(0),
        "max": rows.max(0),
        "mean": rows.mean(0),
        "std": rows.std(0),
        "count": np.array([count]),
        **quantiles,
    }


def _combine(parts: Sequence[dict[str, np.ndarray]]) -> dict[str, list]:
    """As LeRobot does, it takes the episodes' mean quantile for the dataset's."""
    stacked = {name: np.array([part[name] for part in parts]) for name in parts[0]}
    average = partial(np.average, axis=0, weights=stacked["count"][:, 0])
    combined = {name: average(values) for name, values in stacked.items()}
    combined["std"] = np.sqrt(average(stacked["std"] ** 2 + (stacked["mean"] - combined["mean"]) ** 2))
    combined |= {"min": stacked["min"].min(0), "max": stacked["max"].max(0), "count": stacked["count"].sum(0)}
    return {name: value.tolist() for name, value in combined.items()}


def _write_tables(root: Path, task: Task, names: list[str], jobs: Sequence[_Job], videos: Sequence[str]) -> None:
    rows, first = [], {"chunk_index": 0, "file_index": 0}
    for job in jobs:
        groups: dict[str, Any] = {"data": job.place, "meta/episodes": first}
        span = {"from_timestamp": 0.0, "to_timestamp": job.length / task.rate_hz}
        groups |= {f"videos/{key}": job.place | span for key in videos}
        row = {"episode_index": job.index, "tasks": [job.task_name], "length": job.length}
        row |= {"dataset_from_index": job.first_row, "dataset_to_index": job.first_row + job.length}
        rows.append(row | {f"{group}/{key}": value for group, each in groups.items() for key, value in each.items()})
    episodes = _new(root / "meta/episodes" / f"{_PLACE.format(**first)}.parquet")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), episodes)
    # LeRobot reads this one with pandas, and finds a task's text in the index.
    columns = [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype, "metadata": None}
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ]
    pandas = json.dumps({"index_columns": ["task"], "column_indexes": [], "columns": columns})
    tasks = pyarrow.table({"task_index": list(range(len(names))), "task": names}, metadata={"pandas": pandas})
    pyarrow.parquet.write_table(tasks, root / "meta/tasks.parquet")


def _new(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
