"""The little that a series needs from a photo's pixels, small enough to keep after the photo is gone."""

import hashlib
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from models.ellipses import outline_points, turns
from monitor.measure.berries import STRAY, Berries, Measurement
from monitor.measure.scale import Ball, FixedScale, Marker, Scale, Sighting
from monitor.measure.scale_ball import looks_like_a_ball, sight_ball
from monitor.measure.scale_marker import sight_marker

REFERENCE = "reference"  # the quality of a ball that was taken for a berry
LOOK_LENGTH = 8
LOOK_OF_SCENE = slice(0, 6)  # the rest of a look depends on which berries were found
_BALL_VISIBLE = 0.7  # share of the outline
_THUMBNAIL_PX = 256
_EDGE_RAYS, _EDGE_SAMPLES = 24, 17  # for each berry, and along each ray
_EDGE_REACH, _EDGE_REACH_PX = 0.1, 4  # either side of the outline: in radii, and at least
_BLACK = 16  # added before logarithms, so that noise in the shadows does not count


@dataclass(frozen=True)
class Cues:
    digest: str  # equal for a repeated frame
    look: tuple[float, ...]  # of the light: alike for photos lit alike
    reference: str = ""  # OK, or why it gives no scale; empty when there is none to check
    mm_per_px: float | None = None  # from this photo alone
    blur_px: float | None = None  # the width of the berries' edges


def inspect_photo(
    rgb: NDArray[np.uint8], measurement: Measurement, reference: Scale | None = None
) -> tuple[Measurement, Cues]:
    """The measurement with any white balls set aside, and the photo's cues."""
    berries = measurement.berries
    bunch, balls, sighting = berries[berries.believed], berries.believed, Sighting("")
    balls[berries.believed] = looks_like_a_ball(bunch)
    match reference:
        case FixedScale():
            sighting = Sighting("", reference.mm_per_px)
        case Marker():
            sighting = sight_marker(rgb, reference)
        case Ball():
            sighting, circle = sight_ball(rgb, bunch, reference)
            if circle:
                balls |= np.abs(berries.x_px + 1j * berries.y_px - circle.centre_px) < circle.radius_px / 3
    cues = Cues(_digest(rgb, bunch), _look(rgb, bunch), sighting.quality, sighting.mm_per_px, _blur_px(rgb, bunch))
    # A patch of white card between berries is as pale as a ball, but has little outline of its own.
    whole = berries.visible > _BALL_VISIBLE
    return replace(measurement, berries=flag(flag(berries, balls, STRAY), balls & whole, REFERENCE)), cues


def flag(berries: Berries, chosen: NDArray[np.bool_], reason: str) -> Berries:
    return replace(berries, quality=np.where(chosen, reason, berries.quality))


def _digest(rgb: NDArray[np.uint8], berries: Berries) -> str:
    """Of the bunch alone, since a frozen feed may still stamp a running clock into a corner."""
    if len(berries):
        # Rounded outwards to a coarse grid, so that a stamp which nudges one outline changes nothing.
        left, top = (max(int(np.min(centres) // 64) * 64, 0) for centres in (berries.x_px, berries.y_px))
        rgb = rgb[top : int(berries.y_px.max() // 64 + 1) * 64, left : int(berries.x_px.max() // 64 + 1) * 64]
    return hashlib.blake2b(rgb[::2].tobytes(), digest_size=8).hexdigest()


def _blur_px(rgb: NDArray[np.uint8], berries: Berries) -> float | None:
    """An edge's contrast over its steepest slope, for the better half of the trusted berries' edges."""
    berries = berries[berries.trusted]
    if not len(berries):
        return None
    ellipses = berries.ellipses
    reach = max(_EDGE_REACH, 2 * _EDGE_REACH_PX / float(np.median(berries.minor_px)))
    stretches = np.linspace(1 - reach, 1 + reach, _EDGE_SAMPLES)
    rays = np.stack([outline_points(ellipses, turns(_EDGE_RAYS), stretch) for stretch in stretches], axis=2)
    rays = rays.reshape(-1, _EDGE_SAMPLES, 2)
    profiles = map_coordinates(rgb[..., 1], (rays[..., 1], rays[..., 0]), np.float64, order=1, mode="nearest")
    slopes = np.abs(np.diff(profiles)).max(axis=1) / np.linalg.norm(rays[:, 1] - rays[:, 0], axis=1)
    clear = (slopes >= np.median(slopes)) & (slopes > 0)
    return round(float(np.mean(np.ptp(profiles[clear], axis=1) / slopes[clear])), 4) if clear.any() else None


def _look(rgb: NDArray[np.uint8], berries: Berries) -> tuple[float, ...]:
    """The scene's colour, its shadows, middle and highlights, and the side that the berries are lit from."""
    stride = max(1, max(rgb.shape[:2]) // _THUMBNAIL_PX)
    small = rgb[::stride, ::stride].astype(np.float32) + _BLACK
    brightness = np.log(cv2.blur(small.mean(axis=2), (3, 3)))
    shading = 0j
    if len(berries):
        around = np.exp(2j * np.pi * np.arange(8) / 8)
        points = ((berries.x_px + 1j * berries.y_px)[:, None] + 0.3 * berries.minor_px[:, None] * around) / stride
        rows = np.clip(points.imag.round().astype(int), 0, small.shape[0] - 1)
        columns = np.clip(points.real.round().astype(int), 0, small.shape[1] - 1)
        shading = 2 * np.mean(brightness[rows, columns] * around)
    look = (*np.log(small.mean(axis=(0, 1))), *np.quantile(brightness, [0.1, 0.5, 0.9]), shading.real, shading.imag)
    return tuple(round(float(value), 4) for value in look)
