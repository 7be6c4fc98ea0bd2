from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.budget import clock


@given(*[st.floats(0, 1e10)] * 4)
def test_no_jump_of_either_clock_takes_time_back(wall, steady, started_wall, started_steady):
    now = clock.steady_now(wall=wall, steady=steady, started_wall=started_wall, started_steady=started_steady)
    assert now >= max(wall, started_wall, started_wall + (steady - started_steady))
