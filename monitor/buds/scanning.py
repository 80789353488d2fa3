"""Scans a photo for buds at one magnification, with sliding windows."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from models.ellipses import Floats
from monitor.buds import quality
from monitor.buds.classifier.model import BudModel
from monitor.buds.classifier.svm import Svm
from monitor.buds.classifier.vocabulary import Singles
from monitor.buds.classifier.windows import Description, WordCounts
from monitor.buds.merging import merge_votes

DOUBTFUL_MARGIN = -1.0  # a window below this lies beyond the support vectors
_DISTANCE_WINDOWS = 500  # at most, from which the camera's distance is judged
_BATCH = 4096  # windows


class ScaledPhoto:
    """A photo resized by `magnification`, on top of the model's own scale. Each part is worked out when asked for."""

    def __init__(self, rgb: NDArray[np.uint8], model: BudModel, magnification: float) -> None:
        self._model, self._scale = model, model.scale * magnification
        self._working = quality.exposed(quality.resized(rgb, self._scale))

    @cached_property
    def is_coarse(self) -> bool:
        return self._is_tiny or quality.fineness(self._working) > self._model.most_fineness

    @cached_property
    def is_blurred(self) -> bool:
        return not self._is_tiny and quality.sharpness(self._working) < self._model.least_sharpness

    @cached_property
    def farness(self) -> float:
        """Above 0 if the wood looks like that of the training photos from too far."""
        if self._is_tiny:
            return 1
        features = quality.busy_features(self._counts, self._model.sides_px, _DISTANCE_WINDOWS)
        return float(np.median(self._model.distance_svm.margins(features)))

    @property
    def buds(self) -> Floats:
        """The rows of `candidates` that are more likely a bud than not."""
        return self.candidates[self.candidates[:, 3] >= 0]

    @property
    def has_tiny_bud(self) -> bool:
        """Whether a bud was found that only the smallest windows fit."""
        return bool((self.buds[:, 2] * self._scale < self._model.sides_px[:2].max()).any())

    @cached_property
    def candidates(self) -> Floats:
        """(N, 4): x_px, y_px and diameter_px in the photo itself, and the log odds of a bud."""
        if self._is_tiny:
            return np.empty((0, 4))
        model = self._model
        candidates = merge_votes(*scan(self._counts, model.sides_px, model.bud_svm))
        second = np.zeros(len(candidates), np.float32)
        if (opinion := model.second_opinion) and len(candidates):
            second = opinion.margins(opinion.backbone.features(self._working, candidates))
        log_odds = model.odds[0] * candidates[:, 3] + model.odds[1] * second + model.odds[2]
        circles = candidates[:, :3] / self._scale - (0.5, 0.5, 0)
        return np.column_stack([circles, log_odds])

    @property
    def _is_tiny(self) -> bool:
        return bool(min(self._working.shape[:2]) < self._model.sides_px[0])

    @cached_property
    def _counts(self) -> WordCounts:
        return WordCounts(Description.of(self._working).count(self._model.vocabularies), self._model.vocabularies)


def scan(counts: WordCounts, sides_px: Floats, svm: Svm) -> tuple[Floats, Singles]:
    """The windows that are not plainly non-bud, and their margins.

    Every other row and column is classified first, then the windows between wherever that leaves doubt.
    """

    def classify(windows: Floats) -> Singles:
        batches = np.array_split(windows, len(windows) // _BATCH + 1)
        return np.concatenate([svm.margins(counts.features(batch)) for batch in batches])

    windows, margins = [], []
    for side in sides_px:
        grid = counts.grid(side)
        margin, first = np.full(grid.shape[:2], -np.inf, np.float32), np.zeros(grid.shape[:2], bool)
        first[::2, ::2] = True
        margin[first] = classify(grid[first])
        between = binary_dilation(margin > DOUBTFUL_MARGIN, np.ones((3, 3))) & ~first
        margin[between] = classify(grid[between])
        windows.append(grid[margin > DOUBTFUL_MARGIN])
        margins.append(margin[margin > DOUBTFUL_MARGIN])
    return np.concatenate(windows), np.concatenate(margins)
