"""How fast a bunch has been growing, and how fast it would have to. Neither is a forecast."""

from dataclasses import dataclass

import numpy as np

from monitor.readings import DAY_S, Readings

PACE_DAYS = 7
_LEAST_DAYS = 4  # whole ones, among those; chosen
_WHOLE_DAY_SHARE = 0.75  # of the usual number of photos in a day; chosen
_T_975 = (12.71, 4.30, 3.18, 2.78, 2.57)  # Student's, for 1 to 5 degrees of freedom


@dataclass(frozen=True)
class Pace:
    per_day: float
    margin: float  # half of a 95 % interval, from how unevenly the days grew
    days: int


def recent_pace(sizes: Readings) -> Pace | None:
    """The slope through the means of the last whole days, which the daily shrink and swell cannot tilt."""
    if not len(sizes):
        return None
    # Half an hour's slack keeps a photo that was a little early or late with its own day.
    days_ago = ((sizes.times_s[-1] - sizes.times_s + DAY_S / 48) // DAY_S).astype(int)
    counts = np.bincount(days_ago)[:PACE_DAYS]
    whole = np.flatnonzero(counts >= _WHOLE_DAY_SHARE * np.median(counts[counts > 0]))
    if len(whole) < _LEAST_DAYS:
        return None
    days, means = (np.bincount(days_ago, one)[whole] / counts[whole] for one in (sizes.times_s / DAY_S, sizes.values))
    days, means = days - days.mean(), means - means.mean()
    slope = days @ means / (days @ days)
    freedom = len(days) - 2
    slope_variance = np.sum((means - slope * days) ** 2) / freedom / (days @ days)
    margin = _T_975[freedom - 1] * float(np.sqrt(slope_variance))
    return Pace(per_day=float(slope), margin=margin, days=int(np.ptp(whole)) + 1)
