"""Keeps each berry's identity from photo to photo, knowing only the past."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from monitor.measure.berries import Berries
from monitor.tracking.alignment import Layout, Motion, Points, align, fit_motion
from monitor.values import Array, join_rows, median, take_rows

NO_IDENTITY = -1
MAX_TRACKS = 1000
_MEMORY_H = 30 * 24  # the longest that a well-known berry is waited for
_FIRST_MEMORY_H = 24  # one seen once was probably no berry; the wait grows with the square of the sightings
_MAX_COUNTED_GAP_H = 3  # while no photos come, berries are not hidden
_POSITION_SD = 0.07  # in diameters; at least this, and more when the photo's own pairs scatter more
_SIZE_SD = 0.04  # in ln(diameter)
_MAX_DISTANCE = 0.5
_GATE_SD = 4.0
_REGULAR_SIGHTINGS, _REGULAR_H_PER_SIGHTING = 2, 4  # a hidden berry needs so many, and one more for so many hours
_CLOSE_DISTANCE = 0.3
_PAIRING_ROUNDS = 6
_POSITION_SD_PER_MEDIAN, _SIZE_SD_PER_MEDIAN = 1.5, 2
_DOUBT_DOUBLES_H = 48  # in variance, while a berry is hidden
_UNTRUSTED_DOUBT = 1.8
_UNTRUSTED_BELIEF = 0.3  # how far a doubtful ellipse moves its track
_WELL_KNOWN_SIGHTINGS = 20
_BEND_REACH = 1.5  # in diameters: neighbours this close move together


@dataclass(frozen=True)
class Tracks:
    """Every berry remembered, hidden ones too, as of the latest photo."""

    identities: Array
    centres_px: Array  # x + iy
    diameters_px: Array
    trusted: Array  # whether the last sighting was
    sightings: Array
    hidden_h: Array

    @classmethod
    def start(cls, berries: Berries, first_identity: int) -> Self:
        seen, count = layout_of(berries), len(berries)
        identities = first_identity + np.arange(count)
        return cls(identities, seen.centres_px, seen.diameters_px, berries.trusted, np.ones(count), np.zeros(count))


@dataclass(frozen=True)
class Recognition:
    """How a photo's berries relate to the tracks."""

    track_rows: NDArray[np.intp]  # paired with `berry_rows`
    berry_rows: NDArray[np.intp]
    expected: Layout  # where every track should be now, carried along by its neighbours
    motion: Motion  # of the bunch as a whole
    travel: float  # of the typical berry, in diameters
    spacing_step_pct: float  # 100 ln of the area that the centres span, against the last photo
    spacing_sd_pct: float  # infinite when too few berries were seen in both
    size_step_pct: float  # the same for the typical berry's own area


def layout_of(berries: Berries) -> Layout:
    return Layout(berries.x_px + 1j * berries.y_px, np.sqrt(berries.major_px * berries.minor_px))


def recognise(tracks: Tracks, berries: Berries) -> Recognition | None:
    """Pairs berries with tracks; None if the photo does not show the bunch as it is remembered."""
    known, seen = Layout(tracks.centres_px, tracks.diameters_px), layout_of(berries)
    # Berries that are often seen make the pattern; the rest would only raise the chance of coincidences.
    regulars = (tracks.hidden_h == 0) | (
        tracks.sightings > tracks.hidden_h / _REGULAR_H_PER_SIGHTING + _REGULAR_SIGHTINGS
    )
    motion = align(take_rows(known, regulars & tracks.trusted), take_rows(seen, berries.trusted))
    motion = motion or align(take_rows(known, regulars), seen)
    if motion is None:
        return None
    expected, rows, columns = _settle(tracks, Layout(motion.apply(known.centres_px), known.diameters_px), berries)
    if not len(rows):
        return None

    firm = (tracks.hidden_h[rows] == 0) & tracks.trusted[rows] & berries.trusted[columns]
    before, after = (rows[firm], columns[firm]) if firm.any() else (rows, columns)
    motion, zoom_sd = fit_motion(known.centres_px[before], seen.centres_px[after])
    return Recognition(
        rows,
        columns,
        expected,
        motion,
        travel=median(np.abs(seen.centres_px[after] - known.centres_px[before]) / seen.diameters_px[after]),
        spacing_step_pct=float(200 * np.log(abs(motion.zoom))),
        spacing_sd_pct=200 * zoom_sd if firm.any() else np.inf,
        size_step_pct=float(200 * median(np.log(seen.diameters_px[after] / known.diameters_px[before]))),
    )


def _settle(tracks: Tracks, moved: Layout, berries: Berries) -> tuple[Layout, NDArray[np.intp], NDArray[np.intp]]:
    """Pairs what it can, bends the layout towards those pairs, and pairs again until no more come."""
    seen = layout_of(berries)
    distance, nearest = moved.nearest(seen.centres_px)
    close = _prefer(distance <= max(_CLOSE_DISTANCE, distance.min()), berries.trusted & tracks.trusted[nearest])
    growth = median(seen.diameters_px[close] / moved.diameters_px[nearest[close]])
    expected = Layout(moved.centres_px, moved.diameters_px * growth)
    position_sd, size_sd, paired = median(distance[close]), 0.0, 0
    for _ in range(_PAIRING_ROUNDS):
        rows, columns = _pair(tracks, expected, berries, max(position_sd, _POSITION_SD), max(size_sd, _SIZE_SD))
        if len(rows) <= paired:
            break
        paired = len(rows)
        sure = _prefer(np.ones(paired, bool), tracks.trusted[rows] & berries.trusted[columns])
        guides, found = rows[sure], take_rows(seen, columns[sure])
        centres = moved.centres_px + _bend(expected, moved.centres_px, guides, found.centres_px)
        change = np.log(found.diameters_px / moved.diameters_px[guides])
        expected = Layout(centres, moved.diameters_px * np.exp(median(change)))
        position_sd = _POSITION_SD_PER_MEDIAN * float(
            median(np.abs(found.centres_px - centres[guides]) / found.diameters_px)
        )
        size_sd = _SIZE_SD_PER_MEDIAN * median(np.abs(change - median(change)))
    return expected, rows, columns


def _prefer(chosen: NDArray[np.bool_], trusted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Doubtful ellipses only get a say where there is no trusted one."""
    return chosen & trusted if (chosen & trusted).any() else chosen


def _pair(
    tracks: Tracks, expected: Layout, berries: Berries, position_sd: float, size_sd: float
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The likeliest one-to-one pairing, in which anything may stay single."""
    seen = layout_of(berries)
    # A seedless berry among full-sized ones is pushed about, and mismeasured, by as many pixels as they are.
    yardstick_px = np.maximum(expected.diameters_px, median(seen.diameters_px))[:, None]
    distance = np.abs(expected.centres_px[:, None] - seen.centres_px) / yardstick_px
    size_miss = np.log(seen.diameters_px / expected.diameters_px[:, None]) / size_sd
    size_miss *= np.sqrt(expected.diameters_px[:, None] / yardstick_px)
    doubt = np.sqrt(1 + tracks.hidden_h / _DOUBT_DOUBLES_H)[:, None]
    doubt = doubt * np.where(tracks.trusted[:, None] & berries.trusted, 1, _UNTRUSTED_DOUBT)
    squared_miss = ((distance / position_sd) ** 2 + size_miss**2) / doubt**2
    nudged = (tracks.hidden_h == 0)[:, None] & (np.abs(size_miss) < 1)  # by its neighbours, since the last photo
    allowed = ((squared_miss < _GATE_SD**2) | nudged) & (distance < _MAX_DISTANCE)
    # Of two tracks that fit, the surer and better known one gets the berry, so a chance duplicate dies out.
    odds = np.log(np.minimum(tracks.sightings, _WELL_KNOWN_SIGHTINGS))[:, None] - 2 * np.log(doubt)
    gain = np.where(allowed, np.maximum(_GATE_SD**2 - squared_miss + 2 * odds, 0) + 1 - distance, 0)
    rows, columns = linear_sum_assignment(gain, maximize=True)
    return rows[allowed[rows, columns]], columns[allowed[rows, columns]]


def _bend(expected: Layout, points: Points, rows: NDArray[np.intp], seen_px: Points) -> Points:
    """Each track's share of its paired neighbours' offsets. Its own is left out, so a wrong pair cannot hold itself."""
    reach_px = _BEND_REACH * median(expected.diameters_px)
    weight = 1 / (1 + (np.abs(points[:, None] - points[rows]) / reach_px) ** 2) ** 3
    weight[rows, np.arange(len(rows))] = 0
    return np.asarray(weight @ (seen_px - points[rows]) / (weight.sum(axis=1) + 1e-3))


def advance_tracks(tracks: Tracks, found: Recognition, berries: Berries, newcomers: Tracks, elapsed_h: float) -> Tracks:
    """The tracks after a photo: paired ones where they were seen, hidden ones carried along, stale ones dropped."""
    rows, seen = found.track_rows, layout_of(berries[found.berry_rows])
    centres, diameters = found.expected.centres_px.copy(), found.expected.diameters_px.copy()
    trusted, sightings = tracks.trusted.copy(), tracks.sightings.copy()
    hidden_h = tracks.hidden_h + np.clip(elapsed_h, 1e-3, _MAX_COUNTED_GAP_H)
    trusted[rows] = berries.trusted[found.berry_rows]
    belief = np.where(trusted[rows], 1, _UNTRUSTED_BELIEF)
    centres[rows] += belief * (seen.centres_px - centres[rows])
    diameters[rows] += belief * (seen.diameters_px - diameters[rows])
    sightings[rows] += 1
    hidden_h[rows] = 0
    joined = join_rows(Tracks(tracks.identities, centres, diameters, trusted, sightings, hidden_h), newcomers)
    staleness = joined.hidden_h / np.minimum(joined.sightings**2 * _FIRST_MEMORY_H, _MEMORY_H)
    kept = np.argsort(staleness, kind="stable")[: max(MAX_TRACKS, len(berries))]
    return take_rows(joined, np.sort(kept[staleness[kept] < 1]))
