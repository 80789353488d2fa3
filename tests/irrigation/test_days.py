import re
from dataclasses import replace
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.synthetic.plant import FAMILIES
from monitor.irrigation.days import as_control, read_day_by_day, read_days
from monitor.irrigation.settings import Settings
from monitor.irrigation.verdict import Cause
from monitor.readings import DAY_S, HOUR_S, Readings, Series, vapour_pressure_deficit_kpa
from tests.fakes.curves import DRY_SPELL, START_S, curve, days_of, letters, noted, raised, without
from tests.fakes.vines import Regime, grow_vine

BERRIES = Settings(berries=True, unit=" %")
LEARNED = "llllll"


def states(sizes, settings=BERRIES, **known):
    return letters(read_days(Series(sizes, **known), settings))


def test_the_days_values_are_the_curves():
    day = read_days(curve([0.5] * 9, noise=0), BERRIES)[7]
    assert day.growth == pytest.approx(0.5)
    assert day.deficit == 0
    assert day.shrinkage == pytest.approx(2 - 0.5 * 10 / 24, abs=0.08)
    assert day.night_recovery == pytest.approx(1 + 0.5 / 1.8, abs=0.05)
    assert (day.max, day.min) == pytest.approx((7 * 0.5, (7 + 10 / 24) * 0.5 - 2))
    assert (day.shrinking_h, day.shrinking_h + day.recovering_h + day.growing_h) == (10, 24)


@pytest.mark.parametrize("every_h", [1 / 6, 1, 2, 3])
@pytest.mark.parametrize("dawn_h", [6, 13.3])
def test_a_dry_spell_is_found_at_its_first_dawn_whatever_the_clock(every_h, dawn_h):
    # The thirst begins on day 8, so that afternoon may already be worth a look.
    assert re.fullmatch(r"\.\.[.w]III\.{3}", states(curve(DRY_SPELL, every_h=every_h, dawn_h=dawn_h))[6:])


@pytest.mark.parametrize("every_h", [6, 12, 24])
def test_sparse_readings_still_show_a_dry_spell(every_h):
    found = states(curve([1] * 10 + [-1.5] * 4, every_h=every_h))
    assert set(found[8:11]) == {"."}
    assert found[-2:] in ("wI", "II")


@pytest.mark.parametrize(
    ("growths", "dips", "signs"),
    [([-0.6] * 3, [3.4] * 3, ["times as far as usual", "below its peak"]), ([-0.5] * 6, [2] * 6, ["below its peak"])],
)
def test_a_drought_in_the_lag_phase_is_watched_and_then_called_and_the_reason_says_why(growths, dips, signs):
    days = read_days(curve([1] * 8 + [0] * 8 + growths, [2] * 16 + dips), BERRIES)
    assert re.fullmatch(r"\.+w+I+", letters(days)[6:])
    assert all(sign in days[-1].reason for sign in signs)


def test_a_turn_from_growth_to_loss_is_named():
    assert "It has stopped growing, and is 1.3 % below its peak" in read_days(curve(DRY_SPELL), BERRIES)[9].reason


@pytest.mark.parametrize("step", [-1, -2, -3])
@pytest.mark.parametrize("growth", [0, 1])
def test_one_step_down_is_no_thirst_and_is_written_off(step, growth):
    days = read_days(raised(curve([1] * 8 + [growth] * 14), step, 15.5), BERRIES)
    assert letters(days)[15:] == "." * 7
    assert days[16].deficit == pytest.approx(max(-step - growth, 0), abs=0.1) and days[-1].deficit < 0.1


def test_a_poor_instrument_needs_a_larger_deficit():
    sizes = curve([0.4] * 8 + [-0.3] * 3, 0.6, noise=0.01)
    assert states(sizes).endswith("I")
    assert "I" not in states(sizes, replace(BERRIES, slow_error=1.0))


@pytest.mark.parametrize("growth", [0, 1])
@pytest.mark.parametrize("from_day", [0, 9])
def test_a_series_without_a_daily_cycle_is_unknown(growth, from_day):
    found = states(curve([1] * from_day + [growth] * 14, [2] * from_day + [0] * 14, noise=0.1))
    assert found.endswith("?" * 9) and "." not in found[from_day + 4 :]


def test_a_deep_dip_warns_the_same_day():
    sizes = curve([1] * 9, [2] * 8 + [6])
    assert states(sizes.between(0, START_S + 8.3 * DAY_S)) == LEARNED + "..."
    assert states(sizes.between(0, START_S + 8.7 * DAY_S)) == LEARNED + "..w"


def test_missing_dawns_are_unknown_and_gaps_stay_gaps():
    days = read_days(without(curve([1] * 14), 8, 10.3), BERRIES)
    assert letters(days) == LEARNED + "..????.."
    assert [day.min for day in days[8:10]] == [None, None]
    assert days[10].shrinkage is None


def test_a_rig_without_a_lamp_is_never_ok():
    sizes = curve([1] * 12)
    assert set(states(sizes[(days_of(sizes) % 1 > 0.3) & (days_of(sizes) % 1 < 0.8)])) == {"?"}


def test_a_stuck_sensor_is_unknown():
    sizes = curve([1] * 12)
    stuck = Readings(sizes.times_s, np.where(days_of(sizes) < 9, sizes.values, sizes.values[9 * 24]))
    assert states(stuck).endswith("??")


def test_dawn_is_sunrise_where_the_position_is_known():
    paris = Settings(ZoneInfo("Europe/Paris"), (48.85, 2.35))
    dawn = read_days(curve([1] * 3), paris)[0].dawn
    assert abs(dawn - datetime(2026, 6, 1, 3, 52, tzinfo=UTC)).total_seconds() < 180
    assert states(curve(DRY_SPELL), replace(paris, position=(80, 15)))[6:15] == "...III..."  # no sunrise there


@pytest.mark.parametrize(("change", "hours"), [(date(2026, 3, 29), 23), (date(2026, 10, 25), 25)])
def test_a_clock_change_moves_no_growth(change, hours):
    sizes = curve([1] * 14, noise=0)
    shift_s = (change - date(2026, 6, 10)).days * DAY_S
    days = read_days(Readings(sizes.times_s + shift_s, sizes.values), Settings(ZoneInfo("Europe/Paris")))
    assert [day.growth for day in days[7:13]] == pytest.approx([1] * 6)
    day = next(day for day in days if day.date == change)
    assert day.shrinking_h + day.recovering_h + day.growing_h == hours


@pytest.mark.parametrize("hour", [13, 16])
def test_a_picture_that_freezes_in_the_dip_is_not_taken_for_thirst(hour):
    sizes = curve([1] * 14, noise=0)
    frozen = np.where(np.arange(len(sizes)) < 9 * 24 + hour, sizes.values, sizes.values[9 * 24 + hour])
    noises = (np.random.default_rng(seed).normal(0, 0.05, len(sizes)) for seed in range(10))
    endings = [states(Readings(sizes.times_s, frozen + noise))[10:] for noise in noises]
    assert endings.count("????") >= 9  # now and then the noise of a night passes for a refill


def test_a_frozen_picture_is_not_ok_on_a_day_of_which_half_is_missing():
    sizes = curve([1] * 14, noise=0)
    pictured = np.minimum(np.arange(len(sizes)), 9 * 24 + 14)
    noise = np.random.default_rng(0).normal(0, 0.02, len(sizes))
    frozen = Readings(sizes.times_s, sizes.values[pictured] + noise)
    assert states(without(frozen, 10.4, 10.8))[11] == "?"
    assert states(without(curve([1] * 8 + [0] * 6), 10.4, 10.8))[11] == "."


def test_the_lag_phase_is_accepted():
    found = states(curve([3] * 10 + [0] * 14, noise=0.1))
    assert "I" not in found
    assert found.count("w") <= 2
    assert found.endswith("." * 6)


def test_slow_growth_with_deep_dips_is_never_ok():
    assert set(states(curve([1] * 8 + [0.1] * 10, [2] * 8 + [3.2] * 10))[-8:]) <= {"w", "I"}


def test_a_vine_that_is_thirsty_from_the_start_is_not_learned():
    assert "." not in states(curve([0] * 20, 6))
    assert states(curve([-1] * 12, 4)).endswith("III")
    revived = curve([0] * 10 + [6] + [1] * 9, [6] * 10 + [2] * 10)
    assert states(revived, notes=(noted("watered", 10.3),)).endswith("...")
    assert "." not in states(revived)  # with no watering on record, this may be veraison


def test_a_watering_that_changes_nothing_lets_a_flat_record_be_learned():
    assert states(curve([0] * 14), notes=(noted("watered", 8.5),)).endswith("?....")


def test_a_swelling_that_dries_off_is_no_deficit():
    assert "I" not in states(raised(curve([0.5] * 15), 3, 8.9, 10.5))


@pytest.mark.parametrize("sign", ["humidity", "fog", "spray"])
def test_a_wet_dawn_stays_out_of_the_peak(sign):
    sizes, wet_days = raised(curve([1] * 7 + [0] * 12), 0.9, 13.9, 16.4), np.arange(14, 17)
    known = {
        "humidity": {"humidity_pct": raised(Readings(sizes.times_s, np.full(len(sizes), 60.0)), 39, 13.9, 16.4)},
        "fog": {"fogged_s": START_S + wet_days * DAY_S + 2 * HOUR_S},
        "spray": {"notes": tuple(noted("sprayed", day - 0.1) for day in wet_days)},
    }
    assert read_days(sizes, BERRIES)[17].deficit == pytest.approx(0.9, abs=0.1)
    assert read_days(Series(sizes, **known[sign]), BERRIES)[17].deficit < 0.1


def test_a_house_that_is_humid_every_night_still_gets_advice():
    sizes = curve([1] * 14 + [-1.5] * 3)
    assert states(sizes, humidity_pct=Readings(sizes.times_s, np.full(len(sizes), 98.0))).endswith(".II")


@pytest.mark.parametrize(
    "known",
    [
        {"notes": (noted("moved", 9.5),)},
        {"notes": (noted("thinned", 9.5),)},
        {"breaks_s": np.array([START_S + 9.5 * DAY_S])},
    ],
)
def test_a_move_makes_no_deficit_and_forgets_none(known):
    sizes = raised(curve([0.5] * 14), -2, 9.5)
    assert read_days(sizes, BERRIES)[10].deficit > 1
    assert states(sizes, **known) == LEARNED + "....?..."
    dry = read_days(Series(raised(curve([1] * 7 + [-1.5] * 5), 3, 9.5), **known), BERRIES)
    assert letters(dry).endswith("IIII")
    assert [day.deficit for day in dry[9:]] == pytest.approx([2.9, 2.9, 4.4], abs=0.15)


def test_a_watering_is_followed_by_word_of_the_rebound():
    days = read_days(Series(curve([1] * 8 + [-2] * 3 + [2, 4.5, 1]), notes=(noted("watered", 11.4),)), BERRIES)
    assert letters(days).endswith("IIIw.")
    assert "Rebounded by 1.7 % after the watering" in days[12].reason


def test_a_watering_without_a_rebound_keeps_irrigate_and_points_to_the_valve():
    days = read_days(Series(curve([1] * 8 + [-1.5] * 7), notes=(noted("watered", 10.4),)), BERRIES)
    assert letters(days)[9:] == "IIIIII"
    assert [day.cause == Cause.NO_REBOUND for day in days[9:]] == [False] * 2 + [True] * 4
    assert "valve and the drippers" in days[11].reason


def test_a_loss_from_thirst_is_doubted_only_after_water_and_a_steady_week():
    sizes = curve([1] * 8 + [-2] * 2 + [0] * 12)
    assert states(sizes)[9:] == "I" * 13
    found = states(sizes, notes=(noted("watered", 11.4),))
    assert found[9:17] == "I" * 8 and found.endswith("???")


def test_a_vine_that_shrinks_again_after_a_small_watering_is_called_again():
    sizes = curve([1] * 8 + [-2] * 3 + [1.5, -1, -1])
    assert states(sizes, notes=(noted("watered", 11.4),))[9:] == "IIIwI"


@pytest.mark.parametrize("by", ["control", "vpd_kpa"])
def test_dips_are_judged_against_the_weather(by):
    dips = np.array([2] * 9 + [4.4] * 4)
    sizes = curve([1] * 13, dips)

    def weather(dips):
        if by == "control":
            return {by: as_control(read_days(curve([1] * 13, dips), BERRIES))}
        return {by: Readings(sizes.times_s, np.repeat(dips / 2, 24))}

    assert states(sizes, **weather(dips)).endswith("....")
    days = read_days(Series(sizes, **weather(np.full(13, 2))), BERRIES)
    assert "." not in letters(days)[10:] and any("as far as this weather explains" in day.reason for day in days)


def test_vapour_pressure_deficit():
    assert vapour_pressure_deficit_kpa(np.array([25.0, 10]), np.array([50.0, 100])) == pytest.approx(
        [1.584, 0], abs=2e-3
    )


def test_after_a_noted_veraison_shrinkage_is_shrivel():
    days = read_days(Series(curve([1] * 10 + [-1] * 4), notes=(noted("veraison", 8.5),)), BERRIES)
    assert letters(days) == LEARNED + "..rrrrww"
    assert "shrivel" in days[-1].reason


def test_veraison_is_seen_by_colour_and_the_grower_can_overrule_it():
    sizes = curve([1] * 15)
    coloured = raised(Readings(sizes.times_s, np.zeros(len(sizes))), 0.3, 8)
    assert states(sizes, coloured=coloured) == LEARNED + "....rrrrr"
    assert states(sizes, coloured=coloured, notes=(noted("green", 12.5),)) == LEARNED + "....rr..."
    assert "r" not in states(sizes, coloured=raised(coloured, -0.3, 9))


def test_growth_that_resumes_after_the_lag_phase_makes_ok_unknown():
    sizes = curve([4] * 12 + [0.3] * 10 + [1.6] * 8, noise=0.1)
    days = read_days(sizes, BERRIES)
    assert letters(days).endswith("....????")
    assert "vinepulse note veraison" in days[-1].reason
    assert states(sizes, Settings()).endswith("." * 9)  # stems do not ripen


@pytest.mark.parametrize("cold_dip", [1, 2])
def test_a_cold_week_is_not_the_lag_phase(cold_dip):
    sizes = curve([1.5] * 12 + [0.2] * 8 + [1.5] * 10, [2] * 12 + [cold_dip] * 8 + [2] * 10)
    assert states(sizes).endswith("." * 12)


@pytest.mark.parametrize(("dip", "state"), [(0.6, "watch"), (2, "watch"), (4, "irrigate")])
def test_white_grapes_that_may_be_ripe_are_thirsty_only_if_their_dips_deepen(dip, state):
    days = read_days(curve([4] * 12 + [0.3] * 10 + [1.6] * 8 + [-1] * 6, [2] * 30 + [dip] * 6), BERRIES)
    assert {day.state for day in days[-3:]} == {state}
    assert "vinepulse note veraison" in days[-1].reason


def test_green_berries_undo_a_veraison_seen_by_colour_but_not_a_noted_one():
    sizes = curve([1] * 14 + [-1.5] * 3)
    coloured = raised(Readings(sizes.times_s, np.zeros(len(sizes))), 1, 8, 10)
    assert states(sizes, coloured=coloured) == LEARNED + "....rr...II"
    assert states(sizes, coloured=coloured, notes=(noted("veraison", 8.5),))[8:15] == "r" * 7


def test_after_sixty_days_the_grower_is_asked_and_asked_again():
    assert states(curve([1] * 76), notes=(noted("green", 62.5),))[58:] == "..??" + "." * 11 + "???"


def test_a_picked_bunch_says_nothing_until_the_new_season():
    notes = (noted("picked", 7.5), noted("new-season", 12.1))
    assert states(curve([1] * 8 + [-3] * 4 + [1] * 8), notes=notes) == LEARNED + ".?????" + LEARNED + ".."


def test_a_new_season_starts_by_itself_after_the_winter():
    spring = curve([1] * 8)
    sizes = curve([1] * 8) + Readings(spring.times_s + 330 * DAY_S, spring.values - 80)
    assert states(sizes, notes=(noted("veraison", 6.5),)) == LEARNED + "rr" + LEARNED + ".."


@pytest.mark.parametrize("every_h", [1 / 6, 1])
@pytest.mark.parametrize("fault", [(-500, 9.4), (300, 9.99), (-500, 9.5, 9.55), (900, 8.7, 9.1)])
def test_jumps_and_spikes_change_no_state(fault, every_h):
    assert states(raised(curve([1] * 14, every_h=every_h), *fault)) == LEARNED + "." * 8


def test_a_jump_does_not_hide_a_deficit():
    assert states(raised(curve(DRY_SPELL), 400, 9.5))[6:] == "...III..."


def test_zeros_overnight_are_a_gap_and_not_a_size():
    sizes = raised(curve([1] * 14), 100, 0)
    days = read_days(Readings(sizes.times_s, sizes.values * (np.abs(days_of(sizes) - 9) > 0.35)), BERRIES)
    assert letters(days) == LEARNED + "...?...."
    assert min(day.min for day in days) > 90


@settings(max_examples=15)
@given(st.floats(1e-4, 1e4), st.floats(-1e3, 1e3))
def test_the_unit_and_the_zero_do_not_matter(scale, zero):
    sizes = curve(DRY_SPELL)
    assert states(Readings(sizes.times_s, scale * (sizes.values + zero)))[6:] == "...III..."


@settings(max_examples=5)
@given(st.integers(0, 10**6), st.integers(1, 23))
def test_later_data_changes_no_day(seed, count):
    series = grow_vine(FAMILIES[seed % 2], Regime.VALVE_FAILS_EARLY, seed, days=24).series
    steps = list(read_day_by_day(series, BERRIES))
    end_s = series.sizes.times_s[0] // DAY_S * DAY_S + count * DAY_S
    early = replace(series, sizes=series.sizes.between(0, end_s), flagged_s=series.flagged_s[series.flagged_s < end_s])
    assert read_days(early, BERRIES) == [step.day for step in steps[:count]]


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.floats(0, 12), st.sampled_from([0, 0, 1, -3, 1e9]) | st.floats(-5, 5)), min_size=1, max_size=60
    )
)
def test_any_readings_give_days_with_reasons(points):
    days, values = np.array(points).T
    found = read_days(Readings.tidy(START_S + np.round(days * DAY_S), values), BERRIES)
    assert found
    assert all(day.reason and "nan" not in day.reason.split() for day in found)
    assert "." not in letters(found[:6])
