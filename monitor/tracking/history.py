"""A bunch's last week of levels, and the noise that shows in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from monitor.values import Array, join_rows, median, take_rows

Floats = NDArray[np.float64]

_KEPT_H = 7 * 24
_KEPT_PHOTOS = 336
_MAX_GAP_H = 4.5  # across more, the daily cycle itself no longer looks like a parabola
_NOISE_WINDOW_H = 72
_MAX_JITTER_MEDIANS, _MAX_STATED_MEDIANS = 20, 4  # of the variances


@dataclass(frozen=True)
class History:
    """One row per photo in the index, oldest first."""

    time_h: Array
    level_pct: Array  # before the light's bias is removed
    sd_pct: Array
    spacing_pct: Array
    second_light: Array
    stretch: Array  # levels are only compared within one: it changes with the segment and the model

    @classmethod
    def empty(cls) -> Self:
        none = np.empty(0)
        return cls(none, none, none, none, np.empty(0, bool), np.empty(0, int))

    def __len__(self) -> int:
        return len(self.time_h)

    def with_photo(self, *row: float) -> Self:
        joined = join_rows(self, type(self)(*(np.array([value]) for value in row)))
        return take_rows(joined.last(_KEPT_H), slice(-_KEPT_PHOTOS, None))

    def last(self, hours: float) -> Self:
        return take_rows(self, self.time_h > self.time_h[-1] - hours)

    def without_bias(self, light_bias_pct: float) -> Floats:
        return np.asarray(self.level_pct - light_bias_pct * self.second_light)


def close_runs(history: History, photos: int) -> NDArray[np.intp]:
    """(M, photos): the rows of every run of photos that follow each other closely."""
    if len(history) < photos:
        return np.empty((0, photos), np.intp)
    runs = sliding_window_view(np.arange(len(history)), photos)
    gaps = np.diff(history.time_h[runs])
    unbroken = history.stretch[runs[:, 0]] == history.stretch[runs[:, -1]]
    return np.asarray(runs[unbroken & np.all((gaps > 0) & (gaps <= _MAX_GAP_H), axis=1)])


def smooth_cancelling_weights(times_h: Floats) -> Floats:
    """For each run of times, unit divided differences: over four they cancel a parabola, over three a line."""
    weights = 1 / np.prod(times_h[:, :, None] - times_h[:, None, :] + np.eye(times_h.shape[1]), axis=2)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))


def noise_pct(history: History, light_bias_pct: float) -> float:
    """One standard deviation of the latest level: the berries' disagreement, and the jitter that they all share."""
    recent = history.last(_NOISE_WINDOW_H)
    runs = close_runs(recent, 4)
    if not len(runs):
        return float(recent.sd_pct[-1])
    weights = smooth_cancelling_weights(recent.time_h[runs])
    squared = np.sum(weights * recent.without_bias(light_bias_pct)[runs], axis=1) ** 2
    explained = np.sum((weights * recent.sd_pct[runs]) ** 2, axis=1)
    # One knock or one watering is not the noise of the following days.
    squared = np.minimum(squared, _MAX_JITTER_MEDIANS * median(squared))
    shared = np.mean(squared - np.minimum(explained, _MAX_STATED_MEDIANS * median(explained)))
    return float(np.sqrt(recent.sd_pct[-1] ** 2 + max(shared, 0)))


def expected_level_pct(history: History, time_h: float, light_bias_pct: float) -> float:
    """Where the unbiased level should be by now: the last one, plus what it did at these hours a day earlier."""
    levels, last_h = history.without_bias(light_bias_pct), history.time_h[-1]
    if time_h - last_h <= 24 and history.time_h[0] <= last_h - 24:
        start, end = np.interp([last_h - 24, time_h - 24], history.time_h, levels)
        return float(levels[-1] + end - start)
    recent = history.time_h >= last_h - _MAX_GAP_H
    if time_h - last_h <= _MAX_GAP_H and (span_h := last_h - history.time_h[recent][0]) >= max(time_h - last_h, 1e-3):
        return float(levels[-1] + (levels[-1] - levels[recent][0]) / span_h * (time_h - last_h))
    return float(levels[-1])
