"""The values that measuring hands to every later stage."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

OK = "ok"
NO_OUTLINE = "no outline"  # the ellipse is only that of the detector's box
STRAY = "stray"
SHADOW = "shadow"
UNLIKE_A_BERRY = "unlike a berry"
JUMPED = "jumped"  # given by tracking
# These keep their rows, but a picture full of rings on card, leaves and fingers would undermine trust in the rest.
NOT_DRAWN = (STRAY, NO_OUTLINE, SHADOW, UNLIKE_A_BERRY)


@dataclass(frozen=True)
class Berries:
    """The berries of one photo, as parallel arrays of length N.

    Coordinates refer to the upright photo, with the top-left pixel's centre at 0,0. Axes are full lengths.
    """

    x_px: NDArray[np.float64]
    y_px: NDArray[np.float64]
    major_px: NDArray[np.float64]
    minor_px: NDArray[np.float64]
    angle_deg: NDArray[np.float64]  # of the major axis, from +x towards +y, in [0, 180)
    area_sd_pct: NDArray[np.float64]  # one standard deviation of the area
    visible: NDArray[np.float64]  # share of the outline seen, 0-1
    colour_rgb: NDArray[np.uint8]  # (N, 3), the skin as photographed
    quality: NDArray[np.str_]  # OK, or the reason not to trust the berry

    def __post_init__(self) -> None:
        for field in fields(self):
            expected = (len(self), 3) if field.name == "colour_rgb" else (len(self),)
            if getattr(self, field.name).shape != expected:
                raise ValueError(f"{field.name} has shape {getattr(self, field.name).shape}, not {expected}")

    def __len__(self) -> int:
        return len(self.x_px)

    def __getitem__(self, selection: NDArray[Any]) -> Self:
        """The berries chosen by a boolean mask or an array of positions."""
        return type(self)(*(getattr(self, field.name)[selection] for field in fields(self)))

    @classmethod
    def empty(cls) -> Self:
        none = np.empty(0)
        return cls(none, none, none, none, none, none, none, np.empty((0, 3), np.uint8), np.empty(0, np.str_))

    @property
    def ellipses(self) -> NDArray[np.float64]:
        """(N, 5), as `models.ellipses` takes them."""
        return np.column_stack([self.x_px, self.y_px, self.major_px, self.minor_px, self.angle_deg])

    @property
    def area_px2(self) -> NDArray[np.float64]:
        return np.pi / 4 * self.major_px * self.minor_px

    @property
    def hue_deg(self) -> NDArray[np.float64]:
        """The skin's HSV hue: about 90 green, 0 red, 300 purple and 240 blue-black. NaN for pure grey."""
        rgb = self.colour_rgb.astype(float)
        chroma, top, rows = np.ptp(rgb, axis=1), rgb.argmax(axis=1), np.arange(len(self))
        sixths = 2 * top + (rgb[rows, top - 2] - rgb[rows, top - 1]) / np.where(chroma, chroma, np.nan)
        return np.asarray(60 * sixths % 360)

    @property
    def trusted(self) -> NDArray[np.bool_]:
        return np.asarray(self.quality == OK)

    @property
    def believed(self) -> NDArray[np.bool_]:
        """Taken for a berry, trusted or not. The others have a row only so that nothing found goes unreported."""
        return np.asarray((self.quality != STRAY) & (self.quality != NO_OUTLINE))


@dataclass(frozen=True)
class Measurement:
    """One photo's result. When `quality` is not OK, none of its berries is trusted."""

    berries: Berries
    quality: str  # OK, or what is wrong with the photo: dark, blown, blurred, fogged
    model: str  # names the weights and method that made the numbers
