"""A file's column of readings that were taken by hand."""

from datetime import datetime, time, tzinfo

import numpy as np

from monitor.errors import InputError
from monitor.hand_readings import ByHand
from monitor.readings import HOUR_S, Readings


def as_taken_by_hand(measure: ByHand, readings: Readings, timezone: tzinfo, remarks: list[str]) -> Readings:
    """The readings as they are stored. An impossible one is left out, but if most are, the unit must be wrong."""
    readings = readings[readings.values != 0]  # as a spreadsheet fills an empty cell
    possible = np.array([measure.is_possible(value) for value in readings.values], bool)
    if 2 * possible.sum() < len(possible):
        raise InputError(f"most of its {measure} cannot be right. {measure.limits}")
    for time_s, value in zip(readings.times_s[~possible], readings.values[~possible], strict=True):
        day = datetime.fromtimestamp(time_s, timezone).date()
        remarks.append(f"Left out the {measure} of {value:g} on {day}. {measure.limits}")
    times_s, values = readings.times_s[possible], readings.values[possible]
    if len(times_s) and all(datetime.fromtimestamp(time_s, timezone).time() == time() for time_s in times_s):
        remarks.append(f"The readings of {measure} have no hour, so they are taken as read at noon.")
        times_s = times_s + 12 * HOUR_S
    return Readings(times_s, np.array([measure.as_stored(value) for value in values.tolist()], float))
