"""Takes on disk: numbering, crashes, compaction and the verdict."""

import re
import shutil

import numpy as np
import pytest
from mcap.reader import NonSeekingReader, SeekingReader
from rosbags.rosbag2 import Reader
from std_msgs.msg import String

from rate_core import images, topics
from rate_data.bags.recording import Received, Recording
from rate_data.bags.storage import storage_files
from rate_data.bags.takes import Take, list_takes, recover_takes
from rate_data.exclusions import exclude, find_episodes, read_exclusions
from rate_data.importer import import_episodes
from support.bags import HEAD, LOG_OFFSET_NS, RIG, START_NS, contents, entries, import_one, rows, without, write_bag
from support.datasets import changed
from support.samples import command_message


def record(task, folder, logged, lossless=False):
    recording = Recording(folder, task, RIG, lossless=lossless)
    for row in rows(logged):
        recording.add(Received(*row))
    recording.close()
    return recording


def count_with_other_readers(bag):
    """Its messages, on which its metadata, its index and a plain reading all agree."""
    with Reader(bag) as reader, storage_files(bag)[0].open("rb") as file:
        counts = {reader.message_count, len(list(reader.messages()))}
        for kind in (SeekingReader, NonSeekingReader):
            file.seek(0)
            counts.add(len(list(kind(file, validate_crcs=True).iter_messages())))
    (count,) = counts
    return count


def test_discarded_and_unfinished_takes_keep_their_numbers_and_stay_out_of_datasets(task, tmp_path):
    folder = tmp_path / "bags"
    record(task, folder, entries(task, seed=1)).take.move(keep=False)
    record(task, folder, entries(task, seed=2))
    kept = write_bag(folder, entries(task))
    assert sorted(list_takes(folder)) == [0, 1, 2]
    assert [result.source for result in import_episodes(task, RIG, [tmp_path], tmp_path / "out")] == [str(kept)]
    shutil.move(kept, tmp_path)
    assert Take(folder).path.name == "episode_0003"


def test_a_take_cut_at_any_byte_is_recovered_up_to_its_last_whole_chunk(task, tmp_path):
    bag = write_bag(tmp_path / "whole", entries(task, 8), flush_every=9)
    assert count_with_other_readers(bag) == 72
    whole, counts = storage_files(bag)[0].read_bytes(), []
    for length in [*np.linspace(40, len(whole) - 6000, 40, dtype=int), *range(len(whole) - 6000, len(whole), 150)]:
        cut = tmp_path / str(length) / "unfinished/episode_0000"
        cut.mkdir(parents=True, exist_ok=True)
        (cut / "episode_0000_0.mcap").write_bytes(whole[:length])
        (cut / "metadata.yaml").unlink(missing_ok=True)
        assert recover_takes(cut.parents[1]) == [cut]
        counts.append(count_with_other_readers(cut))
    assert counts == sorted(counts)
    assert set(counts) == set(range(0, 73, 9))


def test_recovery_leaves_alone_a_take_that_is_being_written_or_is_damaged_midway(task, tmp_path):
    live = Take(tmp_path)
    damaged = record(task, tmp_path, entries(task)).take.path
    (damaged / "metadata.yaml").unlink()
    (file,) = storage_files(damaged)
    file.write_bytes(file.read_bytes()[:33] + b"\xff" * 16 + file.read_bytes()[49:])
    before = contents(tmp_path)
    assert recover_takes(tmp_path) == []
    assert contents(tmp_path) == before
    live.close()


def test_a_compact_take_loses_only_camera_detail_and_fractions_of_a_micrometre(task, tmp_path):
    logged = entries(task)
    for topic, _, sent in logged:
        if topic == HEAD:
            np.frombuffer(sent.data, np.uint8).reshape(-1, 3)[:] = (250, 10, 10)
    episode, _ = import_one(task, record(task, tmp_path, logged).take.path)
    first = {topic: sent for topic, _, sent in logged[:9]}
    np.testing.assert_allclose(episode.observation(0).cameras["head"], images.image_to_array(first[HEAD]), atol=2)
    pad = images.image_to_array(first[topics.tactile_image("left")])
    np.testing.assert_array_equal(episode.observation(0).tactile["left"], pad)
    shear = images.image_to_array(first[topics.tactile_shear("left")], images.SHEAR)
    np.testing.assert_allclose(episode.touch(0)["left"].shear, shear, atol=0.51e-6)
    assert f"{HEAD}/compressed" in episode.streams


@pytest.mark.parametrize(
    ("lost", "verdict"),
    [
        ((), r"^1.9 s, 0 frames dropped, longest gap 50 ms, peak depth 0.4\d mm$"),
        ((7, 20, 21), "3 frames dropped, longest gap 150 ms, [^B]*$"),
        (range(30, 39), f"BAD: a gap of 450 ms in {HEAD}"),
        (range(39), f"BAD: nothing on {HEAD}"),
    ],
)
def test_the_verdict_names_what_was_lost(task, tmp_path, lost, verdict):
    assert re.search(verdict, str(record(task, tmp_path, without(entries(task, 39), HEAD, lost)).report))


def test_pads_need_no_shear_for_a_good_verdict(task, tmp_path):
    logged = [entry for entry in entries(task) if not entry[0].endswith("shear")]
    assert "BAD" not in str(record(task, tmp_path, logged).report)


@pytest.mark.parametrize("fault", ["stopped with a fault", "a gap of 450 ms", "over the task's depth limit"])
def test_a_bad_take_is_imported_but_left_out_of_training_until_taken_back(task, tmp_path, fault):
    folder, out, logged = tmp_path / "bags", tmp_path / "out", entries(task, 40)
    for step, mode in [(0, "policy"), (25, "fault" if "fault" in fault else "idle")]:
        logged.append((topics.MODE, LOG_OFFSET_NS + START_NS + step * task.period_ns, String(data=mode)))
    if "gap" in fault:
        logged = without(logged, topics.tactile_shear("left"), range(31, 40))
        logged.append((topics.COMMAND, LOG_OFFSET_NS + START_NS + 1, command_message(task, START_NS, task.home)))
    if "limit" in fault:
        np.frombuffer(next(sent for topic, _, sent in logged if "depth" in topic).data, np.float32)[:] = 2e-3
    recording = record(task, folder, logged)
    recording.take.move(keep=True)
    assert re.search(f"BAD: .*{fault}", str(recording.report))
    write_bag(folder, entries(task, seed=1))
    bad, good = (result.episode for result in import_episodes(task, RIG, [folder], out))
    assert find_episodes(out) == [good] and fault in read_exclusions(out)[bad]
    exclude(out, [bad.name], "", undo=True)
    import_episodes(task, RIG, [folder], out)
    assert find_episodes(out) == [bad, good]


def test_importing_anew_takes_back_imports_own_exclusion(task, tmp_path):
    bag, strict = write_bag(tmp_path / "bags", entries(task)), changed(task, contact={"depth_limit_mm": 0.1})
    (result,) = import_episodes(strict, RIG, [bag], tmp_path / "out")
    assert result.faults
    result.episode.unlink()
    import_episodes(task, RIG, [bag], tmp_path / "out")
    assert find_episodes(tmp_path / "out") == [result.episode]
