import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import h5py
import pytest

from rate_core import RateError
from rate_data.exclusions import MAX_LIST_BYTES, exclude, find_episodes, read_exclusions
from support.browser import browser_at
from support.commands import rate, rate_json
from support.datasets import changed
from support.samples import random_policy, write_episodes

ODD_NAME = "<img src=x onerror=alert(1)> $(x) #'1"


@pytest.fixture(scope="module")
def inspected(demonstrations, tmp_path_factory):
    """Six episodes, of which one has an odd name and one was rammed, and a seventh that is damaged."""
    folder = shutil.copytree(demonstrations, tmp_path_factory.mktemp("inspect") / "my data")
    first, second, *_ = sorted(folder.iterdir())
    first.rename(folder / f"{ODD_NAME}.hdf5")
    with h5py.File(second, "r+") as file:
        file["tactile/left/depth"][50] = 1400
    (folder / "z.hdf5").write_bytes(b"cut")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHON_CPU_COUNT")
        return folder, rate_json("inspect", folder, "--policy", "bundled")


def test_it_finds_what_is_wrong_and_compares_a_policy_with_standing_still(inspected):
    _, result = inspected
    flags = ["; ".join(episode["flags"]) for episode in result["episodes"]]
    assert "over the depth limit" in flags[1] and "peak depth is an outlier: 1.4" in flags[1]
    assert "cannot be read" in flags[6]
    assert not any(flags[2:6])
    assert 0 < result["error"] < result["standing_error"] / 2


def test_the_page_works_in_a_browser_and_its_command_excludes_an_episode(inspected):
    folder, _ = inspected
    with browser_at((folder / "inspection/index.html").as_uri()) as page:
        assert page.locator("table a").first.inner_text() == ODD_NAME

        page.locator("table a").nth(1).click()
        episode = page.locator("#episode-2")
        assert episode.locator("polyline.predicted").count() == 9
        box = episode.locator("svg").first.bounding_box()
        episode.locator("svg").first.click(position={"x": box["width"] / 2, "y": 9})
        video = episode.locator("video")
        video.evaluate("video => video.play().then(() => video.pause())")
        width, played = video.evaluate("video => [video.videoWidth, video.currentTime / video.duration]")
        assert (width, played) == (640, pytest.approx(0.5, abs=0.1))
        command = page.locator("#episode-1 p code").inner_text()
    rate(*shlex.split(command)[1:])
    assert [path.stem for path in read_exclusions(folder)] == [ODD_NAME]
    assert (folder / f"{ODD_NAME}.hdf5").exists()


def test_the_list_takes_names_as_people_write_them_and_refuses_a_typo(task, tmp_path):
    write_episodes(tmp_path, task, count=5, length=2)
    (tmp_path / "3.hdf5").rename(tmp_path / "episode_0003-0123abcd.hdf5")
    (tmp_path / "excluded.txt").write_bytes("\ufeff# Tuesday\r\n\r\n 0 \r\ndata/1.hdf5\t# slipped # twice\r\n".encode())
    exclude(tmp_path, ["episode_0003", "2"], "cable\nsnagged")
    exclude(tmp_path, ["2"], "", undo=True)
    assert [path.name for path in find_episodes(tmp_path)] == ["2.hdf5", "4.hdf5"]
    assert list(read_exclusions(tmp_path).values()) == ["", "slipped # twice", "cable snagged"]
    (tmp_path / "excluded.txt").write_text("episode_003\n")
    with pytest.raises(RateError, match="Did you mean episode_0003"):
        find_episodes(tmp_path)


@pytest.mark.parametrize("reason", ["worse than data/1.hdf5", "1.hdf5", "see #1.hdf5 # and ./1.hdf5", "#"])
def test_a_reason_never_changes_which_episode_is_excluded(task, tmp_path, reason):
    write_episodes(tmp_path, task, count=3, length=2)
    odd = (tmp_path / "2.hdf5").rename(tmp_path / "0 #1.hdf5")
    for path in (tmp_path / "0.hdf5", odd):
        exclude(tmp_path, [path.name], reason)
        assert read_exclusions(tmp_path) == {path: reason}
        exclude(tmp_path, [path.name], "", undo=True)


def test_excludes_at_once_all_count_and_the_list_has_a_limit(tmp_path):
    names = [f"{number}.hdf5" for number in range(32)]
    for name in names:
        (tmp_path / name).touch()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: exclude(tmp_path, [name], "slipped"), names))
    assert {path.name for path in read_exclusions(tmp_path)} == set(names)
    with pytest.raises(RateError, match="larger than 4 MiB"):
        exclude(tmp_path, ["0"], "x" * MAX_LIST_BYTES)
    assert len(read_exclusions(tmp_path)) == 32
    (tmp_path / "excluded.txt").write_text("\n" * (MAX_LIST_BYTES + 1))
    with pytest.raises(RateError, match="larger than 4 MiB"):
        read_exclusions(tmp_path)


def test_another_task_is_refused_unless_meant_and_a_policy_may_use_fewer_sensors(task, tmp_path):
    folder = write_episodes(tmp_path / "data", task, count=2, length=3)
    write_episodes(tmp_path, changed(task, name="other"), count=1, length=3, seed=1)
    with h5py.File((tmp_path / "0.hdf5").rename(folder / "z.hdf5"), "r+") as file:
        file["state"][1, 1] = 40
    assert "z.hdf5 is of the task other" in rate("inspect", folder, expect=2).stderr
    random_policy(tmp_path / "policy", changed(task, cameras=["wrist"], tactile=["right"]))
    episodes = rate_json("inspect", folder, "--any-task", "--policy", tmp_path / "policy")["episodes"]
    assert all(episode["error"] for episode in episodes) and not episodes[0]["flags"]
    assert "the state of joint2 is 40 at step 1" in episodes[2]["flags"][0]
