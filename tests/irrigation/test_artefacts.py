from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.irrigation.days import read_days
from monitor.irrigation.settings import Settings
from monitor.readings import Readings, Series
from tests.fakes.curves import DRY_SPELL, curve, days_of, letters, raised
from tests.fakes.mishaps import MISHAPS, SimulatedMeasurements, act_out

CAMERA = Settings(position=(0, 0), berries=True, unit=" %", slow_error=1.0)
ELLIPSES = SimulatedMeasurements(0)
LAG = [1.5] * 7 + [0.05] * 13
# `bench_mishaps` acts out all of them.
TESTED_MISHAPS = (
    "2 % farther after a gap",
    "a sag of 1.5 % in 8 hours",
    "creeping away by 0.3 % a day",
    "creeping away in a heatwave",
    "the same, tight",
    "creeping closer while dry",
    "dry, knocked 0.7 % closer",
    "a tight bunch in a drought",
    "a tight bunch sagging for two days",
    "two days of pink light, then a drought",
    "a frozen picture with fresh noise",
)


def seen(true, movement_pct, tightness):
    sizes, spacing = (Readings(true.times_s, share * true.values + movement_pct) for share in (1, tightness))
    return Series(sizes, spacing_pct=spacing)


def creep(true, pct_per_day):
    return pct_per_day * (days_of(true) - 12).clip(0)


@settings(max_examples=15, derandomize=True)
@given(st.floats(0, 0.5), st.floats(0.4, 2), st.sampled_from([-1, 1]))
def test_a_loose_bunchs_creep_is_not_counted_as_growth(tightness, pct_per_day, sign):
    true = curve(LAG, noise=0)
    days = read_days(seen(true, creep(true, sign * pct_per_day), tightness), CAMERA)
    assert [day.growth for day in days[14:]] == pytest.approx([0.05] * 6, abs=0.06)
    assert letters(days)[13:] == "." * 7
    assert f"moved {'towards' if sign > 0 else 'away from'} the lens" in days[14].reason


@settings(max_examples=10, derandomize=True)
@given(st.floats(0, 1))
def test_a_drought_shows_in_full_however_tight_the_bunch(tightness):
    days = read_days(seen(curve(DRY_SPELL), 0, tightness), CAMERA)
    assert letters(days)[10:12] == "II"
    assert days[11].deficit == pytest.approx(4.4, abs=0.15)


@settings(max_examples=15, derandomize=True)
@given(st.floats(1.2, 2), st.sampled_from([-1, 1]), st.floats(8.3, 9.05))
def test_a_knock_neither_hides_nor_deepens_the_drought_of_a_tight_bunch(knock_pct, sign, at_day):
    true = curve(DRY_SPELL[:12])
    days = read_days(seen(true, sign * knock_pct * (days_of(true) > at_day), 0.9), CAMERA)
    assert "." not in letters(days)[9:] and letters(days).endswith("II")
    assert days[11].deficit == pytest.approx(4.4, abs=0.3)
    assert f"moved {'towards' if sign > 0 else 'away from'} the lens" in days[9].reason


def test_a_tight_bunchs_creep_cannot_be_told_from_thirst_and_the_reason_says_so():
    true = curve(LAG)
    days = read_days(seen(true, creep(true, -0.6), 0.9), CAMERA)
    assert letters(days)[14:] == "w" * 6
    assert "may have moved" in days[-1].reason


def test_a_loss_that_movement_may_hide_is_never_ok():
    true = curve(LAG[:12] + [-0.6] * 5)
    assert "." not in letters(read_days(seen(true, creep(true, 0.7), 0), CAMERA))[13:]


def test_berries_that_only_shift_do_not_cure_a_drought():
    series = seen(curve([*DRY_SPELL[:11], -1.5]), 0, 0)
    series = replace(series, spacing_pct=raised(series.spacing_pct, -6, 10.5))
    assert letters(read_days(series, CAMERA)).endswith("III")


@pytest.mark.parametrize(
    ("evidence", "usual", "change", "end_day", "word"),
    [("blur_px", 2, 0.6, np.inf, "sharpness"), ("light_change", 0.005, 0.1, 15.5, "light")],
)
def test_a_step_that_comes_with_other_night_photos_is_no_deficit(evidence, usual, change, end_day, word):
    sizes = raised(curve(LAG), -1.1, 14.5)
    cue = raised(Readings(sizes.times_s, np.full(len(sizes), usual)), change, 14.5, end_day)
    days = read_days(Series(sizes, **{evidence: cue}), CAMERA)
    assert letters(days)[14:] == ".?...."
    assert f"night photos' {word} changed" in days[15].reason


@pytest.mark.parametrize("mishap", [one for one in MISHAPS if one.name in TESTED_MISHAPS], ids=lambda one: one.name)
def test_from_measurements_to_advice(mishap):
    outcome = act_out(mishap, ELLIPSES)
    assert outcome.is_right(mishap), outcome.states
