"""`rate improve`, and the residual that it fits."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rate_bringup.catalogue import find_task
from rate_core import RateError, topics
from rate_core.observation import Touch
from rate_core.rig import Rig
from rate_data import load_episode
from rate_data.trial_log import CORRECTED, Trial, read_trials, write_trials
from rate_eval.benchmark import cell
from rate_eval.improve import improve as improving
from rate_eval.improve.hindsight import NeverStuck, fit_residual
from rate_eval.improve.recorded import find_successes, recall_episode
from rate_policy import Controller
from rate_policy.action_residual import ActionResidual
from rate_policy.config import LAGS_S, ResidualConfig
from rate_policy.folder import read_manifest
from rate_policy.touch_history import TouchHistory, feature_count
from support.bags import LOG_OFFSET_NS, RIG, START_NS, entries, write_bag
from support.commands import HEADLESS, rate, rate_json
from support.robots import XARM7
from support.samples import command_message, random_policy, tiny_settings, write_episodes


def sheared(task, millimetres):
    shear = np.full((12, 16, 2), (millimetres / 1000, 0), np.float32)
    return {pad: Touch(shear=shear) for pad in task.tactile}


def giving_way(task, side, felt=None):
    """The tool descends, and from step 5 it feels a load and slides along the base's x to that side."""
    history, state, steps = TouchHistory(task, ["shear"], LAGS_S), np.array(task.home), []
    for step in range(30):
        steps.append(history.update(step, state, sheared(task, 0.3 * (felt or side) * (step >= 5))))
        state = state + np.append(XARM7.joint_step(state, [1e-4 * side * (step >= 5), 0, -3e-4, 0, 0, 0]), 0)
    return steps


def shifts_mm(task, config, millimetres, steps, turn=0.0):
    """Of the tool's target, when a load comes with the arm at home and its wrist turns by `turn` radians a step."""
    residual, state, shifts = ActionResidual(task, config), np.array(task.home), []
    residual.offset(0, state, sheared(task, 0))
    for step in range(1, steps + 1):
        state[6] += turn
        offset = residual.offset(step, state, sheared(task, millimetres))
        assert offset[-1] == 0
        shifts.append(1000 * (XARM7.tool_position(state + offset) - XARM7.tool_position(state)))
    return np.array(shifts)


def test_it_learns_to_give_way_sideways_and_never_to_press(task):
    fit = fit_residual([giving_way(task, side) for side in (1, -1) * 3], ["shear"])
    assert fit.held_out_r2 > 0.8
    for side in (1, -1):
        along_x, *others = shifts_mm(task, fit.residual, 0.3 * side, 1)[0]
        assert side * along_x > 0.1 and np.abs(others).max() < 0.02
    with pytest.raises(RateError, match="Only 0 successful attempts were ever stuck"):
        fit_residual([giving_way(task, 0)] * 6, ["shear"])


def test_where_touch_cannot_tell_the_way_it_tries_both_and_does_so_again(task):
    known, unknown = (
        fit_residual([giving_way(task, side, felt) for side in (1, -1) * 3], ["shear"]).residual for felt in (None, 1)
    )
    assert np.trace(unknown.spread) > np.trace(known.spread)
    shifts = shifts_mm(task, unknown, 0.3, 400)
    assert 0.3 < (shifts[:, 0] > 0).mean() < 0.7
    assert np.abs(shifts[:, 1:]).max() < 0.1 * np.abs(shifts[:, 0]).max()
    np.testing.assert_array_equal(shifts_mm(task, unknown, 0.3, 400), shifts)


def test_it_leaves_a_tool_that_is_turning_to_the_policy(task):
    residual = fit_residual([giving_way(task, side) for side in (1, -1) * 3], ["shear"]).residual
    assert not shifts_mm(task, residual, 0.3, 20, turn=0.03)[3:].any()


@given(st.integers(0, 99), st.floats(-5, 5) | st.just(float("nan")))
def test_whatever_its_weights_it_is_bounded_and_idle_without_load(task, seed, millimetres):
    weights = np.random.default_rng(seed).normal(0, 100, (3, feature_count(2, 1, len(LAGS_S))))
    config = ResidualConfig(
        fields=["shear"], lags_s=LAGS_S, bound_mm=0.4, weights=weights.tolist(), spread=weights[:, :3].tolist()
    )
    length = np.linalg.norm(shifts_mm(task, config, millimetres, 3), axis=1).max()
    assert length <= (0.401 if abs(millimetres) >= 0.49 * task.contact.benign_shear_mm else 0)


def test_an_improved_policy_runs_alike_in_rollouts_and_on_the_stack(bundled, demonstrations, tmp_path, every_core):
    (task := tmp_path / "task.yaml").write_text(
        find_task("usb_insertion").read_text().replace("seconds: 12", "seconds: 3.5")
    )
    result = rate_json("improve", task, "bundled", demonstrations, "--attempts=2", "--rollouts=1", "--out", tmp_path)
    before, after = read_trials(tmp_path / "validation.csv")
    assert (result["before"], result["after"]) == (before.success, after.success) and result["successes"] >= 6
    assert after.max_shear_mm != before.max_shear_mm
    log = tmp_path / "log.csv"
    rate("run", task, f"policy:={result['policy']}", "seed:=10000", "episodes:=1", f"trial_log:={log}", *HEADLESS)
    assert read_trials(log)[0].max_shear_mm == after.max_shear_mm

    with pytest.raises(RateError, match="reads the left pad's depth"):
        Controller.load(result["policy"]).step(load_episode(min(demonstrations.glob("*.hdf5"))).observation(0))
    manifest = json.loads((path := tmp_path / "policy/policy.json").read_text())
    manifest["residual"]["bound_mm"] = 0.5
    path.write_text(json.dumps(manifest))
    with pytest.raises(RateError, match="was edited"):
        Controller.load(result["policy"])


def test_a_policy_that_does_worse_is_not_kept(task, bundled, demonstrations, tmp_path, monkeypatch):
    monkeypatch.setattr(improving, "_validate", lambda *_: {"before": 2, "after": 1})
    result = improving.improve(task, Rig(version=1), bundled, [demonstrations], tmp_path, 0, 2)
    assert result.policy is None and not (tmp_path / "policy").exists()


def test_of_a_trial_folder_only_the_trials_that_passed_or_were_taken_over_count(task, tmp_path):
    def attempt(seed):
        stamps_ns = range(START_NS, START_NS + 20 * task.period_ns, task.period_ns)
        commands = [
            (topics.COMMAND, LOG_OFFSET_NS + each, command_message(task, each, task.home)) for each in stamps_ns
        ]
        return entries(task, seed=seed) + commands

    outcomes = {"passed": (True, "timeout"), "failed": (False, "timeout"), "helped": (False, CORRECTED)}
    trials = []
    for number, (name, (success, ending)) in enumerate(outcomes.items(), 1):
        bag = write_bag(tmp_path / "trial" / name, attempt(number))
        where = str(bag.relative_to(tmp_path / "trial"))
        trials.append(Trial(task=task.name, policy="a", trial=number, success=success, ending=ending, bag=where))
    write_trials(tmp_path / "trial/trials.csv", trials)
    kept = write_bag(tmp_path / "takes", attempt(9))
    paths = find_successes(task, RIG, [tmp_path / "trial", kept.parent], tmp_path / "episodes")
    first_states = [attempt(seed)[: len(topics.sensed(task))][-1][2].position for seed in (1, 3, 9)]
    np.testing.assert_allclose([load_episode(path).state[0] for path in paths], first_states)
    assert all(len(recall_episode(task, ["depth", "shear"], path)) == len(load_episode(path)) for path in paths)


def test_a_benchmark_scores_the_improved_policy_or_else_the_one_that_it_had(task, tmp_path, monkeypatch):
    def improve(task, rig, policy, folders, out, attempts, rollouts):
        if kept is None:
            raise NeverStuck("", "")
        random_policy(out / "policy", task, method="context")
        return improving.Improvement(out / "policy" if kept else None, 0, 0.0, 0.0)

    monkeypatch.setattr(cell, "improve", improve)
    monkeypatch.setattr(cell.Training, "collect", lambda *_: episodes)
    episodes, training = write_episodes(tmp_path / "data", task), cell.Training("tactile-improved", tiny_settings(), 4)
    for kept, method in ((True, "context"), (False, "tactile"), (None, "tactile")):  # noqa: B007
        assert read_manifest(training.run(task, tmp_path, "name")).method == method


def test_for_a_real_policy_it_simulates_nothing_and_names_the_trial_to_run(task, demonstrations, tmp_path):
    random_policy(policy := tmp_path / "my policy", task, simulated=False)
    said = rate("improve", "usb_insertion", policy, demonstrations, "--out", tmp_path / "run")
    assert (
        "Practising" not in said.stderr and f"rate trial usb_insertion '{policy}' {tmp_path}/run/policy" in said.stdout
    )
    assert Controller.load(tmp_path / "run/policy").manifest.simulated  # since those demonstrations are
    shutil.copytree(policy, tmp_path / "policy")
    with pytest.raises(RateError, match="would take the place"):
        improving.improve(task, Rig(version=1), tmp_path / "policy", [demonstrations], tmp_path, 0, 1)
