"""Seasons of the physical vine as a camera sees them, and the truth, which the advice never sees."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from models.synthetic.plant import FAMILIES, Traits
from models.synthetic.weather import draw_weather, wander
from monitor.files.sensors import FileOptions, read_series_file
from monitor.irrigation.plant_memory import LEARNING_DAWNS
from monitor.irrigation.settings import Settings
from monitor.irrigation.verdict import Cause
from monitor.readings import HOUR_S, Note, NoteKind, Readings, Series
from tests.data_sets import SHARED_DATA
from tests.fakes.curves import letters

START_S = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
DAYS, POT_DAYS = 45, 16
DAY_LENGTH_H, POSITION = 14.3, (36, 0)
MIDDAY_H = slice(12, 15)
SHOTS_H = (7, 10, 12, 14, 17)
HELD_FROM_DAY = 10
THIRSTY_MPA = 0.8  # table grapes are watered at this midday tension
WET_STRESS = 1.1  # up to here the soil counts as wet
# As `vinepulse analyse --berries`, which knows neither the unit nor the camera, with and without a site.
WITH_SITE, WITHOUT_SITE = Settings(ZoneInfo("UTC"), POSITION, berries=True), Settings(berries=True)


def draw_traits(rng):
    """The ranges are plausible for grapes, but fitted to no real vine."""
    draw = rng.uniform
    return Traits(
        store_days=draw(3.5, 18),
        soil_n=draw(1.18, 1.6),
        usual_tension_mpa=draw(0.3, 0.5),
        air_share=draw(0.3, 0.7),
        canopy_growth=draw(0, 0.4),
        rhizosphere=draw(0.5, 4),
        closing_mpa=draw(0.95, 1.5),
        lag_h=draw(0.7, 3.5),
        modulus_mpa=math.exp(draw(math.log(7), math.log(28))),
        stiffening=draw(-0.2, 0.3),
        growth_stops_mpa=draw(0.5, 1.0),
        first_growth=draw(0.07, 0.21),
        lag_phase_day=draw(27, 43),
        lag_phase_growth=draw(0.001, 0.015),
        first_day=draw(0, 8),
    )


class Regime(StrEnum):
    WATERED = "watered"
    KNOCKED = "watered, with a heatwave, knocks, defocus and dew"
    SHORT_RATION = "short ration"
    VALVE_FAILS_EARLY = "valve fails early"
    VALVE_FAILS_LATE = "valve fails late"


@dataclass(frozen=True)
class Vine:
    series: Series  # with the air
    tension_mpa: np.ndarray  # of the stem, at each midday
    stress: np.ndarray

    @property
    def without_air(self):
        return replace(self.series, vpd_kpa=Readings(), humidity_pct=Readings())

    @property
    def thirsty(self):
        """A watered vine may pass the limit in a heatwave, and water would not help it."""
        return (self.tension_mpa >= THIRSTY_MPA) & (self.stress > 1.25)


def grow_vine(family, regime, seed, days=DAYS):
    """The same seed gives the same plant and weather under each regime."""
    rng, luck = np.random.default_rng(seed), np.random.default_rng([seed, list(Regime).index(regime)])
    first_hot = int(luck.integers(10, DAYS - 6))
    heatwaves = (range(first_hot, first_hot + int(luck.integers(2, 6))),) * (regime == Regime.KNOCKED)
    traits, weather = draw_traits(rng), draw_weather(rng, max(days, DAYS), DAY_LENGTH_H, heatwaves)
    plant, watering_h = family(traits, weather), int(rng.choice([4, 6, 8, 20, 22]))
    short_from = {
        Regime.SHORT_RATION: luck.integers(10, 18),
        Regime.VALVE_FAILS_EARLY: luck.integers(9, 18),
        Regime.VALVE_FAILS_LATE: luck.integers(24, 33),
    }.get(regime, days)
    ration = luck.uniform(0.4, 0.7) if regime == Regime.SHORT_RATION else 0

    def give(day, hour):
        return (hour == watering_h) * (traits.store_days if day < short_from else ration)

    vine = _live(plant, weather, 24 * days, give, rng)
    return _with_mishaps(vine, luck) if regime == Regime.KNOCKED else vine


def grow_pot(family, seed, *, valve_fails):
    """Five shots a day, and none on the last if the valve fails. The record ends at 15:00."""
    rng = np.random.default_rng(seed)
    traits = replace(draw_traits(rng), store_days=rng.uniform(0.7, 1.3), first_day=rng.uniform(0, 20))
    weather = draw_weather(rng, POT_DAYS, DAY_LENGTH_H)

    def give(day, hour):
        return hour in SHOTS_H and not (valve_fails and day == POT_DAYS - 1)

    return _live(family(traits, weather), weather, 24 * POT_DAYS - 8, give, rng)


def grow_dripped(family, seed, *, is_held):
    """Five small shots a day. A held vine gets them only while its soil is dry enough for a mild, steady stress."""
    rng = np.random.default_rng(seed)
    traits, weather = replace(draw_traits(rng), store_days=rng.uniform(2, 8)), draw_weather(rng, DAYS, DAY_LENGTH_H)
    plant, usual_mpa = family(traits, weather), traits.usual_tension_mpa
    held_mpa = rng.uniform(0.5, 1.4) * usual_mpa / (1 + traits.rhizosphere * usual_mpa)

    def give(day, hour):
        is_due = not is_held or day < HELD_FROM_DAY or plant.soil_mpa > held_mpa
        return 0.4 * (hour in SHOTS_H and is_due)

    return _live(plant, weather, 24 * DAYS, give, rng)


def grow_never_watered(family, seed):
    """Held at a steady stress from before the record begins, so its berries never show the watered state."""
    rng = np.random.default_rng(seed)
    traits, weather = replace(draw_traits(rng), store_days=rng.uniform(2, 8)), draw_weather(rng, DAYS, DAY_LENGTH_H)
    plant, held_mpa = family(traits, weather), rng.uniform(0.15, 0.3)
    while plant.soil_mpa < held_mpa:
        plant.water -= 0.005
    return _live(plant, weather, 24 * DAYS, lambda _, hour: 0.4 * (hour in SHOTS_H and plant.soil_mpa > held_mpa), rng)


def with_pressures(series, mpa_by_day, hour=13):
    """As read in a pressure chamber."""
    times_s = (START_S + HOUR_S * (24 * day + hour) for day in mpa_by_day)
    read = zip(times_s, mpa_by_day.values(), strict=True)
    return replace(series, notes=tuple(Note(at_s, NoteKind.PRESSURE, stem_mpa=-float(mpa)) for at_s, mpa in read))


def grow_in_heat(seed, *, muggy_before=False, knock_before=False):
    """A watered vine's sizes through a heatwave that no sensor shows, perhaps after muggy days or a knock."""
    rng = np.random.default_rng([seed, muggy_before, knock_before])
    first_hot = int(rng.integers(14, DAYS - 8))
    traits, weather = draw_traits(rng), draw_weather(rng, DAYS, DAY_LENGTH_H, (range(first_hot, first_hot + 5),))
    day = np.arange(24 * DAYS) / 24
    is_muggy = muggy_before & (day >= first_hot - rng.integers(2, 5)) & (day < first_hot)
    weather = replace(
        weather, sun=weather.sun * np.where(is_muggy, 0.3, 1), humidity_pct=np.where(is_muggy, 92, weather.humidity_pct)
    )
    plant = FAMILIES[seed % 2](traits, weather)
    sizes = _live(plant, weather, 24 * DAYS, lambda day, hour: traits.store_days * (hour == 6), rng).series.sizes
    wet_skin_pct = rng.uniform(0.4, 1.2) * np.convolve(is_muggy, np.ones(8) / 8, "same")
    knock_pct = knock_before * rng.uniform(0.4, 1.6) * (day > first_hot - rng.uniform(3, 8))
    errors_pct = np.interp((sizes.times_s - START_S) / HOUR_S / 24, day, wet_skin_pct - knock_pct)
    return Readings(sizes.times_s, sizes.values + errors_pct)


def _live(plant, weather, hours, give, rng):
    lived = np.full((-(-hours // 24) * 24, 3), np.nan)
    lived[:hours] = plant.live(hours, give)
    tension_mpa, watered_mpa = (lived[:, column].reshape(-1, 24)[:, MIDDAY_H].mean(1) for column in (1, 2))
    times_s = START_S + HOUR_S * np.arange(hours)
    noise_pct, sun_bias_pct = rng.uniform(0.05, 0.25), rng.uniform(-0.4, 0.4)
    errors_pct = rng.normal(0, noise_pct, hours) + wander(rng, hours, rng.uniform(0.05, 0.2), memory=24)
    sizes = Readings(times_s, lived[:hours, 0] + errors_pct + sun_bias_pct * weather.sun[:hours])
    series = Series(
        sizes[rng.random(hours) > 0.02],
        humidity_pct=Readings(times_s, weather.humidity_pct[:hours]),
        vpd_kpa=Readings(times_s, weather.vpd_kpa[:hours] * np.exp(wander(rng, hours, 0.08, memory=12))),
    )
    return Vine(series, tension_mpa, tension_mpa / watered_mpa)


def _with_mishaps(vine, rng):
    """None of them is flagged or noted."""
    sizes = vine.series.sizes
    day = (sizes.times_s - START_S) / HOUR_S / 24

    def ramp(start_day, days):
        return np.clip((day - start_day) / days, 0, 1)

    knocks_pct = sum(rng.uniform(-2, 1.5) * ramp(rng.uniform(8, DAYS), 0.01) for _ in range(2))
    defocus_pct = -rng.uniform(0.5, 1.3) * ramp(rng.uniform(8, DAYS), rng.uniform(0.1, 2))
    dew_pct = sum(rng.uniform(0.3, 1) * (ramp(at, 0.1) - ramp(at + 0.3, 0.1)) for at in rng.integers(3, DAYS, 3))
    seen = Readings(sizes.times_s, sizes.values + knocks_pct + defocus_pct + dew_pct)
    gap_day = rng.uniform(8, DAYS)
    return replace(vine, series=replace(vine.series, sizes=seen[(day < gap_day) | (day > gap_day + rng.uniform(0, 2))]))


def case_series(name):
    return read_series_file(SHARED_DATA.parent / "cases" / name, FileOptions(ZoneInfo("UTC"))).series


def modelled_vines():
    """By name: the series, the thirsty days and the stress of vines that were made from equations other than ours."""
    found = {}
    for file in "ab":
        truth = pd.read_csv(SHARED_DATA.parent / "cases" / "modelled-vines" / f"{file}-truth.csv")
        for column, series in case_series(f"modelled-vines/{file}.csv").items():
            own = truth[truth["vine"] == column.removeprefix("size_")]
            found[f"{file} {column}"] = series, own["stem_mpa"].to_numpy() <= -THIRSTY_MPA, own["stress"].to_numpy()
    return found


@dataclass
class Tally:
    """The advice against the truth, over any number of vines."""

    days_late: list = field(default_factory=list)  # from each drought's first thirsty midday to the dawn of its call
    on_wet_soil: str = ""
    after_thirst: str = ""  # of three days
    errors: list = field(default_factory=list)
    covered: list = field(default_factory=list)
    covered_when_stressed: list = field(default_factory=list)

    def add(self, days, thirsty, stress):
        states = letters(days)
        if thirsty[:-2].any():
            first = int(thirsty.argmax())
            # A call that is made in the afternoon comes after that day's dawn.
            calls = [n + 0.5 * (days[n].cause == Cause.DEEP_DIP) for n in range(first, len(days)) if states[n] == "I"]
            self.days_late.append(min(calls, default=np.inf) - first)
        for n in range(LEARNING_DAWNS, len(days)):
            self.on_wet_soil += states[n] * bool(stress[n - 1 : n + 1].max() < WET_STRESS)
            self.after_thirst += states[n] * bool(thirsty[n - 3 : n].all())
            if days[n].stress is not None and stress[n] < 3:
                self.errors.append(abs(days[n].stress / stress[n] - 1))
                self.covered.append(days[n].stress_low <= round(stress[n], 2) <= days[n].stress_high)
                self.covered_when_stressed += self.covered[-1:] * bool(stress[n] > 1.2)

    @property
    def in_time(self):
        return np.mean(np.array(self.days_late) <= 2)

    def wet_share(self, letter):
        return self.on_wet_soil.count(letter) / len(self.on_wet_soil)
