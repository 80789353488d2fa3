"""Which readings of the air and the soil can be believed. Each is judged by those before it alone."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from monitor.readings import DAY_S, HOUR_S, Floats, Readings, vapour_pressure_deficit_kpa

QUALITIES = OK, STUCK, IMPOSSIBLE = "ok", "stuck", "impossible"
JUDGED_BY_S = 4 * DAY_S  # no earlier reading bears on a reading's quality
FRESH_S, LONGEST_STEP_S = 3 * HOUR_S, 12 * HOUR_S
_FRESH_STEPS = 1.5  # for a logger that writes seldom
_STEADIED_BY = 3  # readings, of which one may be a spike
_PAIRED_WITHIN_S = HOUR_S
_SATURATED_PCT = 99


class Quantity(StrEnum):
    TEMPERATURE = "temperature_c"
    HUMIDITY = "humidity_pct"
    SOIL_WATER = "soil_water_pct"
    SUCTION = "soil_kpa"

    def shown(self, value: float) -> str:
        return f"{round(value, 1):g} {_UNITS[self]}"


AIR, SOIL = (Quantity.TEMPERATURE, Quantity.HUMIDITY), (Quantity.SUCTION, Quantity.SOIL_WATER)
_UNITS = dict(zip(Quantity, ("\u00b0C", "% humidity", "% water", "kPa"), strict=True))
# A probe that has come loose reads 0 %. Beyond 1500 kPa no vine lives.
POSSIBLE = dict(zip(Quantity, ((-60, 70), (0.1, 105), (0.1, 100), (0, 1500)), strict=True))


def is_possible(quantity: Quantity, values: Floats | float) -> NDArray[np.bool_]:
    least, most = POSSIBLE[quantity]
    return np.logical_and(values >= least, values <= most)


def qualities(quantity: Quantity, readings: Readings) -> NDArray[np.str_]:
    """Air and soil change within a day. Fog may hold for three, and a probe in whole numbers for two."""
    times_s, values = readings.times_s, readings.values
    begins = (np.diff(values, prepend=np.nan) != 0) | (np.diff(times_s, prepend=-np.inf) > LONGEST_STEP_S)
    unchanged_s = times_s - np.maximum.accumulate(np.where(begins, times_s, -np.inf))
    days = np.where((quantity in SOIL) & (values == values.round()), 2, 1)
    days = np.where((quantity == Quantity.HUMIDITY) & (values >= _SATURATED_PCT), 3, days)
    return np.where(is_possible(quantity, values), np.where(unchanged_s >= days * DAY_S, STUCK, OK), IMPOSSIBLE)


def believed(quantity: Quantity, readings: Readings) -> Readings:
    return readings[qualities(quantity, readings) == OK]


def fresh_until_s(readings: Readings) -> float:
    """Of the last reading."""
    steps_s = np.diff(readings.times_s[-12:])
    usual_s = float(np.median(steps_s)) if len(steps_s) else 0.0
    return float(readings.times_s[-1]) + min(max(FRESH_S, _FRESH_STEPS * usual_s), LONGEST_STEP_S)


def day_until(readings: Readings, at_s: float) -> Readings:
    """The last day's readings without spikes, or none if the last of them is stale at that time."""
    day = readings.between(at_s - DAY_S - FRESH_S, at_s + 1)
    if not len(day) or fresh_until_s(day) < at_s:
        return Readings()
    if len(day) < _STEADIED_BY:
        return day
    threes = day[_STEADIED_BY - 1 :]
    medians = np.median(np.lib.stride_tricks.sliding_window_view(day.values, _STEADIED_BY), axis=1)
    close = threes.times_s - day.times_s[: len(threes)] <= FRESH_S
    return Readings(threes.times_s, np.where(close, medians, threes.values))


def preferring(own: Readings, general: Readings) -> Readings:
    """A zone's own readings, and the whole house's where its own are stale."""
    last_own_s = np.append(-np.inf, own.times_s)[np.searchsorted(own.times_s, general.times_s, "right")]
    both = own + general[general.times_s - last_own_s > FRESH_S]
    return Readings.tidy(both.times_s, both.values)


def vpd_kpa(temperature_c: Readings, humidity_pct: Readings) -> Readings:
    """At each reading of humidity that has a temperature from shortly before it."""
    before = np.searchsorted(temperature_c.times_s, humidity_pct.times_s, "right")
    paired = humidity_pct.times_s - np.append(-np.inf, temperature_c.times_s)[before] <= _PAIRED_WITHIN_S
    humidity = humidity_pct[paired]
    celsius = temperature_c.values[before[paired] - 1]
    return Readings(humidity.times_s, vapour_pressure_deficit_kpa(celsius, humidity.values.clip(max=100)))
