"""ACT and LeRobot datasets in other programs' conventions, and with other people's faults."""

import math
import sqlite3
from contextlib import closing

import cv2
import h5py
import numpy as np
import pytest

from rate_core import RateError
from rate_data import load_episode
from rate_data.importer import import_episodes
from rate_data.joint_checks import joint_faults
from support.bags import RIG, import_one
from support.datasets import changed, frame, frame_numbers, write_lerobot_v2, write_lerobot_v3

STATE = "observation.state"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"


@pytest.fixture
def blind(task):
    return changed(task, cameras=["head"], tactile=[])


def motion(task, steps=10):
    return np.array(task.home) + 1e-3 * np.arange(steps)[:, None]


def write_hdf5(path, datasets, **attributes):
    with h5py.File(path, "w") as file:
        file.update({"observations/images/head": [frame(t) for t in range(10)]} | datasets)
        file.attrs.update(attributes)
    return path


@pytest.mark.parametrize(
    ("layout", "outcomes"),
    [
        ({}, ["exact", "exact"]),
        ({"times": 1000 + np.cumsum([0.05, 0.08, 0.05, 0.05] * 5)}, ["exact", "exact"]),
        ({"filmed": [*range(7), *range(10, 20)], "bounds": [(0, 7), (7, 17)]}, ["7 frames of this episode", "exact"]),
        ({"filmed": [*range(7), *range(10, 20)], "bounds": [(0, 10), (7, 17)]}, ["7 frames of this episode", "exact"]),
        ({"filmed": [*range(7), *range(10, 20)]}, ["3 frames fewer than the dataset lists"] * 2),
        ({"filmed": [*range(10), 30, *range(10, 20)], "bounds": [(0, 11), (11, 21)]}, ["exact", "exact"]),
        ({"filmed": [*range(10), 30, *range(10, 20)]}, ["exact", "may begin in another episode"]),
        ({"bounds": [(0, 20), (0, 20)]}, ["0 frames of this episode"] * 2),
    ],
    ids=["whole", "wall clock", "short", "overlap", "short unlisted", "long", "long unlisted", "same place"],
)
def test_an_episode_never_trains_on_anothers_frames(blind, tmp_path, layout, outcomes):
    columns = dict.fromkeys((STATE, "action"), motion(blind, 20))
    good = write_hdf5(tmp_path / "good.h5", {"qpos": motion(blind)})
    root = write_lerobot_v3(tmp_path / "set", columns, lengths=(10, 10), **layout)
    results = import_episodes(blind, RIG, [root, good], tmp_path / "out")
    for index, (result, outcome) in enumerate(zip(results[:2], outcomes, strict=True)):
        if outcome == "exact":
            assert frame_numbers(load_episode(result.episode)) == list(range(10 * index, 10 * index + 10))
            assert not result.faults
        else:
            assert outcome in (result.faults[0] if result.episode else result.note)


@pytest.mark.parametrize(
    "spell",
    [
        lambda names: [names],
        lambda names: {"hand": names[:1], "arm": names[1:]},
        lambda names: {name: names.index(name) for name in sorted(names)},
        lambda names: [f"xarm/{name.upper().replace('T', 'T_')}.position" for name in names],
        lambda names: ["gripper.pos", *names[1:]],
    ],
    ids=["nested", "groups", "numbered", "decorated", "gripper"],
)
def test_columns_are_found_by_name_however_the_names_are_written(blind, tmp_path, spell):
    root = write_lerobot_v3(
        tmp_path / "set", {"state": motion(blind)[:, ::-1]}, {"state": spell([*blind.joints[::-1]])}
    )
    np.testing.assert_array_equal(import_one(blind, root)[0].state, motion(blind)[:-1])


@pytest.mark.parametrize("lerobot", [True, False])
def test_split_keys_in_other_units_are_named_and_then_converted(blind, tmp_path, lerobot):
    state = motion(blind)
    columns = {}
    for key, values in (("seen", state), ("target", state + 0.01)):
        columns |= {f"{key}.arm": np.degrees(values[:, :7]), f"{key}.hand": 850 - 1000 * values[:, 7]}
    source = write_lerobot_v3(tmp_path / "set", columns) if lerobot else write_hdf5(tmp_path / "a.h5", columns)
    keys = {"state": ["seen.arm", "seen.hand"]}
    with pytest.raises(RateError, match=r"outside its range .* radians; for degrees"):
        import_one(changed(blind, dataset=keys), source)
    keys |= {"angle_unit": "deg", "scale": {"drive_joint": -0.001}, "offset": {"drive_joint": 0.85}}
    (result,) = import_episodes(changed(blind, dataset=keys), RIG, [source], tmp_path / "out")
    assert "target.arm, target.hand may hold commands" in result.note
    episode, _ = import_one(changed(blind, dataset=keys | {"action": ["target.arm", "target.hand"]}), source)
    np.testing.assert_allclose([episode.state, episode.action], [state, state + 0.01], atol=1e-9)


def test_tool_poses_are_not_taken_for_joints(blind, tmp_path):
    names = {"action": ["x", "y", "z", "qx", "qy", "qz", "qw", "gripper"]}
    with pytest.raises(RateError, match="not joint positions"):
        import_one(blind, write_lerobot_v3(tmp_path / "set", dict.fromkeys((STATE, "action"), motion(blind)), names))


def test_impossible_motion_is_a_fault_and_the_fastest_real_motion_is_not(task):
    steps, rng = np.arange(40), np.random.default_rng(0)

    def faults(turn, action=None):
        state = np.array(task.home) + np.outer(turn, np.eye(8)[0])
        return "; ".join(joint_faults(task, state, state if action is None else action(state)))

    flat_out = math.pi / task.rate_hz * steps - 3
    assert not faults(flat_out - rng.uniform(0, math.pi / task.rate_hz, 40))  # readings of any age up to a step
    assert not faults(flat_out[steps - steps % 4])  # three in four messages lost
    assert "joint1 jumps at 10 rad/s at step 20" in faults(1e-3 * (steps < 20) * (steps - 19) + 0.5 * (steps >= 20))
    assert "speed limit" in faults(1.5 * flat_out)
    assert "may be changes, speeds" in faults(0 * steps, lambda state: 0 * state)
    assert "jumps 3 rad from its state at step 7" in faults(
        0 * steps, lambda state: state + np.outer(steps == 7, 3 * np.eye(8)[0])
    )
    assert "the action of joint1 is 9" in faults(0 * steps, lambda state: state + 9 * np.eye(8)[0])


def test_another_robots_large_values_are_kept_and_remarked(blind, tmp_path):
    other = changed(blind, joints=list("abcdefgh"), gripper_joints=["h"])
    episode, note = import_one(other, write_hdf5(tmp_path / "a.h5", {"qpos": np.degrees(motion(blind))}))
    assert "may be degrees" in note and not episode.faults


def jpegs(order):
    return np.array([cv2.imencode(".jpg", frame(t)[..., order])[1].tobytes() for t in range(10)])


@pytest.mark.parametrize(
    ("frames", "order"),
    [
        (np.array([frame(t) for t in range(10)]).transpose(0, 3, 1, 2) / 255, None),
        (np.array([cv2.cvtColor(frame(t), cv2.COLOR_RGB2BGRA)[..., [2, 1, 0, 3]] for t in range(10)]), None),
        (np.array([frame(t)[..., ::-1] for t in range(10)]), "bgr"),
        (jpegs([2, 1, 0]), "rgb"),
        (jpegs([0, 1, 2]), "bgr"),
        (jpegs([0, 1, 2]).view(np.uint8).reshape(10, -1, 1), None),
    ],
    ids=["fractions, channels first", "rgba", "bgr", "true jpeg", "swapped jpeg", "columns of bytes"],
)
def test_pictures_come_out_in_their_true_colours(blind, tmp_path, frames, order):
    columns = {"qpos": motion(blind), "actions": motion(blind, 9), "observations/images/head": frames}
    episode, note = import_one(changed(blind, dataset={"channel_order": order}), write_hdf5(tmp_path / "a.h5", columns))
    np.testing.assert_allclose(episode.observation(8).cameras["head"], frame(8), atol=2)
    assert "next state" not in note and ("swapped" in note) == (frames.shape[2:] == (1,))


def test_an_hdf5_files_own_rate_counts(blind, tmp_path):
    for datasets, attributes in (({}, {"fps": 50}), ({"timestamps": 20 * np.arange(10)}, {})):
        with pytest.raises(RateError, match="saved at 50 Hz"):
            import_one(blind, write_hdf5(tmp_path / "a.h5", {"qpos": motion(blind)} | datasets, **attributes))


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        *((f"a.{suffix}", LFS_POINTER, "Git LFS pointer") for suffix in ("hdf5", "mcap", "db3", "mcap.zstd", "bag")),
        ("a.h5", b"", "empty"),
        ("a.mcap", b"", "empty"),
        ("a.hdf5", b"\x89HDF\r\n\x1a\n" + bytes(99), "an HDF5 file that is damaged, cut short"),
        ("a.db3", b"<!DOCTYPE html>", "a web page"),
        ("a.bag", b"#ROSBAG V2.0\n", "ROS 1"),
        ("a.zip", b"PK\x03\x04", "a zip archive"),
    ],
)
def test_a_refusal_says_what_a_file_is(blind, tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RateError, match=said):
        import_one(blind, tmp_path / name)


@pytest.mark.parametrize("name", ["meta/info.json", "meta/episodes/0/0.parquet", "data/0/0.parquet", "*.mp4"])
def test_a_refusal_names_the_file_of_a_dataset_that_is_cut_a_pointer_or_missing(blind, tmp_path, name):
    root = write_lerobot_v3(tmp_path / "set", {STATE: motion(blind)})
    (file,) = root.glob(name)
    for content, said in ((file.read_bytes()[:50], "cut short|not valid JSON"), (LFS_POINTER, "Git LFS pointer")):
        file.write_bytes(content)
        with pytest.raises(RateError, match=f"{file.name} is .*({said})"):
            import_one(blind, root)
    file.unlink()
    with pytest.raises(RateError, match=f"{file.name} is missing|lists no episodes|no meta/info.json"):
        import_one(blind, root)


def test_a_refusal_says_what_a_folder_or_a_database_holds(blind, tmp_path):
    write_lerobot_v2(tmp_path / "set", blind.joints)
    with pytest.raises(RateError, match="part of the LeRobot dataset"):
        import_one(blind, tmp_path / "set/data")
    (tmp_path / "set/meta/info.json").unlink()
    with pytest.raises(RateError, match=r"it has .*2 \.parquet"):
        import_one(blind, tmp_path / "set")
    with closing(sqlite3.connect(tmp_path / "a.db3")) as database:
        database.execute("CREATE TABLE maps (x)")
    with pytest.raises(RateError, match="its tables are maps"):
        import_one(blind, tmp_path / "a.db3")
