"""Draws measured berries on their photo."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.measure.berries import NOT_DRAWN, OK, Measurement

TRUSTED_RGB = (0, 255, 255)
DOUBTFUL_RGB = (255, 110, 0)
_SHORTEST_SIDE_PX = 480  # smaller photos are enlarged, so that labels fit


def overlay_jpeg(
    rgb: NDArray[np.uint8],
    measurement: Measurement,
    numbers: Sequence[int | None] | None = None,
    *,
    everything: bool = False,
) -> bytes:
    """Trusted berries are cyan; the rest are orange, with the reason. Without `numbers`, they count from 1.

    What is probably no berry is left out, unless `everything` is asked for.
    """
    zoom = max(1, min(_SHORTEST_SIDE_PX // min(rgb.shape[:2]), 2000 // max(rgb.shape[:2])))
    canvas = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), None, fx=zoom, fy=zoom)
    line_px = max(2, round(max(canvas.shape[:2]) / 900))
    berries = measurement.berries
    for position in np.argsort(berries.trusted, kind="stable"):  # trusted ones on top
        if berries.quality[position] in NOT_DRAWN and not everything:
            continue
        bgr = (TRUSTED_RGB if berries.trusted[position] else DOUBTFUL_RGB)[::-1]
        x, y = ((centre[position] + 0.5) * zoom - 0.5 for centre in (berries.x_px, berries.y_px))
        major, minor = berries.major_px[position] * zoom, berries.minor_px[position] * zoom
        cv2.ellipse(canvas, ((x, y), (major, minor), berries.angle_deg[position]), bgr, line_px, cv2.LINE_AA)
        _label(canvas, str((position + 1 if numbers is None else numbers[position]) or ""), x, y, minor / 160, bgr)
        if not berries.trusted[position]:
            _label(canvas, berries.quality[position], x, y + minor / 5, minor / 260, bgr)
    if measurement.quality != OK:
        height, width = canvas.shape[:2]
        _label(canvas, measurement.quality, width / 2, height / 12, width / 500, DOUBTFUL_RGB[::-1])
    return cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def _label(canvas: cv2.typing.MatLike, text: str, x: float, y: float, scale: float, bgr: tuple[int, ...]) -> None:
    scale = max(scale, 0.4)
    weight = max(1, round(scale * 1.5))
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, weight)
    left, bottom = round(x - width / 2), round(y + height / 2)
    for shift, colour in ((weight, (0, 0, 0)), (0, bgr)):
        corner = (left + shift, bottom + shift)
        cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, weight, cv2.LINE_AA)
