"""Bag of features: a k-means++ vocabulary, and histograms over it."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.errors import TrainingDataError

Singles = NDArray[np.float32]

_MOST_DESCRIPTORS = 30_000
_BATCH = 16_384


def learn_vocabulary(descriptors: NDArray[Any], words: int, rng: np.random.Generator) -> Singles:
    """(words, D) cluster centres, with the paper's limit of 100 iterations."""
    from sklearn.cluster import KMeans  # slow to import, and surveying does without

    if len(descriptors) < words:
        raise TrainingDataError(
            f"The photos hold {len(descriptors)} keypoints, too few for {words} words. Use sharper or closer photos."
        )
    sample = descriptors[rng.permutation(len(descriptors))[:_MOST_DESCRIPTORS]].astype(np.float32)
    means = KMeans(words, init="k-means++", n_init=1, max_iter=100, tol=1e-3, random_state=rng.integers(2**31))
    with warnings.catch_warnings(action="ignore"):  # fewer distinct values than words only leaves words unused
        return np.asarray(means.fit(sample).cluster_centers_, np.float32)


def nearest_words(descriptors: NDArray[Any], vocabulary: Singles) -> NDArray[np.uint16]:
    """The row of the vocabulary that is nearest to each of (N, D) descriptors."""
    words, half_norms = np.empty(len(descriptors), np.uint16), np.square(vocabulary).sum(1) / 2
    for start in range(0, len(descriptors), _BATCH):
        batch = slice(start, start + _BATCH)
        words[batch] = (descriptors[batch].astype(np.float32) @ vocabulary.T - half_norms).argmax(1)
    return words


def histograms(counts: NDArray[Any]) -> Singles:
    """(count + 1/S) / (keypoints + 1) along the last axis, as in the authors' code; defined for an empty patch too."""
    counts = counts.astype(np.float32)
    return np.asarray((counts + 1 / counts.shape[-1]) / (counts.sum(-1, keepdims=True) + 1))
