"""A day's growth in millimetres, and how well one bunch's width and growth are known."""

import math
from datetime import timedelta
from statistics import median

import numpy as np

from monitor.irrigation.cycle import PREDAWN_S
from monitor.irrigation.day import Day
from monitor.record.berries.series import Row
from monitor.record.fruit.berries import outlines_of
from monitor.record.fruit.days import BunchDay
from monitor.record.snapshot import Bunch, Snapshot

PRECISION_COLUMNS = ("growth_mm", "growth_sd_mm", "width_sd_mm", "usable_photos")
_MEDIAN_PER_MEAN = math.sqrt(math.pi / 2)  # how much more a median of normal values varies than their mean
_LEAST_BERRIES = 3  # that show a spread


def in_mm(area_pct: float | None, width_mm: float | None) -> float | None:
    """A small change in area as a change in width, which is half as many per cent."""
    return None if area_pct is None or width_mm is None else width_mm * area_pct / 200


def precision_of(snapshot: Snapshot, bunch: Bunch, day: Day, seen: BunchDay | None) -> Row:
    """The `PRECISION_COLUMNS`. A day that was not `seen` has no usable photo."""
    if seen is None:
        return dict.fromkeys(PRECISION_COLUMNS) | {"usable_photos": 0}
    width_mm = seen.figures["width_mm"]
    return {
        "growth_mm": in_mm(day.growth, width_mm),
        "growth_sd_mm": in_mm(_growth_sd_pct(day, seen), width_mm),
        "width_sd_mm": _width_sd_mm(snapshot, bunch, seen),
        "usable_photos": len(seen.readings),
    }


def _growth_sd_pct(day: Day, seen: BunchDay) -> float | None:
    """Growth is the difference of two dawns, each the mean of the photos just before it."""
    noises_pct = [row["noise_pct"] for row in seen.readings if row["noise_pct"] is not None]
    if day.growth is None or not noises_pct:
        return None
    photos = sum(day.dawn - timedelta(seconds=PREDAWN_S) <= row["time"] <= day.dawn for row in seen.readings)
    return float(median(noises_pct)) * math.sqrt(2 / max(photos, 1))


def _width_sd_mm(snapshot: Snapshot, bunch: Bunch, seen: BunchDay) -> float | None:
    """The berries in view are a sample of the bunch, and that outweighs the noise of the photos many times."""
    if (width_mm := seen.figures["width_mm"]) is None:
        return None
    berries = outlines_of(snapshot, bunch, [max(seen.readings, key=lambda row: row["berries"])]).berries
    widths_px = berries.minor_px[berries.trusted]
    if len(widths_px) < _LEAST_BERRIES:
        return None
    spread_mm = width_mm * np.std(widths_px, ddof=1) / np.median(widths_px)
    return float(_MEDIAN_PER_MEAN * spread_mm / math.sqrt(len(widths_px)))
