from hypothesis import given
from hypothesis import strategies as st

from rate_policy.pacing import PATIENCE_NS, Pacer

MS = 1_000_000


@given(st.integers(5, 50), st.integers(0, 49), st.integers(0, 60))
def test_a_step_is_settled_exactly_when_no_message_could_still_reach_it_in_time(interval_ms, phase_ms, delay_ms):
    pacer, step_ns = Pacer(["a"]), 1000 * MS
    stamps = range(phase_ms * MS, step_ns + 1, interval_ms * MS)
    in_time = [stamp for stamp in stamps if stamp + delay_ms * MS <= step_ns + PATIENCE_NS]
    for stamp in in_time:
        assert not pacer.settled(step_ns)
        pacer.add("a", stamp, stamp + delay_ms * MS)
    assert pacer.settled(step_ns)
