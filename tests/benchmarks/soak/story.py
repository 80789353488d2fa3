"""What happens to the vine and to the rig: a late crop under glass, a winter, and a forced crop the next spring.

Days count from START. The clocks go back on day 98, and forward on day 252, while the dripper is blocked.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from datetime import time as time_of_day

START, DAY, HOUR = datetime(2025, 7, 20, tzinfo=UTC), timedelta(days=1), timedelta(hours=1)
SITE = {"name": "house", "timezone": "Europe/Paris", "latitude": 44.84, "longitude": -0.58}
LATEST_DAWN = 7 * HOUR  # in UTC, while there is fruit
SLOT, WINTER = 3 * HOUR, {"start": "5 November", "end": "15 March", "every_minutes": 1440}
UPGRADE, MOVE, COLOURING, PICKING, FIRST_OF_WINTER, BUD_TRAINING, SPRING, END = 12, 34.5, 91, 102.5, 108, 111, 239, 265
KILLS_FROM, KILLS_UNTIL, KILLS = 13, 58, 25
DRY_SPELLS = (18.25, 53.25, 250.25)  # each lasts until the grower acts on the advice
STILL_GREEN = (60.5, 68.5, 78, 87)  # from day 60 the rig asks whether the berries soften, and an answer lasts ten days
SHOT_AT = time_of_day(11)
TIMER = {"at": [f"{SHOT_AT:%H:%M}"], "daily_minutes": 60, "min_daily_minutes": 15, "max_daily_minutes": 180}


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


def bears_fruit(time):
    return not PICKING <= day_of(time) < SPRING


def bears_green_fruit(time):
    return not COLOURING <= day_of(time) < SPRING


def dawns_between(earlier, later):
    return math.floor(day_of(later - LATEST_DAWN)) - math.floor(day_of(earlier))
