"""An operator with only a browser, at the simulated cell."""

import re
import subprocess

import numpy as np

from rate_data.exclusions import read_exclusions
from rate_data.trial_log import read_trials
from rate_training.dataset import Dataset
from support.browser import address_of, browser_at, shows
from support.commands import RATE, Running, rate, stack
from support.running_rig import stretch_deadlines
from support.samples import tiny_settings


def height_mm(page):
    return float(page.inner_text("#tool").split(",")[2])


def test_drive_record_recover_from_a_fault_replay_it_and_mark_a_span(task, demonstrations, tmp_path, monkeypatch):
    stretch_deadlines(monkeypatch)
    with (
        stack("web:=auto", "teleop:=browser", f"record:={tmp_path}/bags") as running,
        browser_at(address_of(running)) as page,
    ):
        running.wait_for("Scene 0 is ready")
        shows(page, "#mode", "teleop")
        page.wait_for_function("() => document.querySelectorAll('.pictures img').length == 4")
        page.get_by_role("button", name="Record").click()
        shows(page, "#take", "recording episode_0000")
        start = height_mm(page)
        page.get_by_role("button", name="Up").click()
        running.wait_for(lambda: height_mm(page) > start + 1.5)
        running.wait_for(lambda: page.keyboard.press("f") or page.inner_text("#mode") == "fault")
        shows(page, "#fault", re.compile("pad's shear is .* over 1.5 mm.*Jog away from the contact"))
        assert "Jog away from the contact" in running.output
        rammed = height_mm(page)
        running.wait_for(lambda: page.keyboard.press("r") or height_mm(page) > rammed + 5)
        running.wait_for(lambda: page.keyboard.press("X") or page.inner_text("#mode") == "idle")  # once it is at rest
        page.get_by_role("button", name="Start").click()
        shows(page, "#mode", "teleop")
        page.evaluate("addEventListener('click', () => (window.clicked = true))")
        page.keyboard.press("Space")
        shows(page, "#mode", "idle")
        assert not page.evaluate("window.clicked")  # though Start has the focus
        page.get_by_role("button", name="Keep").click()
        shows(page, "#take", re.compile("Kept .* BAD: the arm stopped with a fault"))
        assert running.stop() == 0 and "Traceback" not in running.output
        page.locator("#closed").wait_for()

    rate("import", "usb_insertion", tmp_path / "bags", "--out", tmp_path / "data")
    (path,) = read_exclusions(tmp_path / "data")
    stored, paths = path.read_bytes(), [path, *sorted(demonstrations.glob("*.hdf5"))[:1]]

    def labels():
        return Dataset(task, paths, tiny_settings(), tmp_path / "run").alerts("continuous")

    before = labels()
    with Running(*RATE, "replay", tmp_path / "data") as running, browser_at(address_of(running)) as page:
        page.get_by_role("button", name="Include episode").click()
        shows(page, "#edits", "Exclude episode")
        page.fill("#from", "0.1")
        page.fill("#to", "0.3")
        page.get_by_role("button", name="Mark risky").click()
        shows(page, "#edits", "risky, 0.10 to 0.30 s")
        box = page.locator("#charts svg").first.bounding_box()
        page.mouse.click(box["x"] + box["width"] - 2, box["y"] + 9)
        running.wait_for(lambda: height_mm(page) < start - 5)
    assert np.flatnonzero(labels() != before).tolist() == [2, 3, 4, 5] and (labels()[2:6] == 1).all()
    assert path.read_bytes() == stored and not read_exclusions(tmp_path / "data")


def test_a_blind_trial_shows_its_overlay_and_takes_its_start_and_verdict_on_the_page(tmp_path, monkeypatch):
    stretch_deadlines(monkeypatch)
    command = [*RATE, "trial", "usb_insertion", "bundled", "teleop:=browser", "--trials=1", "--out", tmp_path]
    with Running(*command, stdin=subprocess.PIPE) as running, browser_at(address_of(running)) as page:
        page.locator("img[alt^=overlay]").wait_for()
        page.get_by_role("button", name="Start the trial").click()
        shows(page, "#mode", "policy")
        page.get_by_role("button", name="Stop").click()
        shows(page, "#prompt", "It ended after")
        assert not re.search("bundled|alert", page.inner_text("body")) and "policy" not in page.inner_text("#health")
        page.get_by_role("button", name="It failed").click()
        assert running.wait() == 0
    (trial,) = read_trials(tmp_path / "trials.csv")
    assert (trial.policy, trial.success) == ("bundled", False)
