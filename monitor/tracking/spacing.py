"""Watches the distances between berries, which show the bunch and the lens moving towards each other.

A sudden change that the berries' sizes share can only be movement, and is taken out of the index. A slow one is
left to the advice, because the berries of a tight bunch also push each other apart as they swell.
"""

from dataclasses import dataclass, replace

import numpy as np

from monitor.tracking.history import IndexHistory
from monitor.tracking.identity import Recognition
from monitor.values import median

MAX_GAP_H = 6.5  # after longer, growth and movement cannot be told apart

# The smallest step in spacing between two photos that counts as a movement
_SUDDEN_PCT = 1.0  # beyond what swelling may add
_SLIGHT_PCT = 0.3  # enough when the view has plainly been knocked, or has just moved
_SUDDEN_STEPS = 5  # in the bunch's usual steps
_SURE_SD = 4  # in standard errors
_LEAST_SHARED = 0.4  # of the step, that the berries' sizes must show too
_USUAL_STEP_WEIGHT = 0.1  # of each photo in the usual step
_MAX_SWELLING_PCT_PER_H = 0.25  # what swelling may add in a tight bunch; assumed until a bunch has shown its own rate
_RATE_MARGIN = 2  # times its own rate is then allowed
_RATE_MEMORY_H = 24

# A knock, which shows without any change of spacing
_KNOCK_TRAVEL = 1.5  # diameters
_KNOCK_TURN_DEG = 5

# Settling after a movement
_QUIET_H = 3  # without a sudden step, which end it
_MAX_SETTLING_H = 12
_SWAY_STEPS = 3  # usual steps; a bunch that ends this near to where it was has only swayed
_RECENT_PHOTOS = 9  # whose median is where it was

# A daily swing
_LEAST_SWING_PCT = 0.5
_LEAST_SWING_PHOTOS = 8  # in the last day
_LEAST_SWING_SPAN_H = 20  # from the first of them to the last


@dataclass(frozen=True)
class Settling:
    """The hours after a movement, in which the bunch may swing on or back."""

    before_pct: float  # `moved_pct` to return to, if it does swing back
    resting_pct: float  # and `total_pct` there: the photo before the movement may already have been swaying
    age_h: float = 0.0
    quiet_h: float = 0.0  # since the last sudden step


@dataclass(frozen=True)
class Spacing:
    """How the area that a bunch's centres span has changed, in 100 ln(area) like the index."""

    total_pct: float = 0.0  # since the series began
    moved_pct: float = 0.0  # the part that was sudden movement
    usual_step_pct: float = 0.0  # mean size of the recent steps
    rate_pct_per_h: float | None = None  # mean size of the steps per hour, over the last day
    watched_h: float = 0.0  # for which the spacing has been measured without a break
    settling: Settling | None = None
    recent_pct: tuple[float, ...] = (0.0,)  # the last few totals, less the movement


def was_knocked(found: Recognition) -> bool:
    """Whether the berries have shifted or turned by more than sway explains."""
    turn_deg = float(np.angle(found.motion.zoom, deg=True))
    return found.travel > _KNOCK_TRAVEL or abs(turn_deg) > _KNOCK_TURN_DEG


def moved_during_gap(spacing: Spacing, found: Recognition, elapsed_h: float) -> bool:
    """Whether, across a gap, the spacing changed by more than this bunch's swelling explains."""
    if elapsed_h <= MAX_GAP_H or spacing.rate_pct_per_h is None or not np.isfinite(found.spacing_sd_pct):
        return False
    least = max(_SUDDEN_PCT + spacing.rate_pct_per_h * elapsed_h, _SURE_SD * found.spacing_sd_pct)
    # Over days, berries may grow until they touch and push each other apart, so only shrinking counts then.
    return abs(found.spacing_step_pct) > least and (found.spacing_step_pct < 0 or elapsed_h < _RATE_MEMORY_H)


def advance_spacing(
    spacing: Spacing, found: Recognition, elapsed_h: float, camera_knocked: bool
) -> tuple[Spacing, float]:
    """The spacing after a photo, and the size of the movement if one began with it.

    `camera_knocked` says that another bunch in the view has just moved.
    """
    if not np.isfinite(found.spacing_sd_pct):
        return replace(spacing, watched_h=0.0), 0.0
    step, knocked = found.spacing_step_pct, was_knocked(found)
    sudden = _is_movement(spacing, found, elapsed_h, camera_knocked)
    total, moved = spacing.total_pct + step, spacing.moved_pct + step * sudden

    usual, rate = spacing.usual_step_pct, spacing.rate_pct_per_h
    if elapsed_h <= MAX_GAP_H:
        usual += _USUAL_STEP_WEIGHT * (min(abs(step), _SUDDEN_PCT + usual) - usual)
    if not sudden:
        weight = min(elapsed_h / min(spacing.watched_h + elapsed_h + 1e-9, _RATE_MEMORY_H), 1)
        rate = (rate or 0) + weight * (abs(step) / max(elapsed_h, 1) - (rate or 0))

    settling = spacing.settling
    began = sudden and (knocked or not settling)
    if began:
        before = moved if knocked or camera_knocked else spacing.moved_pct  # a knock does not swing back
        settling = Settling(before_pct=before, resting_pct=before + median(spacing.recent_pct))
    elif settling:
        quiet_h = 0 if sudden else settling.quiet_h + elapsed_h
        settling = replace(settling, age_h=settling.age_h + elapsed_h, quiet_h=quiet_h)
        if settling.quiet_h >= _QUIET_H or settling.age_h >= _MAX_SETTLING_H:
            # A bunch that is about where it was only swayed. Keeping the remainder would let gusts add up to a drift.
            remainder = min(abs(moved - settling.before_pct), abs(total - settling.resting_pct))
            if remainder < max(_SUDDEN_PCT, _SWAY_STEPS * usual):
                moved = settling.before_pct
            settling = None
    after = Spacing(
        total_pct=total,
        moved_pct=moved,
        usual_step_pct=usual,
        rate_pct_per_h=rate,
        watched_h=spacing.watched_h + elapsed_h,
        settling=settling,
        recent_pct=(*spacing.recent_pct, total - moved)[-_RECENT_PHOTOS:],
    )
    return after, step * began


def _is_movement(spacing: Spacing, found: Recognition, elapsed_h: float, camera_knocked: bool) -> bool:
    """Whether the step since the last photo is too large for swelling or noise, and shows in the sizes too."""
    swelling_pct_per_h = _MAX_SWELLING_PCT_PER_H
    if spacing.rate_pct_per_h is not None and spacing.watched_h >= _RATE_MEMORY_H:
        swelling_pct_per_h = min(_RATE_MARGIN * spacing.rate_pct_per_h, _MAX_SWELLING_PCT_PER_H)
    least = _SLIGHT_PCT + swelling_pct_per_h * elapsed_h
    if not (spacing.settling or was_knocked(found) or camera_knocked):
        least = max(least + _SUDDEN_PCT - _SLIGHT_PCT, _SUDDEN_STEPS * spacing.usual_step_pct)
    step = found.spacing_step_pct
    shared_by_sizes = camera_knocked or found.size_step_pct * step > _LEAST_SHARED * step**2
    return elapsed_h <= MAX_GAP_H and shared_by_sizes and abs(step) > max(least, _SURE_SD * found.spacing_sd_pct)


def daily_swing_pct(state: Spacing, history: IndexHistory, light_bias_pct: float) -> float | None:
    """The last day's range of spacing, growth aside, if it is large and the berries' size went with it."""
    day = history.last(24.5)
    if state.watched_h < 24 or len(day) < _LEAST_SWING_PHOTOS or np.ptp(day.time_h) < _LEAST_SWING_SPAN_H:
        return None
    curves = np.column_stack([day.spacing_pct, day.without_bias(light_bias_pct)])
    share_of_day = (day.time_h - day.time_h[0]) / np.ptp(day.time_h)
    growth = np.outer(share_of_day, curves[-1] - curves[0])
    spacing, size = (curves - growth).T
    swing = float(np.ptp(spacing))
    is_large = swing > max(_LEAST_SWING_PCT, np.ptp(size) / 2)
    size_follows = np.cov(spacing, size)[0, 1] > spacing.var() / 2
    return swing if is_large and size_follows else None
