"""Which episodes training and export accept for a task."""

import json

import pyarrow.parquet
import pytest

from rate_core import RateError
from rate_data import load_episode
from rate_data.exclusions import exclude, find_episodes
from rate_data.importer import import_episodes
from rate_data.lerobot_export import export_dataset
from rate_training.episode_index import index_episodes
from support.bags import RIG, entries, write_bag
from support.datasets import changed
from support.samples import write_episodes


def test_episodes_of_another_task_are_refused_unless_that_is_meant(task, tmp_path):
    folder = write_episodes(tmp_path / "data", task, count=2, length=3)
    write_episodes(tmp_path, changed(task, name="other"), count=1, length=3, seed=1)
    (tmp_path / "0.hdf5").rename(folder / "z.hdf5")
    for command in (
        lambda: index_episodes(task, find_episodes(folder)),
        lambda: export_dataset(folder, tmp_path / "out"),
    ):
        with pytest.raises(RateError, match=r"(?s)z\.hdf5 is of the task other.*--any-task"):
            command()
    assert len(index_episodes(task, find_episodes(folder), any_task=True)) == 3
    export_dataset(folder, tmp_path / "out", any_task=True)
    assert pyarrow.parquet.read_table(tmp_path / "out/meta/tasks.parquet")["task"].to_pylist() == [task.name, "other"]
    assert pyarrow.parquet.read_table(tmp_path / "out/data")["task_index"].to_pylist() == [0] * 6 + [1] * 3
    exclude(folder, ["z"], "")
    assert len(index_episodes(task, find_episodes(folder))) == 2


def test_a_task_may_use_some_of_an_episodes_sensors_but_no_others(task, tmp_path):
    fewer = changed(task, cameras=["wrist"], tactile=["right"])
    bags = [write_bag(tmp_path / "bags", entries(task, 4, seed=seed)) for seed in range(2)]
    for bag in bags:
        import_episodes(task, RIG, [bag], tmp_path / "data")
    assert {result.status for result in import_episodes(fewer, RIG, bags, tmp_path / "data")} == {"skipped"}
    paths = find_episodes(tmp_path / "data")
    assert len(index_episodes(fewer, paths)) == 2
    assert list(load_episode(paths[0], fewer).touch(0)) == ["right"]
    export_dataset(tmp_path / "data", tmp_path / "out", fewer)
    features = json.loads((tmp_path / "out/meta/info.json").read_text())["features"]
    assert [key.rpartition(".")[2] for key in features if "images" in key] == ["wrist", "right"]
    with pytest.raises(RateError, match="other `rendering`"):
        import_episodes(changed(fewer, rendering={"marker_gain": 2}), RIG, [tmp_path / "out"], tmp_path / "again")
    with pytest.raises(RateError, match="cameras"):
        index_episodes(changed(task, cameras=["head", "side"]), paths)
