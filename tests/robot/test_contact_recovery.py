"""Which moves may go on while backing out of a contact fault."""

import numpy as np
import pytest

from rate_robot.contact_recovery import ContactRecovery


@pytest.mark.parametrize(("other_load", "barred"), [(0.9, False), (1.05, True)])
def test_once_the_overload_is_gone_only_another_one_bars_the_way(other_load, barred):
    recovery, up = ContactRecovery(), np.array([0.01, 0.0])
    assert recovery.request(0 * up, 2 * up) and not recovery.worsens(0 * up, {"left": 1.1, "right": 0.3})
    assert recovery.worsens(up, {"left": 0.4, "right": other_load}) == barred
    assert recovery.request(up, 2 * up) != barred


def test_a_light_load_may_take_up_what_the_overload_has_lost():
    recovery, up = ContactRecovery(), np.array([0.01, 0.0])
    assert recovery.request(0 * up, 3 * up) and not recovery.worsens(0 * up, {"left": 1.3, "right": 0.3})
    assert not recovery.worsens(up, {"left": 1.1, "right": 0.4})
    assert recovery.worsens(2 * up, {"left": 1.1, "right": 0.6})
