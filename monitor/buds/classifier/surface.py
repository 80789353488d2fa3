"""Colour and grain at every few pixels. SIFT is blind to colour, and finds little on a smooth bud."""

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.buds.classifier.vocabulary import Singles

STEP_PX = 4
_LOG_LEVEL = np.log(np.arange(256, dtype=np.float32) + 12)  # the offset keeps noise in shadows small


def surface(rgb: NDArray[np.uint8], grey: NDArray[np.uint8]) -> tuple[Singles, Singles]:
    """(rows, columns, 3) colour and (rows, columns, 8) grain, one per STEP_PX. The sides are multiples of STEP_PX.

    Colour is brightness and two ratios of channels. Grain is the strength of three bands of detail, two ridge filters,
    and how streaky the picture is at three scales. No value depends on direction. The factors below weight each value
    so that a step of 1 matters about equally.
    """
    size = (grey.shape[1] // STEP_PX, grey.shape[0] // STEP_PX)

    def coarse(image: cv2.typing.MatLike) -> cv2.typing.MatLike:
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)

    def around(image: cv2.typing.MatLike) -> cv2.typing.MatLike:
        return cv2.GaussianBlur(coarse(image), (0, 0), 1)

    red, green, blue = cv2.split(cv2.LUT(coarse(rgb), _LOG_LEVEL))
    colour = cv2.merge([green, 5 * (red - green), 4 * (green - blue)])

    full = cv2.LUT(grey, _LOG_LEVEL)
    half = cv2.pyrDown(full)
    quarter = cv2.pyrDown(half)
    smooth, smoother, smoothest = (cv2.GaussianBlur(quarter, (0, 0), sigma) for sigma in (1, 2, 4))
    bands = (cv2.absdiff(full, cv2.pyrUp(half)), cv2.absdiff(half, cv2.pyrUp(quarter)), cv2.absdiff(quarter, smooth))
    strengths = [np.log(around(band) + 0.004) for band in bands]
    ridges = [np.arcsinh(band / 0.03) / 2 for band in (smooth - smoother, smoother - smoothest)]
    streaks = []
    for image in (full, half, smooth):
        dx, dy = cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)
        xx, yy, xy = around(dx * dx), around(dy * dy), around(dx * dy)
        streaks.append(2.5 * np.sqrt((xx - yy) ** 2 + 4 * xy**2) / (xx + yy + 0.001))
    return np.asarray(colour, np.float32), np.asarray(cv2.merge([*strengths, *ridges, *streaks]), np.float32)
