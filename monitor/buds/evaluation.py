"""The paper's experiments on patches: its Tables 1 and 2, and its Figures 4 and 7."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats
from monitor.buds.classifier.fitting import Examples, Rows, f_measure, fit, folds, tune
from monitor.buds.classifier.svm import Svm
from monitor.buds.classifier.vocabulary import histograms
from monitor.buds.patch_sets import HEAT_BINS, PatchSet
from monitor.buds.tables import read_rows
from monitor.errors import InputError

WORDS = (12, 25, 50, 100, 200, 350, 600)  # the paper's vocabulary sizes S
RATES = (1, 2, 4, 8, 16)  # the paper's balance rates R: see `fitting.balance`
MEASURES = ("accuracy", "precision", "recall", "f1")
MOST_HISTOGRAMS = 10_000

Tell = Callable[[str], None]


@dataclass
class Results:
    """Each array has one row for each repeat."""

    sweep: dict[tuple[int, int], Floats] = field(default_factory=dict)  # by S and R; columns are MEASURES
    categories: dict[tuple[str, int], Floats] = field(default_factory=dict)  # by category and S: non-bud recall
    heat_map: Floats = field(default_factory=lambda: np.full((HEAT_BINS, HEAT_BINS), np.nan))  # kept by relative


def measures(is_bud: NDArray[np.bool_], called_bud: NDArray[np.bool_]) -> list[float]:
    """The values of `MEASURES`, by the paper's equations 1 to 4."""
    right = (is_bud & called_bud).sum()
    accuracy, precision = np.mean(is_bud == called_bud), right / max(called_bud.sum(), 1)
    return [float(accuracy), precision, right / is_bud.sum(), f_measure(is_bud, called_bud)]


def run_experiments(
    patches: PatchSet, rates: Sequence[int], repeats: int, rng: np.random.Generator, tell: Tell
) -> Results:
    """Trains and tests at each S and R. As in the paper, each repeat draws other non-buds, and keeps the test set."""
    results, tested = Results(), patches.balanced_test(rng)
    for words, rate in product(patches.features, rates):
        tell(f"S = {words}, R = {rate}")
        svms, results.sweep[words, rate] = sweep_cell(patches, tested, words, rate, repeats, rng)
        if rate != rates[0]:
            continue
        for category in np.unique(patches.categories[patches.is_test & (patches.categories != "")]):
            chosen = patches.is_test & (patches.categories == category)
            results.categories[str(category), words] = 1 - _calls(svms, patches.features[words][chosen]).mean(1)
        if words == patches.heat_words:
            results.heat_map = patches.heat_map(_calls(svms, patches.window_features).mean(0))
    return results


def sweep_cell(
    patches: PatchSet, tested: Rows, words: int, rate: int, repeats: int, rng: np.random.Generator
) -> tuple[list[Svm], Floats]:
    """Each repeat's SVM and MEASURES. Gamma and C are tuned once: for each repeat, a large corpus would take days."""
    examples = patches.examples(words)
    trained = examples[~patches.is_test]
    tuning = tune(trained, rate, rng)
    svms = [fit(trained, tuning, rate, rng) for _ in range(repeats)]
    calls = _calls(svms, examples.features[tested])
    return svms, np.array([measures(patches.is_bud[tested], called) for called in calls])


def read_histograms(path: Path) -> Examples | None:
    """A table of is_bud, w0, w1 ... and perhaps photo; None for any other. Without photos, equal rows are one group."""
    rows = read_rows(path, ("isbud", "w0", "w1"))
    if rows is None:
        return None
    if len(rows) > MOST_HISTOGRAMS:
        raise InputError(f"{path} has over {MOST_HISTOGRAMS} rows, too many to cross-validate. Keep a random part.")
    is_bud = np.array([row.truth("isbud") for row in rows])
    if min(is_bud.sum(), len(rows) - is_bud.sum()) < 10:
        raise InputError(f"{path} needs at least 10 rows of buds and 10 of non-buds.")
    columns = [name for name in rows[0].cells if name[:1] == "w" and name[1:].isdigit()]
    values = np.array([[row.number(column) for column in columns] for row in rows], np.float32)
    names = [[row.cells["photo"]] for row in rows] if "photo" in rows[0].cells else values
    groups = np.unique(names, axis=0, return_inverse=True)[1].ravel()
    return Examples(histograms(values) if values.max() > 1 else values, is_bud, groups)


def nested_scores(examples: Examples, seed: int) -> list[float]:
    """MEASURES over five folds, each tuned on five inner folds of the rest."""
    rng, called = np.random.default_rng(seed), np.full(len(examples), np.nan)
    for trained, tested in folds(examples.is_bud, examples.groups, rng):
        svm = fit(examples[trained], tune(examples[trained], 1, rng), 1, rng)
        called[tested] = svm.margins(examples.features[tested])
    if not (judged := np.isfinite(called)).any():
        raise InputError("The rows cannot be split into folds. They must come from several photos.")
    return measures(examples.is_bud[judged], called[judged] > 0)


def _calls(svms: list[Svm], features: NDArray[np.float32]) -> NDArray[np.bool_]:
    """(SVMs, patches): whether each SVM calls each patch a bud."""
    return np.array([svm.margins(features) > 0 for svm in svms])
