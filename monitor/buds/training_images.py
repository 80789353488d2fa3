"""Training photos as the scanner sees them, each also turned, zoomed, relit and softened."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats
from monitor.buds import quality
from monitor.buds.classifier.vocabulary import Singles, learn_vocabulary
from monitor.buds.classifier.windows import CELL_PX, Description, WordCounts
from monitor.buds.corpus import LabelledPhoto
from monitor.buds.matching import distances_px

COLOUR_WORDS = 20
GRAIN_WORDS = 32
ZOOMS = (0.7, 1.25)  # the range of an augmented image's
TOO_FAR_ZOOMS = (0.2, 0.6)  # the same for the images that teach the model what too far looks like
NEAR_ZOOM = 0.8  # refusals begin between this and TOO_FAR_ZOOMS
BESIDE = 0.7  # of a diameter; a nearer window is part bud, and teaches nothing
MOST_BLUR_PX = 1.3  # the sigma of an augmented image's blur
_VOCABULARY_PHOTOS = 16  # at most
_VOCABULARY_SAMPLE = 500  # descriptors from each photo's buds, and as many from the rest of it


@dataclass(frozen=True)
class TrainingImage:
    """A marked photo in working pixels, as it was taken or augmented. The buds are (N, 3) circles."""

    rgb: NDArray[np.uint8]
    buds: Floats
    hidden: Floats
    zoom: float = 1

    @classmethod
    def of(cls, photo: LabelledPhoto, scale: float) -> Self:
        rgb = quality.exposed(quality.resized(photo.pixels(), scale))
        buds, hidden = (np.add(marks, (0.5, 0.5, 0)) * scale for marks in (photo.buds, photo.hidden))
        return cls(_padded(rgb), buds, hidden)

    def augmented(self, rng: np.random.Generator, zooms: tuple[float, float] = ZOOMS) -> Self:
        """A copy that is zoomed, mirrored, blurred, tinted and noisy at random, as another day's photo might be."""
        zoom = rng.uniform(*zooms)
        rgb: cv2.typing.MatLike = _padded(quality.resized(self.rgb, zoom))
        buds = np.vstack([self.buds, self.hidden]) * zoom
        if rng.random() < 0.5:
            rgb, buds = cv2.transpose(rgb), buds[:, [1, 0, 2]]
        if rng.random() < 0.5:
            rgb, buds[:, 0] = cv2.flip(rgb, 1), rgb.shape[1] - buds[:, 0]
        if rng.random() < 0.3:
            rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, MOST_BLUR_PX))
        # Lamp, sun and shade shift colours, and so does the variety: a few photos show too few of them.
        saturation = np.exp(rng.uniform(-0.5, 0.4))
        rgb = cv2.transform(rgb, saturation * np.eye(3) + (1 - saturation) / 3)
        warmth = rng.normal(0, 0.08) * np.array([1, 0, -1])
        gains = np.exp(rng.uniform(-0.3, 0.25) + warmth + rng.uniform(-0.08, 0.08, 3))
        curve = 160 * (np.arange(256)[:, None, None] / 160) ** np.exp(rng.uniform(-0.2, 0.2)) * gains
        rgb = cv2.LUT(rgb, curve.clip(0, 255).astype(np.uint8))
        if rng.random() < 0.4:
            noise = rng.uniform(0.5, 3) * rng.standard_normal((*rgb.shape[:2], 1), np.float32)
            rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
        return type(self)(np.asarray(rgb, np.uint8), buds[: len(self.buds)], buds[len(self.buds) :], zoom)


class PackedImage:
    """A training image's word counts, compressed so that a corpus of hundreds of photos fits in memory."""

    def __init__(self, image: TrainingImage, group: int, vocabularies: list[Singles]) -> None:
        counts = Description.of(image.rgb).count(vocabularies)
        self.buds, self.hidden, self.zoom, self.group = image.buds, image.hidden, image.zoom, group
        self._packed, self._shape, self._vocabularies = zlib.compress(counts.data, 1), counts.shape, vocabularies

    def counts(self) -> WordCounts:
        counts = np.frombuffer(zlib.decompress(self._packed), np.uint8).reshape(self._shape)
        return WordCounts(counts, self._vocabularies)

    def bud_windows(self, each: int, rng: np.random.Generator) -> Floats:
        """`each` windows on every bud, off at random by as much as the nearest window of a scan may be."""
        buds = self.buds.repeat(each, 0)
        return np.asarray(buds + buds[:, 2:] * rng.uniform(-1, 1, buds.shape) * (0.1, 0.1, 0.14))

    def misses_buds(self, windows: Floats) -> NDArray[np.bool_]:
        """Which windows are non-bud: off every bud's middle, or of quite another size. None near a hidden bud is."""
        sides, diameters = windows[:, 2:3], self.buds[:, 2]
        beside = distances_px(windows, self.buds) > BESIDE * diameters
        clear = distances_px(windows, self.hidden) > BESIDE * self.hidden[:, 2]
        other_size = np.abs(np.log2(sides / diameters)) > 1
        return np.asarray((beside | other_size).all(1) & clear.all(1))


def learn_vocabularies(
    photos: Sequence[LabelledPhoto], scale: float, words: int, rng: np.random.Generator
) -> list[Singles]:
    """The vocabularies of SIFT, colour and grain. Half the sample is from buds, or they would get no words."""
    samples: list[list[NDArray[np.uint8] | Singles]] = [[], [], []]
    for number in rng.permutation(len(photos))[:_VOCABULARY_PHOTOS]:
        image = TrainingImage.of(photos[number], scale)
        description = Description.of(image.rgb)
        on_bud = np.zeros(description.shape, np.uint8)
        for x, y, diameter in np.rint(image.buds / CELL_PX).astype(int).tolist():
            cv2.circle(on_bud, (x, y), diameter // 2, 1, cv2.FILLED)
        for sample, cells, descriptors in zip(samples, description.cells, description.descriptors, strict=True):
            for rows in (np.flatnonzero(on_bud.ravel()[cells] == side) for side in (0, 1)):
                sample.append(descriptors[rng.permutation(rows)[:_VOCABULARY_SAMPLE]])
    sizes = (words, COLOUR_WORDS, GRAIN_WORDS)
    return [learn_vocabulary(np.concatenate(sample), size, rng) for sample, size in zip(samples, sizes, strict=True)]


def _padded(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    short = np.maximum(2 * CELL_PX - np.array(rgb.shape[:2]), 0)
    return np.pad(rgb, ((0, short[0]), (0, short[1]), (0, 0)), "edge") if short.any() else rgb
