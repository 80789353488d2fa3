import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.readings import HOUR_S, Readings
from monitor.sensor_quality import Quantity, believed, day_until, fresh_until_s, is_possible
from monitor.sensor_units import UNITS, suction_kpa, unit_named

KPA, WATER = Quantity.SUCTION, Quantity.SOIL_WATER


def at_hours(hours, values):
    return Readings(HOUR_S * np.array(hours, float), np.array(values, float))


def test_each_unit_is_found_by_its_own_name():
    assert all(unit_named(measure, unit.name) == unit for measure, units in UNITS.items() for unit in units)


@given(
    st.lists(st.integers(4, 3000), min_size=2, max_size=30, unique=True), st.integers(1, 200), st.sampled_from([-1, 1])
)
def test_a_fault_of_any_length_keeps_its_wrong_sign(working, failed_for, sign):
    assert suction_kpa(sign * np.array([*working, *[-11.0] * failed_for])).tolist() == working + [-11] * failed_for


@pytest.mark.parametrize("sent", [[-217, 11, 12, 13], [-20, -21, 255], [11, 11, 11, -40, -45]])
def test_a_few_readings_show_which_sign_is_the_fault(sent):
    assert suction_kpa(np.array(sent, float)).tolist() == [-value for value in sent]


def test_a_tensiometer_may_pass_zero_in_wet_soil_only():
    assert suction_kpa(np.array([-20, -4, 0.5, 1.2, -3, -217, 1.2])).tolist() == [20, 4, 0, 0, 3, 217, -1.2]


def test_an_error_code_is_no_drought():
    assert is_possible(KPA, np.array([2600, 9999, 65535.0])).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("quantity", "before", "value", "days"),
    [(KPA, 30, 0.1, 7), (KPA, 190, 200, 7), (WATER, 30, 48.5, 7), (WATER, 60, 48.5, 1), (KPA, 30, 25.5, 1)],
)
def test_a_probe_may_rest_for_a_week_at_an_end_of_its_scale(quantity, before, value, days):
    assert len(believed(quantity, at_hours(range(241), [before] + [value] * 240))) == 1 + 24 * days


@pytest.mark.parametrize(
    "hours", [[9, 10.5, 11, 13, 16, 19], [*range(8, 20), *range(32, 44)]], ids=["on its first day", "by its nights"]
)
def test_a_probe_that_sends_only_changes_holds_until_dawn_but_not_for_ever(hours):
    readings = at_hours(hours, 40 - np.arange(len(hours)))
    assert day_until(readings, (hours[-1] + 12) * HOUR_S).values[-1] == readings.values[-1]
    assert len(day_until(readings, (hours[-1] + 25) * HOUR_S)) == 0


def test_a_probe_on_a_timer_is_missed_after_three_hours_even_after_an_outage():
    hours = np.array([*range(12), *range(22, 40)])
    assert fresh_until_s(at_hours(hours, 10 + 0.3 * hours)) == 42 * HOUR_S
