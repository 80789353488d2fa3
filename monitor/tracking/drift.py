"""The camera's slow drift in magnification, and the millimetres per pixel, from the rigid scale.

The ball or marker has a daily cycle of its own, since light moves its edge too. So each hour of the day is compared
only with the same hour on earlier days, and the drift is the mean over the hours: no cycle passes, and little noise.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from monitor.measure.berries import OK
from monitor.values import median

DOUBTFUL = "doubtful"
_FRESH_H = 72.5
_SMOOTHING_H = 3.0
_MAX_CHANGE_PCT = 2.0  # from one day to the next; more is a droplet, a leaf or a moved scale
_MAX_DISAGREEMENT_PCT = 10.0  # between hours of the day


@dataclass(frozen=True)
class _Hour:
    time_h: float
    reading_pct: float  # 100 ln of the pixels that a square millimetre covers
    no_drift_pct: float  # what this hour would read without drift


@dataclass(frozen=True)
class Drift:
    hours: tuple[_Hour, ...] = ()
    drift_pct: float = 0.0  # of area: subtract it from the berries
    mm_per_px: float | None = None

    def after_movement(self) -> "Drift":
        """Earlier readings are of another view; the berries' spacing has already accounted for the change."""
        return Drift(drift_pct=self.drift_pct)


def advance_drift(drift: Drift, time_h: float, mm_per_px: float) -> tuple[Drift, str]:
    """Takes in one good sighting of the scale. A doubtful one changes nothing."""
    reading = -200 * math.log(mm_per_px)
    fresh = {round(hour.time_h) % 24: hour for hour in drift.hours if time_h - hour.time_h < _FRESH_H}
    earlier = fresh.get(round(time_h) % 24)
    if earlier:
        doubtful = abs(reading - earlier.reading_pct) > _MAX_CHANGE_PCT
    else:
        others = [hour.reading_pct for hour in fresh.values()]
        doubtful = bool(others) and abs(reading - median(others)) > _MAX_DISAGREEMENT_PCT
    if doubtful:
        return drift, DOUBTFUL
    elapsed_h = max(time_h - max((hour.time_h for hour in fresh.values()), default=time_h), 0)
    fresh[round(time_h) % 24] = _Hour(time_h, reading, earlier.no_drift_pct if earlier else reading - drift.drift_pct)
    target = np.mean([hour.reading_pct - hour.no_drift_pct for hour in fresh.values()])
    return replace(
        drift,
        hours=tuple(fresh.values()),
        drift_pct=float(target + (drift.drift_pct - target) * math.exp(-elapsed_h / _SMOOTHING_H)),
        mm_per_px=math.exp(-np.mean([hour.reading_pct for hour in fresh.values()]) / 200),
    ), OK
