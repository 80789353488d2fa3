"""Which points of a line are drawn, and which of them are joined."""

import numpy as np
from numpy.typing import NDArray

from monitor.charts.model import Band, Chart, Line

MOST_POINTS = 1300  # two for each pixel of a chart
_GAP_INTERVALS = 3.5  # of the median time between points; a longer gap breaks the line


def runs_of(line: Line | Band, chart: Chart) -> list[NDArray[np.intp]]:
    """Each unbroken run of points to draw, as positions in the line's arrays.

    A crowded line is thinned to the lowest and highest of every few points, which keeps the daily swing.
    """
    times_s = np.asarray(line.times_s, float)
    values = np.asarray(line.values, float) if isinstance(line, Line) else np.add(line.low, line.high, dtype=float)
    shown = np.flatnonzero(np.isfinite(values) & (times_s >= chart.start_s) & (times_s <= chart.end_s))
    if len(shown) < 2:
        return [shown] * len(shown)
    steps_s = np.diff(times_s[shown])
    stretch = np.searchsorted(np.sort(np.asarray(line.breaks_s, float)), times_s[shown], "right")
    gaps = steps_s > _GAP_INTERVALS * np.median(steps_s)
    runs = np.split(shown, np.flatnonzero(gaps | (np.diff(shown) > 1) | (np.diff(stretch) > 0)) + 1)
    most = MOST_POINTS if isinstance(line, Line) else MOST_POINTS // 2  # a band has two edges
    if len(shown) <= most:
        return runs
    size = 2 * len(shown) // most + 1
    groups = (np.split(run, range(size, len(run), size)) for run in runs)
    return [np.unique([few[[values[few].argmin(), values[few].argmax()]] for few in run]) for run in groups]
