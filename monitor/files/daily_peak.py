"""The hour at which a quantity peaks each day, which tells a size from a thermometer."""

from datetime import datetime, tzinfo

import numpy as np

from monitor.readings import DAY_S, HOUR_S, Readings

_LONGEST_GAP_S = 13 * HOUR_S
_LEAST_AGREEMENT = 0.6  # of the days' phases: 1 if all are the same. Real stems and thermometers give 0.8 to 1
_RAYLEIGH_Z = 3  # noise passes one time in twenty


def peak_hour(readings: Readings, timezone: tzinfo) -> float | None:
    """The local hour at which the 24-hour harmonic peaks, or None unless the days agree on it.

    Each day has one vote whatever its range, so a sensor's jump counts for little.
    """
    days = np.unique((readings.times_s - readings.times_s[:1]) // DAY_S)[:-1]
    if len(days) < _RAYLEIGH_Z:
        return None
    hourly = readings.hourly()
    times_s = readings.times_s[0] + DAY_S * days[:, None] + HOUR_S * np.arange(25)  # (days, 25)
    values = np.interp(times_s, hourly.times_s, hourly.values)
    gaps_s = np.diff(hourly.times_s)[np.searchsorted(hourly.times_s, times_s).clip(1, len(hourly) - 1) - 1]
    swings = values - np.linspace(values[:, 0], values[:, -1], 25, axis=1)  # without the day's growth
    harmonics = (swings * np.exp(2j * np.pi * times_s / DAY_S)).sum(axis=1)
    harmonics = harmonics[(gaps_s.max(axis=1) <= _LONGEST_GAP_S) & (np.abs(harmonics) > 1e-9)]
    mean_phase = (harmonics / np.abs(harmonics)).mean() if len(harmonics) else 0
    if abs(mean_phase) < _LEAST_AGREEMENT or len(harmonics) * abs(mean_phase) ** 2 < _RAYLEIGH_Z:
        return None
    offset = timezone.utcoffset(datetime.fromtimestamp(times_s.mean(), timezone))
    return float(np.angle(mean_phase) * 12 / np.pi + (offset.total_seconds() if offset else 0) / HOUR_S) % 24


def hours_apart(one_h: float, other_h: float) -> float:
    """The shorter way round the clock."""
    return abs((one_h - other_h + 12) % 24 - 12)
