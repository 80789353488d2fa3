"""From one photo to its buds, or to the reason why it has no count."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from models.ellipses import Floats
from monitor.buds import quality
from monitor.buds.classifier.model import BudModel
from monitor.buds.scale import AGREEING_STEPS, ScaleSearch
from monitor.buds.scanning import ScaledPhoto
from monitor.measure.berries import OK

NO_MODEL = (
    "There is no bud model yet. None is shipped, because it must learn your own vines. Mark the buds in 4 or more "
    "close-up photos on the rig's page, under Buds, and press Train; or label them in LabelMe and run "
    "`vinepulse buds train FOLDER`."
)
REFUSALS = {
    "dark": "too dark to count buds. Take it by day, or with the lamp on",
    "blank": "too washed out to count buds. Check the lens, the exposure and what the camera points at",
    "coarse": "too coarse to count buds. Move closer or zoom in until buds are as large as in the training photos "
    "(100 px across or more), and keep the photo at full size",
    "blurred": "too blurred to count buds. Focus on the cane, and hold the camera still",
    "scale": "not counted, because the size of its buds is in doubt. Take it again from the distance of the training "
    "photos, or mark its buds yourself",
}
TOSS_UP_LOG_ODDS = 1.0  # a score between 0.27 and 0.73
_PLACES = (("top left", "top", "top right"), ("left", "centre", "right"), ("bottom left", "bottom", "bottom right"))
_MOST_PLACES = 3  # that a warning names


@dataclass(frozen=True)
class Survey:
    quality: str  # OK, or a key of REFUSALS
    buds: Floats = field(default_factory=lambda: np.empty((0, 4)))  # x_px, y_px, diameter_px, score; left to right
    warning: str = ""  # why the count should be checked

    @property
    def count(self) -> int | None:
        return len(self.buds) if self.quality == OK else None

    @property
    def message(self) -> str:
        return REFUSALS.get(self.quality) or f"{self.count} bud{'' if self.count == 1 else 's'}"


def survey_photo(rgb: NDArray[np.uint8], model: BudModel) -> Survey:
    floor, ceiling = quality.levels(quality.resized(rgb, model.scale))
    if ceiling < quality.DARK_LEVEL:
        return Survey("dark")
    if ceiling - floor < quality.WASHED_OUT_LEVELS:
        return Survey("blank")
    search = ScaleSearch(rgb, model)  # each of its steps is a magnification, and 0 is the trained scale
    wood_step = search.wood_step()
    if wood_step > search.highest_step + AGREEING_STEPS:
        return Survey("coarse")
    step = search.best_step(wood_step)
    scaled = search.at(step)
    if scaled.is_coarse:
        return Survey("coarse")
    # Shrinking hides blur, so only buds can show that a soft photo is a near one.
    if scaled.is_blurred or (not search.is_sure(step) and search.at(max(step, 0)).is_blurred):
        return Survey("blurred")
    if not search.is_settled(step, wood_step):
        return Survey("scale")
    circles, log_odds = scaled.buds[:, :3], scaled.buds[:, 3]
    buds = np.column_stack([circles, expit(log_odds)])
    return Survey(OK, buds[buds[:, 0].argsort()], _warning(scaled, rgb.shape[1], rgb.shape[0]))


def _warning(scaled: ScaledPhoto, width_px: int, height_px: int) -> str:
    toss_ups = scaled.candidates[np.abs(scaled.candidates[:, 3]) < TOSS_UP_LOG_ODDS]
    thirds = np.clip(3 * toss_ups[:, :2] / (width_px, height_px), 0, 2).astype(int)
    if places := list(dict.fromkeys(_PLACES[row][column] for column, row in thirds)):
        where = f"at the {' and the '.join(places)}" if len(places) <= _MOST_PLACES else "in several places"
        return f"Check this count: the model could not tell bud from wood {where}."
    if scaled.has_tiny_bud:
        return "Check this count: one bud is unusually small. It may be false, or others as far away may be missed."
    return ""
