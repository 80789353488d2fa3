"""Watches the distances between berries, which show the bunch and the lens moving towards each other.

A sudden change that the berries' sizes share can only be movement, and is taken out of the index. A slow one is
left to the advice, because the berries of a tight bunch also push each other apart as they swell.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.tracking.history import History
from monitor.tracking.identity import Recognition
from monitor.values import median

MAX_GAP_H = 6.5  # after longer, growth and movement cannot be told apart
_SUDDEN_PCT = 1.0
_SLIGHT_PCT = 0.3  # enough when the view has plainly been knocked, or has just moved
_TIGHT_PCT_PER_H = 0.25  # what swelling may add, until the bunch has shown its own pace
_PACE_MARGIN = 2
_PACE_MEMORY_H = 24
_USUAL_STEP_WEIGHT = 0.1  # of each photo
_SUDDEN_STEPS, _SWAY_STEPS = 5, 3  # in usual steps
_SURE_SD = 4
_SHARED = 0.4  # of a step in spacing: the least that the sizes must share
_KNOCK_TRAVEL, _KNOCK_TURN_DEG = 1.5, 5  # in diameters; in degrees
_QUIET_H = 3
_RECENT_PHOTOS = 9
_MAX_UNREST_H = 12
_SWING_PCT = 0.5
_SWING_PHOTOS, _SWING_SPAN_H = 8, 20  # the least that shows a day


@dataclass(frozen=True)
class Unrest:
    """The hours after a movement, in which the bunch may swing on or back."""

    before_pct: float  # `moved_pct` to return to, if it does swing back
    resting_pct: float  # and `total_pct` there: the photo before the movement may already have been swaying
    age_h: float = 0.0
    quiet_h: float = 0.0


@dataclass(frozen=True)
class Spacing:
    """All in 100 ln(area), like the index."""

    total_pct: float = 0.0  # since the series began
    moved_pct: float = 0.0  # the part that was sudden movement
    usual_step_pct: float = 0.0  # mean size of the recent steps
    pace_pct_per_h: float | None = None  # the same for each hour, over the last day
    watched_h: float = 0.0  # since too few berries last left a step unmeasured
    unrest: Unrest | None = None
    recent_pct: tuple[float, ...] = (0.0,)  # the last few totals, less the movement


def was_knocked(found: Recognition) -> bool:
    """More than sway: the camera or the bunch has been moved."""
    return found.travel > _KNOCK_TRAVEL or abs(float(np.angle(found.motion.zoom, deg=True))) > _KNOCK_TURN_DEG


def moved_unseen(spacing: Spacing, found: Recognition, elapsed_h: float) -> bool:
    """Whether, across a gap, the spacing changed by more than this bunch's swelling explains."""
    if elapsed_h <= MAX_GAP_H or spacing.pace_pct_per_h is None or not np.isfinite(found.spacing_sd_pct):
        return False
    least = max(_SUDDEN_PCT + spacing.pace_pct_per_h * elapsed_h, _SURE_SD * found.spacing_sd_pct)
    # Over days, berries that did not touch may come to.
    return abs(found.spacing_step_pct) > least and (found.spacing_step_pct < 0 or elapsed_h < _PACE_MEMORY_H)


def advance_spacing(spacing: Spacing, found: Recognition, elapsed_h: float, shaken: bool) -> tuple[Spacing, float]:
    """The spacing after a photo, and the size of the movement if one began with it.

    `shaken` says that another bunch in the view has just moved.
    """
    if not np.isfinite(found.spacing_sd_pct):
        return replace(spacing, watched_h=0.0), 0.0
    step, knocked = found.spacing_step_pct, was_knocked(found)
    usual, unrest, pace = spacing.usual_step_pct, spacing.unrest, spacing.pace_pct_per_h
    known_pace = pace is not None and spacing.watched_h >= _PACE_MEMORY_H
    swelling = min(_PACE_MARGIN * (pace or 0), _TIGHT_PCT_PER_H) if known_pace else _TIGHT_PCT_PER_H
    least = _SLIGHT_PCT + swelling * elapsed_h
    if not (unrest or knocked or shaken):
        least = max(least + _SUDDEN_PCT - _SLIGHT_PCT, _SUDDEN_STEPS * usual)
    shared_by_sizes = shaken or found.size_step_pct * step > _SHARED * step**2
    sudden = elapsed_h <= MAX_GAP_H and shared_by_sizes and abs(step) > max(least, _SURE_SD * found.spacing_sd_pct)
    total, moved = spacing.total_pct + step, spacing.moved_pct + step * sudden
    if elapsed_h <= MAX_GAP_H:
        usual += _USUAL_STEP_WEIGHT * (min(abs(step), _SUDDEN_PCT + usual) - usual)
    if not sudden:
        weight = min(elapsed_h / min(spacing.watched_h + elapsed_h + 1e-9, _PACE_MEMORY_H), 1)
        pace = (pace or 0) + weight * (abs(step) / max(elapsed_h, 1) - (pace or 0))

    began = sudden and (knocked or not unrest)
    if began:
        before = moved if knocked or shaken else spacing.moved_pct
        unrest = Unrest(before, before + median(spacing.recent_pct))
    elif unrest:
        unrest = replace(unrest, age_h=unrest.age_h + elapsed_h, quiet_h=0 if sudden else unrest.quiet_h + elapsed_h)
        if unrest.quiet_h >= _QUIET_H or unrest.age_h >= _MAX_UNREST_H:
            # A bunch that is about where it was only swayed. Keeping the remainder would let gusts add up to a drift.
            if min(abs(moved - unrest.before_pct), abs(total - unrest.resting_pct)) < max(
                _SUDDEN_PCT, _SWAY_STEPS * usual
            ):
                moved = unrest.before_pct
            unrest = None
    recent = (*spacing.recent_pct, total - moved)[-_RECENT_PHOTOS:]
    return Spacing(total, moved, usual, pace, spacing.watched_h + elapsed_h, unrest, recent), step * began


def daily_swing_pct(state: Spacing, history: History, light_bias_pct: float) -> float | None:
    """The last day's range of spacing, growth aside, if it is large and the berries' size went with it."""
    day = history.last(24.5)
    if state.watched_h < 24 or len(day) < _SWING_PHOTOS or np.ptp(day.time_h) < _SWING_SPAN_H:
        return None
    curves = np.column_stack([day.spacing_pct, day.without_bias(light_bias_pct)])
    share_of_day = (day.time_h - day.time_h[0]) / np.ptp(day.time_h)
    spacing, size = (curves - np.outer(share_of_day, curves[-1] - curves[0])).T
    swing = float(np.ptp(spacing))
    return (
        swing if swing > max(_SWING_PCT, np.ptp(size) / 2) and np.cov(spacing, size)[0, 1] > spacing.var() / 2 else None
    )
