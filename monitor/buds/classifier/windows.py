"""Histograms of any window of a photo, from cumulative counts of its words.

A window or a bud is a row of x, y and diameter, in pixels of the working photo unless said otherwise.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats
from monitor.buds.classifier.keypoints import find_keypoints
from monitor.buds.classifier.surface import STEP_PX, surface
from monitor.buds.classifier.vocabulary import Singles, histograms, nearest_words

CELL_PX = 8  # words are counted in square cells of this side
STRIDE = 0.2  # of the window's side
SIFT_CONTRAST = 0.025  # the default leaves a smooth bud with a handful of keypoints
NESTED_SIDES = (0.5, 1.0, 1.5)  # of a window's core, itself and its surroundings, against the window's side


@dataclass(frozen=True)
class Description:
    """A photo's descriptors, before each is replaced by the nearest word of a vocabulary."""

    shape: tuple[int, int]  # rows and columns of cells
    cells: list[NDArray[np.int32]]  # for SIFT, colour and grain: the cell of each descriptor
    descriptors: list[NDArray[np.uint8] | Singles]

    @classmethod
    def of(cls, rgb: NDArray[np.uint8]) -> Self:
        rows, columns = rgb.shape[0] // CELL_PX, rgb.shape[1] // CELL_PX
        rgb = rgb[: rows * CELL_PX, : columns * CELL_PX]
        grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
        keypoints = find_keypoints(grey, SIFT_CONTRAST)
        x, y = np.minimum(keypoints.xy_px // CELL_PX, (columns - 1, rows - 1)).astype(np.int32).T
        numbers = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
        dense = numbers.repeat(CELL_PX // STEP_PX, 0).repeat(CELL_PX // STEP_PX, 1).ravel()
        surfaces = [values.reshape(len(dense), -1) for values in surface(rgb, grey)]
        return cls((rows, columns), [numbers[y, x], dense, dense], [keypoints.descriptors, *surfaces])

    def count(self, vocabularies: list[Singles]) -> NDArray[np.uint8]:
        """(rows, columns, words of all vocabularies): how often each word occurs in each cell."""
        counts = np.zeros((self.shape[0] * self.shape[1], sum(map(len, vocabularies))), np.uint8)
        first = 0
        for cells, descriptors, vocabulary in zip(self.cells, self.descriptors, vocabularies, strict=True):
            np.add.at(counts, (cells, first + nearest_words(descriptors, vocabulary)), np.uint8(1))
            first += len(vocabulary)
        return counts.reshape(*self.shape, -1)


class WordCounts:
    """An integral image of `Description.count`, which gives the counts within any window in constant time."""

    def __init__(self, counts: NDArray[np.uint8], vocabularies: list[Singles]) -> None:
        sift_end, colour_end = len(vocabularies[0]), len(vocabularies[0]) + len(vocabularies[1])
        self._sift, self._colour, self._grain = slice(sift_end), slice(sift_end, colour_end), slice(colour_end, None)
        self._size = np.array(counts.shape[1::-1])
        self._sums = np.zeros(np.add(counts.shape, (1, 1, 0)), np.int32)
        for row, cells in enumerate(counts):  # several times faster than cumsum along the first axis
            self._sums[row + 1, 1:] = self._sums[row, 1:] + cells.cumsum(0, dtype=np.int32)

    def grid(self, side_px: float) -> Floats:
        """(rows, columns, 3): the windows of one size. One may hang over the photo's edge by a fifth of its side."""
        x, y = (_window_centres(length, side_px) for length in self._size * CELL_PX)
        return np.stack(np.meshgrid(x, y, side_px), -1)[:, :, 0]

    def windows(self, sides_px: Floats) -> Floats:
        return np.concatenate([self.grid(side).reshape(-1, 3) for side in sides_px])

    def keypoints(self, windows: Floats) -> NDArray[np.int64]:
        """How many SIFT keypoints each window holds."""
        return np.asarray(self._within(windows, 1)[:, self._sift].sum(1))

    def features(self, windows: Floats) -> Singles:
        """(N, `feature_count`): the paper's histogram, the keypoints' density, and each ring's colour and grain."""
        core, whole, wide = (self._within(windows, side) for side in NESTED_SIDES)
        keypoints = whole[:, self._sift].sum(1, keepdims=True)
        area = whole[:, self._grain].sum(1, keepdims=True)  # grain is sampled evenly
        parts = [histograms(whole[:, self._sift]), (keypoints / (area + 1)).astype(np.float32)]
        for ring in (core, whole - core, wide - whole):
            parts += [histograms(ring[:, self._colour]), histograms(ring[:, self._grain])]
        return np.sqrt(np.hstack(parts))  # so that rare words do not rule the distance once standardised

    def _within(self, windows: Floats, relative_side: float) -> NDArray[np.int32]:
        """(N, words): the counts in a square around each window's centre."""
        side = np.maximum(np.rint(windows[:, 2:] * relative_side / CELL_PX), 1)
        corner = np.rint(windows[:, :2] / CELL_PX - side / 2)
        (left, top), (right, bottom) = (np.clip(xy, 0, self._size).astype(int).T for xy in (corner, corner + side))
        sums = self._sums
        return np.asarray(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])


def feature_count(vocabularies: list[Singles]) -> int:
    sift, colours, grains = map(len, vocabularies)
    return sift + 1 + len(NESTED_SIDES) * (colours + grains)


def _window_centres(length_px: float, side_px: float) -> Floats:
    inset = min(0.3 * side_px, length_px / 2)
    return np.linspace(inset, length_px - inset, round((length_px - 2 * inset) / (STRIDE * side_px)) + 1)
