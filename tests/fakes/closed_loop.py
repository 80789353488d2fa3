"""The physical vine on a timer, whose daily total is set each dawn by the advice or by a rival."""

import copy
import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from models.synthetic.plant import FAMILIES
from models.synthetic.weather import draw_weather, wander
from monitor.irrigation.days import SeasonReader
from monitor.irrigation.soil import Probe
from monitor.readings import HOUR_S, Note, NoteKind, Readings, Series
from tests.fakes.vines import DAY_LENGTH_H, MIDDAY_H, START_S, THIRSTY_MPA, WITH_SITE, draw_traits

DAYS, LAST_DAYS = 50, 20
SHOT_HOURS, ADVICE_H = (7, 10, 12, 14, 17), 6
MINUTES_PER_DAY_OF_USE = 30


class Vineyard:
    """One vine and its weather. The same seed gives the same ones, however it is watered."""

    def __init__(self, seed, *, pot=False, days=DAYS, **traits):
        rng = np.random.default_rng(seed)
        self.days, self.family, self.traits = days, FAMILIES[seed % len(FAMILIES)], draw_traits(rng)
        first_hot = int(rng.integers(10, DAYS - 5))
        heatwaves = (range(first_hot, first_hot + 4),) * (seed % 3 == 0)
        self.weather = draw_weather(rng, max(days, DAYS), DAY_LENGTH_H, heatwaves)
        if pot:
            self.traits = replace(self.traits, store_days=rng.uniform(0.8, 1.5))
        self.traits, hours = replace(self.traits, **traits), 24 * days
        self.times_s = START_S + HOUR_S * np.arange(hours)
        noise_pct = rng.normal(0, rng.uniform(0.05, 0.25), hours) + wander(
            rng, hours, rng.uniform(0.05, 0.2), memory=24
        )
        self.errors_pct = noise_pct + rng.uniform(-0.4, 0.4) * self.weather.sun[:hours]
        self.vpd_kpa = self.weather.vpd_kpa[:hours] * np.exp(wander(rng, hours, 0.08, memory=12))
        self.watered = self.live(lambda life: 100 * MINUTES_PER_DAY_OF_USE)

    @property
    def first_use_minutes(self):
        """A day, in the first ten."""
        return self.watered.used_minutes[:10].mean()

    def live(self, total_for):
        """`total_for` is asked each morning for the day's minutes."""
        life = Life(self)
        for _ in range(self.days):
            life.pass_hours(ADVICE_H)
            life.pass_hours(24 - ADVICE_H, total_for(life))
        return life


class Life:
    def __init__(self, vineyard):
        self.vineyard, self.plant = vineyard, vineyard.family(vineyard.traits, vineyard.weather)
        self.notes, self.hours, self.totals = [], [], []

    @property
    def day(self):
        return self.plant.hour // 24

    def pass_hours(self, count, total=None):
        self.totals += [] if total is None else [total]
        for _ in range(count):
            plant = self.plant
            if total and plant.hour % 24 in SHOT_HOURS:
                self.water(total / len(SHOT_HOURS))
            plant.pass_hour()
            self.hours.append(
                (plant.size_pct, plant.tension_mpa, plant.watered_tension_mpa, plant.used_days, 1000 * plant.soil_mpa)
            )

    def water(self, minutes):
        self.plant.irrigate(minutes / MINUTES_PER_DAY_OF_USE)
        self.notes.append(Note(START_S + HOUR_S * self.plant.hour, NoteKind.WATERED, minutes, is_logged=True))

    def series(self, *, air):
        """What a camera and a logger have seen so far."""
        vineyard, count = self.vineyard, len(self.hours)
        times_s = vineyard.times_s[:count]
        sizes = Readings(times_s, self._column(0) + vineyard.errors_pct[:count])
        vpd_kpa = Readings(times_s, vineyard.vpd_kpa[:count]) if air else Readings()
        return Series(sizes, vpd_kpa=vpd_kpa, notes=tuple(self.notes))

    @property
    def suction_kpa(self):
        return Readings(self.vineyard.times_s[: len(self.hours)], self._column(4))

    @property
    def used_minutes(self):
        return MINUTES_PER_DAY_OF_USE * np.diff(self._column(3)[23::24], prepend=0)

    @property
    def stress(self):
        return self._at_midday(1) / self._at_midday(2)

    @property
    def thirsty_days(self):
        """A watered vine may pass the limit in a heatwave, and water would not help it."""
        return int(((self._at_midday(1) >= THIRSTY_MPA) & (self.stress > 1.25)).sum())

    @property
    def late_water(self):
        """In the last days, over what a watered vine used in them."""
        return sum(self.totals[-LAST_DAYS:]) / self.vineyard.watered.used_minutes[-LAST_DAYS:].sum()

    def volume_lost(self, other):
        """As a share of that of the same berries in another life, before the last three dawns."""
        own, theirs = (life._column(0)[ADVICE_H - 2 :: 24][-3:].mean() for life in (self, other))
        return 1 - math.exp(1.5 * (own - theirs) / 100)

    def _column(self, number):
        return np.array([hour[number] for hour in self.hours])

    def _at_midday(self, column):
        return self._column(column).reshape(-1, 24)[:, MIDDAY_H].mean(1)


@dataclass
class Adviser:
    """Follows `daily_minutes`. It reads each day once, and gives what `analyse` would on the record so far."""

    total: float
    settings: object = WITH_SITE
    air: bool = True
    more_notes: tuple = ()
    probe_for: object = lambda life: Probe()

    def __post_init__(self):
        self.reader, self.mornings, self.days = SeasonReader(None, self.settings, Probe(), 0), [], []

    def __call__(self, life):
        series, today = life.series(air=self.air), datetime.fromtimestamp(START_S, UTC).date() + timedelta(life.day)
        latest_s, reader = series.sizes.times_s[-1], self.reader
        series = replace(series, notes=series.notes + self.more_notes)
        reader.series = self.settings.timers.with_shots_apart(series, START_S, latest_s, self.settings.timezone)
        reader.probe, reader.latest_s = self.probe_for(life), latest_s
        if life.day:
            self.days.append(reader.read(today - timedelta(1)).day)
        self.mornings.append(copy.copy(reader).read(today).day)
        if self.mornings[-1].daily_minutes is not None:
            self.total = self.mornings[-1].daily_minutes
        return self.total
