"""Balances, tunes and fits the SVM as in section 2.3.2 of the paper, keeping each photo on one side of every split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.svm import SVC

from monitor.buds.classifier.svm import Svm, squared_distances
from monitor.buds.classifier.vocabulary import Singles

Rows = NDArray[np.intp]

GAMMAS = 2.0 ** np.arange(-14, -6)  # the paper's grid for the RBF kernel
COSTS = 2.0 ** np.arange(5, 15)  # and for the SVM's C
FOLDS = 5  # as in the paper


@dataclass(frozen=True)
class Examples:
    features: Singles  # (N, features)
    is_bud: NDArray[np.bool_]
    groups: NDArray[np.int64]  # the photo that each comes from

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.features[rows], self.is_bud[rows], self.groups[rows])

    def __len__(self) -> int:
        return len(self.is_bud)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.is_bud for part in parts]),
            np.concatenate([part.groups for part in parts]),
        )


@dataclass(frozen=True)
class Tuning:
    gamma: float = GAMMAS[-1]
    cost: float = COSTS[0]

    def __str__(self) -> str:
        return f"gamma 2^{np.log2(self.gamma):.0f}, C 2^{np.log2(self.cost):.0f}"


def balance(is_bud: NDArray[np.bool_], rate: int, rng: np.random.Generator) -> Rows:
    """`rate` times as many rows of each class as there are buds. A class is copied only once all of it is taken."""
    wanted = rate * is_bud.sum()
    classes = (np.flatnonzero(is_bud), np.flatnonzero(~is_bud))
    return np.concatenate([np.resize(rng.permutation(rows), wanted) for rows in classes])


def folds(
    is_bud: NDArray[np.bool_], groups: NDArray[np.int64], rng: np.random.Generator, count: int = FOLDS
) -> Iterator[tuple[Rows, Rows]]:
    """Rows to train and to test on. Groups with buds are dealt out first; a fold that lacks a class is left out."""
    names, group_of = np.unique(groups, return_inverse=True)
    has_bud = np.bincount(group_of, is_bud) > 0
    dealing_order = np.lexsort((rng.random(len(names)), ~has_bud))
    fold_of = dealing_order.argsort()[group_of] % count
    for fold in range(count):
        tested = fold_of == fold
        if is_bud[tested].any() and len(np.unique(is_bud[~tested])) == 2:
            yield np.flatnonzero(~tested), np.flatnonzero(tested)


def f_measure(is_bud: NDArray[np.bool_], called_bud: NDArray[np.bool_]) -> float:
    return float(2 * (is_bud & called_bud).sum() / max(is_bud.sum() + called_bud.sum(), 1))


def fit(examples: Examples, tuning: Tuning, rate: int, rng: np.random.Generator) -> Svm:
    chosen, copies, mean, spread = _balanced(examples, rate, rng)
    features = (chosen.features - mean) / spread
    kernel = np.exp(-tuning.gamma * squared_distances(features, features))
    machine = _solve(kernel, chosen, copies, tuning.cost)
    return Svm(
        mean=mean,
        spread=spread,
        vectors=features[machine.support_],
        weights=machine.dual_coef_[0].astype(np.float32),
        bias=float(machine.intercept_[0]),
        gamma=float(tuning.gamma),
    )


def tune(examples: Examples, rate: int, rng: np.random.Generator, tolerance: float = 0) -> Tuning:
    """The gamma and C with the best cross-validated F-measure. Those within `tolerance` of the best count as equal.

    Balancing comes after the split, or copies of a bud would test themselves.
    """
    splits = list(folds(examples.is_bud, examples.groups, rng))
    if not splits:
        return Tuning()
    scores = Parallel(n_jobs=-1, prefer="threads")(
        delayed(_grid_scores)(examples[trained], examples[tested], rate, own_rng)
        for (trained, tested), own_rng in zip(splits, rng.spawn(len(splits)), strict=True)
    )
    mean = np.mean(scores, axis=0)[::-1]  # of equals, take the narrowest kernel and the softest margin
    gamma, cost = np.unravel_index((mean >= mean.max() - tolerance).argmax(), mean.shape)
    return Tuning(float(GAMMAS[::-1][gamma]), float(COSTS[cost]))


def _grid_scores(trained: Examples, tested: Examples, rate: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """(GAMMAS, COSTS): the F-measure on one fold."""
    chosen, copies, mean, spread = _balanced(trained, rate, rng)
    tested = tested[balance(tested.is_bud, rate, rng)] if not tested.is_bud.all() else tested
    features = (chosen.features - mean) / spread
    within, across = (squared_distances(rows, features) for rows in (features, (tested.features - mean) / spread))
    scores = np.empty((len(GAMMAS), len(COSTS)))
    for row, gamma in enumerate(GAMMAS):
        kernel, test_kernel = np.exp(-gamma * within), np.exp(-gamma * across)
        for column, cost in enumerate(COSTS):
            machine = _solve(kernel, chosen, copies, cost)
            margins = test_kernel[:, machine.support_] @ machine.dual_coef_[0] + machine.intercept_[0]
            scores[row, column:] = f_measure(tested.is_bud, margins > 0)
            if np.abs(machine.dual_coef_).max() < cost:  # no example is at its bound, so a higher C changes nothing
                break
    return scores


def _balanced(examples: Examples, rate: int, rng: np.random.Generator) -> tuple[Examples, Rows, Singles, Singles]:
    """The distinct examples, how many copies each has, and the balanced set's mean and spread."""
    rows = balance(examples.is_bud, rate, rng)
    distinct, copies = np.unique(rows, return_counts=True)
    features = examples.features[rows]
    spread = features.std(0)
    return examples[distinct], copies, features.mean(0), np.maximum(spread, np.median(spread) / 4 + 1e-6)


def _solve(kernel: NDArray[Any], examples: Examples, copies: Rows, cost: float) -> Any:
    """Fits scikit-learn's SVM. `copies` are passed as weights, which gives the same result far more quickly."""
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(C=cost, kernel="precomputed").fit(kernel, examples.is_bud, sample_weight=copies)
