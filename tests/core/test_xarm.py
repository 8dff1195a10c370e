import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rate_core import xarm


def test_the_flange_at_zero_is_where_the_maker_says():
    flange = xarm.frames(np.zeros(7))[6]
    np.testing.assert_allclose(flange[:3, 2:], [[0, 0.206], [0, 0], [-1, 0.1205]], atol=1e-12)


@given(st.lists(st.floats(-0.2, 0.2), min_size=7, max_size=7))
def test_reach_finds_any_nearby_pose_and_leaves_the_gripper(task, offsets):
    home = np.array(task.home)
    target = xarm.tool_pose(home[:7] + offsets)
    reached = xarm.reach(target, home)
    np.testing.assert_allclose(xarm.tool_pose(reached), target, atol=2e-5)
    assert reached[7] == home[7]
