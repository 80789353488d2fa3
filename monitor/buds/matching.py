"""Scores found buds against marked ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats


@dataclass(frozen=True)
class Tally:
    right: int = 0  # found buds that lie on marked ones
    found: int = 0
    buds: int = 0  # marked

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.right + other.right, self.found + other.found, self.buds + other.buds)

    @property
    def mistakes(self) -> int:
        """Buds missed, and false ones."""
        return self.found + self.buds - 2 * self.right

    @property
    def precision(self) -> float:
        return self.right / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.buds, 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.found + self.buds, 1)

    def __str__(self) -> str:
        return (
            f"precision {self.precision:.2f}, recall {self.recall:.2f}, F1 {self.f1:.2f} "
            f"({self.right} of {self.buds} buds found, {self.found - self.right} false)"
        )


def distances_px(circles: Floats, others: Floats) -> Floats:
    """(N, M), between the centres of N circles and M others."""
    return np.asarray(np.hypot(circles[:, :1] - others[:, 0], circles[:, 1:2] - others[:, 1]))


def hits(found: Floats, marked: Floats) -> NDArray[np.bool_]:
    """Which found buds have their centre within a marked bud's circle. Each marked bud is found once at most."""
    apart = distances_px(found, marked) / (marked[:, 2] / 2)
    right = np.zeros(len(found), bool)
    while apart.size and apart.min() <= 1:
        row, column = np.unravel_index(apart.argmin(), apart.shape)
        right[row] = True
        apart[row] = apart[:, column] = np.inf
    return right


def judged(found: Floats, marked: Floats, hidden: Floats) -> NDArray[np.bool_]:
    """Which found buds can be called right or wrong. One on a hidden bud is neither."""
    return hits(found, marked) | ~hits(found, hidden)


def tally(found: Floats, marked: Floats) -> Tally:
    return Tally(int(hits(found, marked).sum()), len(found), len(marked))
