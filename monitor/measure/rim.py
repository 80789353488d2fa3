"""The sub-pixel pass: each ellipse is refitted to the edge that the rim network finds at full resolution."""

import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats, distance_px, outline_points, radius_px, turns
from models.networks import Network
from models.patches import RAYS, ray_step, unroll_rim
from monitor.measure.rim_fit import Expectation, RayFit, Rays, elongation_of, expectation_from, fit_rays

BERRIES_PER_BATCH = 16
MOST_PASSES = 5
SETTLED = 0.015  # an outline that moved less than this share of its radius needs no further pass
LEAST_VISIBLE = 0.2
HOPELESS_SD_PCT = 12  # further passes seldom make such an outline a trusted one
ODD_SHAPE_SD = 1.5


def refine(rgb: NDArray[np.uint8], rough: Floats, rim: Network) -> tuple[RayFit, NDArray[np.intp]]:
    """The fits that were found, and for each the position of the rough ellipse that led to it."""
    first = _read(rgb, rough, rim)
    guesses = fit_rays(first, expectation_from(first)).ellipses
    origins = np.flatnonzero(_is_near(guesses, rough) & (first.owned.mean(1) > LEAST_VISIBLE))
    second = _read(rgb, guesses[origins], rim)
    expected = expectation_from(second)
    fits = _settle(rgb, second, expected, rim)
    halves, split = _halves(fits, expected)
    fits = fits.joined(_settle(rgb, _read(rgb, halves, rim), expected, rim))
    origins = np.concatenate([origins, origins[split]])
    found = _is_near(fits.ellipses, rough[origins]) & (fits.visible > LEAST_VISIBLE)
    return fits[found], origins[found]


def _is_near(ellipses: Floats, guesses: Floats) -> NDArray[np.bool_]:
    return np.asarray((np.abs(np.log(ellipses[:, 2:4] / guesses[:, 2:4])) < 0.7).all(1))


def _settle(rgb: NDArray[np.uint8], rays: Rays, expected: Expectation, rim: Network) -> RayFit:
    """Reads the rim again around each outline for as long as it moves."""
    fits = fit_rays(rays, expected)
    moving, guesses = np.arange(len(rays.guesses)), rays.guesses
    for _ in range(MOST_PASSES - 2):
        ellipses = fits.ellipses[moving]
        moved = np.abs(distance_px(guesses, outline_points(ellipses, turns(16)))).max(1) / radius_px(ellipses)
        promising = (fits.visible > LEAST_VISIBLE) & (fits.formal_sd_pct < HOPELESS_SD_PCT)
        again = (moved > SETTLED) & _is_near(ellipses, guesses) & promising[moving]
        moving, guesses = moving[again], ellipses[again]
        fits[moving] = fit_rays(_read(rgb, guesses, rim), expected)
    return fits


def _halves(fits: RayFit, expected: Expectation) -> tuple[Floats, NDArray[np.intp]]:
    """Two berries almost in line look like one long one. So each oddly long fit gets a usual berry at either end."""
    excess = elongation_of(fits.ellipses) - expected.elongation
    odd = np.flatnonzero((np.abs(excess) > ODD_SHAPE_SD * expected.elongation_sd) & (fits.visible > 0.55))
    excess, radius = excess[odd], radius_px(fits.ellipses[odd])
    half_radius = radius * np.exp(-np.abs(excess) / 2)
    shift = (radius**2 / half_radius - half_radius) * np.exp(0.5j * np.angle(excess))
    stretch, angle_deg = np.exp(abs(expected.elongation) / 2), np.degrees(np.angle(expected.elongation)) / 2
    shape = np.column_stack([2 * half_radius * stretch, 2 * half_radius / stretch, np.full(len(odd), angle_deg)])
    ends = [fits.ellipses[odd, :2] + side * np.column_stack([shift.real, shift.imag]) for side in (1, -1)]
    return np.concatenate([np.hstack([centres, shape]) for centres in ends]), np.tile(odd, 2)


def _read(rgb: NDArray[np.uint8], guesses: Floats, rim: Network) -> Rays:
    answers, blur_samples = np.empty((len(guesses), 3, RAYS)), np.empty(len(guesses))
    for first in range(0, len(guesses), BERRIES_PER_BATCH):
        batch = slice(first, first + BERRIES_PER_BATCH)
        bands = np.stack([unroll_rim(rgb, guess) for guess in guesses[batch]])
        answers[batch] = rim(bands)
        blur_samples[batch] = _edge_blur_samples(bands, answers[batch, 2])
    offset, error, owned = answers.transpose(1, 0, 2)
    step = ray_step(guesses)[:, None]
    points = outline_points(guesses, turns(RAYS), 1 + offset * step)
    to_border_px = np.minimum(points, np.array(rgb.shape[1::-1]) - 1 - points).min(2)
    return Rays(
        guesses, 1 + offset * step, error * step, owned * np.clip(to_border_px / 2, 0, 1), blur_samples * step[:, 0]
    )


def _edge_blur_samples(bands: NDArray[np.float32], owned: Floats) -> Floats:
    """A step of height h under Gaussian blur s has a steepest slope of h / (s sqrt(2 pi)). Strong edges count most."""
    grey = bands.mean(1)
    height, slope = np.ptp(grey, axis=2), np.abs(grey[..., 2:] - grey[..., :-2]).max(2) / 2
    weights = owned * height**2
    return np.asarray((weights * height).sum(1) / ((weights * slope).sum(1) + 1e-12) / np.sqrt(2 * np.pi))
