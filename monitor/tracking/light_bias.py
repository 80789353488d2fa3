"""Tells lamp from daylight, and measures how much larger the berries read under one than under the other.

A berry changes smoothly, while the light changes between one photo and the next. So only the step at each switch is
counted as bias, and the daily cycle, however closely it follows the light, is left alone.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from monitor.measure.frame_checks import LOOK_LENGTH
from monitor.tracking.history import IndexHistory, close_runs, noise_pct, smooth_cancelling_weights
from monitor.values import Array, join_rows, median, take_rows

# Telling the two lights apart
_WINDOW_H = 48
_LEAST_PHOTOS = 48  # keeps both lights in the window across an outage
_MOST_PHOTOS = 160  # more are thinned
_UNTHINNED_PHOTOS = 12  # the latest
_SAME_LOOK = 0.025  # `look_distance` below which two photos are lit alike
_CLEAR_GAP = 2.0  # a group is a light if the nearest other photo is this many times its radius from its centre
_LEAST_LIGHT_SHARE = 1 / 8  # of the photos, that each light must have
_FIRST_DAY_H = 30  # for so long a series counts as just begun
_LONGEST_DAY_H = 16  # a window this long holds both day and night
_NEAR_H = 1.5  # a photo this near a time stands for it

# Measuring the step between them
_SURE_STEP_SD = 3  # standard deviations from zero, from which on a step is corrected in full
_CLIP_MEDIANS = 3  # median deviations from the median, at which one switch's step is clipped
_USUAL_CORNER_PCT = 0.4  # the false step from a simulated vine's turn at sunrise; used until the real one's is seen


@dataclass(frozen=True)
class Lights:
    """The last two days' photos, sorted into the light that the series began in and the second one."""

    time_h: Array
    look: Array  # (N, LOOK_LENGTH)
    lamp: Array  # 1 on, 0 off, -1 not known
    second_light: Array  # lamp if the series began by day, and daylight if it began by lamp

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0), np.empty((0, LOOK_LENGTH)), np.empty(0, int), np.empty(0, bool))


def classify_light(lights: Lights, time_h: float, look: tuple[float, ...], lamp_on: bool | None) -> Lights:
    """Adds a photo and sorts the whole window again, so that an early mistake does not last."""
    lamp = -1 if lamp_on is None else int(lamp_on)
    photo = Lights(np.array([time_h]), np.array([look]), np.array([lamp]), np.array([False]))
    before = _trim(lights, time_h)
    window = join_rows(before, photo)
    if not len(before.time_h):
        return window
    distance = cdist(window.look, window.look) / np.sqrt(LOOK_LENGTH)
    # One odd photo is not a light, except in the first hours, when it may be the first of the night.
    least = int(_LEAST_LIGHT_SHARE * len(distance)) if np.ptp(window.time_h) >= _LONGEST_DAY_H else 0
    split = window.lamp == 1 if set(window.lamp) == {0, 1} else _steadiest_light(distance, least)
    if split is None:  # no clear groups, so the photo joins the one that it most resembles
        split = np.append(before.second_light, before.second_light[np.argmin(distance[-1, :-1])])
    elif np.ptp(window.time_h) < _FIRST_DAY_H:  # the first photo defines the first light
        split = split != split[0]
    elif np.mean(split[:-1] == before.second_light) < 0.5:  # most photos must keep their label
        split = ~split
    return Lights(window.time_h, window.look, window.lamp, split)


def look_distance(first: ArrayLike, second: ArrayLike) -> float:
    """How differently two photos are lit: the root mean square difference of their `Cues.look`."""
    return float(np.sqrt(np.mean(np.subtract(first, second) ** 2)))


def look_near(lights: Lights, time_h: float) -> NDArray[np.float64] | None:
    """The look of the photo taken at about that time, if there is one."""
    apart_h = np.abs(lights.time_h - time_h)
    return lights.look[np.argmin(apart_h)] if apart_h.min(initial=np.inf) <= _NEAR_H else None


def _trim(lights: Lights, time_h: float) -> Lights:
    """Drops the photos that are too old for the window, or too many."""
    count = max(int(np.sum(lights.time_h > time_h - _WINDOW_H)), _LEAST_PHOTOS)
    lights = take_rows(lights, slice(-count, None))
    if count < _MOST_PHOTOS:
        return lights
    # Frequent photos are thinned where they crowd most, so that the window still spans a day and a night.
    crowded = 1 + np.argmin((lights.time_h[2:] - lights.time_h[:-2])[:-_UNTHINNED_PHOTOS])
    return take_rows(lights, np.arange(count) != crowded)


def _steadiest_light(distance: NDArray[np.float64], least: int) -> NDArray[np.bool_] | None:
    """Marks the group of photos that the clearest gap sets apart; None if no gap is clear.

    That group is usually the lamp's, whose photos all look alike. `distance` is (N, N), between the photos' looks.
    The group and the rest must each have about `least` photos.
    """
    radii = np.sort(distance, axis=1)[:, least : len(distance) - max(least - 1, 0)]
    gaps = radii[:, 1:] / np.maximum(radii[:, :-1], _SAME_LOOK)
    if gaps.max(initial=0) < _CLEAR_GAP:
        return None
    centre, edge = np.unravel_index(np.argmax(gaps), gaps.shape)
    return np.asarray(distance[centre] <= radii[centre, edge])


def estimate_bias_pct(history: IndexHistory, so_far_pct: float, age_h: float) -> float:
    """How much larger the berries read in the second light than in the first, from the switches in the history.

    `so_far_pct` is the last estimate, and `age_h` the age of the series.
    """
    runs, corner_pct = _switches(history, before=2, after=2), _corner_pct(history)
    if not len(runs) and (age_h < _FIRST_DAY_H or not so_far_pct):  # a first guess, at the first switch
        runs, so_far_pct = _switches(history, before=2, after=1), 0.0
        corner_pct = _USUAL_CORNER_PCT if _may_be_a_turn(history.level_pct[runs]) else 0.0
    if not len(runs):
        return so_far_pct
    weights, light = smooth_cancelling_weights(history.time_h[runs]), history.second_light[runs]
    unit_step = np.sum(weights * light, axis=1)
    steps = np.sum(weights * history.level_pct[runs], axis=1) / unit_step
    # What a smooth cycle leaks into dawn and dusk has opposite signs, so they count equally, however many of each.
    sides = _dawns_and_dusks(history, runs)
    bias = np.mean([_clipped_mean(steps[side]) for side in sides])
    noise_gain = np.sum([np.mean(unit_step[side] ** -2) / side.sum() for side in sides]) / len(sides) ** 2
    corner_variance = corner_pct**2 / 3  # of an error that is uniform within the corner's size either way
    variance = noise_gain * _noise_between_switches_pct(history) ** 2 + corner_variance
    sure_squared = _SURE_STEP_SD**2 * variance
    return float(bias if bias**2 >= sure_squared else bias**3 / sure_squared)  # a doubtful step corrects little


def _may_be_a_turn(levels_pct: NDArray[np.float64]) -> bool:
    """Whether a run of three levels (N, 3) bends against its own direction, as a vine's size does at sunrise."""
    before_switch, across_switch = np.diff(levels_pct, axis=1).T
    return bool(np.any(before_switch * (across_switch - before_switch) < 0))


def _noise_between_switches_pct(history: IndexHistory) -> float:
    """The level's noise, from runs of photos within one light."""
    switches = np.cumsum(np.diff(history.second_light, prepend=False))
    usual_sd_pct = np.full(len(history), median(history.sd_pct))
    return noise_pct(replace(history, stretch=history.stretch + switches, sd_pct=usual_sd_pct), 0.0)


def _corner_pct(history: IndexHistory) -> float:
    """The largest false step that a real, sharp turn could cause, by falling early or late between two photos.

    A corner, a step and a parabola are fitted to the six photos around each switch. This is the corner's size.
    """
    runs = _switches(history, before=3, after=3)
    if not len(runs):
        return 0.0
    times = history.time_h[runs]
    t = (times - times[:, 2:4].mean(axis=1, keepdims=True)) / np.diff(times[:, 2:4])
    design = np.stack([np.abs(t), np.sign(t), np.ones_like(t), t, t**2], axis=-1)  # (runs, 6 photos, 5 terms)
    corners = np.sum(np.linalg.pinv(design)[:, 0] * history.level_pct[runs], axis=1)
    return float(np.mean([abs(_clipped_mean(corners[side])) for side in _dawns_and_dusks(history, runs)]))


def _switches(history: IndexHistory, before: int, after: int) -> NDArray[np.intp]:
    """(M, before + after): the rows of each run of close photos, so many in one light and then so many in the other."""
    runs = close_runs(history, before + after)
    light = history.second_light[runs]
    return runs[np.all((light != light[:, :1]) == (np.arange(before + after) >= before), axis=1)]


def _dawns_and_dusks(history: IndexHistory, runs: NDArray[np.intp]) -> list[NDArray[np.bool_]]:
    """A mask of the runs for each direction of switch that occurs."""
    into_second = history.second_light[runs[:, -1]]
    return [side for side in (into_second, ~into_second) if side.any()]


def _clipped_mean(values: NDArray[np.float64]) -> float:
    """The mean with outliers clipped, so that a watering or a knock at one switch does not count."""
    middle = median(values)
    limit = _CLIP_MEDIANS * median(np.abs(values - middle))
    return float(np.mean(np.clip(values, middle - limit, middle + limit)))
