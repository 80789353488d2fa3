"""The camera's slow drift in magnification, and the millimetres per pixel, from the rigid scale.

The ball or marker has a daily cycle of its own, since light moves its edge too. So each hour of the day is compared
only with the same hour on earlier days, and the drift is the mean over the hours: no cycle passes, and little noise.
"""

import math
from dataclasses import dataclass

import numpy as np

from monitor.measure.berries import OK
from monitor.values import median

DOUBTFUL = "doubtful"
_FRESH_H = 72.5  # older readings are forgotten, so a scale that stays changed is accepted after three days
_SMOOTHING_H = 3.0  # the time constant with which the drift follows the readings
_MAX_CHANGE_PCT = 2.0  # from one day to the next; more is a droplet, a leaf or a moved scale
_MAX_DISAGREEMENT_PCT = 10.0  # between hours of the day


@dataclass(frozen=True)
class _Hour:
    """The scale's latest reading at one hour of the day."""

    time_h: float
    reading_pct: float  # 100 ln of the pixels that a square millimetre covers
    no_drift_pct: float  # what this hour would read without drift


@dataclass(frozen=True)
class Drift:
    hours: tuple[_Hour, ...] = ()
    drift_pct: float = 0.0  # of area: subtract it from the berries
    mm_per_px: float | None = None

    def after_movement(self) -> "Drift":
        """Forgets the readings of the old view and keeps the drift. The berries' spacing accounts for the movement."""
        return Drift(drift_pct=self.drift_pct)


def advance_drift(drift: Drift, time_h: float, mm_per_px: float) -> tuple[Drift, str]:
    """The drift after one reading of the scale, and OK or DOUBTFUL. A doubtful reading changes nothing."""
    reading_pct, hour_of_day = -200 * math.log(mm_per_px), round(time_h) % 24
    fresh = {round(hour.time_h) % 24: hour for hour in drift.hours if time_h - hour.time_h < _FRESH_H}
    earlier = fresh.get(hour_of_day)
    if earlier:
        doubtful = abs(reading_pct - earlier.reading_pct) > _MAX_CHANGE_PCT
    else:
        others = [hour.reading_pct for hour in fresh.values()]
        doubtful = bool(others) and abs(reading_pct - median(others)) > _MAX_DISAGREEMENT_PCT
    if doubtful:
        return drift, DOUBTFUL

    latest_h = max((hour.time_h for hour in fresh.values()), default=time_h)
    no_drift_pct = earlier.no_drift_pct if earlier else reading_pct - drift.drift_pct
    fresh[hour_of_day] = _Hour(time_h, reading_pct, no_drift_pct)
    hours = tuple(fresh.values())
    measured_pct = np.mean([hour.reading_pct - hour.no_drift_pct for hour in hours])
    decay = math.exp(-max(time_h - latest_h, 0) / _SMOOTHING_H)
    drift_pct = float(measured_pct + (drift.drift_pct - measured_pct) * decay)
    mean_reading_pct = np.mean([hour.reading_pct for hour in hours])
    return Drift(hours, drift_pct, mm_per_px=math.exp(-mean_reading_pct / 200)), OK
