"""The bud scanner on rendered canes and on collages of the real patches. Name sets to run only those.

Each set trains one model from all its marked photos, and every question is put to that model.
"""

import sys
import tempfile
import time
from collections import Counter
from functools import partial
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np

from models.synthetic.canes import render_canes
from monitor.buds.corpus import read_corpus
from monitor.buds.matching import Tally, tally
from monitor.buds.survey import survey_photo
from monitor.buds.training import Recipe, train_model
from monitor.measure.photos import read_photo
from tests.benchmarks import bud_speed
from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, Target, show
from tests.data_sets import SHARED_DATA
from tests.fakes.bud_collages import MANNERS, collage, real_patches, save_labelled

# Nothing was tuned on these seeds.
FIRST_SEEDS = {"canes": 140_000, "hard squares": 160_000, "overlapping, harsh": 180_000, "feathered discs": 200_000}
UNSEEN_PATCHES_SEED = 220_000
SETS = (*FIRST_SEEDS, "unseen patches")
TRIED_IN_DEPTH = ("canes", "hard squares", "overlapping, harsh")  # also with fewer marked photos, and at other sizes
MARKED_PHOTOS = 16
FEWER_MARKED_PHOTOS = (4, 8)  # which save a grower most of the marking
TEST_PHOTOS = 18
PHOTOS_PER_CHANGE = 6  # for each size, and for each way to spoil a photo
ZOOMS = (0.5, 0.6, 0.8, 1.4, 2, 3)
CARD = Scorecard(
    {
        "F1 from 4 marked photos": Target("at least", 0.8, ".3f", noise=0.05),
        "F1 from 8 marked photos": Target("at least", 0.8, ".3f", noise=0.05),
        "F1 from 16 marked photos": Target("at least", 0.9, ".3f", noise=0.03),
        "F1 on real patches that it has not learnt": Target("at least", None, ".3f", noise=0.1),
        "F1 at another size": Target("at least", 0.9, ".3f", noise=0.1),  # one refused photo of the six
        "F1 at all sizes": Target("at least", 0.9, ".3f", noise=0.03),
        "counts that are wrong without a warning": Target("at most", 1 / 12, ".1%", noise=0.03),
        "real photos of whole vines that are refused as too coarse": Target("at least", 4, "d"),
        "CPU seconds to train": Target("at most", 240, ".0f", MACHINE_BOUND),
        "times as long as SIFT on the marked photos": Target("at most", None, ".1f", noise=1.5),
        **bud_speed.TARGETS,
    }
)


def canes(seed):
    photo = render_canes(seed)
    return photo.rgb, photo.buds


def train(photos):
    """The model, and the CPU seconds from reading the files on."""
    with tempfile.TemporaryDirectory() as folder:
        for number, photo in enumerate(photos):
            save_labelled(Path(folder) / f"{number:02}.jpg", *photo)
        started = time.process_time()
        training = train_model(read_corpus(Path(folder)), Recipe(), lambda _: None)
        return training.model, time.process_time() - started


def sift_cpu_s(photos):
    started = time.process_time()
    for rgb, _ in photos:
        cv2.SIFT.create().detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)
    return time.process_time() - started


def zoomed(rgb, buds, zoom):
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=how), buds * zoom


def surveyed(model, photos):
    return [(survey_photo(rgb, model), buds) for rgb, buds in photos]


def f1(surveys):
    """A refused photo's buds are missed."""
    return sum((tally(survey.buds, buds) for survey, buds in surveys), Tally()).f1


def wrong(surveys):
    return [survey for survey, buds in surveys if survey.count not in (None, len(buds))]


def score_f1(name, surveys, case):
    refused = sum(survey.count is None for survey, _ in surveys)
    warned = sum(bool(survey.warning) for survey, _ in surveys)
    outcomes = f"{len(surveys)} photos, {len(wrong(surveys))} wrong, {refused} refused, {warned} warned"
    CARD.score(name, f1(surveys), case, outcomes)


def score_training(kind, marked, tested):
    """Returns the model that has learnt all the marked photos."""
    for count in FEWER_MARKED_PHOTOS if kind in TRIED_IN_DEPTH else ():
        score_f1(f"F1 from {count} marked photos", surveyed(train(marked[:count])[0], tested), kind)
    model, cpu_s = train(marked)
    score_f1(f"F1 from {MARKED_PHOTOS} marked photos", surveyed(model, tested), kind)
    CARD.score("CPU seconds to train", cpu_s, kind)
    CARD.score("times as long as SIFT on the marked photos", cpu_s / sift_cpu_s(marked), kind)
    return model


def score_sizes(kind, model, unseen):
    every = []
    for number, zoom in enumerate(ZOOMS):
        surveys = surveyed(model, (zoomed(*photo, zoom) for photo in unseen[number :: len(ZOOMS)]))
        score_f1("F1 at another size", surveys, f"{kind}, {zoom} x")
        every += surveys
    score_f1("F1 at all sizes", every, kind)
    unwarned = sum(not survey.warning for survey in wrong(every))
    CARD.score("counts that are wrong without a warning", unwarned / len(every), kind)


def score_spoilt_photos(kind, model, photos):
    def blurred(share):
        return lambda rgb, buds: (cv2.GaussianBlur(rgb, (0, 0), share * model.bud_px), buds)

    ways = {
        "at a third of the size": partial(zoomed, zoom=1 / 3),
        "blurred by 1% of a bud": blurred(0.01),
        "blurred by 3% of a bud": blurred(0.03),
        "at a third of the light": lambda rgb, buds: (rgb // 3, buds),
        "under a warm lamp": lambda rgb, buds: ((rgb * (1, 0.88, 0.7)).astype(np.uint8), buds),
    }
    for way, spoil in ways.items():
        surveys = surveyed(model, (spoil(*photo) for photo in photos))
        counted = [(survey, buds) for survey, buds in surveys if survey.count is not None]
        verdicts = ", ".join(f"{n} {word}" for word, n in Counter(survey.quality for survey, _ in surveys).items())
        show(f"{way}, {verdicts}", f"F1 {f1(counted):.2f}" if counted else "no count")
    vines = [survey_photo(read_photo(path), model) for path in (SHARED_DATA / "buds" / "winter-vines").iterdir()]
    coarse = sum(one.quality == "coarse" for one in vines)
    CARD.score("real photos of whole vines that are refused as too coarse", coarse, kind, f"of {len(vines)}")


def score_set(kind, make):
    """Returns its model and its test photos."""
    marked = [make(FIRST_SEEDS[kind] + number) for number in range(MARKED_PHOTOS)]
    unseen = [make(FIRST_SEEDS[kind] + 100 + number) for number in range(len(ZOOMS) * PHOTOS_PER_CHANGE)]
    model = score_training(kind, marked, unseen[:TEST_PHOTOS])
    if kind in TRIED_IN_DEPTH:
        score_sizes(kind, model, unseen)
    if kind in ("canes", "overlapping, harsh"):
        score_spoilt_photos(kind, model, unseen[:PHOTOS_PER_CHANGE])
    if kind == "canes":
        print("12 MP of rendered canes, with buds of 100 to 150 px")
        large = bud_speed.large_photo([rgb for rgb, _ in unseen])
        bud_speed.score_speed(CARD, large, model)
    else:
        counts = [survey_photo(make(seed, buds=0)[0], model).count for seed in range(10)]
        show("bud-free collages counted as 0", f"{counts.count(0)} of 10")
    return model, unseen[:TEST_PHOTOS]


def score_unseen_patches():
    """Each of three models learns four buds and four other things, and is tested on the two of each that are left."""
    patches, manner, surveys = real_patches(SHARED_DATA), MANNERS["feathered discs"], []
    for fold in range(3):
        learnt = [kind[: 2 * fold] + kind[2 * fold + 2 :] for kind in patches]
        left_out = [kind[2 * fold : 2 * fold + 2] for kind in patches]
        first_seed = UNSEEN_PATCHES_SEED + 100 * fold
        model, _ = train([collage(learnt, manner, first_seed + number) for number in range(8)])
        surveys += surveyed(model, (collage(left_out, manner, first_seed + 1000 + number) for number in range(6)))
    score_f1("F1 on real patches that it has not learnt", surveys, "")
    show("of those counts, wrong without a warning", sum(not survey.warning for survey in wrong(surveys)))


def main(*kinds):
    if set(kinds) - set(SETS):
        sys.exit(f"The sets are {', '.join(map(repr, SETS))}.")
    models, tested = {}, {}
    for kind in kinds or SETS:
        if kind == "canes":
            print("Rendered canes")
            score_set(kind, canes)
        elif kind == "unseen patches":
            print("Collages of real patches that the model has not learnt")
            score_unseen_patches()
        else:
            print(f"Collages of the real patches: {kind}")
            models[kind], tested[kind] = score_set(kind, partial(collage, real_patches(SHARED_DATA), MANNERS[kind]))
    if len(models) > 1:
        print("Trained on one manner of pasting, tested on another")
    for trained, other in permutations(models, 2):
        show(f"{trained} -> {other}", f"F1 {f1(surveyed(models[trained], tested[other])):.3f}")
    CARD.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
