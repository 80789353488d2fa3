"""A second look at each candidate, through features of a network pretrained on everyday pictures.

Training makes none. A stored model that holds one needs it, because its odds were fitted to both opinions together.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats
from models.networks import Network
from monitor.buds.classifier.vocabulary import Singles

CROP_PX = 128
CONTEXT = 1.3  # the crop's side, against the bud's diameter
_BATCH = 16


class Backbone:
    """An ONNX network from RGB crops to features. `path` names it in errors."""

    def __init__(self, onnx: bytes, path: Path) -> None:
        self.onnx, self._network = onnx, Network(path, "features", onnx)

    def features(self, rgb: NDArray[np.uint8], circles: Floats) -> Singles:
        """One row for each of one or more circles."""
        batches = (circles[start : start + _BATCH] for start in range(0, len(circles), _BATCH))
        crops = (np.stack([_crop(rgb, *circle[:3]) for circle in batch]) for batch in batches)
        return np.concatenate([self._network(batch) for batch in crops])


@dataclass(frozen=True)
class SecondOpinion:
    backbone: Backbone
    weights: Singles
    bias: float

    def margins(self, features: Singles) -> Singles:
        return np.asarray(features @ self.weights + self.bias, np.float32)


def _crop(rgb: NDArray[np.uint8], x: float, y: float, diameter: float) -> Singles:
    crop = cv2.getRectSubPix(rgb, (round(CONTEXT * diameter),) * 2, (x, y))
    return cv2.resize(crop, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA).transpose(2, 0, 1).astype(np.float32)
