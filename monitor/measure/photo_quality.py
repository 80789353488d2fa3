"""Whether a photo as a whole can be measured."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats
from monitor.measure.berries import OK, Berries
from monitor.measure.trust import CLIPPED_LEVEL

THUMBNAIL_PX = 400
DARK_SKIN_LEVEL = 12
DARK_SCENE_LEVEL = 40
FOG_FLOOR_LEVEL = 90
FOG_RANGE_LEVELS = 140
# Blur moves the edge. Sharp real photos have up to 1.8 % and a night lamp's up to 2.4 %, and by 2.5 % an area has
# moved by about 0.3 %. Small berries are judged in pixels, as no lens is sharp to less than one.
BLURRED_SHARE_OF_RADIUS = 0.025
BLURRED_PX = 2.2
BLUR_PROBES_PX = (1.25, 3.75)  # in the thumbnail
ALL_A_BLUR_SLOPE_RATIO = 1.35  # between the two probes; a step blurred by 1 % of the photo's side gives this


def photo_quality(rgb: NDArray[np.uint8], berries: Berries, edge_blur: Floats) -> str:
    """OK, "dark", "blown", "fogged" or "blurred". `edge_blur` is each berry's, as a share of its radius."""
    stride = max(max(rgb.shape[:2]) // THUMBNAIL_PX, 1)
    thumbnail = cv2.blur(np.ascontiguousarray(rgb[::stride, ::stride]), (3, 3))
    red, green, blue = cv2.split(thumbnail)
    floor, ceiling = (
        np.percentile(cv2.min(cv2.min(red, green), blue), 0.5),
        np.percentile(cv2.max(cv2.max(red, green), blue), 99.5),
    )
    seen = berries.visible > 0.5
    if seen.any():
        skin = np.median(berries.colour_rgb[seen], axis=0)
        dark, blown = skin.max() < DARK_SKIN_LEVEL and ceiling < 2 * DARK_SCENE_LEVEL, np.median(skin) >= CLIPPED_LEVEL
        blur_px = edge_blur[seen] * np.sqrt(berries.area_px2[seen] / np.pi)
        blurred = np.quantile(np.minimum(edge_blur[seen] / BLURRED_SHARE_OF_RADIUS, blur_px / BLURRED_PX), 0.25) > 1
    else:
        dark, blown = ceiling < DARK_SCENE_LEVEL, np.mean(green >= CLIPPED_LEVEL) > 0.5
        blurred = _is_all_a_blur(np.asarray(green, np.uint8))
    fogged = floor > FOG_FLOOR_LEVEL and ceiling - floor < FOG_RANGE_LEVELS
    faults = {"dark": dark, "blown": blown, "fogged": fogged, "blurred": blurred}
    return next((fault for fault, present in faults.items() if present), OK)


def _is_all_a_blur(green: NDArray[np.uint8]) -> bool:
    """There is contrast, yet no edge is narrower than about 1 % of the photo's side.

    Leaves behind a missing bunch are soft too, but less so, and no focusing would bring berries into view.
    """
    pixel_share = max(green.shape) / THUMBNAIL_PX
    fine, coarse = (cv2.GaussianBlur(green.astype(np.float32), (0, 0), px * pixel_share) for px in BLUR_PROBES_PX)
    fine_slope, coarse_slope = (
        np.percentile(np.hypot(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1)), 99.5)
        for image in (fine, coarse)
    )
    return bool(green.std() > 8 and fine_slope < ALL_A_BLUR_SLOPE_RATIO * coarse_slope)
