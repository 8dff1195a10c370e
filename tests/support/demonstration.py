"""An operator at the keyboard of a `RunningRig`."""

import time

_KEY_S = 0.1  # at least, or a quick machine's takes would be too short to train on


def demonstrate(rig, height):
    """Two takes, in each of which the keys lift the tool. `height` gives the tool's, in metres."""
    rig.wait_until_startable()
    rig.wait_for("recorder", "ready")
    rig.wait_for_discovery("arm", "teleop", "recorder")
    rig.run_until(lambda: rig.running.type("g"), "teleop", lambda: True)
    for take in (1, 2):
        rig.running.type("1")
        rig.wait_for("recorder", "recording")
        for _ in range(8):
            goal = height() + 0.001
            rig.running.type("r")
            time.sleep(_KEY_S)
            rig.running.wait_for(lambda goal=goal: height() > goal)
        rig.running.type("2")
        rig.wait_for("recorder", f"{take} kept")
