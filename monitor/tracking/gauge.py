"""The size of a bunch's median berry, which does not jump when berries come and go.

Each berry's axes are remembered against the bunch's index, so a hidden berry goes on growing with the rest. The median
of those offsets says what the index's zero is in pixels. It may only creep, so every quick change is the index's.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from monitor.measure.berries import Berries
from monitor.readings import Floats
from monitor.tracking.bunch import BunchReading
from monitor.values import Array, join_rows, take_rows

_REMEMBERED_H = 10 * 24  # a hidden berry's weight fades over the second half of this
_OWN_MEMORY_H = 48  # the time constant over which a berry's offsets are averaged
_LEAST_WEIGHT = 0.05  # of a berry that was seen in few of the photos; it may be no berry
_KNOWN_SHARE = 0.25  # of the most sightings that any berry has; from here on a berry has full weight
_CREEP_PCT_PER_H = 0.04  # of a width. A green berry grows as fast, so no photo shows a step
_LONGEST_CREEP_H = 24  # a longer gap allows no more creep
_SETTLING_H = 48  # for so long a segment's zero may still be set afresh,
_SETTLING_RATIO = 3  # by a photo with this many times the berries of the one that set it
_MIDDLE = np.linspace(0.35, 0.65, 7)  # quantiles, whose mean is a median that one berry cannot flip


@dataclass(frozen=True)
class KnownBerries:
    """Each remembered berry's size against the index, in order of identity."""

    identities: Array = field(default_factory=lambda: np.empty(0, np.int64))
    offsets: Array = field(default_factory=lambda: np.empty((0, 2)))  # ln of width and length at an index of 0
    sightings: Array = field(default_factory=lambda: np.empty(0))  # older ones count less
    seen_h: Array = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Gauge:
    """What turns one bunch's index into the size of its median berry, within one segment."""

    segment: int = -1
    known: KnownBerries = field(default_factory=KnownBerries)
    zero: tuple[float, ...] = ()  # ln of the median width, length and cube root of the volume, at an index of 0
    started_h: float = 0.0
    started_with: int = 0  # berries
    time_h: float = 0.0
    unscaled_pct: float = 0.0  # see `GaugeReading`
    last_scaled: tuple[float, float] | None = None  # the magnification by the berries and by the scale, in 100 ln(area)
    moved: bool = False  # since the scale was last seen


@dataclass(frozen=True)
class GaugeReading:
    """The median berry's size in pixels, with movement, drift and the light's bias taken out as in the index."""

    width_px: float
    length_px: float
    volume_px3: float
    unscaled_pct: float  # of area: the movement within this segment that no ball or marker shared


def advance_gauge(
    gauge: Gauge, time_h: float, reading: BunchReading, berries: Berries, identities: NDArray[np.int64]
) -> Gauge:
    """The gauge after a photo. `reading` must have an index, and `berries` are those behind it."""
    assert reading.index_pct is not None and reading.correction_pct is not None
    if gauge.segment != reading.segment:
        gauge = Gauge(reading.segment, started_h=time_h, time_h=time_h)
    axes_px = np.column_stack([berries.minor_px, berries.major_px])
    offsets = np.log(axes_px) - (reading.index_pct + reading.correction_pct) / 200
    known = _learn(gauge.known, identities, offsets, time_h)
    zero = _median_berry(known, time_h)
    outnumbered = len(identities) >= _SETTLING_RATIO * gauge.started_with
    if outnumbered and time_h - gauge.started_h <= _SETTLING_H:
        gauge = replace(gauge, started_with=len(identities))
    else:
        max_creep = _CREEP_PCT_PER_H / 100 * min(time_h - gauge.time_h, _LONGEST_CREEP_H)
        zero = np.clip(zero, np.subtract(gauge.zero, max_creep), np.add(gauge.zero, max_creep))
    return replace(gauge, known=known, zero=tuple(zero.tolist()), time_h=time_h)


def follow_scale(gauge: Gauge, reading: BunchReading, mm_per_px: float, moved: bool) -> Gauge:
    """Adds to `unscaled_pct` the part of a movement that the ball or marker did not share.

    Only changes of `mm_per_px` count, so it may be in any unit.
    """
    berries_pct = (reading.correction_pct or 0) - (reading.light_bias_pct or 0)
    scale_pct = -200 * math.log(mm_per_px)
    unscaled_pct = gauge.unscaled_pct
    if gauge.last_scaled and (moved or gauge.moved):
        moved_pct, shared_pct = berries_pct - gauge.last_scaled[0], scale_pct - gauge.last_scaled[1]
        # Kept between none and all of the movement: beyond these, the scale itself was changed.
        unscaled_pct += sorted([0, moved_pct - shared_pct, moved_pct])[1]
    return replace(gauge, unscaled_pct=unscaled_pct, last_scaled=(berries_pct, scale_pct), moved=False)


def read_gauge(gauge: Gauge, index_pct: float) -> GaugeReading:
    width_px, length_px, root_px = (math.exp(zero + index_pct / 200) for zero in gauge.zero)
    return GaugeReading(width_px, length_px, math.pi / 6 * root_px**3, gauge.unscaled_pct)


def _learn(known: KnownBerries, identities: NDArray[np.int64], offsets: Floats, time_h: float) -> KnownBerries:
    """Averages a photo's (N, 2) offsets into the known ones, and forgets berries that have long been hidden."""
    new = ~np.isin(identities, known.identities)
    count = new.sum()
    newcomers = KnownBerries(identities[new], offsets[new], sightings=np.zeros(count), seen_h=np.full(count, time_h))
    known = join_rows(known, newcomers)
    known = take_rows(known, np.argsort(known.identities))  # a copy, so it may be written to
    rows = np.searchsorted(known.identities, identities)
    known.sightings[rows] = 1 + known.sightings[rows] * np.exp((known.seen_h[rows] - time_h) / _OWN_MEMORY_H)
    known.offsets[rows] += (offsets - known.offsets[rows]) / known.sightings[rows, None]
    known.seen_h[rows] = time_h
    return take_rows(known, time_h - known.seen_h < _REMEMBERED_H)


def _median_berry(known: KnownBerries, time_h: float) -> Floats:
    """The weighted median offsets of width, length and the volume's cube root, as in `Gauge.zero`."""
    weight = np.clip(known.sightings / (_KNOWN_SHARE * known.sightings.max()), _LEAST_WEIGHT, 1)
    weight *= np.minimum(2 - 2 * (time_h - known.seen_h) / _REMEMBERED_H, 1)
    medians = []
    for values in (*known.offsets.T, known.offsets @ [2 / 3, 1 / 3]):
        order = np.argsort(values)
        shares = (np.cumsum(weight[order]) - weight[order] / 2) / weight.sum()
        medians.append(np.interp(_MIDDLE, shares, values[order]).mean())
    return np.array(medians)
