"""Turns the estimated tension into megapascals, by the grower's pressure-chamber readings.

    ln(tension in MPa) = level + a x ln(weather) + b x ln(stress) + a slow drift + the day's own error

Each term has a normal prior, so the fit is a Gaussian process and gives its own interval. The level is free, which
places a vine whose first week was not well watered. Nothing here knows of dates to come: the caller gives the readings
so far.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.irrigation.estimate import Belief
from monitor.irrigation.physiology import STRESS, TENSION
from monitor.irrigation.plan import StemBand, StressBand, nearest_band
from monitor.readings import DAY_S, HOUR_S, Floats

MIDDAY_S = (4.5 * HOUR_S, 11 * HOUR_S)  # after dawn: when a reading stands for the day's lowest potential
WATERED_MPA = 0.45  # a watered vine's midday tension on a usual day
LEAST_DAYS = 3  # with a reading
LEAST_SPREAD_MPA = 0.15  # between the wettest reading and the driest
_MOST_WATERED_MPA = 0.6  # watered vines stand near -0.3 to -0.6 MPa
_LEAST_DOUBTING_DAYS = 2  # with a reading, before the first week is doubted
_MOST_READINGS = 60  # the newest are fitted, which bounds the time that a season takes

# Standard deviations of ln(tension), and of the slopes. They were chosen on simulated vines, and on no real one.
_LEVEL_SD = 0.35
_WEATHER_SLOPE = 0.9
_WEATHER_SLOPE_SD = 0.25
_STRESS_SLOPE = 1.2
_STRESS_SLOPE_SD = 0.15
_STRESS_BEND = 0.2  # the estimate understates a mild stress, and overstates a severe one
_RISE_A_DAY = 0.004  # as the canopy grows
_USUAL_AGE_DAYS = 15
_FULL_CANOPY_DAYS = 45
_DRIFT_SD = 0.2  # a steady thirst slowly passes for the watered state
_DRIFT_S = 40 * DAY_S
_DAY_SD = 0.05  # beyond what the estimate admits to
_UNSEEN_WEATHER_SD = 0.2
_CHAMBER_SD_MPA = 0.05  # between leaves, and between operators
_MISTYPED_SD = 3.2  # a reading that lies further from what the others predict is left out
_STRESS_STEPS = np.linspace(-0.5, 1.5, 9)  # of ln(stress), between which a band is interpolated
_Z_90 = 1.645


@dataclass(frozen=True)
class Midday:
    """What the sizes alone say of one midday. The figures are natural logarithms."""

    dawn_s: float
    weather: float = 0.0  # a watered plant's tension, against that of a usual day
    stress: float = 0.0
    sd: float = _UNSEEN_WEATHER_SD  # of their sum
    age_days: float = _USUAL_AGE_DAYS  # since the plant began to be learned; no logarithm

    @classmethod
    def of(cls, dawn_s: float, belief: Belief | None, age_days: float, *, saw_afternoon: bool) -> "Midday":
        """Without a belief the plant is still being learned, and so is taken as watered."""
        if belief is None:
            return cls(dawn_s, age_days=age_days)
        tension, stress = (float(np.sum(belief.chances * np.log(table))) for table in (TENSION, STRESS))
        sd = math.sqrt(np.sum(belief.chances * (np.log(TENSION) - tension) ** 2))
        sd = sd if saw_afternoon else math.hypot(sd, _UNSEEN_WEATHER_SD)
        return cls(dawn_s, tension - stress, stress, sd, age_days)


class Pair(NamedTuple):
    midday: Midday
    tension_mpa: float  # as the chamber read it, without its sign
    time_s: float = 0.0


class Potential(NamedTuple):
    """Stem water potential in MPa, which is negative, with a 90 % interval."""

    median: float
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    """A reading, beside what was expected of that midday before any of its readings was known."""

    time_s: float
    stem_mpa: float
    expected: Potential
    was_calibrated: bool


@dataclass(frozen=True)
class Calibration:
    pairs: tuple[Pair, ...] = ()  # those that are believed
    left_out: tuple[Pair, ...] = ()

    @property
    def days(self) -> int:
        return len({pair.midday.dawn_s for pair in self.pairs})

    @property
    def is_ready(self) -> bool:
        return self.days >= LEAST_DAYS and self._has_spread

    @property
    def _has_spread(self) -> bool:
        return bool(round(np.ptp([pair.tension_mpa for pair in self.pairs] or [0.0]), 6) >= LEAST_SPREAD_MPA)

    @property
    def request(self) -> str:
        """For the reading that would help most. Empty once there are enough."""
        if self.is_ready:
            return ""
        if self._has_spread:
            when = "on one more day"
        elif any(pair.tension_mpa <= _MOST_WATERED_MPA for pair in self.pairs):
            when = "when the vine is drier, such as just before a watering"
        else:
            when = "on the day after a good watering"
        return f"Megapascals need more pressure readings that differ. Read a bagged leaf near midday {when}."

    def verdicts(self) -> Iterator[tuple[tuple[float, float], bool]]:
        """Each reading's time and potential, and whether it is left out."""
        return (((one.time_s, -one.tension_mpa), one in self.left_out) for one in (*self.pairs, *self.left_out))

    def potential(self, midday: Midday) -> Potential | None:
        return self._expected_potential(midday) if self.is_ready else None

    def score(self, pair: Pair) -> Score:
        """With too few readings to give megapascals, it is held against a typical vine."""
        known = self if self.is_ready else Calibration()
        return Score(pair.time_s, -pair.tension_mpa, known._expected_potential(pair.midday), self.is_ready)

    def band_for(self, aim: StressBand | StemBand, dawn_s: float) -> StressBand | None:
        """A plan's band in the estimate's own stress. None while it cannot be placed."""
        first = self.first_stress(dawn_s)
        if isinstance(aim, StressBand):
            return aim if first == 1 else nearest_band(aim.low / first, aim.high / first, first)
        if not self.is_ready:
            return None
        low, high = (self._stress_at(-mpa, dawn_s) for mpa in (aim.wettest_mpa, aim.driest_mpa))
        return nearest_band(low, high, first, aim)

    def _expected_potential(self, midday: Midday) -> Potential:
        mean, sd = self._predict(midday)
        return Potential(*(-round(math.exp(mean + side * _Z_90 * sd), 2) for side in (0, 1, -1)))

    def first_stress(self, dawn_s: float) -> float:
        """The true stress of the state that was learned as watered. It is 1 unless the readings rule that out."""
        if self.days < _LEAST_DOUBTING_DAYS:
            return 1.0
        mean, sd = self._predict(self._usual_day(dawn_s))
        return math.exp(mean) / WATERED_MPA if math.exp(mean - sd) > _MOST_WATERED_MPA else 1.0

    def _stress_at(self, tension_mpa: float, dawn_s: float) -> float:
        """The estimate's own stress at which the stem has this tension on a usual day."""
        tensions = [self._predict(self._usual_day(dawn_s, stress))[0] for stress in _STRESS_STEPS]
        return math.exp(np.interp(math.log(tension_mpa), np.maximum.accumulate(tensions), _STRESS_STEPS))

    def _usual_day(self, dawn_s: float, stress: float = 0.0) -> Midday:
        """It stands for any such day, so it has no error of its own, and shares none with a reading of that date."""
        last = self.pairs[-1].midday
        return Midday(dawn_s + 1, 0, stress, 0, last.age_days + (dawn_s - last.dawn_s) / DAY_S)

    def _predict(self, midday: Midday) -> tuple[float, float]:
        """The mean of ln(tension), and its standard deviation."""
        links = _covariances([midday], [pair.midday for pair in self.pairs])[0]
        weights = np.linalg.solve(_with_chamber(self.pairs), links)
        variance = _covariances([midday], [midday])[0, 0] - weights @ links
        return _expected(midday) + float(weights @ _surprises(self.pairs)), math.sqrt(variance)


def calibrate(pairs: Sequence[Pair]) -> Calibration:
    """Leaves out the reading that the others make least likely, for as long as one is beyond belief."""
    kept, left_out = list(pairs[-_MOST_READINGS:]), list[Pair]()
    while len(kept) > len(left_out) + 1:
        precisions = np.linalg.inv(_with_chamber(kept))
        misfits = np.abs(precisions @ _surprises(kept)) / np.sqrt(np.diag(precisions))
        if misfits.max() <= _MISTYPED_SD:
            break
        left_out.append(kept.pop(int(misfits.argmax())))
    return Calibration(tuple(kept), tuple(left_out))


def _expected(midday: Midday) -> float:
    by_stress = (_STRESS_SLOPE - _STRESS_BEND * midday.stress) * midday.stress
    by_age = _RISE_A_DAY * (min(midday.age_days, _FULL_CANOPY_DAYS) - _USUAL_AGE_DAYS)
    return math.log(WATERED_MPA) + _WEATHER_SLOPE * midday.weather + by_stress + by_age


def _surprises(pairs: Sequence[Pair]) -> Floats:
    return np.array([math.log(pair.tension_mpa) - _expected(pair.midday) for pair in pairs])


def _covariances(rows: Sequence[Midday], columns: Sequence[Midday]) -> Floats:
    def both(name: str) -> tuple[Floats, Floats]:
        return np.array([[getattr(one, name)] for one in rows]), np.array([[getattr(one, name) for one in columns]])

    apart_s = np.abs(np.subtract(*both("dawn_s")))
    return np.asarray(
        _LEVEL_SD**2
        + _WEATHER_SLOPE_SD**2 * np.multiply(*both("weather"))
        + _STRESS_SLOPE_SD**2 * np.multiply(*both("stress"))
        + _DRIFT_SD**2 * np.exp(-apart_s / _DRIFT_S)
        + (apart_s == 0) * (_DAY_SD**2 + np.multiply(*both("sd")))
    )


def _with_chamber(pairs: Sequence[Pair]) -> Floats:
    """The covariances of the readings. A reading that is far too small must not excuse itself by its own error."""
    middays = [pair.midday for pair in pairs]
    errors = [_CHAMBER_SD_MPA / max(pair.tension_mpa, WATERED_MPA) for pair in pairs]
    return np.asarray(_covariances(middays, middays) + np.diag(np.square(errors)))
