"""Finds a known layout of berries again in a new photo, or says that it is not there.

Points are complex numbers x + iy, which makes a shift, turn and zoom one multiplication and one addition.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import bdtrc

from monitor.values import median, take_rows

Points = NDArray[np.complex128]

FEW_BERRIES = 3  # so few form no pattern that could be told from chance

# What counts as a match
_RADII = np.array([0.03, 0.06, 0.12, 0.2, 0.3])  # berry diameters; matches are counted within each of these
_SIZE_TOLERANCE = 0.12  # ln(diameter), about the growth that the whole bunch shares
_FEW_SIZE_TOLERANCE = 3 * _SIZE_TOLERANCE  # the same where there are too few berries to show that growth
_FEW_MAX_SWAY = 0.8  # diameters that so few berries may move between two photos

# What counts as better than chance
_MAX_CHANCE = 2e-3  # expected number of unrelated layouts that would fit as well
_MAX_HIT_CHANCE = 0.9  # cap on the probability that one unrelated berry matches
_REFINING_TRIES = 10  # refining slides towards whatever fits, so it counts as this many tries
_PLAINLY_STILL_SHARE = 0.7  # of the berries; if more match where they were, no motion is searched for

# The search for a motion
_ANCHORS = 12  # seen berries, each of which proposes motions together with a neighbour
_NEIGHBOURS = 7  # of each known berry, tried as that neighbour
_PROBES = 32  # seen berries on which each proposal is scored
_PROBE_WIDTH = 0.2  # diameters; the width of the score's bell curve
_BEST_PROPOSALS = 8  # only so many are refined
_REFINING_ROUNDS = 8  # at most
_MAX_TURN_RAD = np.radians(45)
_MAX_ZOOM = 2.5  # times, in or out
_ZOOM_PER_GROWTH = 0.75  # the ln(zoom) expected for each unit of growth in ln(diameter)
_ZOOM_TOLERANCE = 0.15  # ln(zoom), about that expectation
_ZOOM_TOLERANCE_PER_GROWTH = 0.5  # added to it for each unit of growth

# The robust fit
_FITTING_ROUNDS = 4
_HALF_WEIGHT_RESIDUALS = 3  # median residuals; a pair this far off counts half


def _xy(points: Points) -> NDArray[np.float64]:
    return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True)
class Layout:
    """The positions and sizes of N berries."""

    centres_px: Points
    diameters_px: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.centres_px)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(_xy(self.centres_px))

    def nearest(self, points: Points, rank: int = 1) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The distance from each point to its `rank`th nearest berry, in that berry's diameters, and the berry."""
        distance_px, berry = self._tree.query(_xy(points), [rank])
        return distance_px[..., 0] / self.diameters_px[berry[..., 0]], berry[..., 0]

    def neighbours(self, count: int) -> NDArray[np.intp]:
        """(N, up to `count`): each berry's nearest others."""
        return np.asarray(self._tree.query(_xy(self.centres_px), list(range(2, min(count + 1, len(self)) + 1)))[1])


@dataclass(frozen=True)
class Motion:
    """Takes a known position z to zoom * z + shift; the argument of `zoom` is the turn."""

    zoom: complex = 1 + 0j
    shift_px: complex = 0j

    def apply(self, points: Points) -> Points:
        return self.zoom * points + self.shift_px

    def undo(self, points: Points) -> Points:
        return (points - self.shift_px) / self.zoom


def fit_motion(before: Points, after: Points) -> tuple[Motion, float]:
    """The robust least-squares motion between paired points, and the standard error of ln(zoom)."""
    if len(before) <= FEW_BERRIES:
        return Motion(shift_px=complex(np.mean(after - before))), np.inf
    weight = np.ones(len(before))
    for _ in range(_FITTING_ROUNDS):
        from_middle = before - np.average(before, weights=weight)
        spread = np.sum(weight * np.abs(from_middle) ** 2) + 1e-9
        zoom = np.sum(weight * after * from_middle.conj()) / spread
        motion = Motion(complex(zoom), complex(np.average(after - zoom * before, weights=weight)))
        residual = np.abs(after - motion.apply(before))
        median_residual = median(residual) + 1e-9
        weight = 1 / (1 + (residual / (_HALF_WEIGHT_RESIDUALS * median_residual)) ** 4)
    return motion, float(median_residual / np.sqrt(spread) / abs(zoom))


def align(known: Layout, seen: Layout) -> Motion | None:
    """The motion that lays the known berries on the seen ones; None if no motion does so better than chance."""
    if not len(known) or not len(seen):
        return None
    still = _refine(known, seen, Motion())
    if min(len(known), len(seen)) <= FEW_BERRIES:
        return _align_few(known, seen, still)
    refined_chance, share = _chance(known, seen, still, free_points=2)
    still_chance = min(_REFINING_TRIES * refined_chance, _chance(known, seen, Motion(), free_points=0)[0])
    if still_chance < _MAX_CHANCE**2 and share > _PLAINLY_STILL_SHARE:
        return still
    proposals, tried = _propose(known, seen)
    best, best_chance = still, still_chance
    for proposal in proposals:
        motion = _refine(known, seen, proposal)
        chance = tried * _chance(known, seen, motion, free_points=2)[0]
        if chance < best_chance:
            best, best_chance = motion, chance
    return best if best_chance < _MAX_CHANCE else None


def _align_few(known: Layout, seen: Layout, still: Motion) -> Motion | None:
    """Aligns berries that are too few to form a pattern. Only a sway of less than a berry can be followed."""
    distance, berry = known.nearest(seen.centres_px)
    alike = np.abs(np.log(seen.diameters_px / known.diameters_px[berry])) < _FEW_SIZE_TOLERANCE
    near = alike & (distance < (_FEW_MAX_SWAY if len(known) <= FEW_BERRIES else _RADII[-1]))
    if near.sum() <= min(len(known), len(seen)) / 2:
        return None
    if len(_matches(known, seen, still)[0]):
        return still
    return fit_motion(known.centres_px[berry[near]], seen.centres_px[near])[0]


def _matches(known: Layout, seen: Layout, motion: Motion) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The berries that the motion lays on each other, one to one: known rows, seen rows and distances in diameters."""
    distance, berry = known.nearest(motion.undo(seen.centres_px))
    close = np.flatnonzero(distance < _RADII[-1])
    if len(close):
        close = close[np.argsort(distance[close])]
        close = close[np.unique(berry[close], return_index=True)[1]]
        growth = np.log(seen.diameters_px[close] / known.diameters_px[berry[close]])
        close = close[np.abs(growth - median(growth)) < _SIZE_TOLERANCE]
    return berry[close], close, distance[close]


def _refine(known: Layout, seen: Layout, motion: Motion) -> Motion:
    """Matches berries and fits the motion to them in turn, until no more match."""
    paired = 0
    for _ in range(_REFINING_ROUNDS):
        before, after, _ = _matches(known, seen, motion)
        if len(before) <= paired:
            break
        paired = len(before)
        if paired > FEW_BERRIES or motion.zoom == 1:
            motion = fit_motion(known.centres_px[before], seen.centres_px[after])[0]
    return motion


def _chance(known: Layout, seen: Layout, motion: Motion, free_points: int) -> tuple[float, float]:
    """How likely so many matches are between unrelated bunches, and the share of berries that match.

    `free_points` matches do not count, since the motion was fitted to them. Nor do seen berries that land outside
    the known bunch: they may belong to another one.
    """
    distance = _matches(known, seen, motion)[2]
    inside = int(np.sum(known.nearest(motion.undo(seen.centres_px))[0] < 1))
    if len(distance) <= free_points:
        return 1.0, 0.0
    # A disc that reaches a berry's third neighbour holds three others: that gives the density of centres.
    third_neighbour = median(known.nearest(known.centres_px, rank=4)[0])
    hit_chance = np.minimum(3 * (_RADII / third_neighbour) ** 2, _MAX_HIT_CHANCE)
    hits = np.sum(distance[:, None] < _RADII, axis=0)
    # The binomial probability of at least so many hits, for each radius. Taking the best radius counts as more tries.
    chance = bdtrc(np.maximum(hits - free_points, 0) - 1, inside - free_points, hit_chance)
    return float(chance.min() * len(_RADII)), len(distance) / min(len(known), len(seen))


def _propose(known: Layout, seen: Layout) -> tuple[list[Motion], int]:
    """Lays a few pairs of seen neighbours on every pair of known ones. Gives the best motions and the number tried."""
    anchors = _spread_over(seen, _ANCHORS)
    partners = seen.neighbours(3)[anchors, -1]
    neighbours = known.neighbours(_NEIGHBOURS)
    first, second = np.repeat(np.arange(len(known)), neighbours.shape[1]), neighbours.ravel()
    seen_spans = seen.centres_px[partners] - seen.centres_px[anchors]
    known_spans = known.centres_px[second] - known.centres_px[first]
    zoom = seen_spans[:, None] / (known_spans + 1e-9)  # (seen pairs, known pairs), as are the arrays below
    shift = seen.centres_px[anchors, None] - zoom * known.centres_px[first]
    log_zoom = np.log(np.abs(zoom) + 1e-9)
    growth = np.log(seen.diameters_px[anchors, None] / known.diameters_px[first])
    partner_growth = np.log(seen.diameters_px[partners, None] / known.diameters_px[second])
    zoom_tolerance = _ZOOM_TOLERANCE + _ZOOM_TOLERANCE_PER_GROWTH * np.abs(growth)
    plausible = (
        (np.abs(np.angle(zoom)) < _MAX_TURN_RAD)
        & (np.abs(log_zoom) < np.log(_MAX_ZOOM))
        & (np.abs(partner_growth - growth) < _SIZE_TOLERANCE)
        # Berries may outgrow their spacing, but a layout does not zoom while its berries stay the same.
        & (np.abs(log_zoom - _ZOOM_PER_GROWTH * growth) < zoom_tolerance)
    )
    zoom, shift, growth = zoom[plausible], shift[plausible], growth[plausible]
    if not len(zoom):
        return [], 0
    probes = take_rows(seen, _spread_over(seen, _PROBES))
    distance, berry = known.nearest((probes.centres_px - shift[:, None]) / zoom[:, None])
    size_residual = np.log(probes.diameters_px / known.diameters_px[berry]) - growth[:, None]
    score = np.exp(-((distance / _PROBE_WIDTH) ** 2) - (size_residual / _SIZE_TOLERANCE) ** 2).sum(axis=1)
    best = np.argsort(-score)[:_BEST_PROPOSALS]
    return [Motion(complex(zoom[k]), complex(shift[k])) for k in best], len(zoom)


def _spread_over(layout: Layout, count: int) -> NDArray[np.intp]:
    """Up to `count` berries, evenly from left to right."""
    picks = np.linspace(0, len(layout) - 1, min(count, len(layout))).astype(np.intp)
    return np.argsort(layout.centres_px.real)[picks]
