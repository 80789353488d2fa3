"""Brings a photo to the scanner's scale and exposure, and measures whether buds could be seen in it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats
from monitor.buds.classifier.vocabulary import Singles
from monitor.buds.classifier.windows import WordCounts

DARK_LEVEL = 40  # of 255; a photo whose brightest parts are below this is dark
WASHED_OUT_LEVELS = 30  # and one that spans fewer levels is blank
_BLACK_LEVEL = 35  # whatever the darkest parts have above this is haze
_WHITE_LEVEL = 225  # the brightest parts are brought to this
_BLOCK_PX = 64  # sharpness is measured in blocks of this side
_SHARPEST_BLOCKS = 3
_FAINT_SLOPE = 0.7  # grey levels a pixel
_MOST_NOISE = 10  # squared slope; more in the calmest blocks is detail
_DIRECTIONS = np.radians(np.arange(0, 180, 15))


def resized(rgb: NDArray[np.uint8], scale: float) -> NDArray[np.uint8]:
    size = [max(round(length * scale), 1) for length in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR))


def levels(rgb: NDArray[np.uint8]) -> tuple[float, float]:
    """The levels, from 0 to 255, of the darkest and of the brightest parts."""
    floor, ceiling = np.percentile(rgb[::6, ::6].max(2), (0.5, 99.5))
    return float(floor), float(ceiling)


def exposed(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The photo with its haze removed and its brightest parts at a standard level."""
    floor, ceiling = levels(rgb)
    haze = max(floor - _BLACK_LEVEL, 0)
    gain = _WHITE_LEVEL / max(ceiling - haze, DARK_LEVEL)
    return np.asarray(cv2.addWeighted(rgb, gain, rgb, 0, -gain * haze))


def fineness(rgb: NDArray[np.uint8]) -> float:
    """log2 of the contrast in fine detail against that at a bud's size.

    In a close-up, wood as wide as a bud stands out, and this is near -1. A whole vine is thin lines: above 0.
    """
    image, contrasts = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), []
    for _ in range(5):
        coarser = cv2.pyrDown(image)
        contrasts.append(cv2.norm(image, cv2.pyrUp(coarser, dstsize=image.shape[::-1])) / np.sqrt(image.size))
        image = np.asarray(coarser, np.float32)
    octaves = np.log2(np.add(contrasts, 0.01))
    return float(octaves[:2].mean() - octaves[3:].mean())


def sharpness(rgb: NDArray[np.uint8]) -> float:
    """How much steeper slopes are than in a smoothed copy, in the sharpest blocks.

    The softest direction counts, which catches a shaken camera.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    blocks = [max(length // _BLOCK_PX, 1) for length in rgb.shape[1::-1]]
    fine = _slope_energies(grey, blocks)
    smooth = _slope_energies(cv2.GaussianBlur(cv2.pyrDown(grey), (0, 0), 1.2), blocks) / 4
    noise = min(np.quantile(fine - smooth, 0.05), _MOST_NOISE)
    steeper = np.sqrt(np.maximum(fine - noise, 0) / (smooth + _FAINT_SLOPE**2))
    return float(np.sort(steeper, axis=0)[-_SHARPEST_BLOCKS:].mean(0).min())


def busy_features(counts: WordCounts, sides_px: Floats, most: int) -> Singles:
    """Features of wide windows spread over the parts of a photo that have detail. They tell how far it was taken."""
    windows = counts.windows(np.array([2 * sides_px[0]]))
    keypoints = counts.keypoints(windows)
    busy = windows[keypoints >= np.quantile(keypoints, 0.95) / 3]
    return counts.features(busy[:: len(busy) // most + 1])


def _slope_energies(grey: cv2.typing.MatLike, blocks: list[int]) -> Floats:
    """(blocks, directions): the mean squared slope."""
    dx, dy = cv2.Sobel(grey, -1, 1, 0, scale=1 / 8), cv2.Sobel(grey, -1, 0, 1, scale=1 / 8)
    means = [cv2.resize(a * b, blocks, interpolation=cv2.INTER_AREA).ravel() for a, b in ((dx, dx), (dx, dy), (dy, dy))]
    cos, sin = np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)
    return np.asarray(np.column_stack(means) @ np.array([cos**2, 2 * cos * sin, sin**2]))
