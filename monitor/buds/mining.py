"""Chooses the windows that the SVM learns from: buds, random non-buds, and the non-buds that fooled it."""

from collections.abc import Sequence

import numpy as np

from models.ellipses import Floats
from monitor.buds.classifier.fitting import Examples, Rows, Tuning, fit
from monitor.buds.classifier.svm import Svm
from monitor.buds.classifier.vocabulary import Singles
from monitor.buds.scanning import scan
from monitor.buds.training_images import PackedImage

MOST_BUD_WINDOWS = 1200
MOST_NON_BUD_WINDOWS = 4000
_POOL = 12_000  # non-buds added by one pass over the images
_WINDOWS_PER_BUD = 3
_HARD_NEGATIVES_PER_IMAGE = 60  # about the most, in one pass
_MARGIN_JITTER = 0.15  # the standard deviation of the noise with which windows are ranked


class Miner:
    """Hard-negative mining: keeps a pool of windows, and adds those on which an SVM was wrong."""

    def __init__(self, sides_px: Floats, rate: int, rng: np.random.Generator) -> None:
        self._sides_px, self._rate, self._rng = sides_px, rate, rng
        self._pool: list[Examples] = []

    def sample(self, images: Sequence[PackedImage]) -> None:
        """Adds every bud, and non-buds at random: as many anywhere as where keypoints are."""
        for image in images:
            counts = image.counts()
            self._add(image, counts.features(image.bud_windows(_WINDOWS_PER_BUD, self._rng)), is_bud=True)
            windows = self._rng.permutation(counts.windows(self._sides_px))[:_POOL]
            windows = windows[image.misses_buds(windows)]
            if len(windows):
                detail = counts.keypoints(windows) / windows[:, 2] ** 2 + 1e-9
                odds = detail / detail.mean() + 1
                chosen = self._rng.choice(windows, _POOL // (2 * len(images)) + 1, p=odds / odds.sum())
                self._add(image, counts.features(chosen), is_bud=False)

    def mine(self, images: Sequence[PackedImage], svm: Svm) -> list[tuple[Floats, Singles]]:
        """Scans the images and adds their hard negatives. Returns the scans."""
        scans = []
        for image in images:
            counts = image.counts()
            windows, margins = scan(counts, self._sides_px, svm)
            wrong = np.flatnonzero(image.misses_buds(windows))
            wrong = wrong[self._hardest(margins[wrong], min(_POOL // len(images), _HARD_NEGATIVES_PER_IMAGE) + 1)]
            self._add(image, counts.features(windows[wrong]), is_bud=False)
            scans.append((windows, margins))
        return scans

    def examples(self, svm: Svm | None, most_buds: int = MOST_BUD_WINDOWS) -> Examples:
        """The buds, and `rate` times as many non-buds: three quarters the hardest for `svm`, the rest at random."""
        pool = Examples.join(self._pool)
        buds, others = (self._rng.permutation(np.flatnonzero(pool.is_bud == kind)) for kind in (True, False))
        buds = buds[: min(most_buds, MOST_NON_BUD_WINDOWS // self._rate)]
        wanted = self._rate * len(buds)
        if svm:
            hardest = self._hardest(svm.margins(pool.features[others]), wanted * 3 // 4)
            others = np.concatenate([others[hardest], np.delete(others, hardest)])
        return pool[np.concatenate([buds, others[:wanted]])]

    def fit(self, examples: Examples, tuning: Tuning) -> Svm:
        return fit(examples, tuning, self._rate, self._rng)

    def _hardest(self, margins: Singles, count: int) -> Rows:
        """The rows of the highest margins. Noise is added, or they would be near-copies of a few windows."""
        return np.argsort(self._rng.normal(0, _MARGIN_JITTER, len(margins)) - margins)[:count]

    def _add(self, image: PackedImage, features: Singles, *, is_bud: bool) -> None:
        self._pool.append(Examples(features, np.full(len(features), is_bud), np.full(len(features), image.group)))
