"""Which fitted ellipses are berries, and which of those can be trusted."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from models.ellipses import Floats, distance_px, outline_points, radius_px, turns
from monitor.measure.berries import OK, SHADOW, STRAY, UNLIKE_A_BERRY
from monitor.measure.rim_fit import RayFit

CERTAIN_SCORE = 0.72
CERTAIN_FITNESS = 0.6
CERTAIN_EVIDENCE = 20
NEIGHBOUR_RADII = 4
LONE_SCORE, LONE_VISIBLE = 0.6, 0.9
USUAL_MEDIANS, USUAL_LOG_RADIUS = 2.5, 0.1  # how far a usual size lies from the median
SHADOW_SCORE = 0.88  # the detector is seldom this sure of a shadow
SHADOW_TINT = 0.2  # the most that the sky's light shifts the shares of red, green and blue, summed
TRUSTED_BELIEF = 0.7
TRUSTED_FITNESS = 0.3
TRUSTED_VISIBLE = 0.38
# An outline that is far less certain than the photo's others has probably taken a wrong edge.
TRUSTED_SD_MEDIANS = 4  # chosen on renders and on the real field photos
TRUSTED_AREA_SD_PCT = (10, 50)  # the limits on that, for a clear photo and for a hard one
LEAST_FOR_A_MEDIAN = 5  # berries; with fewer, the lower limit holds
TRUSTED_MISFIT = 0.05
SMALLEST_PX = 20
SAME_BERRY_SHARE = 0.7
CLIPPED_LEVEL = 250


def skin_samples(rgb: NDArray[np.uint8], ellipses: Floats) -> NDArray[np.uint8]:
    """Colours (N, 96, 3) from the middle of each berry."""
    points = np.concatenate([outline_points(ellipses, turns(24), stretch) for stretch in (0.2, 0.4, 0.55, 0.7)], axis=1)
    return _colours_at(rgb, points)


def _colours_at(rgb: NDArray[np.uint8], points: Floats) -> NDArray[np.uint8]:
    x, y = np.moveaxis(np.clip(np.rint(points), 0, np.array(rgb.shape[1::-1]) - 1).astype(int), -1, 0)
    return np.asarray(rgb[y, x])


def _are_shadows(rgb: NDArray[np.uint8], fits: RayFit, scores: Floats, skins: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """A berry's crisp shadow is as round as the berry, but it is the ground's own colour, and darker than the bunch."""
    if not len(scores):
        return np.zeros(0, bool)
    surest = scores >= min(SHADOW_SCORE, scores.max() - 0.03)
    centres, seen = fits.ellipses[:, None, :2], np.isfinite(fits.edge_points[..., 0])
    spokes = np.nan_to_num(fits.edge_points - centres)
    inside, outside = (_colours_at(rgb, centres + stretch * spokes) for stretch in (0.85, 1.15))
    darker_share = ((inside.mean(2) < 0.93 * outside.mean(2)) & seen).sum(1) / np.maximum(seen.sum(1), 1)
    skin, ground = ((side * seen[..., None]).sum(1) + 1 for side in (inside, outside))
    tint = np.abs(skin / skin.sum(1, keepdims=True) - ground / ground.sum(1, keepdims=True)).sum(1)
    brightness = np.quantile(skins.mean(2), 0.9, axis=1)
    # Where shadows overlap, part of the outline is no darker than its ground; such a one must be all the darker itself.
    dark = brightness < 0.8 * darker_share * np.median(brightness[surest])
    return np.asarray(~surest & (darker_share > 0.6) & dark & (tint < SHADOW_TINT))


def reasons(
    rgb: NDArray[np.uint8], fits: RayFit, scores: Floats, fitness: Floats, skins: NDArray[np.uint8]
) -> NDArray[np.str_]:
    """For each berry OK, or the first reason to doubt it."""
    outlines = outline_points(fits.ellipses, turns(32))
    outside_frame = ((outlines < 0) | (outlines > np.array(rgb.shape[1::-1]) - 1)).any(2).mean(1)
    hidden = fits.visible < TRUSTED_VISIBLE
    doubts = {
        STRAY: ~_pass_for_berries(fits, scores, fitness),
        "overexposed": (skins.min(2) >= CLIPPED_LEVEL).mean(1) > 0.4,
        "cut off": hidden & (outside_frame > 0.2),
        "hidden": hidden,
        "too small": 2 * radius_px(fits.ellipses) < SMALLEST_PX,
        UNLIKE_A_BERRY: scores + fits.evidence / 100 < TRUSTED_BELIEF,  # a crisp rim makes up for a low score
        SHADOW: _are_shadows(rgb, fits, scores, skins),
        "faint outline": fitness < TRUSTED_FITNESS,
        "irregular": fits.misfit > TRUSTED_MISFIT,
    }
    return np.select(list(doubts.values()), list(doubts), OK)


def are_uncertain(area_sd_pct: Floats, trusted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which of a photo's otherwise `trusted` berries state too large an error."""
    usual_sd_pct = np.median(area_sd_pct[trusted]) if trusted.sum() >= LEAST_FOR_A_MEDIAN else 0
    return np.asarray(trusted & (area_sd_pct > np.clip(TRUSTED_SD_MEDIANS * usual_sd_pct, *TRUSTED_AREA_SD_PCT)))


def _pass_for_berries(fits: RayFit, scores: Floats, fitness: Floats) -> NDArray[np.bool_]:
    """Those beside another berry that is of like size and beyond doubt, and loose ones of the photo's usual size.

    A stone or a gap between twigs can pass for a half-hidden berry, and a thumb for a whole one, but they are neither.
    """
    crisp = (fitness > CERTAIN_FITNESS) & (fits.evidence > CERTAIN_EVIDENCE)
    certain, radii_px = crisp & (scores > CERTAIN_SCORE), radius_px(fits.ellipses)
    if not certain.any():
        return certain
    apart_radii = cdist(fits.ellipses[:, :2], fits.ellipses[certain, :2]) / radii_px[certain]
    alike = np.abs(np.log(radii_px[:, None] / radii_px[certain])) < np.log(1.7)
    beside = alike & (apart_radii > 0.5) & (apart_radii < NEIGHBOUR_RADII)  # a second fit of itself is no company
    off_median = np.abs(np.log(radii_px / np.median(radii_px[certain])))
    usual = off_median < USUAL_MEDIANS * np.median(off_median[certain]) + USUAL_LOG_RADIUS
    whole = crisp & (scores > LONE_SCORE) & (fits.visible > LONE_VISIBLE)
    vouching = (usual | beside.any(1))[certain]
    return np.asarray(beside[:, vouching].any(1) | (usual & (certain | whole)))


def distinct(fits: RayFit, merit: Floats) -> NDArray[np.bool_]:
    """False for each fit that is a better one over again, or a patch of light or shade on it."""
    ellipses, radii_px = fits.ellipses, radius_px(fits.ellipses)
    rings = np.sqrt((np.arange(4) + 0.5) / 4)  # of equal area
    spots = np.concatenate([outline_points(ellipses, turns(16) + ring, ring) for ring in rings], axis=1)
    edge_counts = np.isfinite(fits.edge_points[..., 0]).sum(1)
    neighbours = KDTree(ellipses[:, :2])
    kept = np.ones(len(ellipses), bool)
    order = np.argsort(-merit, kind="stable")
    rank = np.argsort(order)
    for better in order:
        if not kept[better]:
            continue
        others = np.array(neighbours.query_ball_point(ellipses[better, :2], ellipses[better, 2]), int)
        others = others[kept[others] & (rank[others] > rank[better])]
        inside_it = (distance_px(ellipses[better], spots[others]) < 0).mean(1)
        holding_it = (distance_px(ellipses[others], spots[better]) < 0).mean(1)
        reach_px = (0.02 + 2 * fits.misfit[better]) * radii_px[better]
        on_its_edge = (np.abs(distance_px(ellipses[better], fits.edge_points[others])) < reach_px).sum(1)
        # A berry almost straight behind another is of like size, half hidden, and has an edge of its own.
        behind_it = (
            (np.abs(np.log(radii_px[others] / radii_px[better])) < 0.2)
            & (fits.visible[others] < 0.65)
            & (on_its_edge < 0.25 * edge_counts[others])
        )
        kept[others[(np.maximum(inside_it, holding_it) > SAME_BERRY_SHARE) & ~behind_it]] = False
    return kept
