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
MAX_TRACKS = 1000  # for one bunch, which bounds its state

# How long a hidden berry is remembered
_MEMORY_H = 30 * 24  # the longest that a well-known berry is waited for
_FIRST_MEMORY_H = 24  # one seen once was probably no berry; the wait grows with the square of the sightings
_MAX_COUNTED_GAP_H = 3  # while no photos come, berries are not hidden
_REGULAR_SIGHTINGS = 2  # a hidden berry helps to align a photo if it was seen more often than this,
_REGULAR_H_PER_SIGHTING = 4  # and once more for each so many hours that it has been hidden

# How far a berry may be from what its track expects
_LEAST_POSITION_SD = 0.07  # diameters
_LEAST_SIZE_SD = 0.04  # ln(diameter)
_POSITION_SD_PER_MEDIAN = 1.5  # times the median residual of the photo's own pairs, where that is more
_SIZE_SD_PER_MEDIAN = 2  # likewise
_VARIANCE_DOUBLES_H = 48  # while a berry is hidden
_UNTRUSTED_SD_FACTOR = 1.8  # where the berry or the track's last sighting is untrusted
_GATE_SD = 4.0  # standard deviations, position and size together
_MAX_DISTANCE = 0.5  # diameters, whatever the standard deviations

# Pairing
_CLOSE_DISTANCE = 0.3  # diameters; berries this near a track give the first guess of growth and scatter
_PAIRING_ROUNDS = 6  # at most
_WELL_KNOWN_SIGHTINGS = 20  # more give a track no further advantage over a rival
_BEND_RADIUS = 1.5  # diameters: neighbours this close move together
_UNTRUSTED_GAIN = 0.3  # share of the way that a track moves towards an untrusted ellipse


@dataclass(frozen=True)
class Tracks:
    """Every berry remembered, hidden ones too, as of the latest photo."""

    identities: Array
    centres_px: Array  # x + iy
    diameters_px: Array
    trusted: Array  # at the last sighting
    sightings: Array  # photos that showed it
    hidden_h: Array

    @classmethod
    def start(cls, berries: Berries, first_identity: int) -> Self:
        seen, count = layout_of(berries), len(berries)
        identities = first_identity + np.arange(count)
        return cls(
            identities=identities,
            centres_px=seen.centres_px,
            diameters_px=seen.diameters_px,
            trusted=berries.trusted,
            sightings=np.ones(count),
            hidden_h=np.zeros(count),
        )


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
    sightings_needed = tracks.hidden_h / _REGULAR_H_PER_SIGHTING + _REGULAR_SIGHTINGS
    regulars = (tracks.hidden_h == 0) | (tracks.sightings > sightings_needed)
    motion = align(take_rows(known, regulars & tracks.trusted), take_rows(seen, berries.trusted))
    motion = motion or align(take_rows(known, regulars), seen)
    if motion is None:
        return None
    moved = Layout(motion.apply(known.centres_px), known.diameters_px)
    expected, track_rows, berry_rows = _pair_and_bend(tracks, moved, berries)
    if not len(track_rows):
        return None

    # The motion since the last photo is measured on the berries that were trusted in both.
    in_both = (tracks.hidden_h[track_rows] == 0) & tracks.trusted[track_rows] & berries.trusted[berry_rows]
    before, after = (track_rows[in_both], berry_rows[in_both]) if in_both.any() else (track_rows, berry_rows)
    motion, zoom_sd = fit_motion(known.centres_px[before], seen.centres_px[after])
    return Recognition(
        track_rows=track_rows,
        berry_rows=berry_rows,
        expected=expected,
        motion=motion,
        travel=median(np.abs(seen.centres_px[after] - known.centres_px[before]) / seen.diameters_px[after]),
        spacing_step_pct=float(200 * np.log(abs(motion.zoom))),
        spacing_sd_pct=200 * zoom_sd if in_both.any() else np.inf,
        size_step_pct=float(200 * median(np.log(seen.diameters_px[after] / known.diameters_px[before]))),
    )


def _pair_and_bend(
    tracks: Tracks, moved: Layout, berries: Berries
) -> tuple[Layout, NDArray[np.intp], NDArray[np.intp]]:
    """Pairs what it can, bends the layout towards those pairs, and pairs again until no more come.

    `moved` is the tracks after the whole bunch's motion. Gives the bent layout, and the pairs' track and berry rows.
    """
    seen = layout_of(berries)
    distance, nearest = moved.nearest(seen.centres_px)
    close = distance <= max(_CLOSE_DISTANCE, distance.min())
    close = _prefer_trusted(close, berries.trusted & tracks.trusted[nearest])
    growth = median(seen.diameters_px[close] / moved.diameters_px[nearest[close]])
    expected = Layout(moved.centres_px, moved.diameters_px * growth)
    position_sd, size_sd, paired = median(distance[close]), 0.0, 0
    for _ in range(_PAIRING_ROUNDS):
        position_sd, size_sd = max(position_sd, _LEAST_POSITION_SD), max(size_sd, _LEAST_SIZE_SD)
        track_rows, berry_rows = _pair(tracks, expected, berries, position_sd, size_sd)
        if len(track_rows) <= paired:
            break
        paired = len(track_rows)
        sure = _prefer_trusted(np.ones(paired, bool), tracks.trusted[track_rows] & berries.trusted[berry_rows])
        guides, found = track_rows[sure], take_rows(seen, berry_rows[sure])
        centres = moved.centres_px + _bend(expected, moved.centres_px, guides, found.centres_px)
        change = np.log(found.diameters_px / moved.diameters_px[guides])
        expected = Layout(centres, moved.diameters_px * np.exp(median(change)))
        position_sd = _POSITION_SD_PER_MEDIAN * median(np.abs(found.centres_px - centres[guides]) / found.diameters_px)
        size_sd = _SIZE_SD_PER_MEDIAN * median(np.abs(change - median(change)))
    return expected, track_rows, berry_rows


def _prefer_trusted(chosen: NDArray[np.bool_], trusted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The trusted among the chosen, or all the chosen if none of them is trusted."""
    return chosen & trusted if (chosen & trusted).any() else chosen


def _pair(
    tracks: Tracks, expected: Layout, berries: Berries, position_sd: float, size_sd: float
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The track and berry rows of the likeliest one-to-one pairing, in which anything may stay single.

    The matrices here are (tracks, berries).
    """
    seen = layout_of(berries)
    # A seedless berry among full-sized ones is pushed about, and mismeasured, by as many pixels as they are.
    unit_px = np.maximum(expected.diameters_px, median(seen.diameters_px))[:, None]
    distance = np.abs(expected.centres_px[:, None] - seen.centres_px) / unit_px
    size_z = np.log(seen.diameters_px / expected.diameters_px[:, None]) / size_sd
    size_z *= np.sqrt(expected.diameters_px[:, None] / unit_px)
    sd_factor = np.sqrt(1 + tracks.hidden_h / _VARIANCE_DOUBLES_H)[:, None]
    sd_factor = sd_factor * np.where(tracks.trusted[:, None] & berries.trusted, 1, _UNTRUSTED_SD_FACTOR)
    chi_squared = ((distance / position_sd) ** 2 + size_z**2) / sd_factor**2
    nudged = (tracks.hidden_h == 0)[:, None] & (np.abs(size_z) < 1)  # by its neighbours, since the last photo
    allowed = ((chi_squared < _GATE_SD**2) | nudged) & (distance < _MAX_DISTANCE)
    # Of two tracks that fit, the surer and better known one gets the berry, so a chance duplicate dies out.
    log_odds = np.log(np.minimum(tracks.sightings, _WELL_KNOWN_SIGHTINGS))[:, None] - 2 * np.log(sd_factor)
    score = np.where(allowed, np.maximum(_GATE_SD**2 - chi_squared + 2 * log_odds, 0) + 1 - distance, 0)
    track_rows, berry_rows = linear_sum_assignment(score, maximize=True)
    kept = allowed[track_rows, berry_rows]
    return track_rows[kept], berry_rows[kept]


def _bend(expected: Layout, points: Points, rows: NDArray[np.intp], seen_px: Points) -> Points:
    """How far to shift each of `points`: a weighted mean of how far its neighbours in `rows` were seen to be off.

    A point's own offset is left out, so that a wrong pair cannot confirm itself.
    """
    radius_px = _BEND_RADIUS * median(expected.diameters_px)
    weight = 1 / (1 + (np.abs(points[:, None] - points[rows]) / radius_px) ** 2) ** 3
    weight[rows, np.arange(len(rows))] = 0
    return np.asarray(weight @ (seen_px - points[rows]) / (weight.sum(axis=1) + 1e-3))


def advance_tracks(tracks: Tracks, found: Recognition, berries: Berries, newcomers: Tracks, elapsed_h: float) -> Tracks:
    """The tracks after a photo: paired ones where they were seen, hidden ones carried along, stale ones dropped."""
    rows, seen = found.track_rows, layout_of(berries[found.berry_rows])
    centres, diameters = found.expected.centres_px.copy(), found.expected.diameters_px.copy()
    trusted, sightings = tracks.trusted.copy(), tracks.sightings.copy()
    hidden_h = tracks.hidden_h + np.clip(elapsed_h, 1e-3, _MAX_COUNTED_GAP_H)
    trusted[rows] = berries.trusted[found.berry_rows]
    gain = np.where(trusted[rows], 1, _UNTRUSTED_GAIN)
    centres[rows] += gain * (seen.centres_px - centres[rows])
    diameters[rows] += gain * (seen.diameters_px - diameters[rows])
    sightings[rows] += 1
    hidden_h[rows] = 0
    joined = join_rows(Tracks(tracks.identities, centres, diameters, trusted, sightings, hidden_h), newcomers)
    staleness = joined.hidden_h / np.minimum(joined.sightings**2 * _FIRST_MEMORY_H, _MEMORY_H)
    kept = np.argsort(staleness, kind="stable")[: max(MAX_TRACKS, len(berries))]
    return take_rows(joined, np.sort(kept[staleness[kept] < 1]))
