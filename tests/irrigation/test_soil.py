from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.irrigation.days import read_days
from monitor.irrigation.settings import camera_settings
from monitor.irrigation.soil import Probe, SoilLevel, judge_soil
from monitor.irrigation.thresholds import propose_threshold
from monitor.irrigation.verdict import Cause
from monitor.irrigation.waterings import Watering, in_vain, outcomes
from monitor.readings import DAY_S, HOUR_S, Note, Readings, Series
from monitor.sensor_quality import JUDGED_BY_S, Quantity, believed, preferring, qualities
from tests.fakes.closed_loop import Life, Vineyard
from tests.fakes.curves import DRY_SPELL, START_S, curve, letters, noted, raised
from tests.fakes.rigs import START
from tests.fakes.soil import daily
from tests.fakes.vines import POSITION

KPA, WATER = Quantity.SUCTION, Quantity.SOIL_WATER
DRYING_KPA = [8] * 7 + [12, 17, 24, 31, 38, 8, 8, 8]
DAY = timedelta(days=1)


def weighed(soil=None, growths=DRY_SPELL, quantity=KPA, threshold=None, **more):
    probe = Probe({quantity: believed(quantity, soil or Readings())}, threshold and SoilLevel(quantity, threshold))
    return read_days(Series(curve(growths), **more), camera_settings(ZoneInfo("UTC"), (0, 0)), probe)


@pytest.mark.parametrize(("quantity", "soil"), [(KPA, DRYING_KPA), (WATER, [40 - kpa / 2 for kpa in DRYING_KPA])])
def test_drying_soil_is_named_and_changes_no_call(quantity, soil):
    days = weighed(daily(soil), quantity=quantity)
    assert letters(weighed())[6:] == "...III..."
    assert letters(days)[6:] in ("...III...", "..wIII...")  # the probe may warn on the first dry afternoon
    assert "The cause is drying soil" in days[10].reason and "soil" not in days[7].reason


@pytest.mark.parametrize(("quantity", "level"), [(KPA, 8), (KPA, 20), (WATER, 35)])
def test_thirst_on_wet_soil_asks_for_a_look_and_not_for_water(quantity, level):
    day = weighed(daily([level] * 15), quantity=quantity)[10]
    assert (day.state, day.cause) == ("watch", "wet-soil") and "Water it" not in day.reason
    assert all(words in day.reason for words in ("below its peak", "salt", "roots", "probe", "more water may harm"))


def test_a_deficit_on_soil_that_is_drier_than_ever_is_thirst_and_a_knock_on_the_usual_soil_is_not():
    growths, usual_kpa = [1] * 9 + [0.1] + [-0.5] * 3, [8, 12, 20] * 3
    assert letters(weighed(growths=growths))[12] == "w"
    assert letters(weighed(daily([*usual_kpa, 8, 12, 19, 19]), growths))[12] == "w"
    drying = daily([*usual_kpa, 12, 18, 24, 31])
    day = weighed(drying, growths)[12]
    assert (day.state, day.cause) == (
        "irrigate",
        Cause.PLAIN,
    ) and "The cause is drying soil" in day.reason
    in_vain = weighed(drying, growths, notes=(noted("watered", 11.4),))[12]
    assert (in_vain.state, in_vain.cause) == ("irrigate", "no-rebound")


@pytest.mark.parametrize("in_diary", [True, False], ids=["noted", "not noted"])
@pytest.mark.parametrize("minutes", [60, 100])
def test_a_vine_that_is_thirsty_again_after_each_watering_is_not_ok(minutes, in_diary):
    life = Life(Vineyard(2, days=40, store_days=7))
    for day in range(40):
        life.pass_hours(7)
        if day < 7 or life.plant.water < 0.12:
            life.water(minutes)
        life.pass_hours(17)
    series = replace(life.series(air=False), notes=tuple(Note(one.time_s, one.kind) for one in life.notes) * in_diary)
    states, stress = letters(read_days(series, camera_settings(ZoneInfo("UTC"), POSITION))), life.stress
    first_watering = next(day for day in range(8, 40) if stress[day] < stress[day - 1] > 1.7)
    # That day's dawn comes before the watering, and so belongs to the first drought.
    drying_out = [day for day in range(first_watering + 1, 40) if stress[day - 1] > max(1.7, stress[day - 2])]
    assert len(drying_out) >= 8 and [day for day in drying_out if states[day] == "."] == [], states


def test_hot_air_is_the_cause_only_on_wet_soil():
    heat = daily([1.2] * 8 + [3.2] * 4 + [1.2] * 3)
    wet, dry = (weighed(daily(soil), vpd_kpa=heat)[10] for soil in ([8] * 15, DRYING_KPA))
    assert wet.state == "watch" and "The cause is hot, dry air on wet soil" in wet.reason and "salt" not in wet.reason
    assert dry.state == "irrigate" and "The cause is drying soil" in dry.reason and "air was hot" in dry.reason


@pytest.mark.parametrize(
    "soil",
    [daily([8] * 15, ripple=0), daily([8] * 6), daily([400_000] * 15), daily([20] * 15)[9 * 24 :]],
    ids=["stuck", "stale", "impossible", "put in during the thirst"],
)
def test_a_probe_that_proves_nothing_never_withholds_water(soil):
    assert letters(weighed(soil)) == letters(weighed())


def test_a_first_week_on_dry_soil_withholds_ok_but_not_water():
    days = weighed(daily([60] * 15))
    assert "." not in letters(days) and days[10].state == "irrigate"
    assert "no watered week to compare with" in days[7].reason


def test_a_probe_past_its_threshold_calls_the_same_day():
    days = weighed(raised(daily([8] * 10), 20, 8.55), [1] * 10, threshold=20)
    assert letters(days)[6:] == "..II" and days[8].cause == Cause.DEEP_DIP


def test_a_vine_stays_thirsty_while_its_soil_dries():
    days = weighed(daily([8] * 14 + [12, 17, 23, 30, 38, 47]), [1] * 8 + [0] * 6 + [-0.6] * 3 + [0] * 3)
    assert letters(days).endswith("III")


def test_soil_that_was_wetted_last_night_is_not_taken_for_salt():
    day = weighed(raised(daily(DRYING_KPA), -22, 9.9, 10.5))[10]
    assert day.state == "watch" and "has been wetted" in day.reason and "salt" not in day.reason


def test_after_veraison_the_probe_advises_and_a_dead_one_says_so():
    soil, notes = daily([8] * 9 + [15, 25, 10, 12]), (noted("veraison", 7.5),)
    days = weighed(soil, [1] * 15, threshold=20, notes=notes)
    assert letters(days)[7:] == "...I..??" and "rests on the soil probe" in days[10].reason
    assert letters(weighed(soil, [1] * 15, notes=notes))[7:] == "r" * 8


@pytest.mark.parametrize(
    ("quantity", "before", "value", "ripple", "watered", "states"),
    [
        (KPA, 15, 0.1, 0, [], "owwwwww?"),
        (KPA, 15, 0, 0, [], "oowwwww?"),
        (WATER, 30, 99.9, 0, [], "owwwwww?"),
        (KPA, 15, 0.1, 0, [0.9, 2.9], "oooowww?"),
        (KPA, 15, 0.5, 0.1, [], "oooooooo"),
        (WATER, 30, 55, 0.1, [], "oooooooo"),
    ],
    ids=["shorted", "in whole numbers", "shorted at full scale", "soaked by waterings", "wet", "wet substrate"],
)
def test_a_probe_that_stands_still_at_its_wet_end_gives_no_ok(quantity, before, value, ripple, watered, states):
    soil = daily([value] * 9, ripple)
    soil.values[:24] = daily([before]).values
    probe = Probe({quantity: believed(quantity, soil)}, SoilLevel(quantity, 20))
    waterings_s = [START_S + day * DAY_S for day in watered]
    dawns_s = START_S + DAY_S * np.arange(1.25, 9)
    said = [judge_soil(probe, dawn_s, dawn_s, waterings_s).state for dawn_s in dawns_s]
    assert said == [{"o": "ok", "w": "watch", "?": "unknown"}[letter] for letter in states]


def test_neither_a_spike_nor_a_reading_on_the_threshold_flaps():
    def states(values):
        probe = Probe(
            {KPA: Readings(START_S + 600.0 * np.arange(len(values)), np.array(values, float))}, SoilLevel(KPA, 20)
        )
        return "".join(judge_soil(probe, time_s, START_S, []).state[0] for time_s in probe.readings[KPA].times_s[2:])

    assert states([10, 10, 10, 90, 10, 10]) == "oooo"
    assert states([19, 19, 21, 21, 19, 19, 21, 19, 12, 12]) == "oiiiiiio"


@pytest.mark.parametrize(("wetted_by", "cause"), [(0, "no-rebound"), (15, "probe")])
def test_a_watering_that_does_not_reach_the_probe_is_told_from_one_that_was_too_small(wetted_by, cause):
    probe, dawn_s = (
        Probe({KPA: raised(daily([22, 28, 34]), -wetted_by, 1.3, 1.6)}, SoilLevel(KPA, 20)),
        START_S + 2.25 * DAY_S,
    )
    assert judge_soil(probe, dawn_s, dawn_s, [START_S + 1.3 * DAY_S]).cause == cause


def test_the_threshold_is_the_reading_at_the_first_thirst_of_each_spell():
    days = weighed(daily([*DRYING_KPA, 8, 8, 11, 18, 30, 36, 42, 8]), DRY_SPELL + [1] * 3 + [-1.5] * 3 + [5, 1])
    proposal = propose_threshold(days)
    assert [(date - START.date()).days for date in proposal.dates] == [9, 19]
    assert proposal.threshold.value == pytest.approx(np.mean([days[9].soil_kpa, days[19].soil_kpa]), abs=0.05)
    assert (days[9].soil_kpa, days[19].soil_kpa) == pytest.approx((24, 30), abs=1.1)  # read in the hours before
    assert propose_threshold(weighed(daily([8] * 15))) is None


@given(
    st.sampled_from(Quantity),
    st.lists(st.tuples(st.integers(1, 13), st.sampled_from([5, 5, 5, 5.5, 99, -70])), max_size=80),
)
def test_a_readings_quality_depends_only_on_the_days_before_it(quantity, steps):
    readings = Readings(
        HOUR_S * np.cumsum([step for step, _ in steps], dtype=float), np.array([one for _, one in steps], float)
    )
    for time_s, quality in zip(readings.times_s, qualities(quantity, readings), strict=True):
        assert qualities(quantity, readings.between(time_s - JUDGED_BY_S, time_s + 1))[-1] == quality


def test_a_night_of_fog_and_a_slow_probe_in_whole_numbers_are_not_stuck():
    for quantity, value, hours in ((Quantity.HUMIDITY, 100, 72), (WATER, 31, 48), (WATER, 31.4, 24)):
        assert len(believed(quantity, daily([value] * 5, ripple=0))) == hours


def test_the_houses_air_stands_in_only_while_the_zones_is_stale():
    assert preferring(daily([1], 0)[5:10], daily([2], 0)).values.tolist() == [2] * 5 + [1] * 5 + [2] * 11


def test_each_watering_gets_its_rebound_and_how_long_it_lasted():
    times = (11.3, 11.4, 19.3, 20.3, 21.9)
    days = weighed(growths=DRY_SPELL + [1] * 2 + [-1.5] * 5, notes=tuple(noted("watered", day) for day in times))
    first, second, third, last = outcomes([Watering(START + day * DAY, 10) for day in times], days)
    assert (first.minutes, first.result, first.thirst_returned) == (20, "rebound", True)
    assert (first.rebound_pct, first.lasted_days) == pytest.approx((5, 7), abs=0.4)
    assert (second.result, third.result, last.result) == ("no rebound", "no rebound", "awaited")
    assert in_vain([first, second, third], days, None) == [second, third]
    assert in_vain([first, second, third], days, START + 20 * DAY) == [third]
