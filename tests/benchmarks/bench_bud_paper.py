"""The bud paper's classifier on its authors' histograms, and its whole sweep of S and R on rendered canes.

Give a folder as the argument, and a run that was stopped goes on from the cells that it saved there.
"""

import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from models.synthetic.canes import render_canes
from monitor.buds.corpus import read_corpus
from monitor.buds.evaluation import MEASURES, RATES, WORDS, Results, nested_scores, read_histograms, sweep_cell
from monitor.buds.patch_sets import patch_set
from monitor.buds.report import mean_and_sd, sweep_lines
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.data_sets import SHARED_DATA
from tests.fakes.bud_collages import save_labelled

SEEDS, REPEATS = range(20_000, 20_050), 10
CARD = Scorecard(
    {
        "mean F1": Target("at least", 0.83, ".3f", noise=0.005),
        "best mean F1": Target("at least", 0.83, ".3f", noise=0.01),
    }
)


def own_histograms():
    print("buds/histograms.csv (real): nested cross-validation, ten seeds, duplicates in one fold")
    examples = read_histograms(SHARED_DATA / "buds" / "histograms.csv")
    scores = np.array([nested_scores(examples, seed) for seed in range(10)])
    for measure, column in zip(MEASURES, scores.T, strict=True):
        show(measure, mean_and_sd(column))
    CARD.score("mean F1", scores[:, MEASURES.index("f1")].mean())


def sweep(folder):
    for seed in SEEDS:
        if not (folder / f"{seed}.json").exists():
            photo = render_canes(seed)
            save_labelled(folder / f"{seed}.jpg", photo.rgb, photo.buds)
    rng = np.random.default_rng(0)
    patches = patch_set(read_corpus(folder), WORDS, rng, partial(print, file=sys.stderr))
    results, tested = Results(), patches.balanced_test(rng)
    for rate, words in product(RATES, WORDS):
        if not (saved := folder / f"S{words}-R{rate}.npy").exists():
            np.save(saved, sweep_cell(patches, tested, words, rate, REPEATS, np.random.default_rng([words, rate]))[1])
        results.sweep[words, rate] = np.load(saved)
        print(f"S = {words}, R = {rate} is done", file=sys.stderr)
    print(*sweep_lines(results, patches), sep="\n")
    CARD.score("best mean F1", max(scores[:, -1].mean() for scores in results.sweep.values()))


if __name__ == "__main__":
    own_histograms()
    with tempfile.TemporaryDirectory() as scratch:
        sweep(Path(sys.argv[1] if sys.argv[1:] else scratch))
    CARD.finish()
