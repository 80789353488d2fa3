"""Finds a frozen picture whose pixels still differ, because noise or compression is added after the fault.

A still night looks frozen too. So a picture counts as frozen only once the light or the berries should have changed.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.measure.berries import Berries
from monitor.tracking.alignment import Layout
from monitor.tracking.identity import layout_of
from monitor.tracking.light_bias import Lights, look_distance, look_near
from monitor.tracking.spacing import MAX_GAP_H
from monitor.values import Array, median

_SAME_LOOK = 0.01
_OTHER_LOOK = 0.05
_SAME_PLACE = 0.004  # in diameters
_SAME_SIZE_PCT = 0.1
_SURE_MEDIANS = 5  # about three standard errors
_THAW = 2  # times as much, so that noise does not bring a frozen picture back
_LEAST_H = 2.5  # a dull morning may be as dark as the night for so long
_LONGEST_NIGHT_H = 18


@dataclass(frozen=True)
class Still:
    """The first of a run of photos that cannot be told apart."""

    time_h: float
    latest_h: float  # of the run
    look: tuple[float, ...]
    centres_px: Array
    diameters_px: Array
    frozen: bool = False


def watch_for_freezing(
    still: Still | None, time_h: float, berries: Berries, look: tuple[float, ...], lights: Lights
) -> Still:
    seen = layout_of(berries[berries.trusted])
    if still is None or time_h - still.latest_h > MAX_GAP_H or not _is_same(still, seen, look):
        return Still(time_h, time_h, look, seen.centres_px, seen.diameters_px)
    yesterday = [look_near(lights, at_h - 24) for at_h in (still.time_h, time_h - _LEAST_H / 2, time_h)]
    light_moved_on = yesterday[0] is not None and all(
        later is not None and min(look_distance(later, yesterday[0]), look_distance(later, look)) > _OTHER_LOOK
        for later in yesterday[1:]
    )
    frozen = still.frozen or time_h - still.time_h > (_LEAST_H if light_moved_on else _LONGEST_NIGHT_H)
    return replace(still, latest_h=time_h, frozen=frozen)


def _is_same(still: Still, seen: Layout, look: tuple[float, ...]) -> bool:
    if not len(seen) or not len(still.centres_px) or look_distance(look, still.look) > _SAME_LOOK:
        return False
    distance, rows = Layout(still.centres_px, still.diameters_px).nearest(seen.centres_px)
    changes_pct = 200 * np.log(seen.diameters_px / still.diameters_px[rows])
    change_pct = median(changes_pct)
    noise_pct = _SURE_MEDIANS * median(np.abs(changes_pct - change_pct)) / np.sqrt(len(seen))
    same_size = abs(change_pct) < (_SAME_SIZE_PCT + noise_pct) * (_THAW if still.frozen else 1)
    return bool(median(distance) < _SAME_PLACE and same_size)
