"""An ellipse, with its uncertainty, from the edge positions along the rays around a first guess.

Real berries are no ellipses. Were their bumps left in the residual, the area would change whenever the light changed
which rays are sure. So the bumps are fitted too, as harmonics. The photo's clear berries say how large bumps are and
what shape and size to expect, which completes a half-hidden berry and makes its uncertainty honest.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats, area_px2, outline_points, turns
from models.patches import RAYS
from monitor.measure import conics

HARMONICS = np.arange(3, 11)
ROUGHNESS = 0.3  # of the outline beyond those harmonics, against its waviness
LEAST_WAVINESS = 0.0005
CLEAR_VISIBLE = 0.75
RAYS_PER_INDEPENDENT_ERROR = 4
STRAY_VARIANCES = 6  # a ray this many variances off has half the weight

_AROUND = turns(RAYS)
_SPECTRUM = np.repeat((3 / HARMONICS) ** 1.5, 2)
_WAVES = np.stack([wave(np.outer(_AROUND, HARMONICS)) for wave in (np.cos, np.sin)], -1).reshape(RAYS, -1)


class _Rows:
    """A dataclass of arrays with one row a berry."""

    def __getitem__(self, selection: NDArray[Any]) -> Self:
        return type(self)(*(values[selection] for values in vars(self).values()))

    def __setitem__(self, selection: NDArray[Any], rows: Self) -> None:
        for name, values in vars(self).items():
            values[selection] = getattr(rows, name)

    def joined(self, rows: Self) -> Self:
        return type(self)(*(np.concatenate([values, getattr(rows, name)]) for name, values in vars(self).items()))


@dataclass(frozen=True)
class Rays(_Rows):
    """The edge along the RAYS rays of N ellipses. Lengths are shares of the way from the centre to the ellipse."""

    guesses: Floats  # (N, 5)
    reach: Floats
    error: Floats
    owned: Floats
    edge_blur: Floats  # (N,), its standard deviation


@dataclass(frozen=True)
class Expectation:
    """What berries look like; the defaults are those of real grapes at large."""

    waviness: float = 0.012  # of the radius, in the third harmonic
    elongation: complex = 0j  # log of the axis ratio, turned by twice the major axis's angle
    elongation_sd: float = 0.25
    log_area: float = 0.0
    log_area_sd: float = np.inf


@dataclass(frozen=True)
class RayFit(_Rows):
    ellipses: Floats  # (N, 5), NaN where the rays give none
    formal_sd_pct: Floats  # of the area, if the rays were as good as they claim and the outline is the right one
    odd_size: Floats  # how much larger it is than the photo's clear berries, in their spread
    odd_shape: Floats  # how far its elongation is from theirs, in their spread
    visible: Floats  # share of the rays that are the berry's own and lie on its outline
    misfit: Floats  # RMS distance of the edge from the ellipse, as a share of the radius
    waviness: Floats
    edge_blur: Floats
    evidence: Floats  # log likelihood that this is one berry's edge; it ranks rival fits
    edge_points: Floats  # (N, RAYS, 2) in the photo, NaN where not the berry's own


def expectation_from(rays: Rays) -> Expectation:
    clear = rays[rays.owned.mean(1) > CLEAR_VISIBLE]
    usual = Expectation()
    fit = fit_rays(clear, usual)
    fit = fit[np.isfinite(fit.ellipses[:, 2])]
    count = len(fit.ellipses)
    if not count:
        return usual
    waviness = max(float(np.median(fit.waviness)), LEAST_WAVINESS)
    if count < 5:
        return Expectation(waviness)
    elongations, log_areas = elongation_of(fit.ellipses), np.log(area_px2(fit.ellipses))
    elongation = complex(np.median(elongations.real), np.median(elongations.imag))
    # Spreads are taken wide, and wider when few berries vouch for them.
    elongation_sd = 1.2 * np.median(np.abs(elongations - elongation)) + 0.2 / count
    log_area_sd = 2.5 * np.median(np.abs(log_areas - np.median(log_areas))) + 1 / count
    return Expectation(waviness, elongation, float(elongation_sd), float(np.median(log_areas)), float(log_area_sd))


def elongation_of(ellipses: Floats) -> NDArray[np.complex128]:
    return np.asarray(np.log(ellipses[:, 2] / ellipses[:, 3]) * np.exp(2j * np.radians(ellipses[:, 4])))


def fit_rays(rays: Rays, expected: Expectation) -> RayFit:
    """Robust Bayesian least squares for conic and harmonics, in the frame where each guess is the unit circle.

    The equation's left side is the reach squared, so every spread in it is twice that of the radius.
    """
    terms, target = conics.design(rays.reach[..., None] * np.column_stack([np.cos(_AROUND), np.sin(_AROUND)]))
    terms = np.concatenate([terms, np.broadcast_to(_WAVES, (len(terms), *_WAVES.shape))], -1)
    prior, prior_sd = _prior(rays.guesses, expected)
    # A faint edge is not just noisier: its error follows the light. So it counts for less than its noise suggests.
    roughness = ROUGHNESS * expected.waviness
    crisp_error = np.maximum(np.quantile(rays.error, 0.3, axis=1, keepdims=True), roughness)
    faintness = np.maximum(rays.error / crisp_error, 1)
    variance = 4 * (2 * (rays.error * faintness) ** 2 + roughness**2)
    sure = np.clip(2 * rays.owned - 0.8, 0, 1) ** 2 / RAYS_PER_INDEPENDENT_ERROR
    residual = target - 1
    for slack in (0.1, 0.03, 0.01, 0, 0, 0):  # strays are let go gradually, lest the fit lock onto a poor guess
        weights = sure / (variance + slack**2 / 16) / (1 + residual**2 / (STRAY_VARIANCES * variance + slack**2))
        weighted = np.swapaxes(terms * weights[..., None], 1, 2)
        covariance = np.linalg.inv(weighted @ terms + np.diag(prior_sd**-2))
        solution = (covariance @ (weighted @ target[..., None] + (prior / prior_sd**2)[..., None]))[..., 0]
        residual = target - (terms @ solution[..., None])[..., 0]

    surprise = (sure * np.minimum(residual**2 / variance, 9)).sum(1) + (((solution - prior) / prior_sd) ** 2).sum(1)
    on_outline = np.abs(residual) < 4 * np.sqrt(variance) + 0.02
    used = sure * on_outline
    off_ellipse = (residual + solution[:, 5:] @ _WAVES.T) / 2
    points = outline_points(rays.guesses, _AROUND, rays.reach)
    ellipses = conics.to_ellipses(solution[:, :5], rays.guesses[:, :2], _semi_axes(rays.guesses))
    return RayFit(
        ellipses=ellipses,
        formal_sd_pct=100 * np.sqrt(covariance[:, 4, 4]),
        odd_size=(np.log(area_px2(ellipses)) - expected.log_area) / expected.log_area_sd,
        odd_shape=np.abs(elongation_of(ellipses) - expected.elongation) / expected.elongation_sd,
        visible=(rays.owned * on_outline).mean(1),
        misfit=np.sqrt((used * off_ellipse**2).sum(1) / (used.sum(1) + 1e-6)),
        waviness=np.sqrt(((solution[:, 5:] / 2 / _SPECTRUM)[:, :6] ** 2).mean(1)),
        edge_blur=rays.edge_blur.copy(),
        evidence=(used * np.maximum(np.log(0.2 / np.sqrt(variance)), 0)).sum(1) - surprise / 2,
        edge_points=np.where((on_outline & (rays.owned > 0.5))[..., None], points, np.nan),
    )


def _prior(guesses: Floats, expected: Expectation) -> tuple[Floats, Floats]:
    """The expected berry as a conic and harmonics in each guess's frame (N, terms), and their spreads (terms,)."""
    spreads = [expected.elongation_sd] * 2 + [1, 1, min(expected.log_area_sd, 1), *(2 * expected.waviness * _SPECTRUM)]
    change = (expected.elongation - elongation_of(guesses)) * np.exp(-2j * np.radians(guesses[:, 4]))
    larger = expected.log_area - np.log(area_px2(guesses)) if np.isfinite(expected.log_area_sd) else 0
    prior = np.zeros((len(guesses), len(spreads)))
    prior[:, 0], prior[:, 1] = np.tanh(change.real), np.tanh(change.imag)
    prior[:, 4] = 1 + np.clip(larger, -0.4, 0.4)  # an odd berry is not dragged far
    return prior, np.array(spreads)


def _semi_axes(ellipses: Floats) -> Floats:
    cos, sin = np.cos(np.radians(ellipses[:, 4])), np.sin(np.radians(ellipses[:, 4]))
    return np.asarray(np.moveaxis(np.array([[cos, -sin], [sin, cos]]), -1, 0) * ellipses[:, None, 2:4] / 2)
