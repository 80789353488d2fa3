"""Which readings of the air and the soil can be believed. Each is judged by those before it alone."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from monitor.readings import DAY_S, HOUR_S, Floats, Readings, vapour_pressure_deficit_kpa

OK, STUCK, IMPOSSIBLE = "ok", "stuck", "impossible"
JUDGED_BY_S = 8 * DAY_S  # no earlier reading bears on a reading's quality
FRESH_S = 3 * HOUR_S  # every reading holds for at least so long
_RHYTHM_FROM_S = 2 * DAY_S  # of readings up to a sensor's last, which show how often it sends
_LONGEST_SILENCE_S = DAY_S  # whatever its rhythm, a dead sensor is noticed by then
_NIGHT_S = 16 * HOUR_S  # for so long soil may not change at all
_LONGEST_STEP_S = 12 * HOUR_S  # across a longer gap, an equal value does not count as unchanged
_LEAST_STEPS = 3  # between readings, to tell how a sensor sends
_FRESH_STEPS = 1.5  # of its usual intervals, for which a slow logger's reading holds
_STEADIED_BY = 3  # readings, of which one may be a spike
_PAIRED_WITHIN_S = HOUR_S  # a temperature this recent goes with a humidity
_SATURATED_PCT = 99  # of air
_SATURATED_SOIL_PCT = 45  # the pore space of a loam
_WET_END_KPA = 5  # a TEROS 21 resolves nothing wetter
_DRY_ENDS_KPA = (199, 200, 239, 100_000)  # where the scales of Watermark readers and of a TEROS 21 end
_DAYS_AT_AN_END = 7  # of its scale, after which a probe is more likely to have shorted or come out
_ERROR_CODES = (3276.7, 3276.8, 6553.5, 6999, 7999, 9999, 32767, 32768, 65535, 99999)


class Quantity(StrEnum):
    TEMPERATURE = "temperature_c"
    HUMIDITY = "humidity_pct"
    SOIL_WATER = "soil_water_pct"
    SUCTION = "soil_kpa"

    @property
    def words(self) -> str:
        return _WORDS[self]

    def shown(self, value: float) -> str:
        return f"{round(value, 1):g} {_UNITS[self]}"


AIR, SOIL = (Quantity.TEMPERATURE, Quantity.HUMIDITY), (Quantity.SUCTION, Quantity.SOIL_WATER)
_UNITS = dict(zip(Quantity, ("\u00b0C", "% humidity", "% water", "kPa"), strict=True))
_WORDS = dict(zip(Quantity, ("temperature", "humidity", "water content", "suction"), strict=True))
_POSSIBLE = {
    Quantity.TEMPERATURE: (-60, 60),
    Quantity.HUMIDITY: (1.5, 105),  # less is a fraction that was taken for per cent
    Quantity.SOIL_WATER: (1, 100),  # the same, or a probe that has come loose
    Quantity.SUCTION: (0, 100_000),  # to air-dry soil. A negative one had the wrong sign for its probe
}


def is_possible(quantity: Quantity, values: Floats | float) -> NDArray[np.bool_]:
    least, most = _POSSIBLE[quantity]
    possible = np.logical_and(values >= least, values <= most)
    if quantity != Quantity.SUCTION:
        return possible
    is_code = values in _ERROR_CODES if isinstance(values, float) else np.isin(values, _ERROR_CODES)
    return np.logical_and(possible, np.logical_not(is_code))


def qualities(quantity: Quantity, readings: Readings) -> NDArray[np.str_]:
    """OK, STUCK or IMPOSSIBLE for each reading."""
    stood_s, came_by = _standing(readings)
    stuck = stood_s >= _days_unchanged(quantity, readings.values, fell=came_by < 0) * DAY_S
    return np.where(is_possible(quantity, readings.values), np.where(stuck, STUCK, OK), IMPOSSIBLE)


def rests_at_an_end(believed_soil: Readings) -> bool:
    """Whether the last reading has stood for so long that it would be stuck anywhere but at an end of the scale."""
    stood_s, _ = _standing(believed_soil)
    return bool(stood_s[-1] >= _days_unchanged_in_soil(believed_soil.values)[-1] * DAY_S)


def _standing(readings: Readings) -> tuple[Floats, Floats]:
    """For each reading: how long its value has stood, and the change with which that value came."""
    times_s, values = readings.times_s, readings.values
    after_gap = np.diff(times_s, prepend=-np.inf) > _LONGEST_STEP_S
    changes = np.where(after_gap, np.nan, np.diff(values, prepend=np.nan))
    began = np.maximum.accumulate(np.where(changes != 0, np.arange(len(values)), 0))
    return times_s - times_s[began], changes[began]


def _days_unchanged(quantity: Quantity, values: Floats, fell: NDArray[np.bool_]) -> NDArray[np.int_]:
    """For how long each value may stand. Fog may hold for three days, and a probe in whole numbers for two."""
    if quantity in AIR:
        return np.where((quantity == Quantity.HUMIDITY) & (values >= _SATURATED_PCT), 3, 1)
    if quantity == Quantity.SUCTION:
        at_an_end = (values <= _WET_END_KPA) | np.isin(values, _DRY_ENDS_KPA)
    else:
        at_an_end = (values >= _SATURATED_SOIL_PCT) & ~fell
    return np.where(at_an_end, _DAYS_AT_AN_END, _days_unchanged_in_soil(values))


def _days_unchanged_in_soil(values: Floats) -> NDArray[np.int_]:
    return np.where(values == values.round(), 2, 1)


def believed(quantity: Quantity, readings: Readings) -> Readings:
    return readings[qualities(quantity, readings) == OK]


def fresh_until_s(readings: Readings) -> float:
    """Until when the last reading holds, by the sensor's own rhythm."""
    last_s = float(readings.times_s[-1])
    recent = readings.between(last_s - _RHYTHM_FROM_S, np.inf)
    steps_s, changes = np.diff(recent.times_s), np.abs(np.diff(recent.values))
    if not len(steps_s):
        return last_s + FRESH_S
    usual_s = float(np.median(steps_s[-11:]))
    # A silence after which little has changed is part of the rhythm. After an outage the value has moved on.
    rests_s = steps_s[changes <= 1.5 * np.median(changes)]
    silence_s = max(FRESH_S, _FRESH_STEPS * max(usual_s, float(rests_s.max())))
    if _sends_on_change(steps_s, changes):
        silence_s = max(silence_s, _NIGHT_S)
    return last_s + min(silence_s, _LONGEST_SILENCE_S)


def _sends_on_change(steps_s: Floats, changes: Floats) -> bool:
    """Whether a sensor sends when its value changes, and not on a timer.

    Such a sensor never repeats a value, and sends at uneven times. One on a timer moves by uneven amounts.
    """

    def share_alike(sizes: Floats) -> float:
        return float(np.mean(np.abs(sizes - np.median(sizes)) <= 0.1 * np.median(sizes)))

    has_rhythm = len(steps_s) >= _LEAST_STEPS
    return has_rhythm and bool(changes.all()) and share_alike(steps_s) < max(0.5, share_alike(changes))


def day_until(readings: Readings, at_s: float) -> Readings:
    """The last day's readings without spikes, or none if the last of them is stale at that time."""
    day = readings.between(at_s - DAY_S - FRESH_S, at_s + 1)
    if not len(day):
        return day
    has_stood = at_s - day.times_s[-1] > FRESH_S
    if has_stood and fresh_until_s(readings.between(-np.inf, at_s + 1)) < at_s:
        return Readings()
    if len(day) < _STEADIED_BY:
        return day
    threes = day[_STEADIED_BY - 1 :]
    medians = np.median(np.lib.stride_tricks.sliding_window_view(day.values, _STEADIED_BY), axis=1)
    may_be_spike = threes.times_s - day.times_s[: len(threes)] <= FRESH_S
    may_be_spike[-1] &= not has_stood  # a sensor that sends on change would have taken a spike back
    return Readings(threes.times_s, np.where(may_be_spike, medians, threes.values))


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
