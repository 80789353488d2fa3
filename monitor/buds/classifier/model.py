"""A trained bud scanner, and its file: a NumPy archive of plain numbers, read with pickles refused."""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from models.ellipses import Floats
from models.errors import WeightsError
from monitor.buds.classifier.card import Card
from monitor.buds.classifier.second_opinion import Backbone, SecondOpinion
from monitor.buds.classifier.svm import Svm
from monitor.buds.classifier.vocabulary import Singles
from monitor.buds.classifier.windows import CELL_PX, feature_count

FORMAT = 1
MAX_MODEL_MB = 200
# The names of the file's arrays
_VOCABULARIES = {"sift": 128, "colour": 3, "grain": 8}  # with the length of a descriptor
_PLAIN = ("bud_px", "scale", "sides_px", "least_sharpness", "most_fineness", "odds")
_SVMS = ("bud_svm", "distance_svm")


@dataclass(frozen=True)
class BudModel:
    bud_px: float  # the median diameter in the training photos
    scale: float  # from a photo's pixels to working pixels
    sides_px: Floats  # of the windows, in working pixels
    least_sharpness: float  # a photo with less `quality.sharpness` is refused as blurred
    most_fineness: float  # and one with more `quality.fineness` as coarse
    odds: Floats  # log odds of a bud: the weights of the windows' margin and of the second opinion's, and a bias
    vocabularies: list[Singles]  # in the order of `_VOCABULARIES`
    bud_svm: Svm
    distance_svm: Svm  # above 0 for a window of a photo taken from too far
    second_opinion: SecondOpinion | None = None
    card: Card | None = None  # no part of the fingerprint, since it changes no count

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in self._arrays().values())).hexdigest()[:10]

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        card = {"card": self.card.to_array()} if self.card else {}
        np.savez_compressed(file, allow_pickle=False, **self._arrays(), **card)
        return file.getvalue()

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_MB * 10**6:
                    raise ValueError(f"over {MAX_MODEL_MB} MB")
            with np.load(path, allow_pickle=False) as arrays:
                if arrays["format"] != FORMAT:
                    raise WeightsError(f"{path} comes from another version of Vinepulse. Train the bud model again.")
                return cls._from_arrays(dict(arrays), path)
        except OSError as error:
            raise WeightsError(f"The bud model {path} cannot be read: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            raise WeightsError(
                f"{path} is not a bud model, or is damaged. Make one with `vinepulse buds train`."
            ) from error

    def _arrays(self) -> dict[str, Any]:
        arrays = {"format": FORMAT} | {name: getattr(self, name) for name in _PLAIN}
        arrays |= dict(zip(_VOCABULARIES, self.vocabularies, strict=True))
        for svm in _SVMS:
            arrays |= {f"{svm}.{name}": value for name, value in vars(getattr(self, svm)).items()}
        if opinion := self.second_opinion:
            onnx = np.frombuffer(opinion.backbone.onnx, np.uint8)
            arrays |= {"opinion.onnx": onnx, "opinion.weights": opinion.weights, "opinion.bias": opinion.bias}
        return {name: np.asarray(value) for name, value in arrays.items()}

    @classmethod
    def _from_arrays(cls, arrays: dict[str, Any], path: Path) -> Self:
        values: dict[str, Any] = {name: array if array.ndim else float(array) for name, array in arrays.items()}
        opinion = None
        if "opinion.onnx" in values:
            backbone = Backbone(values["opinion.onnx"].tobytes(), path)
            opinion = SecondOpinion(backbone, values["opinion.weights"], values["opinion.bias"])
        svms = [Svm(*(values[f"{svm}.{part.name}"] for part in fields(Svm))) for svm in _SVMS]
        vocabularies = [arrays[name].reshape(-1, length) for name, length in _VOCABULARIES.items()]
        plain = {name: values[name] for name in _PLAIN}
        plain["card"] = Card.from_array(arrays["card"]) if "card" in arrays else None
        model = cls(**plain, vocabularies=vocabularies, bud_svm=svms[0], distance_svm=svms[1], second_opinion=opinion)
        probe = np.zeros((1, feature_count(vocabularies)), np.float32)  # using the model raises if its shapes disagree
        numbers = [*arrays.values(), *(svm.margins(probe) for svm in svms), model.odds @ np.ones(3)]
        is_finite = all(np.isfinite(one).all() for one in numbers)
        if not (is_finite and 0 < model.scale <= 1 and min(model.sides_px) >= CELL_PX):
            raise ValueError("numbers out of range")
        return model
