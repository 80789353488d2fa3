"""When a rising share, of a bunch's berries or of one berry's photos, passes a level for good."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LEVELS_PCT = (10, 50, 90)


@dataclass(frozen=True)
class Crossing:
    date: dt.date  # interpolated, or `by` without an `after`
    after: dt.date | None  # the last day below the level; None if it was above from the first day
    by: dt.date  # the first day above it


def crossing(dates: list[dt.date], shares: NDArray[np.float64], level: float) -> Crossing | None:
    """When the daily `shares`, which may hold NaN, rose past the level; None if they have not.

    The days are split where those before lie furthest below the level, in sum. That is where the best rising curve
    crosses it, so one odd day does not set the date.
    """
    known = np.flatnonzero(np.isfinite(shares))
    split = int(np.argmin(np.cumsum([0, *(shares[known] - level)])))
    if split == len(known):
        return None
    above = known[split]
    if split == 0:
        return Crossing(dates[above], None, dates[above])
    below = known[split - 1]
    part = (level - shares[below]) / (shares[above] - shares[below])
    days = max(round(part * (dates[above] - dates[below]).days), 1)
    return Crossing(dates[below] + dt.timedelta(days), dates[below], dates[above])
