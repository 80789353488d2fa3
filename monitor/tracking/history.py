"""A bunch's last week of levels, and the noise that shows in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from monitor.readings import Floats
from monitor.values import Array, join_rows, median, take_rows

_KEPT_H = 7 * 24
_KEPT_PHOTOS = 336  # a week of half-hourly photos
_MAX_GAP_H = 4.5  # across more, the daily cycle itself no longer looks like a parabola
_NOISE_WINDOW_H = 72
_MAX_SEEN_MEDIANS = 20  # cap on the variance that one run of photos shows, in medians of all the runs
_MAX_STATED_MEDIANS = 4  # the same for the variance that its berries' disagreement explains


@dataclass(frozen=True)
class IndexHistory:
    """One row per photo in the index, oldest first."""

    time_h: Array
    level_pct: Array  # before the light's bias is removed
    sd_pct: Array
    spacing_pct: Array
    second_light: Array  # see `Lights`
    stretch: Array  # levels are only compared within one: it changes with the segment and the model

    @classmethod
    def empty(cls) -> Self:
        none = np.empty(0)
        return cls(none, none, none, none, np.empty(0, bool), np.empty(0, int))

    def __len__(self) -> int:
        return len(self.time_h)

    def with_photo(self, **row: float) -> Self:
        """Appends one value to each column, and drops the rows that are too old."""
        joined = join_rows(self, type(self)(**{column: np.array([value]) for column, value in row.items()}))
        return take_rows(joined.last(_KEPT_H), slice(-_KEPT_PHOTOS, None))

    def last(self, hours: float) -> Self:
        return take_rows(self, self.time_h > self.time_h[-1] - hours)

    def without_bias(self, light_bias_pct: float) -> Floats:
        return np.asarray(self.level_pct - light_bias_pct * self.second_light)


def close_runs(history: IndexHistory, photos: int) -> NDArray[np.intp]:
    """(M, photos): the rows of every run of photos that follow each other closely."""
    if len(history) < photos:
        return np.empty((0, photos), np.intp)
    runs = sliding_window_view(np.arange(len(history)), photos)
    gaps = np.diff(history.time_h[runs])
    unbroken = history.stretch[runs[:, 0]] == history.stretch[runs[:, -1]]
    return np.asarray(runs[unbroken & np.all((gaps > 0) & (gaps <= _MAX_GAP_H), axis=1)])


def smooth_cancelling_weights(times_h: Floats) -> Floats:
    """(M, K) weights for M runs of K times, whose weighted sum cancels a smooth course and keeps noise at its size.

    They are divided differences, scaled to unit length. Over four times they cancel a parabola, over three a line.
    """
    weights = 1 / np.prod(times_h[:, :, None] - times_h[:, None, :] + np.eye(times_h.shape[1]), axis=2)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))


def noise_pct(history: IndexHistory, light_bias_pct: float) -> float:
    """One standard deviation of the latest level: the berries' disagreement, and the jitter that they all share."""
    recent = history.last(_NOISE_WINDOW_H)
    runs = close_runs(recent, 4)
    if not len(runs):
        return float(recent.sd_pct[-1])
    weights = smooth_cancelling_weights(recent.time_h[runs])
    seen_variance = np.sum(weights * recent.without_bias(light_bias_pct)[runs], axis=1) ** 2
    stated_variance = np.sum((weights * recent.sd_pct[runs]) ** 2, axis=1)
    # One knock or one watering is not the noise of the following days.
    seen_variance = np.minimum(seen_variance, _MAX_SEEN_MEDIANS * median(seen_variance))
    stated_variance = np.minimum(stated_variance, _MAX_STATED_MEDIANS * median(stated_variance))
    shared_variance = max(np.mean(seen_variance - stated_variance), 0)
    return float(np.sqrt(recent.sd_pct[-1] ** 2 + shared_variance))


def expected_level_pct(history: IndexHistory, time_h: float, light_bias_pct: float) -> float:
    """Predicts the level at a later time, without the light's bias.

    The last level goes on as it did a day earlier; failing that, along its latest slope; failing that, unchanged.
    """
    levels, last_h = history.without_bias(light_bias_pct), history.time_h[-1]
    ahead_h = time_h - last_h
    if ahead_h <= 24 and history.time_h[0] <= last_h - 24:
        start, end = np.interp([last_h - 24, time_h - 24], history.time_h, levels)
        return float(levels[-1] + end - start)
    recent = history.time_h >= last_h - _MAX_GAP_H
    span_h = last_h - history.time_h[recent][0]
    if ahead_h <= _MAX_GAP_H and span_h >= max(ahead_h, 1e-3):
        slope_pct_per_h = (levels[-1] - levels[recent][0]) / span_h
        return float(levels[-1] + slope_pct_per_h * ahead_h)
    return float(levels[-1])
