"""An RBF support vector machine on standardised features, kept as plain arrays."""

from dataclasses import dataclass

import numpy as np

from monitor.buds.classifier.vocabulary import Singles

_BATCH = 1024


def squared_distances(rows: Singles, others: Singles) -> Singles:
    """(N, M), between (N, D) rows and (M, D) others."""
    distances = rows @ (-2 * others.T)
    distances += np.square(rows).sum(1)[:, None]
    distances += np.square(others).sum(1)
    return distances


@dataclass(frozen=True)
class Svm:
    mean: Singles
    spread: Singles
    vectors: Singles  # (support vectors, features), standardised
    weights: Singles
    bias: float
    gamma: float

    def margins(self, features: Singles) -> Singles:
        """The decision function of each of (N, features) rows. It is above 0 for a bud."""
        margins = np.empty(len(features), np.float32)
        for start in range(0, len(features), _BATCH):
            kernel = squared_distances((features[start : start + _BATCH] - self.mean) / self.spread, self.vectors)
            kernel *= -self.gamma
            margins[start : start + _BATCH] = np.exp(kernel, out=kernel) @ self.weights + self.bias
        return margins
