"""How much of the light on a bunch is daylight, from a photo with the lamp and one without it.

A camera on automatic exposure brightens the unlit photo, which would pass for more daylight. So the two are compared
per unit of exposure, and where the exposure is not known, the share is only an upper bound.
"""

import io
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags

from models.ellipses import Floats
from monitor.measure.photos import open_photo

OUTSHINES_ABOVE_PCT = 50  # the sun then gives more light than the lamp
HOW_TO_SHADE = (
    "Hang an opaque hood or shade cloth above and beside the bunch, leaving the leaves in the sun, "
    "or bring the lamp closer."
)
_LAMP_UNSEEN_FROM_PCT = 98
CELLS_ACROSS = 48  # in a photo of one bunch, a cell is then smaller than a berry and far larger than its sway
_SAMPLES_ACROSS_CELL = 8
_DARKEST_LEVEL = 25  # of 255; below it a camera's black level decides the brightness
_CLIPPED_LEVEL = 250
_MOST_CLIPPED = 0.1  # of a cell
_BRIGHTER_PCT = 115  # no place gains light when the lamp goes off; EXIF's thirds of a stop explain up to this
_MOST_BRIGHTER = 0.1  # of the cells
_FEWEST_BERRIES = 3
_CODED = np.arange(256) / 255
_LINEAR = np.where(_CODED <= 0.04045, _CODED / 12.92, ((_CODED + 0.055) / 1.055) ** 2.4).astype(np.float32)  # sRGB


@dataclass(frozen=True)
class Share:
    """Of the light on one bunch."""

    daylight_pct: int
    is_exact: bool  # otherwise the true share is no higher

    @property
    def figure(self) -> str:
        if self.is_exact:
            return f"about {self.daylight_pct} % of the light"
        return "not known" if self.remedy else f"at most {self.daylight_pct} % of the light"

    @property
    def remedy(self) -> str:
        """Empty where the lamp gives most of the light."""
        if self.daylight_pct <= OUTSHINES_ABOVE_PCT:
            return ""
        if self.is_exact and self.daylight_pct >= _LAMP_UNSEEN_FROM_PCT:
            return f"The sun outshines the lamp entirely. Check that the lamp lights. {HOW_TO_SHADE}"
        if self.is_exact:
            return f"The sun outshines the lamp, so changes of light can pass for changes of size. {HOW_TO_SHADE}"
        return (
            "Either the sun outshines the lamp, or the camera made up for the missing lamp by itself. "
            f"Set its exposure by hand. If you have, shade the bunch. {HOW_TO_SHADE}"
        )


@dataclass(frozen=True)
class DaylightMap:
    """The share of daylight in each cell of a grid over the photo, so that it can be read wherever the berries are."""

    width_px: int  # of the photo
    height_px: int
    cells_pct: list[list[int | None]]  # by row; None where a photo is burnt out, or the lit one too dark
    is_exact: bool

    def share_at(self, x_px: Floats, y_px: Floats) -> Share | None:
        """The median over the berries at these places. None if too few of them can be read."""
        cells = np.array(self.cells_pct, np.float64)
        rows = (y_px / self.height_px * cells.shape[0]).astype(int).clip(0, cells.shape[0] - 1)
        columns = (x_px / self.width_px * cells.shape[1]).astype(int).clip(0, cells.shape[1] - 1)
        shares = cells[rows, columns]
        shares = shares[np.isfinite(shares)]
        if len(shares) < max(_FEWEST_BERRIES, len(x_px) / 2):
            return None
        return Share(min(round(float(np.median(shares))), 100), self.is_exact)


def map_daylight(
    lit: NDArray[np.uint8], unlit: NDArray[np.uint8], lit_exposure: float | None, unlit_exposure: float | None
) -> DaylightMap:
    """From two upright RGB photos (H, W, 3). An exposure is time times gain, in any unit that both share."""
    height_px, width_px = lit.shape[:2]
    cell_px = max(width_px, height_px) / CELLS_ACROSS
    grid = max(round(width_px / cell_px), 1), max(round(height_px / cell_px), 1)
    lit_light, lit_clipped = _cells(lit, grid)
    unlit_light, unlit_clipped = _cells(unlit, grid)
    readable = (lit_light > _LINEAR[_DARKEST_LEVEL]) & (np.maximum(lit_clipped, unlit_clipped) <= _MOST_CLIPPED)
    shares_pct = 100 * unlit_light / np.maximum(lit_light, _LINEAR[_DARKEST_LEVEL])
    is_exact = False
    if lit_exposure and unlit_exposure:
        shares_pct *= lit_exposure / unlit_exposure
        # Or the camera has a gain that it does not report, or the sun came out between the two.
        is_exact = np.sum(shares_pct[readable] > _BRIGHTER_PCT) <= _MOST_BRIGHTER * readable.sum()
    cells_pct = np.where(readable, shares_pct.round().astype(int).astype(object), np.array(None)).tolist()
    return DaylightMap(width_px, height_px, cells_pct, bool(is_exact))


def exif_exposure(content: bytes) -> float | None:
    """Seconds times ISO, over the f-number squared. None unless the photo states both its time and its ISO."""
    with open_photo(io.BytesIO(content)) as image:
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    try:
        exposure = float(tags[ExifTags.Base.ExposureTime]) * float(tags[ExifTags.Base.ISOSpeedRatings])
        exposure /= float(tags.get(ExifTags.Base.FNumber) or 1) ** 2
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    return exposure if 0 < exposure < math.inf else None


def _cells(rgb: NDArray[np.uint8], grid: tuple[int, int]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each cell's linear light and its clipped share. Green is the channel that white balance leaves alone."""
    stride = max(rgb.shape[1] // (grid[0] * _SAMPLES_ACROSS_CELL), 1)
    green = rgb[::stride, ::stride, 1]
    light = cv2.resize(_LINEAR[green], grid, interpolation=cv2.INTER_AREA)
    clipped = cv2.resize((green >= _CLIPPED_LEVEL).astype(np.float32), grid, interpolation=cv2.INTER_AREA)
    return np.asarray(light, np.float32), np.asarray(clipped, np.float32)
