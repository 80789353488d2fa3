"""Tells a living plant from a frozen picture or a stuck sensor, whose readings may still carry fresh noise."""

from dataclasses import dataclass

import numpy as np

from monitor.irrigation import cycle
from monitor.readings import DAY_S, HOUR_S, Floats, Readings

_NIGHT_S = 12 * HOUR_S  # before dawn, in which a plant refills
_LEAST_NIGHT_READINGS = 9
_LEAST_READINGS = 4  # of exactly one value
_LEAST_STILL_READINGS = 6  # that differ only by noise
_STILL_SPREAD = 1.4  # times the noise of a reading, which noise alone passes on 2 nights in 100
_LEAST_SPREAD = 0.03  # of a usual dip: a tenth of what a plant moves by on a usual day
_LEAST_DIP = 0.3  # usual dips: a smaller fall calls for no water
_DEEPEST_DIP = 1.6  # usual dips, as on the hottest days
_LEAST_WAVE = 4.5  # in standard errors; noise alone seldom passes it
_ALIVE_AGAIN = 1.6  # times those limits, so that noise does not bring a dead series back for a day
_DAYS_WITHOUT_CYCLE = 3  # a size that still changes may lose its cycle for less, in dull weather


@dataclass(frozen=True)
class Liveness:
    is_dead: bool = False
    days_without_cycle: int = 0
    has_waited: bool = False  # for a still night, in a fall that has gone on since


def check_liveness(
    before: Liveness, hourly: Readings, dawn_s: float, noise: float, usual_dip: float, fall: float
) -> Liveness:
    """A series is dead if it stands still where a plant must move, or if it has had no daily cycle for days.

    A plant must move within any day. It may stand still for a night, once its soil is quite dry. But so does a picture
    that froze in the afternoon's dip, so a `fall` since the last dawn that is no deeper than a dip waits for a day.
    """
    day, night = (hourly.between(dawn_s - span_s, dawn_s) for span_s in (DAY_S, _NIGHT_S))
    margin = _ALIVE_AGAIN if before.is_dead else 1
    still_spread = margin * max(_STILL_SPREAD * noise, _LEAST_SPREAD * usual_dip)
    if (fit := cycle.fit_wave(day)) is None:  # too few readings to tell noise from a cycle
        return Liveness(_is_stuck(day, still_spread), before.days_without_cycle)
    has_cycle = abs(fit.wave) >= margin * _LEAST_WAVE * noise * np.sqrt(2 / len(day))
    days = 0 if has_cycle else before.days_without_cycle + 1
    may_be_a_dip = _LEAST_DIP * usual_dip < fall < _DEEPEST_DIP * usual_dip and not before.has_waited
    must_move = night if may_be_a_dip and len(night) >= _LEAST_NIGHT_READINGS else day
    stands_still = _spread(must_move.values) <= still_spread
    has_waited = fall > _LEAST_DIP * usual_dip and (stands_still or before.has_waited)
    return Liveness(stands_still or days >= _DAYS_WITHOUT_CYCLE, days, has_waited)


def _is_stuck(day: Readings, still_spread: float) -> bool:
    """For a day with gaps: whether it repeats one value, or has stood still for longer than a night."""
    if len(day) < _LEAST_READINGS:
        return False
    repeats_one_value = np.ptp(day.values) <= 1e-9 * abs(day.values[0])
    is_long = len(day) >= _LEAST_STILL_READINGS and np.ptp(day.times_s) > _NIGHT_S
    return bool(repeats_one_value or (is_long and _spread(day.values) <= still_spread))


def _spread(sizes: Floats) -> float:
    """A slow trend shows sooner between the two halves than in the standard deviation."""
    earlier, later = np.array_split(sizes, 2)
    return float(max(np.std(sizes), abs(later.mean() - earlier.mean())))
