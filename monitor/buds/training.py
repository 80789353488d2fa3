"""Trains a scanner on marked photos, and tests it on photos kept aside."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from models.ellipses import Floats
from models.errors import TrainingDataError
from monitor.buds import quality
from monitor.buds.classifier.card import Card
from monitor.buds.classifier.fitting import Examples, Tuning, fit, folds, tune
from monitor.buds.classifier.model import BudModel
from monitor.buds.classifier.svm import Svm
from monitor.buds.classifier.vocabulary import Singles
from monitor.buds.corpus import Corpus, LabelledPhoto, with_views
from monitor.buds.counting import counted
from monitor.buds.matching import Tally, hits, judged, tally
from monitor.buds.merging import merge_votes
from monitor.buds.mining import Miner
from monitor.buds.sheets import sheets_of
from monitor.buds.survey import survey_photo
from monitor.buds.training_images import (
    MOST_BLUR_PX,
    NEAR_ZOOM,
    TOO_FAR_ZOOMS,
    PackedImage,
    TrainingImage,
    learn_vocabularies,
)
from monitor.buds.verdicts import ENOUGH_BUDS, ModelChoice, choose, verdict

WORKING_BUD_PX = 88  # photos are shrunk until their smaller buds measure this
SMALLEST_BUD_PX = 40  # training refuses a smaller median bud
_EASY_BUD_PX = 80  # and advises closer photos below this
FEWEST_BUDS = 3
HELD_OUT_SHARE = 0.25  # of the views
SIDE_STEP = 1.3  # the most that one size of window is times the next smaller
MINING_ROUNDS = 2
_BUD_EXAMPLES = 330  # photos are augmented until buds are seen this often,
_MOST_IMAGES_PER_PHOTO = 14  # but each no more often than this
_TUNING_BUDS = 500  # windows on buds, at most
_TUNING_TOLERANCE = 0.03  # of F-measure; a wide kernel that wins by less on windows detects worse in whole photos
_FEWEST_TO_WEIGH = 10  # cross-validating fewer buds is chance, and can give a model that counts 0 in every photo
_ORIGINAL_WEIGHT = 2  # of a candidate in a photo as it was taken, when the odds are fitted
_AUGMENTED_WEIGHT = 0.4  # augmented images are harder, and alone would set the bar too low
_LIMIT_PHOTOS = 40  # at most, from which the limits of blur and distance are learnt

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Recipe:
    words: int = 25  # the size of the SIFT vocabulary, the paper's S
    rate: int = 3  # the balance rate, the paper's R
    seed: int = 0


@dataclass(frozen=True)
class Training:
    model: BudModel
    held_out: Tally | None
    summary: list[str]
    verdict: str
    choice: ModelChoice  # between this model and the one in use


def train_model(corpus: Corpus, recipe: Recipe, tell: Tell, in_use: BudModel | None = None) -> Training:
    """Trains on most photos, tests on the rest, learns those too, and compares the result with the model `in_use`."""
    rng = np.random.default_rng(recipe.seed)
    photos = [*with_views(corpus.photos), *sheets_of(corpus.patches, rng)]
    diameters_px = _diameters_px(photos)
    known = _views_learnt(in_use, photos)
    kept, aside = _split(photos, known, rng)
    trainer = _Trainer(kept, diameters_px, recipe, tell)
    model = trainer.train()
    summary = [
        f"Learnt {len(diameters_px)} buds of about {model.bud_px:.0f} px from {counted(len(corpus.photos), 'photo')}"
        + (f" and {len(corpus.patches)} patches" if corpus.patches else "")
        + f" ({recipe.words} words, R = {recipe.rate}, {trainer.tuning})."
    ]
    held_out = None
    if aside:
        tell("Testing on the photos that it has not seen")
        held_out, refused = score_model(model, aside)
        what = counted(len(aside), "photo")
        if corpus.patches:
            what = f"{counted(len(aside), 'picture')}, with patches laid out on sheets,"
        summary.append(f"Tested on {what} that it had not seen: {held_out}.")
        summary += refused
        tell("Learning from those too")
        model = trainer.extend(model, aside)
    if np.median(diameters_px) < _EASY_BUD_PX:
        summary.append("The buds are small. Closer photos, with buds of 100 px or more, do better.")

    choice = ModelChoice(True, "The new model is in use.")
    if in_use:
        tell("Testing the model in use on the same photos")
        familiar_buds = sum(len(photo.buds) for photo in aside if photo.view in known)
        old_tally = score_model(in_use, aside)[0]
        choice = choose(held_out or Tally(), old_tally, len(diameters_px), in_use.card, familiar_buds)
    words = verdict(held_out, len(diameters_px), whole_photos=bool(corpus.photos))
    digests = [photo.digest() for photo in photos]
    card = Card(digests, buds=len(diameters_px), tested=bool(aside), verdict=words, summary=summary)
    return Training(replace(model, card=card), held_out, summary, words, choice)


def score_model(model: BudModel, photos: Sequence[LabelledPhoto]) -> tuple[Tally, list[str]]:
    """How the survey does on marked photos, and a line for each that it refuses."""
    total, refused = Tally(), []
    for photo in photos:
        survey = survey_photo(photo.pixels(), model)
        total += tally(survey.buds[judged(survey.buds, photo.buds, photo.hidden)], photo.buds)
        if survey.count is None:
            refused.append(f"{photo.path.name} is {survey.message}. Its buds count as missed.")
    return total, refused


class _Trainer:
    def __init__(self, photos: list[LabelledPhoto], diameters_px: Floats, recipe: Recipe, tell: Tell) -> None:
        self._photos, self._rate, self._tell = photos, recipe.rate, tell
        self._rng = np.random.default_rng([recipe.seed, 1])
        small_px, self._bud_px, large_px = np.percentile(diameters_px, (5, 50, 95))
        small_px = max(small_px, self._bud_px / 3, SMALLEST_BUD_PX)
        self._scale = min(WORKING_BUD_PX / small_px, 1)
        ends_px = self._scale * np.array([0.68 * small_px, 1.2 * large_px])
        steps = int(np.ceil(np.log(ends_px[1] / ends_px[0]) / np.log(SIDE_STEP)))
        self._sides_px = np.geomspace(ends_px[0], ends_px[1], steps + 1)
        self._images_per_photo = int(np.clip(round(_BUD_EXAMPLES / len(diameters_px)), 1, _MOST_IMAGES_PER_PHOTO))
        self._miner, self._groups = Miner(self._sides_px, recipe.rate, self._rng), dict[str, int]()
        self.tuning, self._buds = Tuning(), len(diameters_px)
        tell("Building the vocabulary")
        self._vocabularies = learn_vocabularies(photos, self._scale, recipe.words, self._rng)

    def train(self) -> BudModel:
        images, miner = self._packed_images(self._photos), self._miner
        miner.sample(images)
        examples = miner.examples(None)
        if examples.is_bud.all():
            raise TrainingDataError("The photos show nothing but buds. Use whole photos, or add non-bud patches.")
        svm = miner.fit(examples, self.tuning)
        for number in range(MINING_ROUNDS):
            self._tell(f"Looking for things that resemble buds, round {number + 1} of {MINING_ROUNDS}")
            miner.mine(images[number::MINING_ROUNDS], svm)
            svm = miner.fit(miner.examples(svm), self.tuning)
        if self._buds >= ENOUGH_BUDS:  # on fewer, the grid's best is chance, and often counts 0 in every photo
            self._tell("Tuning the classifier")
            self.tuning = tune(miner.examples(svm, _TUNING_BUDS), self._rate, self._rng, _TUNING_TOLERANCE)

        self._tell("Learning how sure to be")
        scans = self._scan_unseen(images, svm)
        candidates = [merge_votes(*scan) for scan in scans]
        candidates = [one[judged(one, image.buds, image.hidden)] for one, image in zip(candidates, images, strict=True)]
        right = np.concatenate([hits(found, image.buds) for found, image in zip(candidates, images, strict=True)])
        image_weights = [_ORIGINAL_WEIGHT if image.zoom == 1 else _AUGMENTED_WEIGHT for image in images]
        weights = np.repeat(image_weights, list(map(len, candidates)))
        weights *= self._buds >= _FEWEST_TO_WEIGH  # without them, the bar stays at a margin of 0
        margins = np.vstack(candidates)[:, 3]
        svm = miner.fit(miner.examples(svm), self.tuning)
        return self._with_limits(svm, _fit_odds(margins, right, weights), images)

    def extend(self, model: BudModel, photos: list[LabelledPhoto]) -> BudModel:
        """The model after learning these photos too. A grower's corrections may be among them."""
        images = self._packed_images(photos)
        self._miner.sample(images)
        self._miner.mine(images, model.bud_svm)
        svm = self._miner.fit(self._miner.examples(model.bud_svm), self.tuning)
        return replace(model, bud_svm=svm)

    def _packed_images(self, photos: list[LabelledPhoto]) -> list[PackedImage]:
        images = []
        for number, photo in enumerate(photos):
            if number % max(len(photos) // 10, 4) == 0:
                self._tell(f"Describing photo {number + 1} of {len(photos)}")
            original = TrainingImage.of(photo, self._scale)
            copies = [original.augmented(self._rng) for _ in range(self._images_per_photo - 1)]
            group = self._groups.setdefault(photo.view, len(self._groups))
            images += [PackedImage(one, group, self._vocabularies) for one in (original, *copies)]
        return images

    def _scan_unseen(self, images: list[PackedImage], svm: Svm) -> list[tuple[Floats, Singles]]:
        """Scans each image with an SVM that has not learnt its view, where cross-validation gives one."""
        examples, svms = self._miner.examples(svm), dict[int, Svm]()
        for trained, tested in folds(examples.is_bud, examples.groups, self._rng):
            svms |= dict.fromkeys(examples.groups[tested].tolist(), self._miner.fit(examples[trained], self.tuning))
        return [self._miner.mine([image], svms.get(image.group, svm))[0] for image in images]

    def _with_limits(self, svm: Svm, odds: Floats, images: list[PackedImage]) -> BudModel:
        """A model that refuses photos softer or farther than it has learnt from."""
        sharp, soft, fine, far = [], [], [], []
        for number in self._rng.permutation(len(self._photos))[:_LIMIT_PHOTOS]:
            original = TrainingImage.of(self._photos[number], self._scale)
            sharp.append(quality.sharpness(original.rgb))
            soft.append(quality.sharpness(np.asarray(cv2.GaussianBlur(original.rgb, (0, 0), 1.2 * MOST_BLUR_PX))))
            fine.append(quality.fineness(original.rgb))
            far += [PackedImage(original.augmented(self._rng, TOO_FAR_ZOOMS), 0, self._vocabularies) for _ in range(3)]
        near = [image for image in images if image.zoom > NEAR_ZOOM][:: len(images) // (4 * _LIMIT_PHOTOS) + 1]
        features = [
            np.vstack([quality.busy_features(image.counts(), self._sides_px, 800 // len(kind) + 2) for image in kind])
            for kind in (far, near)
        ]
        is_far = np.repeat([True, False], list(map(len, features)))
        examples = Examples(np.vstack(features), is_bud=is_far, groups=0 * is_far)  # here the positive class is "far"
        return BudModel(
            bud_px=float(self._bud_px),
            scale=float(self._scale),
            sides_px=self._sides_px,
            least_sharpness=float(min(np.median(soft), 0.9 * np.quantile(sharp, 0.1))),
            most_fineness=float(max(np.quantile(fine, 0.9) + 0.5, -0.2)),
            odds=odds,
            vocabularies=self._vocabularies,
            bud_svm=svm,
            distance_svm=fit(examples, Tuning(cost=2), rate=2, rng=self._rng),
        )


def _fit_odds(margins: Floats, is_bud: NDArray[np.bool_], weights: Floats) -> Floats:
    """`BudModel.odds`, from the candidates' margins. Made-up ones at -1 and 1 keep it sane when there are few."""
    rows, truths = np.append(margins, (-1, 1))[:, None], np.append(is_bud, (False, True))
    logistic = LogisticRegression(C=5).fit(rows, truths, np.append(weights, (3, 3)))
    return np.array([logistic.coef_[0, 0], 0, logistic.intercept_[0]])


def _diameters_px(photos: Sequence[LabelledPhoto]) -> Floats:
    diameters_px = np.array([bud[2] for photo in photos for bud in photo.buds])
    if len(diameters_px) < FEWEST_BUDS:
        raise TrainingDataError(
            f"You have marked {counted(len(diameters_px), 'bud')}. "
            f"Mark at least {FEWEST_BUDS}; {ENOUGH_BUDS} or more work well."
        )
    if np.median(diameters_px) < SMALLEST_BUD_PX:
        raise TrainingDataError(
            f"The marked buds are about {np.median(diameters_px):.0f} px across, too small to recognise. "
            "Take closer photos, in which a bud is 100 px or more, and draw each circle around the whole bud."
        )
    return diameters_px


def _views_learnt(model: BudModel | None, photos: list[LabelledPhoto]) -> set[str]:
    """The views of the photos that the model has learnt. One without a card may have learnt any."""
    if model is None:
        return set()
    return {photo.view for photo in photos if not model.card or photo.digest() in model.card.photos}


def _split(
    photos: list[LabelledPhoto], known: set[str], rng: np.random.Generator
) -> tuple[list[LabelledPhoto], list[LabelledPhoto]]:
    """Photos to learn from and photos to hold out, with buds on both sides and each view on one.

    Views that are not `known` to the model in use test both models fairly, so half of them are the first to be held
    out. The other half let the new model show what it gains.
    """
    with_buds = dict.fromkeys(photo.view for photo in photos if len(photo.buds))
    without = dict.fromkeys(photo.view for photo in photos if photo.view not in with_buds)
    aside: set[str] = set()
    if len(with_buds) > 1:
        for groups, fewest in ((with_buds, 1), (without, 0)):
            views = rng.permutation(list(groups)).tolist()
            new, old = ([view for view in views if (view in known) == kind] for kind in (False, True))
            half = (len(new) + 1) // 2
            aside.update([*new[:half], *old, *new[half:]][: max(round(HELD_OUT_SHARE * len(groups)), fewest)])
    return [one for one in photos if one.view not in aside], [one for one in photos if one.view in aside]
