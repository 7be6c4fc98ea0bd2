from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.budget.loops import LONGEST_CYCLE, REPEATS, Trail


def runs(digests, failed=False):
    stored, found = "", []
    for digest in digests:
        trail = Trail(stored)
        found.append(trail.add(digest, failed))
        stored = str(trail)
    return found


@given(st.integers(1, LONGEST_CYCLE), st.integers(REPEATS, 9), st.integers(0, 5))
def test_a_short_cycle_is_a_loop_from_its_fourth_round(cycle, rounds, before):
    found = runs([*range(100, 100 + before), *list(range(cycle)) * rounds])
    assert [bool(run) for run in found].index(True) == before + cycle * REPEATS - 1
    assert (found[-1].repeats, found[-1].length) == (rounds, cycle * (rounds - 1))
    assert sum(run.is_new for run in found if run) == 1


@given(st.lists(st.sampled_from([1, 2, 3]), max_size=30))
def test_calls_with_waits_or_fresh_work_between_are_no_loop(digests):
    assert not any(runs([one for digest in digests for one in (digest, None)], failed=True))
    assert not any(runs([one for index, digest in enumerate(digests) for one in (digest, 100 + index)]))


def test_eight_failures_in_a_row_are_a_run_though_they_differ():
    assert [run and run.cause for run in runs(range(9), failed=True)] == [None] * 7 + ["failures"] * 2
