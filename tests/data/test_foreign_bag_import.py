"""Bags as `ros2 bag record` and other controllers leave them."""

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from mcap.writer import Writer
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Float32MultiArray, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from rate_core import RateError, images, topics
from rate_core.observation import Touch
from rate_core.rig import Rig
from rate_core.ros.convert import array_to_image, header
from rate_data import load_episode
from rate_data.exclusions import find_episodes
from rate_data.importer import import_episodes
from rate_perception.gelsight import render
from support.bags import HEAD, LOG_OFFSET_NS, RIG, START_NS, entries, import_one, rows, without, write_foreign_bag
from support.datasets import changed
from support.samples import command_message

PERIOD_NS = 50_000_000


def stamp(step):
    return round(START_NS + step * PERIOD_NS)


def at(step, topic, message):
    """Logged just after that step's sensors."""
    return topic, LOG_OFFSET_NS + stamp(step) + 1000, message


def target(task, step):
    return np.array(task.home) + 1e-4 * step


def commands(task, steps):
    return [at(step, topics.COMMAND, command_message(task, stamp(step), target(task, step))) for step in steps]


def commanded_steps(task, episode):
    return np.rint((episode.action[:, 0] - task.home[0]) / 1e-4).tolist()


FORMS = {
    "doubles": lambda task, positions: Float64MultiArray(data=positions),
    "floats for the arm": lambda task, positions: Float32MultiArray(data=positions[:7]),
    "point": lambda task, positions: JointTrajectoryPoint(positions=positions),
    "named": lambda task, positions: JointState(name=task.joints[::-1], position=positions[::-1]),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_controllers_commands_become_the_actions(task, tmp_path, form):
    sent = [at(step, topics.COMMAND, FORMS[form](task, target(task, step).tolist())) for step in range(3, 12)]
    episode, note = import_one(task, write_foreign_bag(tmp_path / "bag", entries(task) + sent))
    assert commanded_steps(task, episode)[:9] == list(range(3, 12)) and not episode.faults
    assert ("commands leave out drive_joint" in note) == ("arm" in form)


@pytest.mark.parametrize(
    ("topic", "message", "named"),
    [
        ("/arm", Twist(), "/arm holds geometry_msgs/msg/Twist"),
        ("/arm", Float64MultiArray(data=[0.0] * 3), "Float64MultiArray on /arm were dropped (it has 3 positions"),
        ("/other", Float64MultiArray(data=[0.0] * 8), "/other (std_msgs/msg/Float64MultiArray) may hold commands"),
        ("/servo/twist", Twist(), "the rig file names /arm for commands, and the bag has no message there"),
    ],
)
def test_commands_that_are_not_used_are_named(task, tmp_path, topic, message, named):
    bag = write_foreign_bag(tmp_path / "bag", entries(task) + [at(step, topic, message) for step in range(9)])
    _, note = import_one(task, bag, Rig(version=1, topics={topics.COMMAND: "/arm"}))
    assert "next state" in note and named in note


def odd_messages(task, step):
    """Messages that mean nothing, or whose stamps are far out."""
    now, joints, depth = header(stamp(step)), list(task.joints), topics.tactile_depth("left")
    speeds = [JointTrajectoryPoint(velocities=[0.0] * 8)]
    yield topics.COMMAND, JointTrajectory(header=now, joint_names=joints, points=speeds)
    yield topics.COMMAND, command_message(task, stamp(step), np.full(8, np.nan))
    yield topics.TELEOP_COMMAND, command_message(task, 5, task.home)
    yield topics.JOINT_STATES, JointState(header=now, name=joints, position=[np.nan] * 8)
    yield topics.JOINT_STATES, JointState(header=header(5), name=["wheel"], position=[1.0])
    yield HEAD, Image(header=now, encoding="rgb8")
    yield depth, array_to_image(np.full((24, 32), np.nan, np.float32), stamp(step), "")
    for stray_ns in (stamp(-1000), stamp(10**5)):
        yield topics.JOINT_STATES, JointState(header=header(stray_ns), name=joints, position=[0.0] * 8)
        yield HEAD, array_to_image(np.zeros((24, 32, 3), np.uint8), stray_ns, "")
    yield topics.COMMAND, command_message(task, stamp(step + 40), task.home)


@pytest.mark.parametrize("step", [-0.5, 1.5, 6.5, 15.5, 19.5], ids=["first", "before", "within", "after", "last"])
def test_one_odd_message_changes_no_state_or_action(task, tmp_path, step):
    task = changed(task, cameras=["head"], tactile=["left"])
    logged = entries(task) + commands(task, range(4, 10))
    expected, _ = import_one(task, write_foreign_bag(tmp_path / "clean", logged))
    for number, odd in enumerate(odd_messages(task, step)):
        episode, _ = import_one(task, write_foreign_bag(tmp_path / str(number), [*logged, at(step, *odd)]))
        np.testing.assert_equal([episode.state, episode.action], [expected.state, expected.action], str(number))


def test_a_trajectory_with_no_points_ends_the_last_command(task, tmp_path):
    logged = [*entries(task), *commands(task, range(3, 10)), at(10, topics.COMMAND, JointTrajectory())]
    assert commanded_steps(task, import_one(task, write_foreign_bag(tmp_path / "bag", logged))[0]) == [*range(3, 10)]


def test_an_unusable_frame_counts_as_dropped_and_many_are_a_gap(task, tmp_path):
    logged = entries(task)
    frames = [sent for topic, _, sent in logged if topic == HEAD]
    frames[0].height = frames[5].height = 99
    episode, note = import_one(task, write_foreign_bag(tmp_path / "few", logged))
    assert len(episode) == 18 and f"2 unusable images on {HEAD}" in note
    np.testing.assert_array_equal(episode.observation(4).cameras["head"], images.image_to_array(frames[4]))
    for frame in frames[5:12]:
        frame.height = 99
    with pytest.raises(RateError, match=f"an image on {HEAD} is unusable"):
        import_one(task, write_foreign_bag(tmp_path / "many", logged))


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_recording_across_resets_is_split_where_the_mode_says(task, tmp_path, storage):
    changes = {0: "idle", 5: "policy", 15: "idle", 17: "homing", 30: "policy", 35: "teleop", 37: "policy", 45: "fault"}
    changes |= {60: "idle", 62: "policy", 64: "idle", 70: "policy", 80: "idle"}  # one start with no commands
    logged = without(entries(task, 90), HEAD, [*range(18, 27), 74]) + commands(task, [*range(55), *range(70, 90)])
    logged += [at(step - 0.5 + (mode == "policy"), topics.MODE, String(data=mode)) for step, mode in changes.items()]
    bag = write_foreign_bag(tmp_path / "day", logged, storage)
    for status in ("imported", "skipped"):
        results = import_episodes(task, RIG, [bag], tmp_path / "out")
        assert [result.status for result in results] == [status] * 3
    episodes = [load_episode(result.episode) for result in results]
    ends = [(steps[0], steps[-1]) for steps in (commanded_steps(task, episode) for episode in episodes)]
    assert ends == [(4, 14), (29, 44), (70, 79)]  # a start may be logged a step late
    assert [episode.streams[HEAD].dropped for episode in episodes] == [0, 0, 1]
    assert episodes[1].faults == ["the arm stopped with a fault"]
    assert find_episodes(tmp_path / "out") == [episodes[0].path, episodes[2].path]


@pytest.mark.parametrize("skipped", [0, 4, 8])
def test_no_step_crosses_a_reset_at_which_the_clock_skips_ahead(task, tmp_path, skipped):
    """As the simulator publishes them: a scene's first frames, then the start, then the first command."""
    scenes = [range(10), range(10 + skipped, 20 + skipped)]
    logged = [
        entry
        for entry in entries(task, 20 + skipped)
        if not stamp(10) <= entry[1] - LOG_OFFSET_NS < stamp(10 + skipped)
    ]
    for scene in scenes:
        logged += [at(scene[0], topics.MODE, String(data="policy")), *commands(task, scene)]
        logged.append(at(scene[-1] + 0.1, topics.MODE, String(data="idle")))
    results = import_episodes(task, RIG, [write_foreign_bag(tmp_path / "day", logged)], tmp_path / "out")
    assert [commanded_steps(task, load_episode(each.episode)) for each in results] == [list(each) for each in scenes]
    assert not any(each.note for each in results)


@pytest.mark.parametrize("rendering", [{}, {"marker_gain": 3}, {"markers": (5, 4)}, {"pad_mm": (10, 8)}], ids=str)
def test_the_pads_pictures_always_match_the_rendering_that_the_episode_names(task, tmp_path, rendering):
    task, logged = changed(task, tactile=["left"]), entries(changed(task, tactile=[]), 6)
    dent = np.outer(np.hanning(60), np.hanning(80)).astype(np.float32)
    touches = [Touch(1e-4 * step * dent, 1e-4 * step * np.dstack([dent, dent])) for step in range(6)]
    for step, touch in enumerate(touches):
        sent = {"depth": touch.depth, "shear": touch.shear, "image_raw": render(touch, task.rendering)}
        logged += [
            at(step, f"/tactile/left/{key}", array_to_image(each, stamp(step), "")) for key, each in sent.items()
        ]
    other = changed(task, rendering=rendering)
    episode, note = import_one(other, write_foreign_bag(tmp_path / "bag", logged))
    for step in range(5):
        np.testing.assert_array_equal(episode.observation(step).tactile["left"], render(touches[step], other.rendering))
    assert ("drawn anew" in note) == bool(rendering)


def test_a_video_stream_is_refused_by_its_format(task, tmp_path):
    packets = [at(step, HEAD, CompressedImage(header=header(stamp(step)), format="h265")) for step in range(20)]
    with pytest.raises(RateError, match="'h265' is a video stream"):
        import_one(task, write_foreign_bag(tmp_path / "bag", without(entries(task), HEAD, range(20)) + packets))


@pytest.mark.parametrize(("encoding", "refusal"), [("cdr", ""), ("ros1", "ROS 1"), ("protobuf", "are protobuf")])
def test_an_mcap_file_written_without_ros_imports_if_its_messages_are_ros_2s(task, tmp_path, encoding, refusal):
    with (tmp_path / "loose.mcap").open("wb") as file:
        writer, channels = Writer(file), {}
        writer.start()
        for topic, type_name, logged_ns, data in rows(entries(task)):
            if topic not in channels:
                schema = writer.register_schema(type_name.replace("/msg", ""), "ros2msg", b"")
                channels[topic] = writer.register_channel(topic[1:], encoding, schema)
            writer.add_message(channels[topic], logged_ns, data, logged_ns)
        writer.finish()
    if refusal:
        with pytest.raises(RateError, match=refusal):
            import_one(task, tmp_path / "loose.mcap")
    else:
        assert len(import_one(task, tmp_path / "loose.mcap")[0]) == 19
