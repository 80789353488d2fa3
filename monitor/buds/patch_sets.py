"""A corpus as the paper's patches: SIFT histograms of tight bud boxes, of non-buds, and of shifted windows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from models.ellipses import Floats
from monitor.buds.classifier.fitting import Examples, Rows
from monitor.buds.classifier.keypoints import Keypoints, find_keypoints
from monitor.buds.classifier.vocabulary import Singles, histograms, learn_vocabulary, nearest_words
from monitor.buds.corpus import Corpus, LabelledPhoto, Patch, with_views
from monitor.errors import InputError

TEST_SHARE = 133 / 500  # of the files; the paper tests on 133 of its 500 buds
NON_BUDS_PER_BUD = 32  # patches, cut at random from the same photo
HEAT_BINS = 10  # along each side of the heat map
HEAT_WORDS = 25  # the vocabulary size for which it is drawn
WINDOWS_PER_BIN = 4  # on each test bud, as in the paper
_MASK_PX = 128  # the side of the mask in which a bud's pixels are counted
_TRIED_WINDOWS = 20_000  # on each test bud, to fill the bins
_SAMPLED_DESCRIPTORS = 15_000  # of each class


@dataclass(frozen=True)
class PatchSet:
    features: dict[int, Singles]  # by vocabulary size
    is_bud: NDArray[np.bool_]
    groups: NDArray[np.int64]
    categories: NDArray[np.str_]
    is_test: NDArray[np.bool_]
    heat_words: int
    window_features: Singles  # shifted and rescaled windows on the test buds
    window_bins: Rows  # kept * HEAT_BINS + relative
    outlined: int  # test buds that have a polygon

    @property
    def test_buds(self) -> int:
        return int((self.is_test & self.is_bud).sum())

    def examples(self, words: int) -> Examples:
        return Examples(self.features[words], self.is_bud, self.groups)

    def balanced_test(self, rng: np.random.Generator) -> Rows:
        classes = [rng.permutation(np.flatnonzero(self.is_test & (self.is_bud == kind))) for kind in (True, False)]
        return np.concatenate([rows[: min(map(len, classes))] for rows in classes])

    def heat_map(self, recalls: Floats) -> Floats:
        """Mean recall by bud pixels kept (rows) and relative (columns). NaN where few windows can have that shape."""
        counts, sums = (np.bincount(self.window_bins, weights, HEAT_BINS**2) for weights in (None, recalls))
        enough = counts >= WINDOWS_PER_BIN * self.test_buds / 2
        return np.where(enough, sums / np.maximum(counts, 1), np.nan).reshape(HEAT_BINS, HEAT_BINS)


@dataclass(frozen=True)
class _Cut:
    """The patches of one file, buds first."""

    keypoints: Keypoints
    size_px: Floats
    boxes: Floats  # (N, 4): left, top, right, bottom
    outlines: Sequence[Floats | None]  # one for each bud
    categories: list[str]


def patch_set(corpus: Corpus, sizes: Sequence[int], rng: np.random.Generator, tell: Callable[[str], None]) -> PatchSet:
    """Splits the corpus by view, learns a vocabulary of each of `sizes` on the training side, and describes it all."""
    photos = with_views(corpus.photos)
    sources: list[LabelledPhoto | Patch] = [*photos, *corpus.patches]
    names = [photo.view for photo in photos] + [str(patch.path) for patch in corpus.patches]
    groups = np.unique(names, return_inverse=True)[1]
    strata = [_stratum(source) for source in sources]
    is_test = np.zeros(len(sources), bool)
    for stratum in sorted(set(strata)):
        members = rng.permutation(np.unique(groups[np.array(strata) == stratum]))
        is_test |= np.isin(groups, members[: round(TEST_SHARE * len(members))])
    sides_px = np.array([bud[2] for photo in photos for bud in photo.buds] or [200])

    tell("Building the vocabularies")
    training = [sources[number] for number in rng.permutation(np.flatnonzero(~is_test))]
    descriptors = _sample_descriptors(training, sides_px, rng)
    vocabularies = {size: learn_vocabulary(descriptors, size, rng) for size in sizes}
    heat_words = HEAT_WORDS if HEAT_WORDS in sizes else sizes[0]

    features: dict[int, list[Singles]] = {size: [] for size in sizes}
    owners, is_bud, categories, outlined = [], [], [], 0
    windows, bins = [np.empty((0, heat_words), np.float32)], [np.empty(0, int)]
    for number, source in enumerate(sources):
        if number % max(len(sources) // 10, 10) == 0:
            tell(f"Describing file {number + 1} of {len(sources)}")
        cut = _cut(source, sides_px, rng)
        words = {size: nearest_words(cut.keypoints.descriptors, vocabularies[size]) for size in sizes}
        for size in sizes:
            features[size].append(_histograms(cut, cut.boxes, words[size], size))
        owners += [number] * len(cut.boxes)
        is_bud += [row < len(cut.outlines) for row in range(len(cut.boxes))]
        categories += cut.categories
        for box, outline in zip(cut.boxes, cut.outlines if is_test[number] else (), strict=False):
            shifted, shifted_bins = shifted_windows(box, outline, cut.size_px, rng)
            windows.append(_histograms(cut, shifted, words[heat_words], heat_words))
            bins.append(shifted_bins)
            outlined += outline is not None
    if len(set(zip(is_bud, is_test[owners], strict=True))) < 4:  # both classes, on both sides
        raise InputError("There are too few photos or patches to train on some and test on others. Mark more.")
    return PatchSet(
        features={size: np.vstack(rows) for size, rows in features.items()},
        is_bud=np.array(is_bud),
        groups=groups[owners],
        categories=np.array(categories),
        is_test=is_test[owners],
        heat_words=heat_words,
        window_features=np.vstack(windows),
        window_bins=np.concatenate(bins),
        outlined=outlined,
    )


def shifted_windows(
    box: Floats, outline: Floats | None, size_px: Floats, rng: np.random.Generator
) -> tuple[Floats, Rows]:
    """Random boxes on a bud, within its photo, and their bins; WINDOWS_PER_BIN for each bin that can be filled."""
    corner, sides = box[:2], box[2:] - box[:2]
    mask = np.zeros((_MASK_PX, _MASK_PX), np.uint8)
    if outline is None:
        cv2.circle(mask, (_MASK_PX // 2,) * 2, _MASK_PX // 2, 1, cv2.FILLED)
    else:
        cv2.fillPoly(mask, [((outline - corner) / sides * _MASK_PX).astype(np.int32)], 1)
    sums = cv2.integral(mask)

    tried = (_TRIED_WINDOWS, 1)
    extents = np.exp(rng.uniform(np.log(0.15), np.log(4), tried) + rng.uniform(-0.3, 0.3, tried) * (1, -1))
    starts = rng.uniform(-extents, 1)  # in units of the box
    spans = np.hstack([starts, starts + extents])
    left, top, right, bottom = np.rint(spans.clip(0, 1) * _MASK_PX).astype(int).T
    bud_pixels = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    whole_bud, whole_window = sums[-1, -1], extents.prod(1) * _MASK_PX**2
    shares = np.array([bud_pixels / whole_bud, bud_pixels / whole_window])
    kept, relative = (np.ceil(shares * HEAT_BINS).astype(int) - 1).clip(0, HEAT_BINS - 1)
    boxes, bins = np.tile(corner, 2) + spans * np.tile(sides, 2), kept * HEAT_BINS + relative
    usable = (bud_pixels > 0) & (boxes[:, :2] >= 0).all(1) & (boxes[:, 2:] <= size_px).all(1)
    chosen = np.concatenate([np.flatnonzero(usable & (bins == one))[:WINDOWS_PER_BIN] for one in range(HEAT_BINS**2)])
    return boxes[chosen], bins[chosen]


def _stratum(source: LabelledPhoto | Patch) -> str:
    return f"{source.is_bud} {source.category}" if isinstance(source, Patch) else f"photo {len(source.buds) > 0}"


def _cut(source: LabelledPhoto | Patch, sides_px: Floats, rng: np.random.Generator) -> _Cut:
    grey = np.asarray(cv2.cvtColor(source.pixels(), cv2.COLOR_RGB2GRAY), np.uint8)
    keypoints, size_px = find_keypoints(grey), np.array(grey.shape[::-1], float)
    if isinstance(source, Patch):
        return _Cut(keypoints, size_px, np.array([[0, 0, *size_px]]), [None] * source.is_bud, [source.category])
    outlines = source.outlines or [None] * len(source.buds)
    buds = _boxes(source.buds)
    for box, outline in zip(buds, outlines, strict=True):
        if outline is not None:
            box[:] = [*outline.min(0), *outline.max(0)]
    wanted = NON_BUDS_PER_BUD * max(len(buds), 1)
    sides = np.minimum(rng.choice(sides_px, (5 * wanted, 1)), size_px.min())
    corners = rng.uniform(0, size_px - sides)
    tried = np.hstack([corners, corners + sides])
    avoided = np.vstack([buds, _boxes(source.hidden)])
    apart = (tried[:, None, 2:] <= avoided[:, :2]) | (tried[:, None, :2] >= avoided[:, 2:])
    clear = np.all(np.any(apart, axis=2), axis=1)
    boxes = np.vstack([buds, tried[clear][:wanted], *(other.box for other in source.others)])
    marked = [other.label for other in source.others]
    return _Cut(keypoints, size_px, boxes, outlines, [""] * (len(boxes) - len(marked)) + marked)


def _boxes(circles: Floats) -> Floats:
    return np.hstack([circles[:, :2] + sign * circles[:, 2:] / 2 for sign in (-1, 1)])


def _histograms(cut: _Cut, boxes: Floats, words: NDArray[np.uint16], size: int) -> Singles:
    counts = [np.bincount(words[inside], minlength=size) for inside in cut.keypoints.inside(boxes)]
    return histograms(np.reshape(counts, (-1, size)))


def _sample_descriptors(
    sources: Sequence[LabelledPhoto | Patch], sides_px: Floats, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """(N, 128) SIFT descriptors from bud and non-bud patches alike, reading no more files than it takes."""
    samples = [np.empty((0, 128), np.uint8)] * 2  # of non-buds, of buds
    for source in sources:
        kinds = [source.is_bud] if isinstance(source, Patch) else [False, True]
        if any(len(samples[kind]) < _SAMPLED_DESCRIPTORS for kind in kinds):
            cut = _cut(source, sides_px, rng)
            for kind, boxes in enumerate(np.split(cut.boxes, [len(cut.outlines)])[::-1]):
                drawn = rng.permutation(cut.keypoints.descriptors[cut.keypoints.inside(boxes).any(0)])[:1000]
                samples[kind] = np.vstack([samples[kind], drawn])[:_SAMPLED_DESCRIPTORS]
    return np.vstack(samples)
