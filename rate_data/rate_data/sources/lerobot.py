"""LeRobot datasets, v2.1 and v3.0."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.dataset
import pyarrow.parquet

from rate_core.images import decode_rgb
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.episode_writer import EpisodeWriter
from rate_data.sources.source import Source, Unusable, digest
from rate_data.sources.table import METRES, Table, copy_table, find_keys, select_joints

INFO = "meta/info.json"
PROVENANCE = "meta/rate.json"  # our exports say here which episodes were simulated
OPERATOR = "operator"
KEYS = {
    "state": ["observation.state"],
    "action": ["action"],
    "image": ["observation.images.{}", "observation.image.{}", "observation.{}"],
    "depth": ["tactile.{}.depth"],
    "shear": ["tactile.{}.shear"],
}
_VERSIONS = ("v2.0", "v2.1", "v3.0")
_BATCH_ROWS = 32
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, pyarrow.ArrowException)


@dataclass(frozen=True)
class LeRobotSource:
    """One episode of a dataset."""

    root: Path
    info: dict[str, Any]
    index: int
    data: Path
    videos: dict[str, tuple[Path, float]]  # each video's file, and the time in it at which the episode begins
    simulated: bool

    @property
    def label(self) -> str:
        return f"{self.root}, episode {self.index}"

    @property
    def name(self) -> str:
        return f"{self.root.name}-{self.index:06d}"

    def identify(self) -> str:
        features = self.info["features"]
        keys = [key for key in features if "float" in features[key]["dtype"] and len(features[key]["shape"]) == 1]
        return digest(arrays=[np.array(self.index), *self._series(keys).values()])[:12]

    def convert(self, task: Task, rig: Rig, writer: EpisodeWriter) -> None:
        features, fps = self.info["features"], self.info["fps"]
        keys = find_keys(task, features, KEYS)
        vectors = {name: key for name, key in keys.items() if isinstance(name, str)}
        series = self._series(["timestamp", *vectors.values(), *([OPERATOR] if OPERATOR in features else [])])
        times = series["timestamp"].ravel()
        joints = {
            name: select_joints(task, series[key], key, _names(features[key], task.joints))
            for name, key in vectors.items()
        }
        table = Table(joints["state"], joints.get("action"), operator=series.get(OPERATOR), times=times)
        for key in vectors.values():
            if (names := _names(features[key], task.joints)) and not set(task.joints) <= set(names):
                writer.notes.append(f"{key} has {', '.join(names)}, which are taken for the task's joints in order")
        for part, key in keys.items():
            if isinstance(part, str):
                continue
            if part[1] != "image":
                table.frames[part] = self._lengths(key, METRES[task.dataset.length_unit])
            elif key in self.videos:
                table.frames[part] = _video_frames(*self.videos[key], times, fps)
            else:
                table.frames[part] = self._pictures(key)
        writer.simulated = self.simulated
        copy_table(task, table, writer)

    def _scan(self, columns: list[str]) -> pyarrow.dataset.Scanner:
        rows = pyarrow.compute.field("episode_index") == self.index
        options = {"batch_size": _BATCH_ROWS, "batch_readahead": 1, "use_threads": False}
        return pyarrow.dataset.dataset(self.data).scanner(columns, filter=rows, **options)

    def _series(self, keys: list[str]) -> dict[str, np.ndarray]:
        table = self._scan(keys).to_table()
        if not len(table):
            raise ValueError(f"{self.data} holds none of its rows")
        return {key: np.array(table[key].to_pylist(), dtype=float).reshape(len(table), -1) for key in keys}

    def _cells(self, key: str) -> Iterator[Any]:
        for batch in self._scan([key]).to_batches():
            yield from batch[key].to_pylist()

    def _lengths(self, key: str, metres: float) -> Iterator[np.ndarray]:
        if self.info["features"][key]["dtype"] in ("video", "image"):
            raise ValueError(f"{key} is a picture, and not an array of lengths")
        return (np.array(cell, np.float32) * np.float32(metres) for cell in self._cells(key))

    def _pictures(self, key: str) -> Iterator[np.ndarray]:
        for cell in self._cells(key):
            if not isinstance(cell, dict) or not cell.get("bytes"):
                raise ValueError(f"{key} holds no pictures")
            yield decode_rgb(cell["bytes"])


def find_episodes(root: Path) -> list[Source]:
    """The episodes of the dataset at `root`."""
    try:
        info = json.loads((root / INFO).read_bytes())
        if info["codebase_version"] not in _VERSIONS:
            raise ValueError(f"its version is {info['codebase_version']}, not {' or '.join(_VERSIONS)}")
        simulated = set(
            json.loads((root / PROVENANCE).read_bytes())["simulated"] if (root / PROVENANCE).exists() else ()
        )
        locate = _locate_v3 if info["codebase_version"] == "v3.0" else _locate_v2
        keys = [key for key, feature in info["features"].items() if feature["dtype"] == "video"]
        return [LeRobotSource(root, info, *place, place[0] in simulated) for place in locate(root, info, keys)]
    except _UNREADABLE as error:
        return [Unusable(str(root), f"it is not a LeRobot dataset that can be read: {error}")]


Place = tuple[int, Path, dict[str, tuple[Path, float]]]


def _locate_v2(root: Path, info: dict[str, Any], keys: list[str]) -> Iterator[Place]:
    for line in filter(bytes.strip, (root / "meta/episodes.jsonl").read_bytes().splitlines()):
        index = json.loads(line)["episode_index"]
        where = {"episode_index": index, "episode_chunk": index // info["chunks_size"]}
        videos = {key: (root / info["video_path"].format(video_key=key, **where), 0.0) for key in keys}
        yield index, root / info["data_path"].format(**where), videos


def _locate_v3(root: Path, info: dict[str, Any], keys: list[str]) -> Iterator[Place]:
    def file(template: str, row: dict[str, Any], prefix: str, **more: str) -> Path:
        where = {name: row[f"{prefix}/{name}"] for name in ("chunk_index", "file_index")}
        return root / info[template].format(**where, **more)

    for path in sorted(root.glob("meta/episodes/*/*.parquet")):
        columns = [name for name in pyarrow.parquet.read_schema(path).names if not name.startswith("stats/")]
        for row in pyarrow.parquet.read_table(path, columns=columns).to_pylist():
            videos = {
                key: (file("video_path", row, f"videos/{key}", video_key=key), row[f"videos/{key}/from_timestamp"])
                for key in keys
            }
            yield row["episode_index"], file("data_path", row, "data"), videos


def _names(feature: dict[str, Any], joints: Sequence[str]) -> list[str]:
    names = feature.get("names") or []
    names = next(iter(names.values())) if isinstance(names, dict) else names  # older sets have {"motors": [...]}
    return list(names) if set(names) & set(joints) else [name.removesuffix(".pos") for name in names]


def _video_frames(path: Path, start_s: float, times: np.ndarray, fps: float) -> Iterator[np.ndarray]:
    with path.open("rb") as file, av.open(file, "r", format="mp4") as container:
        stream = container.streams.video[0]
        assert stream.time_base is not None
        container.seek(int((start_s + times[0]) / stream.time_base), stream=stream)
        frames = container.decode(stream)
        for time in start_s + times:
            frame = next((frame for frame in frames if frame.time > time - 0.5 / fps), None)
            if frame is None or frame.time > time + 0.5 / fps:
                raise ValueError(f"{path} has no frame at {time:.2f} s")
            yield frame.to_ndarray(format="rgb24")
