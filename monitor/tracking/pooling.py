"""Pools the berries of a photo into one level, each against its own history.

With y = 100 ln(area), a berry reads y = level + offset + (light offset, under the second light) + noise. Its offset
creeps at its own rate, since berries grow unevenly. A small Kalman filter per berry learns these, so a berry that is
new or was hidden for days counts for little until it is known again, and its coming or going moves nothing.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.readings import Floats
from monitor.values import Array, join_rows, median, take_rows

# The four terms of a berry's state
_OFFSET = 0  # %
_RATE = 1  # % a day
_LIGHT = 2  # %
_MODEL = 3  # %: the previous measuring model minus the present one

_UNKNOWN_VARIANCE = 1e4  # %², so large that the first reading sets the offset
_FIRST_VARIANCE = np.diag([_UNKNOWN_VARIANCE, 0.5**2, 0.5**2, 1.0])  # of a new berry's terms
_VARIANCE_PER_DAY = np.diag([0.1**2, 0.08**2, 0.05**2, 0.05**2])  # the filter's process noise
_MIN_SD_PCT = 0.03  # of one reading
_SD_PER_MEDIAN = 1.4826  # of a normal distribution's absolute values

# Berries that disagree
_REWEIGHTING_ROUNDS = 5
_HALF_WEIGHT_SD = 3  # a berry this far from the level counts half
_OUTLIER_SD = 4.0  # a reading further off teaches its berry's filter nothing
_OUTLIERS_TO_RESTART = 3  # in a row

# The berries that hold the level's zero in place
_SETTLED_READINGS = 24  # from which on a berry has full weight
_WEIGHT_FADES_DAYS = 2  # the time constant, while a berry is not seen
_STRAY_MEDIANS = 6  # a berry counts half if its rate is so many median deviations from the others',
_STRAY_PCT_PER_DAY = 0.2  # plus this

# Learning each berry's noise
_NOISE_STEP_LIMITS = (0.05, 20)  # of the ratio of seen to expected variance in one photo
_NOISE_FACTOR_LIMITS = (1e-4, 1e4)  # of `Pool.noise_factor`
_LEAST_SHARED_NOISE_GAIN = 0.05  # for each photo, of what all the berries show
_LEAST_OWN_NOISE_GAIN = 0.02  # for each photo, of what one shows beyond that
_OWN_NOISE_PRIOR_READINGS = 8  # a new berry's noise is as sure as if it rested on so many


@dataclass(frozen=True)
class Pool:
    """What is known of each berry, in order of identity."""

    identities: Array
    mean: Array  # (N, 4)
    covariance: Array  # (N, 4, 4)
    noise_factor: Array  # the berry's variance from photo to photo, over the variance that measuring states
    readings: Array  # how many its filter has had
    unread_days: Array
    outliers_in_a_row: Array

    @classmethod
    def unmeasured(cls, identities: NDArray[np.int64], noise_factor: float = 1.0) -> Self:
        count = len(identities)
        return cls(
            identities=identities,
            mean=np.zeros((count, 4)),
            covariance=np.tile(_FIRST_VARIANCE, (count, 1, 1)),
            noise_factor=np.full(count, noise_factor),
            readings=np.zeros(count),
            unread_days=np.zeros(count),
            outliers_in_a_row=np.zeros(count),
        )


@dataclass(frozen=True)
class Sizes:
    """The trusted berries of one photo."""

    identities: NDArray[np.int64]
    size_pct: Floats  # 100 ln(area)
    sd_pct: Floats
    second_light: bool


@dataclass(frozen=True)
class PooledLevel:
    """The bunch's size in one photo, with the light's bias still in it."""

    value_pct: float
    sd_pct: float  # from the berries' disagreement; blind to what moves them all alike
    berries: int


def age(pool: Pool, identities: NDArray[np.int64], elapsed_days: float) -> Pool:
    """The pool some time later, holding exactly these identities: the Kalman filter's prediction."""
    transition = np.eye(4)
    transition[_OFFSET, _RATE] = elapsed_days
    pool = _transform(pool, transition, _VARIANCE_PER_DAY * elapsed_days)
    pool = replace(pool, unread_days=pool.unread_days + elapsed_days)
    pool = take_rows(pool, np.isin(pool.identities, identities))
    read = pool.readings > 0
    usual_factor = median(pool.noise_factor[read]) if read.any() else 1.0
    pool = join_rows(pool, Pool.unmeasured(np.setdiff1d(identities, pool.identities), usual_factor))
    return take_rows(pool, np.argsort(pool.identities))


def loosen(pool: Pool, sd_pct: float) -> Pool:
    """Makes the offsets less certain, because after a change of view each berry may read a little differently."""
    return _transform(pool, np.eye(4), np.diag([sd_pct**2, 0, 0, 0]))


def swap_model(pool: Pool, known_before: bool) -> Pool:
    """Restates the offsets for another measuring model: the previous one again, or one never seen."""
    if not known_before:
        pool = _transform(pool, np.diag([1.0, 1, 1, 0]), np.diag([0, 0, 0, _FIRST_VARIANCE[_MODEL, _MODEL]]))
    swap = np.eye(4)
    swap[_OFFSET, _MODEL], swap[_MODEL, _MODEL] = 1, -1
    return _transform(pool, swap, np.zeros((4, 4)))


def absorb_model_step(pool: Pool, step_pct: float) -> Pool:
    """Moves a step that a new model caused into every berry's offset, so that the level goes on without it."""
    return replace(pool, mean=pool.mean + np.array([step_pct, 0, 0, -step_pct]))


def _transform(pool: Pool, matrix: Floats, added_variance: Floats) -> Pool:
    return replace(pool, mean=pool.mean @ matrix.T, covariance=matrix @ pool.covariance @ matrix.T + added_variance)


@dataclass(frozen=True)
class _LevelEstimates:
    """The level as each berry of a photo gives it."""

    rows: NDArray[np.intp]  # in the pool
    level_pct: Floats
    variance: Floats
    known: NDArray[np.bool_]  # the berry has been read before
    cross_covariance: Floats  # (N, 4): covariance between the berry's state and its reading


def _estimate_levels(pool: Pool, sizes: Sizes) -> _LevelEstimates:
    rows = np.searchsorted(pool.identities, sizes.identities)
    observation = np.array([1.0, 0, sizes.second_light, 0])  # which terms of the state a reading holds
    cross_covariance = pool.covariance[rows] @ observation
    noise = np.maximum(pool.noise_factor[rows] * np.maximum(sizes.sd_pct, _MIN_SD_PCT) ** 2, _MIN_SD_PCT**2)
    return _LevelEstimates(
        rows=rows,
        level_pct=sizes.size_pct - pool.mean[rows] @ observation,
        variance=cross_covariance @ observation + noise,
        known=pool.readings[rows] > 0,
        cross_covariance=cross_covariance,
    )


def _weights(variance: Floats) -> Floats:
    """Inverse variances, capped, or the steadiest berry would come to be the level and so look steadier still."""
    return np.asarray(1 / np.maximum(variance, median(variance) / 2))


def read_level(pool: Pool, sizes: Sizes) -> PooledLevel | None:
    """The level that the known berries agree on; None if none of them is known."""
    estimates = _estimate_levels(pool, sizes)
    if not estimates.known.any():
        return None
    berry_levels, variance = estimates.level_pct[estimates.known], estimates.variance[estimates.known]
    prior_weight = _weights(variance)
    level = np.quantile(berry_levels, 0.5, weights=prior_weight, method="inverted_cdf")
    # In a worse photo than usual every berry scatters more, and the noise must say so.
    scatter = max(1.0, _SD_PER_MEDIAN * median(np.abs(berry_levels - level) / np.sqrt(variance)))
    half_weight_squared = variance * (_HALF_WEIGHT_SD * scatter) ** 2
    for _ in range(_REWEIGHTING_ROUNDS):
        weight = prior_weight / (1 + ((berry_levels - level) ** 2 / half_weight_squared) ** 2)
        level = np.average(berry_levels, weights=weight)
    sd_pct = scatter * np.sqrt(weight**2 @ variance) / weight.sum()
    return PooledLevel(float(level), float(sd_pct), berries=len(berry_levels))


def learn(pool: Pool, sizes: Sizes, level_pct: float) -> Pool:
    """The pool after a photo whose level is settled: the Kalman filter's update."""
    estimates = _estimate_levels(pool, sizes)
    rows, known = estimates.rows, estimates.known
    residual = estimates.level_pct - level_pct
    z_score = np.where(known, residual / np.sqrt(estimates.variance), 0)
    outlier = np.abs(z_score) > _OUTLIER_SD * max(1.0, _SD_PER_MEDIAN * median(np.abs(z_score)))

    gain = np.where(outlier[:, None], 0, estimates.cross_covariance / estimates.variance[:, None])
    change = np.zeros_like(pool.mean)
    change[rows] = gain * residual[:, None]
    change[rows[~known]] = residual[~known, None] * np.eye(4)[_OFFSET]
    covariance = pool.covariance.copy()
    covariance[rows] -= gain[:, :, None] * estimates.cross_covariance[:, None, :]
    mean = _without_shared_change(pool, change)

    noise_factor, readings, unread_days = pool.noise_factor.copy(), pool.readings.copy(), pool.unread_days.copy()
    if known.sum() > 2:
        noise_factor[rows[known]] *= _noise_correction(z_score[known], estimates.variance[known], readings[rows[known]])
    readings[rows] += 1
    unread_days[rows] = 0
    in_a_row = pool.outliers_in_a_row.copy()
    in_a_row[rows] = np.where(outlier, in_a_row[rows] + 1, 0)
    # A berry that keeps reading differently has been pushed, uncovered or mistaken for another: it starts afresh.
    restart = in_a_row >= _OUTLIERS_TO_RESTART
    mean[restart], covariance[restart], readings[restart], in_a_row[restart] = 0, _FIRST_VARIANCE, 0, 0
    return Pool(
        identities=pool.identities,
        mean=mean,
        covariance=covariance,
        noise_factor=np.clip(noise_factor, *_NOISE_FACTOR_LIMITS),
        readings=readings,
        unread_days=unread_days,
        outliers_in_a_row=in_a_row,
    )


def _without_shared_change(pool: Pool, change: Floats) -> Floats:
    """The changed means, less whatever the settled berries would all share.

    A shared change cannot be told from a change of level, so left in it would add up to a drift over the season.
    """
    mean = pool.mean + change
    weight = np.minimum(pool.readings / _SETTLED_READINGS, 1) ** 2 * np.exp(-pool.unread_days / _WEIGHT_FADES_DAYS)
    if not weight.any():
        return np.asarray(mean)
    # A berry that shrivels by itself must not drag the bunch with it.
    stray = np.abs(mean[:, _RATE] - median(mean[weight > 0, _RATE]))
    stray_limit = _STRAY_MEDIANS * median(stray[weight > 0]) + _STRAY_PCT_PER_DAY
    weight = weight * _weights(pool.covariance[:, _RATE, _RATE]) / (1 + (stray / stray_limit) ** 6)
    shared = np.average(change, axis=0, weights=weight)
    shared[_RATE] = np.average(mean[:, _RATE], weights=weight)
    return np.asarray(mean - shared)


def _noise_correction(z_score: Floats, variance: Floats, readings: Floats) -> Floats:
    """By how much each berry's noise variance should change: quickly for all together, slowly for each alone."""
    weight = _weights(variance)
    leverage = weight / weight.sum()  # a berry pulls the level to itself, which hides some of its noise
    squared = np.minimum(z_score**2 / (1 - leverage), _OUTLIER_SD**2)
    together = np.clip(np.mean(squared), *_NOISE_STEP_LIMITS)
    shared_gain = max(1 / (median(readings) + 1), _LEAST_SHARED_NOISE_GAIN)
    own_gain = np.maximum(1 / (readings + _OWN_NOISE_PRIOR_READINGS), _LEAST_OWN_NOISE_GAIN)
    return np.asarray((1 + shared_gain * (together - 1)) * (1 + own_gain * (squared / together - 1)))
