"""Reads the daily cycle in hourly sizes: dawn, the pre-dawn size, the day's dip, phases and noise."""

import cmath
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from monitor.readings import DAY_S, HOUR_S, Floats, Readings

_RHYTHM_DAYS = 6
_WANDERS_S = 3 * HOUR_S  # within a fortnight, and always the same way
_WANDER_DAYS = 14
_DAWN_AFTER_CREST_S = 1.5 * HOUR_S
_DAWN_STAYS_WITHIN_S = 1.25 * HOUR_S
_SPARSE_INTERVAL_S = 4 * HOUR_S
_WAVE_READINGS = 8  # at least, to fit a day's wave
_WAVE_SPAN_S = 20 * HOUR_S  # at least
_WAVE_GAP_S = 6.5 * HOUR_S  # at most
PREDAWN_S = 3 * HOUR_S
_NIGHT_S = 6 * HOUR_S
# In hours after dawn.
_FIRST_READING_H = 2
_MORNING_ENDS_H = 4
_AFTERNOON_H = (8, 14)
_DIP_ENDS_H = 18

_STEP_READINGS = 4
_SMOOTHING_S = 1.25 * HOUR_S  # either side
_SD_PER_MEDIAN = 1.4826  # of a normal distribution's absolute values


class Phase(StrEnum):
    SHRINKING = "shrinking"
    RECOVERING = "recovering"  # swelling, but still below the old maximum
    GROWING = "growing"


def zero_growth_deficit(sizes: Floats, earlier_maximum: float | None = None) -> Floats:
    """How far each size is below the largest so far."""
    return np.maximum(np.maximum.accumulate(sizes), -np.inf if earlier_maximum is None else earlier_maximum) - sizes


def phases(sizes: Floats, deficits: Floats, previous_size: float | None = None) -> NDArray[np.str_]:
    """The phase of the step that led to each size."""
    falling = np.diff(sizes, prepend=sizes[:1] if previous_size is None else previous_size) < 0
    return np.where(falling, Phase.SHRINKING, np.where(deficits > 0, Phase.RECOVERING, Phase.GROWING))


@dataclass(frozen=True)
class Rhythm:
    """When a series without a position has its dawn. Times of day are UTC, so a clock change moves nothing."""

    crest: complex = 0j  # mean direction of recent days' crests on a 24-hour dial
    days: int = 0
    dawn_s: float | None = None  # after midnight
    moves_s: tuple[float, ...] = ()  # of that hour, on recent days

    @property
    def wanders(self) -> bool:
        return abs(sum(self.moves_s)) >= _WANDERS_S and min(self.moves_s) * max(self.moves_s) >= 0


@dataclass(frozen=True)
class Wave:
    """A 24-hour sine on a straight line."""

    wave: complex  # half its range, in the direction of its crest on a 24-hour dial
    range: float  # of the sine and the line together


def fit_wave(hourly: Readings) -> Wave | None:
    """None unless the readings cover a day."""
    times_s = hourly.times_s
    if len(hourly) < _WAVE_READINGS or np.ptp(times_s) < _WAVE_SPAN_S or np.diff(times_s).max() > _WAVE_GAP_S:
        return None
    angles = 2 * np.pi * times_s / DAY_S
    terms = np.column_stack([np.cos(angles), np.sin(angles), angles - angles.mean(), np.ones_like(angles)])
    weights = np.linalg.lstsq(terms, hourly.values - hourly.values.mean())[0]
    return Wave(complex(*weights[:2]), float(np.ptp(terms @ weights)))


def advance_rhythm(rhythm: Rhythm, hourly: Readings) -> Rhythm:
    """`hourly` holds the last day or two."""
    fit = fit_wave(hourly)
    if fit is None or abs(today := fit.wave) <= 1e-6 * np.ptp(hourly.values) or not today:
        return rhythm
    days = min(rhythm.days + 1, _RHYTHM_DAYS)
    crest = rhythm.crest + (today / abs(today) - rhythm.crest) / days
    dawn_s = cmath.phase(crest) / (2 * np.pi) * DAY_S + _DAWN_AFTER_CREST_S
    rhythm = replace(rhythm, crest=crest, days=days, moves_s=(*rhythm.moves_s, 0.0)[-_WANDER_DAYS:])
    # Dawn stays put while it is roughly right, so that each day is read at the same hours.
    if rhythm.dawn_s is not None and abs(time_of_day_apart_s(dawn_s, rhythm.dawn_s)) < _DAWN_STAYS_WITHIN_S:
        return rhythm
    dawn_s = float(np.floor(dawn_s / HOUR_S) + 0.5) * HOUR_S % DAY_S
    is_settled = rhythm.dawn_s is not None and days == _RHYTHM_DAYS
    move_s = time_of_day_apart_s(dawn_s, rhythm.dawn_s or 0) if is_settled else 0.0
    return replace(rhythm, dawn_s=dawn_s, moves_s=(*rhythm.moves_s[:-1], move_s))


def time_of_day_apart_s(time_s: float, other_s: float) -> float:
    return (time_s - other_s + DAY_S / 2) % DAY_S - DAY_S / 2


@dataclass(frozen=True)
class PredawnWindow:
    """The hours whose readings give the pre-dawn size: three, or more where readings are sparse."""

    dawn_s: float
    interval_s: float

    @property
    def end_s(self) -> float:
        return self.dawn_s + max(0.0, min(self.interval_s, DAY_S) / 2 - _SPARSE_INTERVAL_S / 2)

    @property
    def start_s(self) -> float:
        return self.end_s - max(PREDAWN_S, min(2 * self.interval_s, _SPARSE_INTERVAL_S), min(self.interval_s, DAY_S))

    @property
    def day_before(self) -> "PredawnWindow":
        return replace(self, dawn_s=self.dawn_s - DAY_S)

    @property
    def sparse(self) -> bool:
        return self.interval_s > _SPARSE_INTERVAL_S

    def days_since(self, time_s: float) -> float:
        """From its middle."""
        return (time_s - (self.start_s + self.end_s) / 2) / DAY_S


def predawn_size(hourly: Readings, window: PredawnWindow) -> float | None:
    """The size in the middle of the window. Following the night's slope keeps a missing reading from biasing it."""
    inside = hourly.between(window.start_s, window.end_s)
    if not len(inside):
        return None
    night = hourly.between(window.end_s - _NIGHT_S, window.end_s)
    off_centre_s = (window.start_s + window.end_s) / 2 - inside.times_s.mean()
    slope = 0.0
    if len(night) >= 3:
        centred_s = night.times_s - night.times_s.mean()
        slope = centred_s @ (night.values - night.values.mean()) / (centred_s @ centred_s)
    return float(inside.values.mean() + slope * off_centre_s)


@dataclass(frozen=True)
class Dip:
    top: float
    bottom: float
    whole: bool  # the afternoon was seen

    @property
    def depth(self) -> float:
        return self.top - self.bottom


def daytime_dip(hourly: Readings, window: PredawnWindow) -> Dip | None:
    """The morning maximum and the minimum that follows, each a mean over three hours."""
    day = hourly.between(window.start_s, window.dawn_s + _DIP_ENDS_H * HOUR_S)
    after_dawn_h = (day.times_s - window.dawn_s) / HOUR_S
    morning = np.flatnonzero(after_dawn_h <= _MORNING_ENDS_H)
    if not len(morning) or len(day) < 2 or after_dawn_h[0] > _FIRST_READING_H:
        return None
    smooth = _smoothed(day)
    top = int(np.argmax(smooth[morning]))
    return Dip(float(smooth[top]), float(smooth[top:].min()), _saw_afternoon(day, window))


def sudden_step(hourly: Readings, start_s: float, end_s: float) -> float:
    """The largest change between two readings that neither those beside them nor the day before share."""
    seen = hourly.between(start_s - PREDAWN_S, end_s)
    if len(seen) < _STEP_READINGS:
        return 0.0
    own = _steps(seen.times_s, seen.values)
    new = _steps(seen.times_s, seen.values - np.interp(seen.times_s - DAY_S, hourly.times_s, hourly.values))
    steps = np.median([own, new, 0 * own], axis=0) * (seen.times_s[1:] > start_s)
    return float(steps[np.argmax(np.abs(steps))])


def _steps(times_s: Floats, values: Floats) -> Floats:
    """How far each change departs from its neighbours'. A plant changes smoothly."""
    lengths_s = np.diff(times_s)
    rates = np.diff(values) / lengths_s
    beside = np.concatenate([rates[:1], rates, [2 * rates[-2] - rates[-3]]])
    return np.asarray((rates - np.median([beside[:-2], rates, beside[2:]], axis=0)) * lengths_s)


def has_gap(hourly: Readings, start_s: float, end_s: float) -> bool:
    return bool(np.diff([start_s, *hourly.between(start_s, end_s).times_s, end_s]).max() > _SPARSE_INTERVAL_S)


def _smoothed(day: Readings) -> Floats:
    near = np.abs(day.times_s[:, None] - day.times_s) < _SMOOTHING_S
    return np.asarray(near @ day.values / near.sum(axis=1))


def _saw_afternoon(day: Readings, window: PredawnWindow) -> bool:
    after_dawn_h = (day.times_s - window.dawn_s) / HOUR_S
    return bool(np.any((after_dawn_h >= _AFTERNOON_H[0]) & (after_dawn_h <= _AFTERNOON_H[1])))


def reading_noise(today: Readings, earlier: Readings) -> float | None:
    """The noise of one hourly size. Taking away the day before leaves the cycle itself out of it."""
    if not len(earlier):
        return None
    rows = np.searchsorted(earlier.times_s, today.times_s - DAY_S - HOUR_S / 2).clip(max=len(earlier) - 1)
    paired = np.abs(today.times_s - DAY_S - earlier.times_s[rows]) <= HOUR_S / 2
    changes, spacing_s = (today.values - earlier.values[rows])[paired], np.diff(today.times_s[paired])
    even = (np.abs(np.diff(spacing_s)) < HOUR_S / 2) & (spacing_s[1:] <= _SPARSE_INTERVAL_S)
    if even.sum() < 4:
        return None
    return float(_SD_PER_MEDIAN * np.median(np.abs(np.diff(changes, 2)[even])) / np.sqrt(12))
