"""Tells what moved or dimmed the picture from what the berries did, from one dawn to the next.

Movement towards the lens changes the berries' size and their spacing alike. Swelling changes the spacing too, but only
by the bunch's tightness, which the daily cycle shows. With x the size and s the spacing, both 100 ln(area):

    movement = (change in s - tightness * change in x) / (1 - tightness)

Only a camera's series has this evidence, so amounts here are per cent of area.
"""

from dataclasses import dataclass, replace
from statistics import median

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.irrigation import cycle
from monitor.irrigation.cycle import PREDAWN_S, PredawnWindow
from monitor.irrigation.observations import PACE_DAWNS, WEEK_DAWNS, Dawn
from monitor.readings import DAY_S, Readings, Series

_TIGHT = 0.6  # beyond this, the equation magnifies the error in the tightness too much
_TIGHTNESS_ERROR = 0.15
_SPACING_NOISE_PCT = 0.05
_NOTABLE_PCT = 0.3
_KNOCK_PCT = 0.8  # between two photos, beyond what the hours around them and the day before did
_LEAST_GROWTH_PCT = 0.5  # to learn from it how the spacing follows
_FASTEST_CREEP_PCT = 1.0  # a day: a sag is faster, but does not go on for two days
_FOCUS_CHANGE = 0.06  # in ln(width of the berries' edges)
_LIGHT_CHANGE = 0.04  # in the units of a photo's look
_UNUSUAL = 4  # times the usual change from night to night


@dataclass(frozen=True)
class PictureMemory:
    """What is remembered of the picture."""

    spacing_pct: float | None = None  # at the last dawn
    blur_px: float | None = None
    last_growth_pct: float = 0.0
    # Spacing over size, on recent days. A young stalk also lengthens, so growth may spread berries that do not touch.
    tightness_in_cycle: tuple[float, ...] = ()
    tightness_in_growth: tuple[float, ...] = ()
    focus_changes: tuple[float, ...] = ()
    light_changes: tuple[float, ...] = ()


def clear_artefacts(
    picture: PictureMemory, dawn: Dawn, pace_pct: float, series: Series, hourly: Readings, window: PredawnWindow
) -> tuple[PictureMemory, Dawn, str]:
    """The dawn without what the picture explains, and a remark for the grower. `pace_pct` is the recent growth."""
    spacing_pct = cycle.predawn_size(series.spacing_pct, window)
    spread_pct = None if spacing_pct is None or picture.spacing_pct is None else spacing_pct - picture.spacing_pct
    read, before, remark = dawn, dawn, ""
    if spread_pct is not None and dawn.change is not None:
        tight = is_tight(picture)
        # A rebound may be as quick as a knock.
        knocks_pct = _knocks_pct(series.spacing_pct, hourly, window) if tight and not dawn.watered else 0.0
        dawn = before = replace(dawn, change=dawn.change - knocks_pct)
        spread_pct -= knocks_pct
        if len(picture.tightness_in_cycle) >= PACE_DAWNS:
            dawn = _without_movement(picture, dawn, spread_pct, pace_pct)
        remark = _on_movement((read.change or 0) - (dawn.change or 0))
        picture = _learn_tightness(picture, before, spread_pct if dawn == before else None, series, hourly, window)
    picture, changed = _optics(picture, series, window)
    if changed and dawn.growth is not None and (dawn.growth < 0 or abs(dawn.growth - pace_pct) > _NOTABLE_PCT):
        dawn = replace(dawn, change=None, dip=None)
        remark = f"The night photos' {changed} changed, which moves the measured size. Check the lamp and the lens."
    return replace(picture, spacing_pct=spacing_pct, last_growth_pct=before.growth or 0.0), dawn, remark


def moved_by_day_pct(picture: PictureMemory, change_pct: float, spread_pct: float) -> float:
    """Between dawn and a reading of the same day. Only a loose bunch shows that."""
    tightness = _tightness(picture)[0]
    if len(picture.tightness_in_cycle) < PACE_DAWNS or is_tight(picture):
        return 0.0
    moved_pct = (spread_pct - tightness * change_pct) / (1 - tightness)
    return moved_pct if abs(moved_pct) > _NOTABLE_PCT + _TIGHTNESS_ERROR * abs(change_pct) else 0.0


def is_tight(picture: PictureMemory) -> bool:
    """Whether the spacing follows the size so closely that slow movement cannot be told from shrinking."""
    return _tightness(picture)[1] > _TIGHT


def was_knocked(picture: PictureMemory, spacing: Readings, start_s: float, end_s: float) -> bool:
    """Whether a tight bunch's spacing made a step. By how much it moved is known only at the next dawn."""
    return is_tight(picture) and abs(cycle.sudden_step(spacing, start_s, end_s)) > _KNOCK_PCT


def _tightness(picture: PictureMemory) -> tuple[float, float]:
    """The least and the most that fit."""
    least = float(np.clip(median(picture.tightness_in_cycle or (0.0,)), 0, 1))
    return least, max(least, median(picture.tightness_in_growth or (0.0,)))


def _knocks_pct(spacing: Readings, sizes: Readings, window: PredawnWindow) -> float:
    """What steps that size and spacing share added since the last dawn. However tight a bunch, it swells smoothly."""
    day = spacing.between(window.start_s - DAY_S - PREDAWN_S, window.end_s)
    known = spacing.between(window.start_s - 2 * DAY_S, window.end_s)
    if window.sparse or not cycle.fit_wave(day) or not len(sizes):
        return 0.0
    unlike_yesterday = np.diff(day.values - np.interp(day.times_s - DAY_S, known.times_s, known.values))
    steps = unlike_yesterday - np.median(sliding_window_view(np.pad(unlike_yesterday, 1, "edge"), 3), 1)
    is_knock = (np.abs(steps) > _KNOCK_PCT) & (np.diff(day.times_s) <= PREDAWN_S)
    for values in (day.values, np.interp(day.times_s, sizes.times_s, sizes.values)):  # or the step was yesterday's
        own = np.diff(values)
        is_knock &= np.convolve(np.pad(own, 1, "edge"), [-0.5, 1, -0.5], "valid") * steps > steps**2 / 2
    moved = Readings(day.times_s, np.cumsum([0, *steps * is_knock]))
    return (cycle.predawn_size(moved, window) or 0.0) - (cycle.predawn_size(moved, window.day_before) or 0.0)


def _without_movement(picture: PictureMemory, dawn: Dawn, spread_pct: float, pace_pct: float) -> Dawn:
    change = dawn.change or 0.0
    least, most = _tightness(picture)
    if most > _TIGHT:
        followed = spread_pct < change / 2 + _SPACING_NOISE_PCT
        too_fast = max(dawn.growth or 0, picture.last_growth_pct) < -_FASTEST_CREEP_PCT
        return replace(dawn, loss_may_be_movement=change < 0 and followed and not too_fast)
    # Of the movements that fit, the smallest.
    fitting = [(spread_pct - tightness * change) / (1 - tightness) for tightness in (least, most)]
    moved = median([0.0, *fitting])
    if abs(moved) < _SPACING_NOISE_PCT + _TIGHTNESS_ERROR * abs(change):
        return dawn
    # Berries that merely shift change the spacing too. So movement may explain a surprise, but never makes one.
    unsurprising = dawn.days * (min(pace_pct, 0) if moved > 0 else max(pace_pct, 0))
    taken = median([0.0, moved, change - unsurprising])
    return replace(dawn, change=change - taken, hidden_loss=moved - taken if moved - taken > _NOTABLE_PCT else 0.0)


def _on_movement(taken_pct: float) -> str:
    if abs(taken_pct) < _NOTABLE_PCT:
        return ""
    return (
        f"The bunch has moved {'towards' if taken_pct > 0 else 'away from'} the lens, and the {abs(taken_pct):.1f} % "
        "that this made was not counted. Check the mount and the tie on the stalk."
    )


def _learn_tightness(
    picture: PictureMemory,
    dawn: Dawn,
    spread_pct: float | None,
    series: Series,
    hourly: Readings,
    window: PredawnWindow,
) -> PictureMemory:
    day = (window.end_s - DAY_S, window.end_s)
    size, spacing = (cycle.fit_wave(one.between(*day)) for one in (hourly, series.spacing_pct))
    if size and spacing and size.wave:
        picture = replace(
            picture, tightness_in_cycle=_kept(picture.tightness_in_cycle, (spacing.wave / size.wave).real)
        )
    if spread_pct is not None and dawn.change and dawn.change > _LEAST_GROWTH_PCT:
        picture = replace(picture, tightness_in_growth=_kept(picture.tightness_in_growth, spread_pct / dawn.change))
    return picture


def _optics(picture: PictureMemory, series: Series, window: PredawnWindow) -> tuple[PictureMemory, str]:
    """Names what has changed in the night photos since the last dawn, if anything has."""
    blur_px, light = (one.between(window.start_s, window.end_s).mean() for one in (series.blur_px, series.light_change))
    changed = ""
    if blur_px and picture.blur_px:
        focus = abs(float(np.log(blur_px / picture.blur_px)))
        changed = "sharpness" if _unusual(focus, picture.focus_changes, _FOCUS_CHANGE) else ""
        picture = replace(picture, focus_changes=_kept(picture.focus_changes, focus))
    if light is not None:
        changed = "light" if _unusual(light, picture.light_changes, _LIGHT_CHANGE) else changed
        picture = replace(picture, light_changes=_kept(picture.light_changes, light))
    return replace(picture, blur_px=blur_px), changed


def _unusual(change: float, earlier: tuple[float, ...], least: float) -> bool:
    return len(earlier) >= PACE_DAWNS and change > max(least, _UNUSUAL * median(earlier))


def _kept(values: tuple[float, ...], new: float) -> tuple[float, ...]:
    return (*values, new)[-WEEK_DAWNS:]
