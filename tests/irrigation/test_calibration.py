import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from models.synthetic.plant import LockhartPlant
from monitor.api import analyse
from monitor.errors import InputError
from monitor.irrigation.calibration import Midday, Pair, calibrate
from monitor.irrigation.days import read_days
from monitor.irrigation.plan import Part, StemBand, StressBand
from monitor.readings import DAY_S
from tests.fakes.vines import START_S, WITH_SITE, Regime, grow_vine, with_pressures


def midday(day, stress):
    return Midday(day * DAY_S, 0, math.log(stress), 0.08)


def pairs(stresses, watered_mpa=0.4):
    return [Pair(midday(3 * day, stress), watered_mpa * stress) for day, stress in enumerate(stresses)]


@pytest.mark.parametrize(
    ("read", "asked"),
    [
        ([], "after a good watering"),
        (pairs([1, 1.1, 1, 1.05]), "when the vine is drier"),
        (pairs([2.5, 2.4, 2.5]), "after a good watering"),
        (pairs([1, 2]), "one more day"),
        ([Pair(midday(0, 1.5), mpa) for mpa in (0.5, 0.6, 0.7)], "one more day"),
    ],
)
def test_too_few_readings_that_differ_give_no_figure_and_a_request(read, asked):
    fit = calibrate(read)
    assert fit.potential(midday(20, 1.5)) is None
    assert asked in fit.request


@pytest.mark.parametrize("factor", [0.1, 3])
@pytest.mark.parametrize("slip", range(4))
def test_one_mistyped_reading_does_not_bend_the_fit(slip, factor):
    read = pairs([1, 1.4, 2, 2.5])
    read[slip] = read[slip]._replace(tension_mpa=factor * read[slip].tension_mpa)
    fit = calibrate(read)
    assert fit.left_out == (read[slip],)
    assert fit.potential(midday(12, 2)).median == pytest.approx(-0.8, abs=0.06)


def test_any_vine_lies_within_its_interval_and_only_a_dry_first_week_is_doubted():
    rng = np.random.default_rng(0)
    for watered_mpa in (*rng.uniform(0.3, 0.55, 10), *rng.uniform(0.75, 1, 10)):
        fit = calibrate(pairs([1, *rng.uniform(1, 2, 2), 2], watered_mpa))
        stem = fit.potential(midday(12, 1.5))
        assert stem.low < -1.5 * watered_mpa < stem.high
        assert (fit.first_stress(12 * DAY_S) > 1) == (watered_mpa > 0.6)


def test_a_band_in_megapascals_becomes_this_vines_stress():
    aim = StemBand(-1.0, -0.7)
    assert calibrate(pairs([1])).band_for(aim, 0) is None
    band = calibrate(pairs([1, 1.4, 2, 2.5])).band_for(aim, 10 * DAY_S)
    assert (band.low, band.high) == pytest.approx((1.75, 2.5), abs=0.12)
    assert calibrate(pairs([1, 1.1, 1.3], 1.2)).band_for(StressBand(1.3, 1.8), 7 * DAY_S) is None
    with pytest.raises(InputError, match="between"):
        StemBand(-12, -9)


@pytest.fixture(scope="module")
def vine():
    return grow_vine(LockhartPlant, Regime.WATERED, 3, days=16)


def test_no_day_knows_a_later_reading_and_a_plan_waits_for_the_fit(vine):
    settings, read = replace(WITH_SITE, plan=(Part(StemBand(-1.2, -0.9)),)), {8: 0.35, 10: 0.45, 12: 0.55}
    days = read_days(with_pressures(vine.series, read), settings)
    assert read_days(with_pressures(vine.series, read | {14: 0.7}), settings)[:14] == days[:14]
    assert [day.stem_mpa is not None for day in days] == [False] * 12 + [True] * 4
    assert days[11].band is None and "Read a bagged leaf" in days[11].reason
    assert "-1.2 to -0.9 MPa" in days[13].reason and days[13].standing == "too wet"
    assert not any(day.scores for day in read_days(with_pressures(vine.series, read, hour=5), WITH_SITE))


def test_a_vine_that_the_chamber_finds_thirsty_from_the_start_is_not_ok(vine):
    sizes = vine.series.sizes
    table = pd.DataFrame({"size": sizes.values}, pd.to_datetime(sizes.times_s, unit="s"))
    assert analyse(table, "UTC", berries=True).iloc[-2]["state"] == "ok"
    for day, mpa in {8: 0.85, 9: 90, 10: -0.95, 12: 1.05}.items():
        table.loc[pd.to_datetime(START_S + (day + 13 / 24) * DAY_S, unit="s").round("h"), "stem_mpa"] = mpa
    day = analyse(table, "UTC", berries=True).iloc[-2]
    assert day["state"] == "watch" and "pressure readings" in day["reason"]
    assert day["stress"] > 1.7 and -1.2 < day["stem_mpa"] < -0.7
