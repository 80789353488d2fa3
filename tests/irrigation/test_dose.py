"""The daily total, the plan and the amount of one watering."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.api import analyse
from monitor.errors import InputError
from monitor.irrigation.balance import Balance, WaterDay
from monitor.irrigation.days import read_days
from monitor.irrigation.dose import DoseReason, DoseState, TimerMemory, VineAtDawn, daily_total, one_watering, pass_day
from monitor.irrigation.dose_words import DailyTotal, Dose
from monitor.irrigation.plan import Part, StressBand, band_on, plan_of
from monitor.irrigation.response import Result
from monitor.irrigation.settings import camera_settings
from monitor.irrigation.soil import Probe, SoilLevel
from monitor.irrigation.timers import Timer, Timers
from monitor.irrigation.waterings import Limits, Watering, WateringOutcome, next_watering, outcomes
from monitor.readings import DAY_S, HOUR_S, Note, NoteKind, Series
from monitor.sensor_quality import Quantity
from tests.fakes.closed_loop import Adviser, Life, Vineyard
from tests.fakes.curves import DRY_SPELL, START_S, curve, letters, noted, raised
from tests.fakes.rigs import START
from tests.fakes.soil import daily
from tests.fakes.vines import POSITION, WITH_SITE

KPA, ZONE, DAY = Quantity.SUCTION, ZoneInfo("UTC"), timedelta(days=1)
TIMER = Timer((time(7), time(13)), 30)
CAMERA = camera_settings(ZONE, (0, 0))
ON_A_TIMER = replace(CAMERA, timers=Timers(((-np.inf, TIMER),)))


def shot(day, hour, minutes=15, **more):
    return Note(START_S + day * DAY_S + hour * HOUR_S, NoteKind.WATERED, minutes, **{"is_logged": True} | more)


def bases(days):
    return [day.dose.daily.why if day.dose else None for day in days]


@cache
def followed(start, days, *, pot=False, band=None, seed=2):
    vineyard = Vineyard(seed, pot=pot, days=days)
    adviser = Adviser(start * vineyard.first_use_minutes, replace(WITH_SITE, plan=plan_of(band)))
    return vineyard.live(adviser), adviser.mornings


def test_a_timer_that_gives_twice_the_use_is_brought_down_without_thirst():
    life, mornings = followed(2, 50)
    assert life.late_water < 1.2 and life.thirsty_days <= 5 and life.volume_lost(life.vineyard.watered) < 0.04
    assert mornings[-1].dose.daily.saved == pytest.approx(49 * life.totals[0] - sum(life.totals[:-1]))
    assert "This season has saved" in mornings[-1].dose.findings


def test_a_pot_whose_dips_fade_from_thirst_gets_more_although_they_raise_the_question_of_ripening():
    life, mornings = followed(0.6, 50, pot=True, seed=5008)
    assert any(day.cause == "ask-veraison" and day.dose.daily.why == DoseReason.MORE for day in mornings)
    assert life.stress[-5:].max() < 1.25


def test_a_pot_that_is_short_from_the_start_gets_one_generous_watering_and_keeps_it():
    life, mornings = followed(0.6, 14, pot=True)
    assert bases(mornings)[2:5] == [DoseReason.GENEROUS, DoseReason.GENEROUS, DoseReason.RESPONDED]
    assert DoseReason.GENEROUS not in bases(mornings)[5:] and life.stress[6:].max() < 1.25
    assert letters(mornings)[5:10] == "lllll"  # what it had learned was a thirsty vine


def test_a_plan_holds_the_vine_in_its_band_and_is_no_alarm():
    life, mornings = followed(2, 36, band=(1.4, 2.2))
    assert np.mean((life.stress[16:] > 1.4) & (life.stress[16:] < 2.2)) > 0.7 and life.stress.max() < 2.8
    assert (mornings[7].state, mornings[7].standing) == ("ok", "too wet")
    assert [day.standing for day in mornings[20:]].count("on plan") > 10


def test_analyse_gives_the_total_that_the_rig_would_at_any_hour_of_that_day():
    life, mornings = followed(2, 50)
    series = life.series(air=True)
    frame = pd.DataFrame({"size": series.sizes.values, "vpd": series.vpd_kpa.values}, series.sizes.times_s)
    frame["watered_minutes"] = pd.Series({note.time_s: note.minutes for note in life.notes})
    frame.index = pd.to_datetime(frame.index, unit="s")
    for hour, tolerance in ((2, 0.15), (6, 0), (18, 0)):
        last = analyse(frame[: 12 * 24 + hour], "UTC", position=POSITION, berries=True).iloc[-1]
        assert last["daily_minutes"] == pytest.approx(mornings[12].daily_minutes, rel=tolerance)
    assert f"Give {last['daily_minutes']:g} minutes today" in last["reason"]


def test_advice_that_is_not_followed_stays_a_little_under_the_timer():
    days = read_days(Series(curve([6] * 16)), ON_A_TIMER)
    assert set(bases(days)[6:]) == {DoseReason.LESS} and all(27 <= day.daily_minutes <= 30 for day in days[6:])


def test_a_generous_watering_that_changes_nothing_shows_that_a_resting_vine_has_enough():
    shots = [shot(day, hour, 30 if day in (2, 3) else 15) for day in range(10) for hour in (7, 13)]
    days = read_days(Series(curve([0.1] * 10), notes=tuple(shots)), CAMERA)
    assert bases(days)[2:5] == [DoseReason.GENEROUS, DoseReason.GENEROUS, DoseReason.NO_RESPONSE]
    assert [day.daily_minutes for day in days[1:5]] == [30, 60, 60, 30] and letters(days).endswith("...")
    assert letters(read_days(Series(curve([0.1] * 10)), ON_A_TIMER)).endswith("???")


def test_wet_soil_needs_no_generous_watering_and_waterlogged_soil_is_named():
    wet, soaked = (read_days(Series(curve([1] * 8)), ON_A_TIMER, Probe({KPA: daily([kpa] * 8)})) for kpa in (7, 1))
    assert DoseReason.GENEROUS in bases(read_days(Series(curve([1] * 8)), ON_A_TIMER))
    assert DoseReason.GENEROUS not in bases(wet) and "waterlogged" not in wet[-1].dose.advice
    assert "waterlogged" in soaked[-1].dose.advice


def test_after_veraison_the_probe_steers_the_total_and_without_one_it_is_the_weathers():
    series = Series(curve([6] * 8 + [0.3] * 7), vpd_kpa=daily([1] * 12 + [2] * 3), notes=(noted("veraison", 8.5),))
    without = read_days(series, ON_A_TIMER)
    assert (
        set(bases(without)[9:]) == {DoseReason.WEATHER}
        and "only an estimate from the weather" in without[-1].dose.advice
    )
    assert without[11].daily_minutes == 30 and without[14].daily_minutes > 34
    probe = Probe({KPA: daily([8] * 11 + [15, 30, 45, 60])}, SoilLevel(KPA, 40))
    with_probe = read_days(replace(series, vpd_kpa=daily([1] * 15)), ON_A_TIMER, probe)
    assert bases(with_probe)[10] == DoseReason.LESS and bases(with_probe)[-1] == DoseReason.MORE
    assert with_probe[-1].daily_minutes > 34


def steady(demand=1.0):
    dosing = DoseState()
    for day in range(12):
        water = WaterDay(((2 * HOUR_S, 30),), 30, demand if day == 11 else 1, growth=3, dip=1, noise=0.1)
        dosing = pass_day(dosing, water, 30)
    return dosing


@pytest.mark.parametrize(
    ("demand", "morning", "why"),
    [
        (1.5, VineAtDawn(), DoseReason.HEAT),
        (0.7, VineAtDawn(is_surely_well=False), DoseReason.UNSURE),
        (1, VineAtDawn(is_thirsty=True), DoseReason.MORE),
    ],
)
def test_nothing_is_saved_in_heat_in_doubt_or_in_thirst(demand, morning, why):
    _, total = daily_total(steady(demand), morning)
    assert total.why == why and total.amount >= 30


@settings(max_examples=25, deadline=None)
@given(
    st.floats(1, 300), st.floats(-9, 9), st.floats(-3, 9), st.booleans(), st.sampled_from([None, StressBand(1.4, 2.2)])
)
def test_no_day_takes_the_total_beyond_the_step_or_the_limits(given_minutes, growth, dip, is_thirsty, band):
    dosing = DoseState(12, (WaterDay(by_timer=30),), Balance.around(30, 0.5), TimerMemory(30, 30))
    dosing = pass_day(dosing, WaterDay(((0, given_minutes),), given_minutes, growth=growth, dip=dip), 30)
    after, total = daily_total(dosing, VineAtDawn(is_thirsty=is_thirsty, band=band, least=8, most=90))
    assert 8 <= total.amount <= 90
    meant = min(given_minutes, 2 * after.on_timer.usual)
    assert total.is_limited or meant / 2 <= total.amount <= max(2 * given_minutes, after.on_timer.usual)


def test_one_flood_does_not_hold_the_total_up():
    flooded = pass_day(steady(), WaterDay(((2 * HOUR_S, 1000),), 1000, 1, growth=3, dip=1, noise=0.1), 30)
    _, total = daily_total(flooded, VineAtDawn())
    assert total.amount <= 31 and not total.is_limited


@pytest.mark.parametrize("typed", ["1.4-2.2", "1,4-2,2", "1.4 to 2.2", " 1.4 \N{EN DASH} 2.2"])
def test_a_band_is_read_as_it_is_typed(typed):
    assert plan_of(typed) == (Part(StressBand(1.4, 2.2)),)


@pytest.mark.parametrize(
    ("today", "words"),
    [(36, "36 minutes (18 litres) today, a fifth more than"), (28, "7 % less"), (60, "twice as"), (0, "no water")],
)
def test_a_total_is_set_against_yesterdays(today, words):
    assert words in Dose("minutes", 0.5, DailyTotal(today, DoseReason.USE, 30, 30, 0)).order


def test_a_log_in_litres_is_answered_in_litres():
    shots = tuple(shot(day, 7, None, litres=12) for day in range(8))
    day = read_days(Series(curve([6] * 8), notes=shots), CAMERA)[-1]
    assert day.daily_minutes is None and 11 < day.daily_litres <= 12 and "litres today" in day.dose.order


def test_only_a_watering_that_matches_the_timer_is_routine():
    own, at_its_end, second = shot(1, 7.1), shot(1, 13.6), shot(1, 7.2, is_logged=False)
    others = [second, shot(1, 10), shot(2, 7, 60), shot(3, 7, None)]
    assert ON_A_TIMER.timers.routine([*others, own, at_its_end], ZONE) == {own, at_its_end}


def test_a_new_setting_leaves_earlier_shots_as_they_were():
    timers = Timers(
        ((START_S, TIMER), (START_S + DAY_S, replace(TIMER, daily_minutes=40)), (START_S + 2 * DAY_S, None))
    )
    assert [one.minutes for one in timers.shots([], START_S - DAY_S, START_S + 4 * DAY_S, ZONE)] == [15, 15, 20, 20]


def test_shots_keep_their_hour_when_the_clocks_change():
    paris, start = ZoneInfo("Europe/Paris"), datetime(2026, 3, 28, tzinfo=UTC).timestamp()
    starts_s = TIMER.starts_s(start, start + 2 * DAY_S, paris)
    assert [datetime.fromtimestamp(at_s, paris).hour for at_s in starts_s] == [7, 13, 7, 13]


def test_a_timers_shots_neither_take_thirst_down_nor_count_as_in_vain():
    shots = tuple(shot(day, hour) for day in range(12) for hour in (7, 13))
    day = read_days(Series(curve([3] * 8 + [-1.5] * 4), notes=shots), CAMERA)[-1]
    assert (day.state, day.cause, day.response) == ("irrigate", "plain", None) and day.daily_minutes > 30


def test_a_plan_follows_its_dates_across_the_new_year_and_does_not_reach_into_the_next_season():
    first, second = StressBand(1.2, 1.6), StressBand(1.4, 2.2)
    plan = (Part(first, (12, 20)), Part(second, (1, 15)))
    days = (date(2026, 11, 25), date(2026, 12, 20), date(2027, 1, 14), date(2027, 2, 1))
    assert [band_on(plan, day) for day in days] == [None, first, first, second]


@pytest.mark.parametrize("typed", ["2.2-1.4", "0.5-2", "1.4", "1.4-9", "nan-2", "1.4-1.45", "", (1, 2, 3), 2])
def test_a_band_that_cannot_be_held_is_refused(typed):
    with pytest.raises(InputError, match="band of stress"):
        plan_of(typed)


def test_under_a_plan_irrigate_means_above_the_band_and_veraison_ends_it():
    series, planned = Series(curve([2] * 8 + [-1.5] * 6)), replace(CAMERA, plan=plan_of("1.4-2.4"))
    free, days = read_days(series, CAMERA), read_days(series, planned)
    assert letters(free).index("I") < letters(days).index("I") and "too dry for the plan" in days[-1].reason
    assert read_days(replace(series, notes=(noted("veraison", 11.5),)), planned)[-1].band is None


def hand_watered(store_days, minutes):
    """The amount for one watering, after a month of giving `minutes` whenever the soil was dry."""
    life = Life(Vineyard(2, days=34, store_days=store_days))
    for day in range(34):
        life.pass_hours(7)
        if day in (2, 5) or life.plant.water < 0.3:
            life.water(minutes)
        life.pass_hours(17)
    series = life.series(air=True)
    return read_days(series, replace(WITH_SITE, timers=Timers(takes_requests=True)))[-1].dose.one_watering


def test_one_watering_follows_the_use_but_not_water_that_drains_away():
    assert hand_watered(9, 60) > 100  # four days take about 160 minutes
    assert hand_watered(3, 160) < 130  # that soil takes about 70
    assert one_watering(Balance.around(30, 0.01), lasts_days=1, band=None) == pytest.approx(30, rel=0.05)


def past(minutes, result=Result.REBOUND, arrived=None):
    return WateringOutcome(START, minutes, None, result, START, 2.0, 3.0, True, arrived)


@pytest.mark.parametrize(
    ("learned", "waterings", "minutes", "words"),
    [
        (35, [past(30)] * 2, 20, "your own figure"),
        (25, [past(20)] * 3, 25, "as learned"),
        (90, [past(20)] * 3, 30, "as learned"),
        (90, [past(36)] * 3, 40, "within your limits"),
        (None, [past(24, Result.NO_REBOUND)], 36, "of 24 minutes, brought no rebound"),
        (None, [past(24, Result.NO_REBOUND, arrived=False)], 24, "your own figure"),
        (None, [past(50, Result.NO_REBOUND)], 40, "50 minutes brought no rebound. Check the valve, then give more"),
    ],
)
def test_the_next_watering_keeps_to_what_was_tried_and_to_the_limits(learned, waterings, minutes, words):
    advised = next_watering(Dose("minutes", one_watering=learned), waterings, Limits(20, 10, 40))
    assert advised.amount == minutes and words in advised.why


@pytest.mark.parametrize(("wetted_by", "arrived"), [(24, True), (0, False)])
def test_the_reason_and_the_table_give_one_answer_to_a_watering_without_a_rebound(wetted_by, arrived):
    probe = Probe({KPA: raised(daily([8] * 7 + [12, 17, 24, 31, 31]), -wetted_by, 10.75)})
    days = read_days(Series(curve([*DRY_SPELL[:11], -1.5]), notes=(noted("watered", 10.7),)), CAMERA, probe)
    (outcome,) = outcomes([Watering(START + 10.7 * DAY, 30)], days)
    assert (outcome.result, outcome.arrived) == ("no rebound", arrived)
    assert outcome.verdict in days[11].reason and "salt" not in days[11].reason


def test_a_result_is_not_awaited_for_ever():
    (outcome,) = outcomes([Watering(START + 3.5 * DAY, 30)], read_days(Series(curve([1] * 4)), CAMERA))
    assert (outcome.as_of(START + 4 * DAY).result, outcome.as_of(START + 9 * DAY).result) == ("awaited", "unknown")
