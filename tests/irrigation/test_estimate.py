from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.synthetic.plant import FAMILIES
from monitor.irrigation import physiology
from monitor.irrigation.days import as_control, read_days
from monitor.irrigation.estimate import BERRY, STEM, Belief, HalfDay, through_day, through_night
from monitor.irrigation.settings import Settings
from monitor.readings import DAY_S, Readings, Series
from tests.fakes.curves import curve, letters
from tests.fakes.vines import (
    WITH_SITE,
    WITHOUT_SITE,
    Regime,
    Tally,
    case_series,
    grow_dripped,
    grow_pot,
    grow_vine,
    modelled_vines,
)


@pytest.mark.parametrize("watered", [False, True])
@pytest.mark.parametrize("readiness", [0.55, 1, 4, 25])
def test_the_soils_chances_add_up(watered, readiness):
    chances = physiology.soil_changes(watered=watered, readiness_to_dry=readiness)
    assert chances.min() >= 0 and chances.sum(1) == pytest.approx(1)


@settings(max_examples=20, derandomize=True)
@given(st.sampled_from([BERRY, STEM]), st.lists(st.none() | st.floats(-1e4, 1e4), min_size=1, max_size=8))
def test_any_sizes_leave_a_proper_belief(organ, sizes):
    belief = Belief.watered(organ, slow_error=0, growth=1, dip=2)
    for number, size in enumerate(sizes):
        belief = (through_night if number % 2 else through_day)(belief, HalfDay(size, noise=0.1))
    stress = belief.stress()
    assert belief.chances.sum() == pytest.approx(1) and belief.watered_dip > 0
    assert 0.9 < stress.low <= stress.median <= stress.high


@pytest.mark.parametrize("family", FAMILIES)
def test_a_failed_valve_is_called_and_its_watered_twin_is_not(family):
    tally = Tally()
    for regime in (Regime.WATERED, Regime.VALVE_FAILS_EARLY):
        vine = grow_vine(family, regime, seed=3, days=32)
        tally.add(read_days(vine.series, WITH_SITE), vine.thirsty, vine.stress)
    assert tally.in_time == 1 and "." not in tally.after_thirst
    assert tally.wet_share("I") == 0 and tally.wet_share(".") >= 0.9
    assert np.mean(tally.errors) < 0.1


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("valve_fails", [True, False])
def test_a_pot_is_called_on_the_day_that_its_valve_fails(family, valve_fails):
    day = read_days(grow_pot(family, seed=1, valve_fails=valve_fails).series, WITH_SITE)[-1]
    assert day.state == ("irrigate" if valve_fails else "ok")
    assert (day.stress > 2) == valve_fails


@pytest.mark.parametrize("family", FAMILIES)
def test_a_pot_is_told_from_heat_by_its_usual_morning(family):
    pot = grow_pot(family, seed=300 + 100 * FAMILIES.index(family), valve_fails=True)
    assert pot.thirsty[-1] and pot.stress[-1] < 2.5  # heat alone can dip about as deep
    assert read_days(pot.without_air, WITH_SITE)[-1].state == "irrigate"


def test_a_vine_too_dry_to_refill_by_night_is_thirsty_and_no_frozen_picture():
    vine = grow_vine(FAMILIES[0], Regime.VALVE_FAILS_EARLY, seed=3133, days=20)
    first = int(vine.thirsty.argmax())
    assert letters(read_days(vine.without_air, WITH_SITE))[first + 1 : first + 3] == "II"


def test_a_vine_that_is_dripped_all_day_is_watered():
    days = read_days(grow_dripped(FAMILIES[0], seed=1, is_held=False).series, WITH_SITE)
    assert max(day.stress for day in days[6:]) < 1.1


def test_weeks_at_a_steady_mild_stress_do_not_become_the_watered_state():
    vine = grow_dripped(FAMILIES[1], seed=703, is_held=True)
    days = read_days(vine.series, WITH_SITE)
    assert "." not in letters(days)[-25:]
    last_days = zip(days[-10:], vine.stress[-10:], strict=True)
    assert sum(day.stress_low <= stress <= day.stress_high for day, stress in last_days) >= 8


def test_the_reason_names_what_the_call_rests_on():
    sizes = curve([4] * 9 + [2, 1.5, 1], [2] * 9 + [3.5] * 3)
    days = read_days(Series(sizes, vpd_kpa=Readings(sizes.times_s, np.ones(len(sizes)))), WITHOUT_SITE)
    reasons = " ".join(day.reason for day in days if day.state == "irrigate")
    assert "times as far as this weather explains, and grew" in reasons and "as fast as a watered vine would" in reasons


def test_there_is_no_stress_before_a_watered_week_is_known():
    assert [day.stress for day in read_days(curve([1] * 8), WITHOUT_SITE)] == [None] * 6 + [
        pytest.approx(1, abs=0.03)
    ] * 2
    assert {day.stress for day in read_days(curve([0] * 10), WITHOUT_SITE)} == {None}


def test_a_vine_that_grows_far_slower_than_its_control_is_not_ok():
    control = as_control(read_days(curve([5] * 12), WITHOUT_SITE))
    days = read_days(Series(curve([3] * 12), control=control), WITHOUT_SITE)
    assert letters(days)[6:] == "w" * 6 and "only 60% as fast" in days[-1].reason
    assert letters(read_days(Series(curve([4.5] * 12), control=control), WITHOUT_SITE))[6:] == "." * 6


def test_an_afternoon_after_the_loggers_midnight_still_counts():
    pot = grow_vine(FAMILIES[0], Regime.VALVE_FAILS_EARLY, seed=3, days=32).without_air.sizes
    first_calls = [
        letters(read_days(replace(pot, times_s=pot.times_s + shift * DAY_S), WITHOUT_SITE)).index("I")
        for shift in (0, 0.6)
    ]
    assert abs(first_calls[0] - first_calls[1]) <= 1


@pytest.mark.usefixtures("shared_data")
def test_vines_from_other_equations_are_called_in_time():
    tally = Tally()
    for series, thirsty, stress in modelled_vines().values():
        tally.add(read_days(series, WITHOUT_SITE), thirsty, stress)
    assert tally.in_time == 1 and tally.wet_share("I") == 0 and "." not in tally.after_thirst
    assert np.mean(tally.errors) < 0.1
    series, *_ = modelled_vines()["b size_short_ration"]  # without the air its thirst is likely, but never sure
    assert "I" in letters(read_days(series.sizes, WITHOUT_SITE))
    (pot,) = case_series("modelled-vines/pot.csv").values()
    assert letters(read_days(pot, WITHOUT_SITE)).endswith("...I")


@pytest.mark.usefixtures("shared_data")
def test_a_drifting_clock_is_named_and_is_no_thirst():
    (series,) = case_series("drifting-clock/stem.csv").values()
    days = read_days(series, Settings())
    assert "I" not in letters(days) and "logger's clock" in days[-1].reason


def test_frost_is_no_thirst():
    sizes = curve([1] * 9 + [0] * 9)
    day, hour = np.divmod((sizes.times_s - sizes.times_s[0]) / 3600, 24)
    frozen = Readings(sizes.times_s, sizes.values - 8 * (day >= 11) * np.clip(np.cos(np.pi * (hour - 5) / 12), 0, 1))
    assert "I" not in letters(read_days(frozen, Settings()))
