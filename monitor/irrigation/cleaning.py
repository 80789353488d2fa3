"""Takes a sensor's jumps, spikes and dropouts out of a size series, a day at a time.

The series is cut wherever it moves faster than a plant can. A piece that is brief or frozen is dropped. A piece that
lasts is kept, and shifted to join the one before unless the sensor has come back to an earlier level.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from monitor.readings import DAY_S, HOUR_S, Floats, Readings

# These limits were chosen on real dendrometer series with known faults.
_REMEMBERED_DAYS = 14
_SETTLED_S = 1.5 * HOUR_S  # a piece is kept once it has lasted this long
_SETTLED_READINGS = 3  # and has so many readings
_MAX_BRIDGED_S = 2.25 * HOUR_S  # over a longer fault, too much real change is lost with the jump
_RETURNS_WITHIN_S = 3 * DAY_S
_USUAL_RANGE_QUANTILE = 0.75
_RANGE_DAYS = 3  # with fewer days, a day's range is guessed from the hourly steps
_STEPS_PER_RANGE = 12
_LEAST_BENDS = 6  # second differences, to tell the sensor's jitter from
_JITTER_PER_BEND = 4
# How far a plant can move, in days' ranges.
_AT_ONCE = 0.6
_PER_HOUR = 1.4
_FAST_HOURS = 4  # for which it can keep that up
_BESIDE_JUMP_SHARE = 1 / 3  # of that
_RETURN_SHARE = 0.25  # of a jump: the most that may be left when a sensor comes back
_SWELLING_FACTOR = 2.5  # rain swells bark and skin faster than anything shrinks them


@dataclass(frozen=True)
class SensorMemory:
    ranges: tuple[float, ...] = ()  # of recent days, cleaned
    recent: Readings = field(default_factory=Readings)  # the end of the latest piece, as read
    settled: bool = True  # whether that piece was kept
    last_good: tuple[float, float] | None = None  # time and cleaned size
    offset: float = 0.0
    former_offset: tuple[float, float] | None = None  # when it ended, and its value


@dataclass(frozen=True)
class Cleaned:
    sizes: Readings  # may start with readings held back the evening before
    as_read: Readings  # the same readings, unshifted
    jumps_s: tuple[float, ...] = ()
    breaks_s: tuple[float, ...] = ()  # the jumps across which sizes cannot be compared


def clean_day(sensor: SensorMemory, readings: Readings) -> tuple[SensorMemory, Cleaned]:
    if not len(readings):
        return sensor, Cleaned(readings, readings)
    joined = sensor.recent + readings
    limit = _Limit.of(sensor.ranges, joined)
    edges = [0, *(np.flatnonzero(_impossible_steps(joined, limit)) + 1), len(joined)]
    before = [sensor.last_good[1]] if sensor.last_good else []
    cleaned, kept = Cleaned(Readings(), Readings()), False
    for start, end in pairwise(edges):
        piece = joined[start:end]
        continues = start == 0 and sensor.settled
        kept = continues or _has_settled(piece)
        if kept:
            sensor, cleaned = _keep(sensor, cleaned, piece, None if continues else limit)
    piece = joined[edges[-2] :]
    first_recent = min(
        int(np.searchsorted(piece.times_s, piece.times_s[-1] - _SETTLED_S)), max(len(piece) - _SETTLED_READINGS, 0)
    )
    day_range = float(np.ptp(np.append(cleaned.sizes.values, before))) if len(cleaned.sizes) else 0.0
    ranges = (*sensor.ranges, day_range)[-_REMEMBERED_DAYS:] if day_range else sensor.ranges
    return replace(sensor, ranges=ranges, recent=piece[first_recent:], settled=kept), cleaned


@dataclass(frozen=True)
class _Limit:
    """The largest change that a plant can make in a given time."""

    day_range: float
    jitter: float

    @classmethod
    def of(cls, ranges: tuple[float, ...], readings: Readings) -> "_Limit":
        # Yesterday counts in full, because thirst deepens the cycle from one day to the next.
        day_range = max(float(np.quantile(ranges, _USUAL_RANGE_QUANTILE)), ranges[-1]) if ranges else 0.0
        if len(ranges) < _RANGE_DAYS and len(hourly := readings.hourly()) > _SETTLED_READINGS:
            day_range = max(day_range, _STEPS_PER_RANGE * float(np.median(np.abs(np.diff(hourly.values)))))
        bends = np.abs(np.diff(readings.values, 2))
        jitter = _JITTER_PER_BEND * float(np.median(bends)) if len(bends) >= _LEAST_BENDS else 0.0
        return cls(day_range or np.inf, jitter)

    def within(self, seconds: Floats | float) -> Floats:
        day_ranges = _AT_ONCE + _PER_HOUR * np.minimum(seconds / HOUR_S, _FAST_HOURS) + seconds / DAY_S
        return np.asarray(self.day_range * day_ranges + self.jitter)


def _impossible_steps(readings: Readings, limit: _Limit) -> NDArray[np.bool_]:
    """For each step from one reading to the next, whether no plant could have made it."""
    steps, allowed = np.diff(readings.values), limit.within(np.diff(readings.times_s))
    sudden = np.abs(steps) > allowed
    # A jump often starts or ends with a smaller step.
    beside = np.append(sudden[1:], False)[: len(steps)] | np.append(False, sudden[:-1])[: len(steps)]
    sudden |= beside & (np.abs(steps) > _BESIDE_JUMP_SHARE * allowed)
    # A logger that smooths turns a jump into a ramp, which only shows over an hour.
    path = np.append(0, np.cumsum(np.where(sudden, 0, steps)))
    hour_ago = np.searchsorted(readings.times_s, readings.times_s - HOUR_S)
    for end in np.flatnonzero(np.abs(path - path[hour_ago]) > limit.within(HOUR_S)):
        sudden[hour_ago[end] : end] = True
    return np.asarray(sudden)


def _has_settled(piece: Readings) -> bool:
    lasts = len(piece) >= _SETTLED_READINGS and np.ptp(piece.times_s) >= _SETTLED_S
    return bool(lasts and np.ptp(piece.values) > 0)


def _keep(
    sensor: SensorMemory, cleaned: Cleaned, piece: Readings, limit: _Limit | None
) -> tuple[SensorMemory, Cleaned]:
    """Adds a piece to `cleaned`. Without a `limit` it is known to follow on."""
    if sensor.last_good:
        piece = piece[piece.times_s > sensor.last_good[0]]
    if not len(piece):
        return sensor, cleaned
    if limit and sensor.last_good:
        (last_s, last_size), time_s = sensor.last_good, float(piece.times_s[0])
        offset = last_size - float(piece.values[0])
        allowed = float(limit.within(time_s - last_s))
        if not -allowed <= sensor.offset - offset <= _SWELLING_FACTOR * allowed:
            ended_s, former = sensor.former_offset or (-np.inf, 0.0)
            moved_since = float(limit.within(min(time_s - ended_s, DAY_S)))
            near_former = abs(former - offset) <= min(moved_since, _RETURN_SHARE * abs(former - sensor.offset))
            if near_former and time_s - ended_s <= _RETURNS_WITHIN_S:
                offset = former
            elif time_s - last_s > _MAX_BRIDGED_S:
                cleaned = replace(cleaned, breaks_s=(*cleaned.breaks_s, time_s))
            sensor = replace(sensor, offset=offset, former_offset=(last_s, sensor.offset))
            cleaned = replace(cleaned, jumps_s=(*cleaned.jumps_s, time_s))
    sizes = Readings(piece.times_s, piece.values + sensor.offset)
    sensor = replace(sensor, last_good=(float(sizes.times_s[-1]), float(sizes.values[-1])))
    return sensor, replace(cleaned, sizes=cleaned.sizes + sizes, as_read=cleaned.as_read + piece)
