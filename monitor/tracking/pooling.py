"""Pools the berries of a photo into one level, each against its own history.

With y = 100 ln(area), a berry reads y = level + offset + (light offset, under the second light) + noise. Its offset
creeps at its own rate, since berries grow unevenly. A small Kalman filter per berry learns these, so a berry that is
new or was hidden for days counts for little until it is known again, and its coming or going moves nothing.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.values import Array, join_rows, median, take_rows

Floats = NDArray[np.float64]

_OFFSET, _RATE, _LIGHT, _MODEL = range(4)  # in %, % a day, %, and % (the previous model minus the present one)
_UNKNOWN_VARIANCE = 1e4
_FIRST_VARIANCE = np.diag([_UNKNOWN_VARIANCE, 0.5**2, 0.5**2, 1.0])
_VARIANCE_PER_DAY = np.diag([0.1**2, 0.08**2, 0.05**2, 0.05**2])
_MIN_SD_PCT = 0.03
_OUTLIER_SD = 4.0
_OUTLIERS_TO_RESTART = 3
_SETTLED_READINGS = 24
_SD_PER_MEDIAN = 1.4826  # of a normal distribution's absolute values
_HALF_WEIGHT_SD = 3  # a berry this far from the level counts half
_SAY_FADES_DAYS = 2  # of a berry that is not seen
_STRAY_MEDIANS, _STRAY_PCT_PER_DAY = 6, 0.2  # a berry whose rate differs by more goes its own way
_NOISE_STEP_LIMITS, _NOISE_FACTOR_LIMITS = (0.05, 20), (1e-4, 1e4)
_SHARED_NOISE_PACE, _OWN_NOISE_PACE = 0.05, 0.02  # the slowest learning, for each photo
_OWN_NOISE_PRIOR_READINGS = 8


@dataclass(frozen=True)
class Pool:
    """What is known of each berry, in order of identity."""

    identities: Array
    mean: Array  # (N, 4)
    covariance: Array  # (N, 4, 4)
    noise_factor: Array  # the berry's variance from photo to photo, over the variance that measuring states
    readings: Array
    unread_days: Array
    outliers_in_a_row: Array

    @classmethod
    def unmeasured(cls, identities: NDArray[np.int64], noise_factor: float = 1.0) -> Self:
        count = len(identities)
        covariance = np.tile(_FIRST_VARIANCE, (count, 1, 1))
        return cls(identities, np.zeros((count, 4)), covariance, np.full(count, noise_factor), *np.zeros((3, count)))


@dataclass(frozen=True)
class Sizes:
    """The trusted berries of one photo."""

    identities: NDArray[np.int64]
    size_pct: Floats  # 100 ln(area)
    sd_pct: Floats
    second_light: bool


@dataclass(frozen=True)
class Level:
    value_pct: float
    sd_pct: float  # from the berries' disagreement; blind to what moves them all alike
    berries: int


def age(pool: Pool, identities: NDArray[np.int64], elapsed_days: float) -> Pool:
    """The pool some time later, holding exactly these identities."""
    motion = np.eye(4)
    motion[_OFFSET, _RATE] = elapsed_days
    pool = replace(
        _transform(pool, motion, _VARIANCE_PER_DAY * elapsed_days), unread_days=pool.unread_days + elapsed_days
    )
    pool = take_rows(pool, np.isin(pool.identities, identities))
    read = pool.readings > 0
    usual_factor = median(pool.noise_factor[read]) if read.any() else 1.0
    pool = join_rows(pool, Pool.unmeasured(np.setdiff1d(identities, pool.identities), usual_factor))
    return take_rows(pool, np.argsort(pool.identities))


def loosen(pool: Pool, sd_pct: float) -> Pool:
    """After a change of view each berry may read a little differently."""
    return _transform(pool, np.eye(4), np.diag([sd_pct**2, 0, 0, 0]))


def swap_model(pool: Pool, known_before: bool) -> Pool:
    """Restates the offsets for another measuring model: the previous one again, or one never seen."""
    if not known_before:
        pool = _transform(pool, np.diag([1.0, 1, 1, 0]), np.diag([0, 0, 0, _FIRST_VARIANCE[_MODEL, _MODEL]]))
    swap = np.eye(4)
    swap[_OFFSET, _MODEL], swap[_MODEL, _MODEL] = 1, -1
    return _transform(pool, swap, np.zeros((4, 4)))


def absorb_model_step(pool: Pool, step_pct: float) -> Pool:
    """Books a step in the level to the new model, so that the level goes on without it."""
    return replace(pool, mean=pool.mean + np.array([step_pct, 0, 0, -step_pct]))


def _transform(pool: Pool, matrix: Floats, added_variance: Floats) -> Pool:
    return replace(pool, mean=pool.mean @ matrix.T, covariance=matrix @ pool.covariance @ matrix.T + added_variance)


@dataclass(frozen=True)
class _Votes:
    """Each berry's own opinion of the level."""

    rows: NDArray[np.intp]
    level_pct: Floats
    variance: Floats
    known: NDArray[np.bool_]
    leverage: Floats  # (N, 4): covariance between the berry's state and its reading


def _votes(pool: Pool, sizes: Sizes) -> _Votes:
    rows = np.searchsorted(pool.identities, sizes.identities)
    reading = np.array([1.0, 0, sizes.second_light, 0])
    leverage = pool.covariance[rows] @ reading
    noise = np.maximum(pool.noise_factor[rows] * np.maximum(sizes.sd_pct, _MIN_SD_PCT) ** 2, _MIN_SD_PCT**2)
    level_pct = sizes.size_pct - pool.mean[rows] @ reading
    return _Votes(rows, level_pct, leverage @ reading + noise, pool.readings[rows] > 0, leverage)


def _weights(variance: Floats) -> Floats:
    """Capped, or the steadiest berry would come to be the level and so look steadier still."""
    return np.asarray(1 / np.maximum(variance, median(variance) / 2))


def read_level(pool: Pool, sizes: Sizes) -> Level | None:
    """The level that the known berries agree on; None if none of them is known."""
    votes = _votes(pool, sizes)
    if not votes.known.any():
        return None
    opinion, variance = votes.level_pct[votes.known], votes.variance[votes.known]
    prior_weight = _weights(variance)
    level = np.quantile(opinion, 0.5, weights=prior_weight, method="inverted_cdf")
    # In a worse photo than usual every berry scatters more, and the noise must say so.
    scatter = max(1.0, _SD_PER_MEDIAN * median(np.abs(opinion - level) / np.sqrt(variance)))
    for _ in range(5):
        weight = prior_weight / (1 + ((opinion - level) ** 2 / (variance * (_HALF_WEIGHT_SD * scatter) ** 2)) ** 2)
        level = np.average(opinion, weights=weight)
    return Level(float(level), float(scatter * np.sqrt(weight**2 @ variance) / weight.sum()), len(opinion))


def learn(pool: Pool, sizes: Sizes, level_pct: float) -> Pool:
    """The pool after a photo whose level is settled."""
    votes = _votes(pool, sizes)
    rows, known = votes.rows, votes.known
    miss = votes.level_pct - level_pct
    score = np.where(known, miss / np.sqrt(votes.variance), 0)
    outlier = np.abs(score) > _OUTLIER_SD * max(1.0, _SD_PER_MEDIAN * median(np.abs(score)))

    gain = np.where(outlier[:, None], 0, votes.leverage / votes.variance[:, None])
    change = np.zeros_like(pool.mean)
    change[rows] = gain * miss[:, None]
    change[rows[~known]] = miss[~known, None] * np.eye(4)[_OFFSET]
    covariance = pool.covariance.copy()
    covariance[rows] -= gain[:, :, None] * votes.leverage[:, None, :]
    mean = _pin(pool, change)

    noise_factor, readings, unread_days = pool.noise_factor.copy(), pool.readings.copy(), pool.unread_days.copy()
    if known.sum() > 2:
        noise_factor[rows[known]] *= _noise_correction(score[known], votes.variance[known], readings[rows[known]])
    readings[rows] += 1
    unread_days[rows] = 0
    in_a_row = pool.outliers_in_a_row.copy()
    in_a_row[rows] = np.where(outlier, in_a_row[rows] + 1, 0)
    # A berry that keeps reading differently has been pushed, uncovered or mistaken for another: it starts afresh.
    restart = in_a_row >= _OUTLIERS_TO_RESTART
    mean[restart], covariance[restart], readings[restart], in_a_row[restart] = 0, _FIRST_VARIANCE, 0, 0
    return Pool(
        pool.identities, mean, covariance, np.clip(noise_factor, *_NOISE_FACTOR_LIMITS), readings, unread_days, in_a_row
    )


def _pin(pool: Pool, change: Floats) -> Floats:
    """The changed means, less whatever the settled berries would all share.

    A shared change cannot be told from a change of level, so left in it would add up to a drift over the season.
    """
    mean = pool.mean + change
    say = np.minimum(pool.readings / _SETTLED_READINGS, 1) ** 2 * np.exp(-pool.unread_days / _SAY_FADES_DAYS)
    if not say.any():
        return np.asarray(mean)
    # A berry that shrivels by itself must not drag the bunch with it.
    stray = np.abs(mean[:, _RATE] - median(mean[say > 0, _RATE]))
    reach = _STRAY_MEDIANS * median(stray[say > 0]) + _STRAY_PCT_PER_DAY
    say = say * _weights(pool.covariance[:, _RATE, _RATE]) / (1 + (stray / reach) ** 6)
    shared = np.average(change, axis=0, weights=say)
    shared[_RATE] = np.average(mean[:, _RATE], weights=say)
    return np.asarray(mean - shared)


def _noise_correction(score: Floats, variance: Floats, readings: Floats) -> Floats:
    """By how much each berry's noise variance should change: quickly for all together, slowly for each alone."""
    weight = _weights(variance)
    squared = np.minimum(score**2 / (1 - weight / weight.sum()), _OUTLIER_SD**2)  # a berry pulls the level to itself
    together = np.clip(np.mean(squared), *_NOISE_STEP_LIMITS)
    pace = max(1 / (median(readings) + 1), _SHARED_NOISE_PACE)
    own_pace = np.maximum(1 / (readings + _OWN_NOISE_PRIOR_READINGS), _OWN_NOISE_PACE)
    return np.asarray((1 + pace * (together - 1)) * (1 + own_pace * (squared / together - 1)))
