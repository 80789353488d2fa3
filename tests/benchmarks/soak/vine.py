"""The simulated vine of the soak: how it fares on the water that it is given, and what the camera sees of it."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from models.synthetic.plant import AdjustingPlant, Traits
from models.synthetic.vine import TABLE_GRAPE, SimulatedVine
from models.synthetic.weather import draw_weather
from tests.benchmarks.soak import story
from tests.benchmarks.soak.story import HOUR, START, day_of
from tests.fakes.grower import canes
from tests.fakes.vines import THIRSTY_MPA

USE_MINUTES = 40  # of the valve, for a usual day's use
STORE_DAYS = 3.5
# By their first days: how many days each crop hangs, and its vine. Both grow slowly enough to stay in the picture.
_LATE_CROP = Traits(store_days=STORE_DAYS, first_growth=0.021, lag_phase_day=90, veraison_day=story.COLOURING)
_FORCED_CROP = Traits(store_days=STORE_DAYS, first_growth=0.05)
_CROPS = {0: (math.ceil(story.PICKING), _LATE_CROP), story.SPRING: (story.END - story.SPRING, _FORCED_CROP)}
_FIRST_SIZE_PCT = -50
_THIRSTY_STRESS = 1.25  # a watered vine may pass the tension in a heatwave
_WET_STRESS = 1.1
_MIDDAY_HOUR = 13
_DAY_LENGTH_H = 12  # as in the rendered photos
_KNOCK = np.array([[1.02, 0, 20], [0, 1.02, -10]])  # sideways, and nearer: 4 % of area


class Midday(NamedTuple):
    day: int
    stress: float
    is_thirsty: bool
    used_days: float  # of water, since the last midday


class Vine:
    def __init__(self):
        self.plants = {
            first_day: AdjustingPlant(traits, draw_weather(np.random.default_rng(first_day), days, _DAY_LENGTH_H))
            for first_day, (days, traits) in _CROPS.items()
        }
        self.time = START
        self.middays = []
        self.thirsty_since = None  # the first hour of the present thirst

    @property
    def plant(self):
        return self.plants[story.SPRING if day_of(self.time) >= story.SPRING else 0]

    @property
    def is_on_wet_soil(self):
        """Now and at the last midday, since the advice needs a day to see a watering."""
        return all(stress < _WET_STRESS for stress in (self._stress(), *(one.stress for one in self.middays[-1:])))

    def water(self, minutes):
        self.plant.irrigate(minutes / USE_MINUTES)

    def live_until(self, time):
        while self.time < time:
            if story.bears_fruit(self.time):
                self._pass_hour()
            self.time += HOUR

    def _pass_hour(self):
        self.plant.pass_hour()
        stress = self._stress()
        is_thirsty = self.plant.tension_mpa >= THIRSTY_MPA and stress > _THIRSTY_STRESS
        if is_thirsty:
            self.thirsty_since = self.thirsty_since or self.time
        if self.time.hour == _MIDDAY_HOUR:
            self.middays.append(Midday(int(day_of(self.time)), stress, is_thirsty, self.plant.used_days))
            self.plant.used_days = 0
            if stress <= _THIRSTY_STRESS:
                self.thirsty_since = None

    def _stress(self):
        """The extra tension against a usual noon's at least, since by night even wet soil gives a large ratio."""
        plant = self.plant
        usual_mpa = max(plant.watered_tension_mpa, plant.traits.usual_tension_mpa)
        return 1 + (plant.tension_mpa - plant.watered_tension_mpa) / usual_mpa

    def view(self, lamp_on):
        """As a JPEG file."""
        time = self.time
        day, shot, faults = day_of(time), int(time.timestamp()), story.faults_at(time)
        if story.bears_fruit(time):
            bunch = _bunch(int(day >= story.SPRING), "green" if story.bears_green_fruit(time) else "red")
            area_ratio = math.exp((_FIRST_SIZE_PCT + self.plant.size_pct) / 100)
            rgb = bunch.photograph(area_ratio, time.hour, lamp_on and "bulb dead" not in faults, shot).rgb
            if day >= story.MOVE:
                size_px = rgb.shape[1::-1]
                rgb = cv2.warpAffine(rgb, _KNOCK, size_px, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        else:
            rgb = canes(shot).rgb
        return cv2.imencode(".jpg", rgb[..., ::-1] // (30 if "lens covered" in faults else 1))[1].tobytes()


@cache
def _bunch(seed, colour):
    return SimulatedVine(seed, variety=replace(TABLE_GRAPE, colours=(colour,)))
