"""One photo to its berries: candidate boxes, edges, ellipses, the sub-pixel pass, and a verdict on each."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats, distance_px
from models.networks import Network, Networks
from monitor.measure import trust, uncertainty
from monitor.measure.berries import NO_OUTLINE, OK, STRAY, Berries, Measurement
from monitor.measure.candidates import find_candidates
from monitor.measure.edges import edge_maps, thin
from monitor.measure.photo_quality import photo_quality
from monitor.measure.ransac import fit_ellipses
from monitor.measure.rim import refine
from monitor.measure.rim_fit import RayFit
from monitor.values import join_rows

METHOD = 4  # raise it with any change to this package that moves the numbers
BOXES_PER_BATCH = 32
LEAST_FITNESS = 0.2
FOUND_SCORE = 0.5  # a box this sure gets a row even without an outline


def measure_photo(rgb: NDArray[np.uint8], networks: Networks, seed: int = 0) -> Measurement:
    """Measures an upright RGB photo (H, W, 3). The same photo always gives the same numbers."""
    rgb = np.ascontiguousarray(rgb)
    boxes, scores = find_candidates(rgb, networks.detector)
    berries, edge_blur = _outline(rgb, boxes, scores, networks, seed)
    quality = photo_quality(rgb, berries[berries.believed], edge_blur[berries.believed])
    if quality != OK:
        berries = replace(berries, quality=np.where(berries.believed, quality, berries.quality))
    berries = join_rows(berries, _not_outlined(rgb, boxes[scores >= FOUND_SCORE], berries))
    return Measurement(berries[np.argsort(berries.y_px, kind="stable")], quality, model_name(networks))


def model_name(networks: Networks) -> str:
    return f"{METHOD}-{networks.fingerprint}"


def rough_ellipses(rgb: NDArray[np.uint8], boxes: Floats, hed: Network, seed: int) -> tuple[Floats, Floats]:
    """The paper's result for each box: an ellipse and its fitness."""
    ellipses, fitness = np.empty((len(boxes), 5)), np.empty(len(boxes))
    for first in range(0, len(boxes), BOXES_PER_BATCH):
        batch = slice(first, first + BOXES_PER_BATCH)
        edges = thin(edge_maps(rgb, boxes[batch], hed))
        ellipses[batch], fitness[batch] = fit_ellipses(edges, boxes[batch], np.random.default_rng(seed))
    return ellipses, fitness


def fitted_outlines(
    rgb: NDArray[np.uint8], boxes: Floats, scores: Floats, networks: Networks, seed: int
) -> tuple[RayFit, Floats, Floats]:
    """The exact outlines, with the score of the box and the fitness of the rough ellipse that led to each."""
    rough, fitness = rough_ellipses(rgb, boxes, networks.edges, seed)
    outlined = np.flatnonzero(fitness > LEAST_FITNESS)
    fits, origins = refine(rgb, rough[outlined], networks.rim)
    return fits, scores[outlined[origins]], fitness[outlined[origins]]


def _outline(
    rgb: NDArray[np.uint8], boxes: Floats, scores: Floats, networks: Networks, seed: int
) -> tuple[Berries, Floats]:
    fits, scores, fitness = fitted_outlines(rgb, boxes, scores, networks, seed)
    skins = trust.skin_samples(rgb, fits.ellipses)
    quality = trust.reasons(rgb, fits, scores, fitness, skins)
    kept = trust.distinct(fits, fits.evidence + 20 * scores + 20 * (quality == OK) - 100 * (quality == STRAY))
    area_sd_pct = uncertainty.area_sd_pct(fits, scores)
    quality = np.where(trust.are_uncertain(area_sd_pct, kept & (quality == OK)), "uncertain", quality)
    berries = _berries(fits.ellipses, area_sd_pct, fits.visible, skins, quality)
    return berries[kept], fits.edge_blur[kept]


def _not_outlined(rgb: NDArray[np.uint8], boxes: Floats, outlined: Berries) -> Berries:
    """The ellipse that fills each box in which no berry was outlined."""
    centres, sizes_px = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    ellipses = np.column_stack([centres, sizes_px.max(1), sizes_px.min(1), 90 * sizes_px.argmax(1)])
    ellipses = ellipses[(distance_px(outlined.ellipses, centres) > 0).all(0)]
    count, skins = len(ellipses), trust.skin_samples(rgb, ellipses)
    return _berries(ellipses, np.full(count, 100.0), np.zeros(count), skins, np.full(count, NO_OUTLINE))


def _berries(
    ellipses: Floats, area_sd_pct: Floats, visible: Floats, skins: NDArray[np.uint8], quality: NDArray[np.str_]
) -> Berries:
    x_px, y_px, major_px, minor_px, angle_deg = ellipses.T
    colour_rgb = np.median(skins, axis=1).astype(np.uint8)
    return Berries(x_px, y_px, major_px, minor_px, angle_deg, area_sd_pct, visible, colour_rgb, quality)
