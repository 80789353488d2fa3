"""Whether berries have begun to change colour, told from a change in the colour of the light.

Light tints the berries and the scene around them alike. So a berry counts as coloured only if it does not look green
and has also reddened against the scene since the bunch was green.
"""

import numpy as np

from monitor.measure.berries import Berries
from monitor.readings import COLOURED_SHARE

Tint = tuple[float, float]  # ln(red / green), ln(blue / green)

_NOT_GREEN = np.log([1.15, 1.05])  # a tint; skin that is redder or bluer than this does not look green
_GREY = np.log(0.93)  # skin whose tints both exceed this has no green hue left
_BLACK_LEVEL = 100  # of 255; such skin is black if no channel reaches this
_TURNED = 0.25  # change of tint against the scene; a real Cabernet berry moved by 0.4 to 0.7
_MEMORY_PHOTOS = 48  # over which the green bunch's tint is averaged


def judge_colour(green: Tint | None, berries: Berries, look: tuple[float, ...]) -> tuple[Tint | None, float | None]:
    """Updates `green`, the green bunch's tint against the scene, and gives the share of coloured berries.

    The share is None if the light may explain it. There must be a trusted berry.
    """
    skins_rgb = berries.colour_rgb[berries.trusted]
    scene = _tint(np.array(look[:3]))
    against_scene = _tint(np.log(skins_rgb + 1.0)) - scene
    not_green = look_coloured(skins_rgb)
    if not_green.mean() < COLOURED_SHARE:
        seen = np.median(against_scene, axis=0)
        red, blue = seen if green is None else green + (seen - green) / _MEMORY_PHOTOS
        return (float(red), float(blue)), float(not_green.mean())
    if green is None and scene.max() < 0:  # the scene is green, so the rig was put up after veraison
        return None, float(not_green.mean())
    if green is None:  # perhaps under a pink lamp: the greenest berries stand in for the green bunch
        red, blue = np.quantile(against_scene, COLOURED_SHARE, axis=0)
        green = float(red), float(blue)
    turned = (against_scene - green > _TURNED).any(axis=1)
    share = float(np.mean(not_green & turned))
    return green, share if share >= COLOURED_SHARE else None


def look_coloured(skins_rgb: np.typing.NDArray[np.uint8]) -> np.typing.NDArray[np.bool_]:
    """Which of (N, 3) skin colours are red, blue, or a black with no hue left, supposing that the light is white."""
    tints = _tint(np.log(skins_rgb + 1.0))
    black = (tints > _GREY).all(axis=1) & (skins_rgb.max(axis=1) < _BLACK_LEVEL)
    return np.asarray((tints > _NOT_GREEN).any(axis=1) | black)


def _tint(log_rgb: np.typing.NDArray[np.float64]) -> np.typing.NDArray[np.float64]:
    return log_rgb[..., [0, 2]] - log_rgb[..., [1]]
