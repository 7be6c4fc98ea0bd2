import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.budget.quota import Window
from agent_pacer.events import Reading

RESETS = 10_000


@given(st.floats(0, 60), st.floats(0.5, 10), st.lists(st.floats(0.005, 0.02), min_size=100, max_size=150))
def test_whole_point_readings_give_the_turn_s_points_to_within_one(before, rate, requests):
    window, usd = Window(used=before // 1, resets=RESETS), 0
    for price in requests:
        usd += price
        window.take(Reading(used=(before + rate * usd) // 1, resets=RESETS), usd)
    assert window.of_turn(usd) == pytest.approx(rate * usd, abs=1.2)
    assert window.of_account(usd, now=0) == pytest.approx(before + rate * usd, abs=1)


def followed(*readings):
    window = Window(used=readings[0][0], resets=readings[0][1])
    for usd, (used, resets) in enumerate(readings):
        window.take(Reading(used=used, resets=resets), usd)
    return window


def test_a_late_response_s_older_reading_is_neither_a_reset_nor_counted_again():
    assert followed((20, RESETS), (22, RESETS), (21, RESETS), (22, RESETS), (99, 0)).points == 2


def test_a_late_response_s_dollars_are_not_added_to_the_reading_that_holds_them():
    window = followed((20, RESETS), (22, RESETS), (24, RESETS), (26, RESETS))
    before = window.of_turn(3)
    window.take(Reading(used=21, resets=RESETS), 4)
    assert window.of_turn(4) == before


def test_points_on_both_sides_of_a_reset_are_added():
    assert followed((20, RESETS), (24, RESETS), (3, 2 * RESETS)).points == 7


def test_what_was_drawn_between_turns_is_not_the_next_turn_s():
    window = followed((20, RESETS), (22, RESETS)).for_next_turn()
    window.take(Reading(used=70, resets=RESETS), 0)
    assert (window.of_turn(0), window.of_account(0, now=0)) == (0, 70)


def test_a_reading_from_before_the_reset_stops_nothing():
    assert followed((100, RESETS)).of_account(0, now=RESETS + 1) == 0


def test_a_wave_of_requests_in_flight_is_not_taken_for_a_dear_quota():
    window = Window(used=20, resets=RESETS)
    for used, usd in ((20, 0.06), (21, 0.09), (23, 0.12)):
        window.take(Reading(used=used, resets=RESETS), usd, in_flight=15)
    assert window.per_dollar() < 8


def test_a_dear_first_response_is_counted_once_the_rate_is_known():
    window = Window(used=26, resets=RESETS)
    for usd in (3, 3.5, 4, 4.5, 5):
        window.take(Reading(used=20 + 2 * usd, resets=RESETS), usd)
    assert window.of_turn(5) == pytest.approx(10, abs=1)
