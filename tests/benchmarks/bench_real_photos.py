"""Real photos that no network was trained on: a rig's, the field's, and kinds that a rig seldom sees.

The reference for areas and outlines needs the `train` extra.
"""

import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from models.ellipses import distance_px
from models.training.examples import real_example
from models.training.label_files import read_labelled_folder, read_rgb
from models.training.real_photos import RealPhotos
from monitor.measure.candidates import find_candidates
from tests.benchmarks.photo_figures import areas_at, measure, networks
from tests.benchmarks.sam_outlines import CACHE, clear_berries, is_wrong, sam_outlines
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.data_sets import SHARED_DATA

VALID = SHARED_DATA / "bunch-boxes" / "valid"
F1_SCORE = 0.4
HARD = SHARED_DATA / "hard-photos"
DISCS = SHARED_DATA.parent / "cases" / "loose-berries" / "card-with-discs.jpg"
# Regions are left, top, right and bottom, as shares of the photo.
LOOSE = {HARD / "tray.jpg": (25, (0.15, 0, 0.8, 0.82)), DISCS: (20, (0.12, 0, 1, 1))}
NOT_FRUIT = {
    HARD / "tray.jpg": [(0, 0, 0.12, 1), (0.82, 0, 1, 0.45)],
    DISCS: [(0, 0, 0.12, 1)],
    HARD / "bottle-cap.jpg": [(0.06, 0.08, 0.3, 0.28)],
    HARD / "card-thumb.jpg": [(0.38, 0, 1, 0.13), (0.4, 0.13, 0.56, 0.3)],
    HARD / "card-fruit-set.jpg": [(0.5, 0, 1, 0.15)],
    HARD / "card-uneven.jpg": [(0.04, 0, 0.36, 0.17)],
}
# The bunch's region, and a side in pixels that holds five to ten berries.
BUNCHES = {
    "card-uneven": ((0.08, 0.13, 0.73, 0.96), 850),
    "card-fruit-set": ((0.2, 0.15, 0.83, 0.82), 1150),
    "card-pea-size": ((0.08, 0, 0.85, 0.96), 1050),
    "card-thumb": ((0.24, 0.37, 0.7, 0.8), 1380),
    "card-closed": ((0.18, 0.05, 0.9, 0.88), 2100),
    "card-large": ((0, 0, 1, 1), 1500),
    "long-1": ((0, 0, 1, 1), 850),
    "long-2": ((0, 0, 1, 1), 850),
    "long-3": ((0, 0, 1, 1), 1050),
}
CARD = Scorecard(
    {
        "reference berries trusted and within 15 %": Target("at least", 11, "d"),
        "trusted things that are no fruit": Target("at most", 0, "d"),
        "loose berries trusted": Target("at least", 0.95, ".0%"),
        "detection F1 at IoU 0.5": Target("at least", None, ".3f", noise=0.005),
        "trusted without a box of their own": Target("at most", 0.05, ".1%", noise=0.003),
        "clear berries in the field, trusted and within 15 %": Target("at least", 0.95, ".1%", noise=0.01),
        "marks with a trusted outline": Target("at least", 0.8, ".1%", noise=0.005),
        "clear berries before a card, trusted and within 15 %": Target("at least", 0.95, ".1%", noise=0.014),
        "outlines of two berries or part of one": Target("at most", 0.02, ".1%", noise=0.011),
    }
)


def matches_at_half_overlap(found, marked):
    shared = (
        (np.minimum(found[:, None, 2:], marked[:, 2:]) - np.maximum(found[:, None, :2], marked[:, :2])).clip(0).prod(2)
    )
    union = (found[:, 2:] - found[:, :2]).prod(1)[:, None] + (marked[:, 2:] - marked[:, :2]).prod(1) - shared
    good = shared / union >= 0.5
    return good[linear_sum_assignment(good, maximize=True)].sum()


def area_ratios(berries, clear):
    """Measured against SAM's, for each of its clear berries. NaN where no trusted berry lies there."""
    return areas_at(berries, clear[:, :2], clear[:, 2]) / clear[:, 3]


def score_clear_berries(name, ratios):
    ratios = np.concatenate(ratios)
    CARD.score(name, is_near_one(ratios).mean(), detail=f"of {len(ratios)}")


def is_near_one(ratios):
    return abs(ratios - 1) <= 0.15


def field_photos():
    print("bunch-boxes/valid (real; boxes by the IAGI set's labellers)")
    counts, strays, measured = np.zeros(3), [], []
    for photo, shapes in read_labelled_folder(VALID).items():
        rgb, marked = read_rgb(photo), np.array([shape.box for shape in shapes])
        boxes, scores = find_candidates(rgb, networks().detector)
        boxes = boxes[scores >= F1_SCORE]
        counts += matches_at_half_overlap(boxes, marked), len(boxes), len(marked)
        measured.append(measure(rgb).berries)
        centres = np.column_stack([measured[-1].x_px, measured[-1].y_px])[measured[-1].trusted]
        inside = ((centres[:, None] > marked[:, :2]) & (centres[:, None] < marked[:, 2:])).all(2)
        strays += list(np.arange(len(centres)) >= inside[linear_sum_assignment(inside, maximize=True)].sum())
    hits, found, marked = counts
    precision, recall = hits / found, hits / marked
    parts = f"precision {precision:.2f}, recall {recall:.2f}"
    CARD.score("detection F1 at IoU 0.5", 2 * hits / (found + marked), detail=parts)
    unmarked = f"of {len(strays)}; some are unmarked berries"
    CARD.score("trusted without a box of their own", np.mean(strays), detail=unmarked)
    return measured


def field_areas(measured):
    examples = RealPhotos(CACHE, partial(print, file=sys.stderr)).labelled(VALID, outline_boxes=True)
    ratios = [area_ratios(berries, clear_berries(one)) for berries, one in zip(measured, examples, strict=True)]
    score_clear_berries("clear berries in the field, trusted and within 15 %", ratios)


def vineyard_photos():
    print("vineyard-points/ (real; centres marked by the TSGYE authors)")
    folder, paired = SHARED_DATA / "vineyard-points", 0
    marks = pd.read_csv(folder / "points.csv")
    for name, own in marks.groupby("photo"):
        berries = measure(read_rgb(folder / name)).berries
        inside = distance_px(berries[berries.trusted].ellipses, own[["x_px", "y_px"]].to_numpy()) < 0
        paired += inside[linear_sum_assignment(inside, maximize=True)].sum()
    CARD.score("marks with a trusted outline", paired / len(marks), detail=f"of {len(marks)}, one outline a mark")


def rig_photo():
    print("timelapse-hourly/, first photo (real; model-labelled reference)")
    folder = SHARED_DATA / "timelapse-hourly"
    reference, berries = pd.read_csv(folder / "reference.csv"), measure(read_rgb(min(folder.glob("*.jpg")))).berries
    areas = areas_at(berries, reference[["x_px", "y_px"]].to_numpy(), reference.minor_px.to_numpy())
    ratios = areas / (np.pi / 4 * reference.major_px * reference.minor_px)
    CARD.score("reference berries trusted and within 15 %", is_near_one(ratios[reference.kind == "berry"]).sum())
    CARD.score("trusted things that are no fruit", ratios[reference.kind == "ball"].notna().sum(), "of 2 balls")


def photos_without_grapes():
    print("Photos without grapes (real)")
    photos = [read_rgb(path) for path in sorted((SHARED_DATA / "buds" / "winter-vines").iterdir())]
    trusted = sum(measure(rgb).berries.trusted.sum() for rgb in photos)
    CARD.score("trusted things that are no fruit", trusted, f"on {len(photos)} dormant vines")


def trusted_in(photo, regions):
    rgb = read_rgb(photo)
    berries = measure(rgb).berries
    centres = berries[berries.trusted].ellipses[:, :2] / rgb.shape[1::-1]
    return sum(((centres > region[:2]) & (centres < region[2:])).all(1).sum() for region in regions)


def round_things():
    print("Trays and other round things (real; model-labelled)")
    for photo, (count, region) in LOOSE.items():
        CARD.score("loose berries trusted", trusted_in(photo, [region]) / count, f"of {count} in {photo.name}")
    for photo, regions in NOT_FRUIT.items():
        CARD.score("trusted things that are no fruit", trusted_in(photo, regions), photo.name)


def outlined_bunches(kind):
    for name in (name for name in BUNCHES if name.startswith(kind)):
        rgb = read_rgb(HARD / f"{name}.jpg")
        yield name, rgb, sam_outlines(name, rgb, *BUNCHES[name])


def before_a_card():
    print("Bunches before a white card, from fruit set to closure (real; model-labelled)")
    ratios = []
    for name, rgb, outlines in outlined_bunches("card"):
        clear = clear_berries(real_example(rgb, [np.zeros(4)] * len(outlines), outlines))
        _, green, blue = rgb[clear[:, 1].astype(int), clear[:, 0].astype(int)].T.astype(int)
        clear = clear[green > 1.05 * blue]  # SAM also outlines the gaps between berries
        ratios.append(area_ratios(measure(rgb).berries, clear))
        show(name, f"{is_near_one(ratios[-1]).sum()} of {len(clear)}")
    score_clear_berries("clear berries before a card, trusted and within 15 %", ratios)


def long_berries():
    print("Long table grapes (real; model-labelled)")
    verdicts = []
    for _, rgb, outlines in outlined_bunches("long"):
        berries = measure(rgb).berries
        verdicts += [is_wrong(ellipse, outlines) for ellipse in berries[berries.trusted].ellipses]
    judged = [verdict for verdict in verdicts if verdict is not None]
    detail = f"{sum(judged)} of the {len(judged)} of {len(verdicts)} trusted ones that SAM can judge"
    CARD.score("outlines of two berries or part of one", np.mean(judged), detail=detail)


def main():
    rig_photo()
    photos_without_grapes()
    round_things()
    vineyard_photos()
    in_the_field = field_photos()
    if find_spec("transformers"):
        field_areas(in_the_field)
        before_a_card()
        long_berries()
    else:
        CARD.skip("the reference for areas and outlines comes from SAM, which needs the train extra.")
    CARD.finish()


if __name__ == "__main__":
    main()
