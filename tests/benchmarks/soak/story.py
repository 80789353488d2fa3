"""What happens to the vine and to the rig: a late crop under glass, a winter, and a forced crop the next spring.

Days count from START. The clocks go back on day 98, and forward on day 252, in a dry spell.
"""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache

import cv2
import numpy as np

from models.synthetic.plant import AdjustingPlant, Traits
from models.synthetic.vine import TABLE_GRAPE, SimulatedVine
from models.synthetic.weather import draw_weather
from tests.fakes.grower import canes
from tests.fakes.vines import THIRSTY_MPA

START, DAY, HOUR = datetime(2025, 7, 20, tzinfo=UTC), timedelta(days=1), timedelta(hours=1)
SITE = {"name": "house", "timezone": "Europe/Paris", "latitude": 44.84, "longitude": -0.58}
LATEST_DAWN = 7 * HOUR  # in UTC, while there is fruit
SLOT, WINTER = 3 * HOUR, {"start": "5 November", "end": "15 March", "every_minutes": 1440}
UPGRADE, MOVE, COLOURING, PICKING, FIRST_OF_WINTER, BUD_TRAINING, SPRING, END = 12, 34.5, 91, 102.5, 108, 111, 239, 265
KILLS_FROM, KILLS_UNTIL, KILLS = 13, 58, 25
DRY_SPELLS = ((18.25, 22.5), (53.25, 57.5), (250.25, 254.5))  # each ends with a watering that is noted
STILL_GREEN = (60.5, 68.5, 78, 87)  # from day 60 the rig asks whether the berries soften, and an answer lasts ten days
# By their first days: how many days each crop hangs, and its vine. Both grow slowly enough to stay in the picture.
_LATE_CROP = Traits(store_days=3.5, first_growth=0.021, lag_phase_day=90, veraison_day=COLOURING)
_CROPS = {0: (math.ceil(PICKING), _LATE_CROP), SPRING: (END - SPRING, Traits(store_days=3.5, first_growth=0.05))}
_FIRST_SIZE_PCT = -50
_THIRSTY_STRESS = 1.25  # a watered vine may pass the tension in a heatwave
_DAY_LENGTH_H = 12  # as in the rendered photos
_WATERING_HOUR = 6
_KNOCK = np.array([[1.02, 0, 20], [0, 1.02, -10]])  # sideways, and nearer: 4 % of area


@dataclass(frozen=True)
class Fault:
    first_day: float
    days: float
    words: str  # that the grower must be sent, from its start until a day after its end
    blinds: bool = False


FAULTS = {
    "camera unplugged": Fault(27, 3, "giving no photos", blinds=True),
    "clock 7 hours behind": Fault(38.5, 0.375, "clock", blinds=True),
    "clock a year ahead": Fault(42.5, 0.25, "clock", blinds=True),
    "broker down": Fault(46, 2, "MQTT"),
    "InfluxDB down": Fault(47, 3, "InfluxDB"),
    "messenger down": Fault(54, 2, "not delivering alerts"),
    "power cut": Fault(62, 3, "", blinds=True),  # only the last will can tell
    "disk full": Fault(69, 3, "is full", blinds=True),
    "lens covered": Fault(76, 3, "cannot see the berries", blinds=True),
    "disk refusing writes": Fault(80.5, 2, "Nothing can be stored", blinds=True),
    "bulb dead": Fault(83.5, 1, "did not light"),
    "camera hanging": Fault(86.25, 0.375, "did not finish", blinds=True),
}
CLOCK_ERRORS = {"clock 7 hours behind": -7 * HOUR, "clock a year ahead": 365 * DAY}


def day_of(time):
    return (time - START) / DAY


def slots(last_day):
    every = (START + number * SLOT for number in range(round(last_day * DAY / SLOT)))
    return [time for time in every if time.hour == 0 or not FIRST_OF_WINTER <= day_of(time) < SPRING]


def faults_at(time):
    return {name for name, fault in FAULTS.items() if 0 <= day_of(time) - fault.first_day < fault.days}


def bears_green_fruit(time):
    return not COLOURING <= day_of(time) < SPRING


def is_unwatered(time):
    return any(first <= day_of(time) < last for first, last in DRY_SPELLS)


def thirsty_since(time):
    """During a dry spell, from the first hour at which the vine needed water."""
    for first, last in DRY_SPELLS:
        if first <= day_of(time) < last:
            hours = (START + hour * HOUR for hour in range(round(24 * first), round(24 * day_of(time)) + 1))
            return next((hour for hour in hours if _is_thirsty(hour)), None)
    return None


def dawns_between(earlier, later):
    return math.floor(day_of(later - LATEST_DAWN)) - math.floor(day_of(earlier))


def true_size_pct(time):
    return _plant_at(time)[0]


def _is_thirsty(time):
    _, tension_mpa, watered_mpa = _plant_at(time)
    return tension_mpa >= THIRSTY_MPA and tension_mpa > _THIRSTY_STRESS * watered_mpa


def _plant_at(time):
    first_day = SPRING if day_of(time) >= SPRING else 0
    return _life_of_crop(first_day)[round(24 * (day_of(time) - first_day))]


@cache
def _life_of_crop(first_day):
    """For each hour: the berries' size, the stem's tension, and that of a watered twin."""
    days, traits = _CROPS[first_day]
    plant = AdjustingPlant(traits, draw_weather(np.random.default_rng(first_day), days, _DAY_LENGTH_H))

    def give(day, hour):
        time = START + (first_day + day) * DAY + hour * HOUR
        is_due = hour == _WATERING_HOUR or is_unwatered(time - HOUR)
        return traits.store_days * (is_due and not is_unwatered(time))

    life = plant.live(24 * days, give)
    life[:, 0] += _FIRST_SIZE_PCT
    return life


@cache
def _vine(seed, colour):
    return SimulatedVine(seed, variety=replace(TABLE_GRAPE, colours=(colour,)))


def view(time, lamp_on):
    """As a JPEG file."""
    day, shot, faults = day_of(time), int(time.timestamp()), faults_at(time)
    if PICKING <= day < SPRING:
        rgb = canes(shot).rgb
    else:
        vine = _vine(int(day >= SPRING), "green" if bears_green_fruit(time) else "red")
        lit = lamp_on and "bulb dead" not in faults
        rgb = vine.photograph(math.exp(true_size_pct(time) / 100), time.hour, lit, shot).rgb
        if day >= MOVE:
            rgb = cv2.warpAffine(rgb, _KNOCK, rgb.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return cv2.imencode(".jpg", rgb[..., ::-1] // (30 if "lens covered" in faults else 1))[1].tobytes()
