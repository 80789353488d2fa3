"""The part of a camera's view that holds one named bunch."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Region:
    name: str
    left_px: float = -math.inf
    top_px: float = -math.inf
    right_px: float = math.inf
    bottom_px: float = math.inf

    @property
    def edges_px(self) -> tuple[float, float, float, float]:
        return self.left_px, self.top_px, self.right_px, self.bottom_px

    def overlap_px2(self, other: "Region") -> float:
        width_px = min(self.right_px, other.right_px) - max(self.left_px, other.left_px)
        height_px = min(self.bottom_px, other.bottom_px) - max(self.top_px, other.top_px)
        return width_px * height_px if width_px > 0 and height_px > 0 else 0

    def contains(self, centres_px: NDArray[np.complex128]) -> NDArray[np.bool_]:
        """Which of the points, each x + iy, lie inside."""
        x, y = centres_px.real, centres_px.imag
        return (self.left_px <= x) & (x < self.right_px) & (self.top_px <= y) & (y < self.bottom_px)


WHOLE_VIEW = Region("bunch")
