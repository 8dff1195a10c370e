"""The rviz layouts, and the topics that they show."""

import struct
from pathlib import Path

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from rate_bringup.rviz import RVIZ_LAYOUT
from rate_bringup.stack import describe_stack
from rate_core import images, topics
from rate_policy.panel import draw_panel
from support.commands import alive, rate, stack
from support.probe import LATCHED


@pytest.fixture
def opened_layout(monkeypatch, tmp_path):
    """Reads the layout that a stack opens rviz with."""
    (tmp_path / "rviz2").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def read(guided):
        command = describe_stack("usb_insertion", ["rviz:=true"], guided=guided).rviz_command
        return yaml.safe_load(Path(command[command.index("-d") + 1]).read_text())

    return read


def dock_size(window, name):
    """The width and height of the area that holds only the visible dock `name`, from `QMainWindow::saveState`."""
    state, title = bytes.fromhex(window["QMainWindow State"]), name.encode("utf-16-be")
    before, _, after = state.partition(struct.pack(">IBI", 1, 0xFB, len(title)) + title)
    assert after[:1] == b"\x01", f"{name} is absent, hidden or shares its area"
    return struct.unpack(">ii", before[-10:-2])


def test_only_a_trial_shows_the_overlay(opened_layout):
    usual, trial = (opened_layout(guided)["Visualization Manager"] for guided in (False, True))
    assert trial["Displays"].pop()["Topic"]["Value"] == topics.OVERLAY
    assert trial == usual
    assert topics.OVERLAY not in str(usual)


@pytest.mark.parametrize("guided", [False, True])
def test_the_panel_opens_at_full_size_in_a_window_that_fits_a_laptop(opened_layout, guided):
    layout = opened_layout(guided)
    window, displays = layout["Window Geometry"], layout["Visualization Manager"]["Displays"]
    pictures = (display for display in displays if display["Class"].endswith("/Image"))
    sizes = {picture["Topic"]["Value"]: dock_size(window, picture["Name"]) for picture in pictures}
    pair = dict.fromkeys("ab")
    height, width, _ = draw_panel(pair, pair, [], "").shape
    assert width <= sizes[topics.PANEL][0] < window["Width"] <= 1366
    assert height <= sizes[topics.PANEL][1] < window["Height"] <= 768
    assert (window["Hide Left Dock"], window["Hide Right Dock"]) == (False, True)


def test_the_running_graph_serves_the_rviz_layout_and_ctrl_c_ends_it_cleanly(probe, tmp_path):
    layout = yaml.safe_load(RVIZ_LAYOUT.read_text())["Visualization Manager"]
    sources = {display["Class"].split("/")[1]: display["Topic"] for display in layout["Displays"] if "Topic" in display}
    assert {topic["Reliability Policy"] for topic in sources.values()} == {"Reliable"}
    panels, markers = (
        probe.watch(Image, sources["Image"]["Value"]),
        probe.watch(MarkerArray, sources["MarkerArray"]["Value"]),
    )
    (robot,) = (display["Description Topic"] for display in layout["Displays"] if display["Name"] == "Robot")
    descriptions = probe.watch(String, robot["Value"], LATCHED)
    reports = probe.watch(DiagnosticArray, "/diagnostics")
    infos = probe.watch(CameraInfo, "/wrist_camera/color/camera_info")
    with stack("nodes:=all", f"record:={tmp_path}") as running:
        shown = running.wait_for(lambda: [array for array in markers if {m.ns for m in array.markers} == {"alert"}])
        assert {marker.header.frame_id for marker in shown[0].markers} == {layout["Global Options"]["Fixed Frame"]}
        running.wait_for(
            lambda: panels and infos and descriptions and len({report.status[0].name for report in reports}) == 7
        )
        assert images.image_to_array(panels[-1]).shape == (576, 640, 3)
        assert f'<link name="{infos[0].header.frame_id}"' in descriptions[0].data
        assert (infos[0].width, infos[0].k[2]) == (160, 79.5)

        assert "Another arm node" in rate("run", "usb_insertion", "nodes:=arm", expect=2).stderr
        children = running.children()
        assert running.stop() == 0
        assert len(children) == 4
        assert not any(map(alive, children.values()))
        assert "Traceback" not in running.output
    assert all((bag.parent / "metadata.yaml").exists() for bag in tmp_path.rglob("*.mcap"))
