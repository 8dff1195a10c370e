from pathlib import Path

import numpy as np
import pytest
from std_msgs.msg import String

from rate_core import RateError, messages, topics
from rate_core.rig import Rig
from rate_core.ros.convert import header
from rate_data import load_episode
from rate_data.bag_import import import_bags
from rate_data.takes import Take, list_takes
from rate_perception.gelsight import render
from support.samples import command_message, step_messages, write_bag

PUBLIC_BAGS = Path(__file__).parents[3] / "shared/data/bags"
START_NS, LOG_OFFSET_NS = 100 * 10**9, 1_700_000_000 * 10**9  # stamps and log times are on different clocks
RIG = Rig(version=1)
HEAD = topics.camera_image("head")


def entries(task, steps=20, commanded=(), seed=0):
    rng, result = np.random.default_rng(seed), []
    for step in range(steps):
        stamp_ns = START_NS + step * task.period_ns
        result += [
            (topic, LOG_OFFSET_NS + stamp_ns, sent) for topic, sent in step_messages(task, stamp_ns, rng).items()
        ]
        if step in commanded:  # logged after the next step's frames
            command = command_message(task, stamp_ns, np.full(8, step))
            result.append((topics.COMMAND, LOG_OFFSET_NS + stamp_ns + 70_000_000, command))
    return result


def imported(task, tmp_path, logged, rig=RIG):
    (result,) = import_bags(task, rig, [write_bag(tmp_path / "bags", logged)], tmp_path / "out")
    return load_episode(result.episode), result.note


def test_an_episode_runs_from_the_first_command_until_the_last_has_lapsed(task, tmp_path):
    logged = entries(task, commanded=range(3, 10))
    episode, _ = imported(task, tmp_path, logged)
    assert episode.action[:, 0].tolist() == [3, 4, 5, 6, 7, 8, 9, 9, 9, 9]
    assert not episode.simulated
    frames = [sent for topic, _, sent in logged if topic == HEAD]
    np.testing.assert_array_equal(episode.observation(2).cameras["head"], messages.image_to_array(frames[5]))


def test_only_commands_that_the_arm_followed_become_actions(task, tmp_path):
    logged = entries(task, commanded=range(20))
    for step, mode in ((0, "idle"), (5, "policy"), (8, "teleop"), (12, "fault")):
        logged.append(
            (topics.MODE, LOG_OFFSET_NS + START_NS + step * task.period_ns + (1 if step else -1), String(data=mode))
        )
    for step in range(8, 20):
        stamp_ns = START_NS + step * task.period_ns
        logged.append(
            (topics.TELEOP_COMMAND, LOG_OFFSET_NS + stamp_ns + 2, command_message(task, stamp_ns, np.full(8, -step)))
        )
    assert imported(task, tmp_path, logged)[0].action[:, 0].tolist() == [4, 5, 6, 7, 8, -9, -10, -11, -12]


def test_without_commands_the_action_is_the_next_state_and_it_says_so(task, tmp_path):
    episode, note = imported(task, tmp_path, entries(task))
    assert len(episode) == 19
    np.testing.assert_array_equal(episode.action[:-1], episode.state[1:])
    assert "next state" in note


def test_touch_is_rendered_where_the_bag_has_no_image_and_topics_can_be_renamed(task, tmp_path):
    rig = Rig(version=1, topics={HEAD: "/d435/rgb"})
    logged = [(rig.topic(topic), *rest) for topic, *rest in entries(task) if topic != topics.tactile_image("left")]
    episode, _ = imported(task, tmp_path, logged, rig)
    difference = episode.observation(0).tactile["left"].astype(int) - render(episode.touch(0)["left"], task.rendering)
    assert np.abs(difference).max() <= 1


def test_a_zero_stamp_is_dropped(task, tmp_path):
    early = [(topic, 0, sent) for topic, sent in step_messages(task, 0, np.random.default_rng(1)).items()]
    assert len(imported(task, tmp_path, early + entries(task))[0]) == 19


def without(logged, topic, steps):
    doomed = [id(entry) for index, entry in enumerate(e for e in logged if e[0] == topic) if index in steps]
    return [entry for entry in logged if id(entry) not in doomed]


def with_clock_ahead(logged, topic):
    for name, _, sent in logged:
        if name == topic:
            sent.header = header(messages.nanoseconds(sent.header.stamp) + 300_000_000)
    return logged


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda log: without(without(log, HEAD, range(20)), "/joint_states", range(20)),
            f"lacks {HEAD}, /joint_states;",
        ),
        (lambda log: without(log, HEAD, range(5, 12)), f"gap in {HEAD}"),
        (lambda log: without(log, HEAD, range(8, 20)), f"{HEAD} stops before"),
        (lambda log: with_clock_ahead(log, HEAD), f"0.30 s behind those on {HEAD}"),
    ],
    ids=["missing topics", "gap", "early end", "clock offset"],
)
def test_a_bad_take_is_refused_and_never_filled_in(task, tmp_path, spoil, cause):
    with pytest.raises(RateError, match=cause):
        imported(task, tmp_path, spoil(entries(task)))
    assert not list((tmp_path / "out").iterdir())


def test_one_bad_bag_does_not_stop_the_rest_and_namesakes_do_not_collide(task, tmp_path):
    for seed, name in enumerate(("monday", "tuesday", "broken")):
        bag = write_bag(tmp_path / name, entries(task, seed=seed))
    next(bag.glob("*.mcap")).write_bytes(b"not a bag")
    sources = [tmp_path / name for name in ("monday", "broken", "tuesday", "absent")]
    for good in ("imported", "skipped"):
        results = import_bags(task, RIG, sources, tmp_path / "out")
        assert [result.status for result in results] == [good, "failed", good, "failed"]
    assert len(list((tmp_path / "out").iterdir())) == 2


def test_damage_anywhere_in_a_bag_never_shortens_it_silently(task, tmp_path):
    bag = write_bag(tmp_path, entries(task, steps=6))
    file = next(bag.glob("*.mcap"))
    whole, refusals = file.read_bytes(), 0
    for place in np.linspace(0, len(whole) - 16, 30, dtype=int):
        file.write_bytes(whole[:place] + b"\xff" * 16 + whole[place + 16 :])
        try:
            assert len(load_episode(import_bags(task, RIG, [bag], tmp_path / str(place))[0].episode)) == 5
        except RateError:
            refusals += 1
    assert refusals


def test_discarded_and_unfinished_takes_keep_their_numbers_and_stay_out_of_datasets(task, tmp_path):
    Take(tmp_path, {}, []).finish(keep=False)
    Take(tmp_path, {}, []).close()
    kept = write_bag(tmp_path, entries(task))
    assert sorted(list_takes(tmp_path)) == [0, 1, 2]
    assert [result.source for result in import_bags(task, RIG, [tmp_path], tmp_path / "out")] == [kept]


@pytest.mark.skipif(not PUBLIC_BAGS.exists(), reason="needs public bags")
def test_other_peoples_bags_are_refused_with_what_they_lack(task, tmp_path):
    with pytest.raises(RateError, match=f"mcap_joint_states: it lacks {HEAD}.*it has .*/joint_states"):
        import_bags(task, RIG, [PUBLIC_BAGS], tmp_path)
