import shutil

import h5py
import numpy as np
import pytest

from rate_core import RateError
from rate_core.rig import Limits
from rate_data import load_episode
from rate_data.episode_writer import write_episode
from rate_data.trial_log import Trial, read_trials, write_trials
from rate_sim.cell import shared_cell
from rate_sim.trial import direct_tick, play
from support.samples import observation, touch, write_episodes


def test_an_episode_reads_back_as_written(task, tmp_path):
    rng = np.random.default_rng(0)
    seen, felt = observation(task, rng), touch(task, rng)
    seen.tactile["left"][:] = (255, 0, 0)
    with write_episode(tmp_path / "a.hdf5", task, simulated=False, source="test") as writer:
        writer.append(5, observation(task, rng), touch(task, rng), np.zeros(8))
        writer.append(6, seen, felt, np.ones(8))
    episode = load_episode(str(tmp_path / "a.hdf5"))
    assert (len(episode), episode.task, episode.simulated, episode.action.shape) == (2, task, False, (2, 8))
    np.testing.assert_equal(vars(episode.observation(1)), vars(seen))
    np.testing.assert_allclose(episode.touch(1)["right"].shear, felt["right"].shear, atol=0.51e-6)


def test_a_failed_write_leaves_nothing(task, tmp_path):
    rng = np.random.default_rng(0)
    in_millimetres = touch(task, rng)
    in_millimetres["left"].depth[:] = 0.5
    writing = write_episode(tmp_path / "a.hdf5", task, simulated=True, source="test")
    with pytest.raises(ValueError, match="must be metres"), writing as writer:
        writer.append(0, observation(task, rng), in_millimetres, np.zeros(8))
    assert not list(tmp_path.iterdir())


def test_a_damaged_or_newer_episode_names_its_fault(task, tmp_path):
    write_episodes(tmp_path, task, count=2)
    (tmp_path / "0.hdf5").write_bytes((tmp_path / "0.hdf5").read_bytes()[:5000])
    with h5py.File(tmp_path / "1.hdf5", "r+") as file:
        file.attrs["version"] = 99
    for name, cause in (("0.hdf5", "cannot be read"), ("1.hdf5", "Upgrade")):
        with pytest.raises(RateError, match=cause):
            load_episode(tmp_path / name)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file["cameras/head"].resize(3, axis=0), "differ in length"),
        (lambda file: file["action"].__setitem__(2, np.nan), "not finite"),
        (lambda file: file["cameras/head"].__setitem__(0, np.zeros(9, np.uint8)), "step 0 is damaged"),
    ],
)
def test_damage_inside_an_episode_is_named_with_the_file(task, tmp_path, damage, cause):
    with h5py.File(write_episodes(tmp_path, task, count=1) / "0.hdf5", "r+") as file:
        damage(file)
    with pytest.raises(RateError, match=f"0.hdf5.*{cause}"):
        load_episode(tmp_path / "0.hdf5").observation(0)


@pytest.mark.parametrize("name", ["=SUM(A1)", "'=quoted", "'plain", 'a,"b"\nc', "größe", "-"])
def test_a_policys_name_stays_text_in_a_trial_log(tmp_path, name):
    numbers = dict.fromkeys(("max_depth_mm", "limit_mm", "max_shear_mm", "max_force_n", "seconds"), 0.5)
    trial = Trial(task="t", policy=name, trial=1, success=True, seed=3, ending="done", **numbers)
    write_trials(tmp_path / "log.csv", [trial])
    assert read_trials(tmp_path / "log.csv") == [trial]
    assert (tmp_path / "log.csv").read_text().splitlines()[1][2] not in "=-"


def test_a_collected_episode_is_small_and_gives_back_what_the_sensors_gave(task, demonstrations):
    episode, cell, steps = load_episode(min(demonstrations.iterdir())), shared_cell(task), []
    cell.reset(seed := int(episode.path.stem.rpartition("-")[2]))
    expert, supervisor = cell.expert(), cell.supervisor(Limits())
    tick = direct_tick(cell, supervisor, lambda *step: steps.append(step) or expert.step())
    play(cell, supervisor, tick, policy="expert", number=1, seed=seed)
    assert len(steps) == len(episode) > episode.path.stat().st_size / 60_000
    for t, (seen, felt) in enumerate(steps):
        np.testing.assert_equal(vars(episode.observation(t)), vars(seen))
        np.testing.assert_equal(*({pad: vars(each[pad]) for pad in felt} for each in (episode.touch(t), felt)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["noise/cameras/head/start"].resize(3, axis=0),
        lambda file: file["noise/tactile/left/shear/start"].__setitem__(0, 10**9),
        lambda file: file.__delitem__("noise/tactile/left/depth/values"),
    ],
)
def test_damaged_noise_is_named_with_the_file(demonstrations, tmp_path, damage):
    with h5py.File(shutil.copy(min(demonstrations.iterdir()), tmp_path / "0.hdf5"), "r+") as file:
        damage(file)
    with pytest.raises(RateError, match=r"0\.hdf5 cannot be read"):
        load_episode(tmp_path / "0.hdf5").observation(0)
