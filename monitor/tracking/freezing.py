"""Finds a frozen picture whose pixels still differ, because noise or compression is added after the fault.

A still night looks frozen too. So a picture counts as frozen only once the light or the berries should have changed.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.measure.berries import Berries
from monitor.measure.frame_checks import LOOK_OF_SCENE
from monitor.tracking.alignment import Layout
from monitor.tracking.identity import layout_of
from monitor.tracking.light_bias import Lights, look_distance, look_near
from monitor.tracking.spacing import MAX_GAP_H
from monitor.values import Array, median

_SAME_SCENE = 0.01  # `look_distance`, up to which the scene's light has not changed
_SAME_LOOK = 0.02  # the same with the berries' shading, which one berry more or fewer moved by 0.01 on renders
_OTHER_LOOK = 0.05  # and beyond which the light clearly has changed
_SAME_PLACE = 0.004  # diameters that the median berry may have moved
_SAME_SIZE_PCT = 0.1  # by which it may have grown or shrunk, beyond the noise
_NOISE_MEDIANS = 5  # median deviations over the root of the count: about three standard errors
_THAW_FACTOR = 2  # a frozen picture must change this many times as much, so that noise does not end it
_LEAST_H = 2.5  # a dull morning may be as dark as the night for so long
_LONGEST_NIGHT_H = 18  # a picture that stands still for longer is frozen, whatever yesterday's light did


@dataclass(frozen=True)
class StillRun:
    """A run of photos that cannot be told apart. The time, look and berries are those of its first."""

    time_h: float
    latest_h: float  # of the run
    look: tuple[float, ...]
    centres_px: Array
    diameters_px: Array
    frozen: bool = False


def watch_for_freezing(
    still: StillRun | None, time_h: float, berries: Berries, look: tuple[float, ...], lights: Lights
) -> StillRun:
    """Adds a photo to the run, or starts a new run with it if it differs."""
    seen = layout_of(berries[berries.trusted])
    if still is None or time_h - still.latest_h > MAX_GAP_H or not _is_same(still, seen, look):
        return StillRun(time_h, time_h, look, seen.centres_px, seen.diameters_px)
    limit_h = _LEAST_H if _light_changed_yesterday(lights, still.time_h, time_h, look) else _LONGEST_NIGHT_H
    return replace(still, latest_h=time_h, frozen=still.frozen or time_h - still.time_h > limit_h)


def _light_changed_yesterday(lights: Lights, start_h: float, end_h: float, look: tuple[float, ...]) -> bool:
    """Whether, over the same hours a day earlier, the light came to differ both from its start and from `look`."""
    at_start = look_near(lights, start_h - 24)
    near_end = [look_near(lights, at_h - 24) for at_h in (end_h - _LEAST_H / 2, end_h)]
    return at_start is not None and all(
        later is not None and min(look_distance(later, at_start), look_distance(later, look)) > _OTHER_LOOK
        for later in near_end
    )


def _is_same(still: StillRun, seen: Layout, look: tuple[float, ...]) -> bool:
    same_scene = look_distance(look[LOOK_OF_SCENE], still.look[LOOK_OF_SCENE]) <= _SAME_SCENE
    if not (len(seen) and len(still.centres_px) and same_scene and look_distance(look, still.look) <= _SAME_LOOK):
        return False
    distance, rows = Layout(still.centres_px, still.diameters_px).nearest(seen.centres_px)
    changes_pct = 200 * np.log(seen.diameters_px / still.diameters_px[rows])
    change_pct = median(changes_pct)
    noise_pct = _NOISE_MEDIANS * median(np.abs(changes_pct - change_pct)) / np.sqrt(len(seen))
    same_size = abs(change_pct) < (_SAME_SIZE_PCT + noise_pct) * (_THAW_FACTOR if still.frozen else 1)
    return bool(median(distance) < _SAME_PLACE and same_size)
