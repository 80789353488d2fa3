"""Outlines through many photos, and the outliers among them, which only hindsight finds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.measure.berries import JUMPED, Berries

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

UNNUMBERED = 0
OUTLIER = "outlier"
_OUTLIER_PCT = 4  # of area; chosen
_OUTLIER_SD = 6  # of the berry's own noise; chosen. An outlier passes both limits
_EITHER_SIDE = 3  # trusted outlines before and after, that each is compared with
_SD_PER_MEDIAN_STEP = 1.05  # for normal noise: 1.4826 / sqrt(2)


@dataclass(frozen=True)
class Outlines:
    """Parallel arrays, in time order."""

    berries: Berries  # with the qualities that the record gives them
    photo: Rows  # counted from 0
    position: Rows  # in its photo
    bunch: NDArray[np.str_]  # empty for a berry of no bunch
    number: NDArray[np.int64]
    size_pct: Floats  # 100 ln(area), with the bunch's corrections; NaN where the bunch has no index
    measured_ok: NDArray[np.bool_]  # its photo alone gave no reason to doubt it
    as_tracked: NDArray[np.str_]  # its quality before any exclusion

    def of_each_berry(self, among: NDArray[np.bool_]) -> Iterator[Rows]:
        """For each numbered berry, its rows that are marked in `among`, in time order."""
        rows = np.flatnonzero(among & (self.number != UNNUMBERED))
        rows = rows[np.argsort(self.number[rows], kind="stable")]
        yield from np.split(rows, np.flatnonzero(np.diff(self.number[rows])) + 1) if len(rows) else ()


def outlier_pct(outlines: Outlines, index_pct: Floats) -> Floats:
    """How far each outline's area lies from its berry's trusted ones before and after; NaN unless that is too far.

    `index_pct` is the bunch's in each photo. A lasting step is no outlier, nor is a berry's first or last outline.
    Outlines that have `JUMPED` are judged too, but no other is judged by them.
    """
    outliers = np.full(len(outlines.photo), np.nan)
    against_bunch = outlines.size_pct - index_pct[outlines.photo]
    trusted = outlines.berries.trusted
    for rows in outlines.of_each_berry(trusted | (outlines.berries.quality == JUMPED)):
        if trusted[rows].sum() > _EITHER_SIDE:
            outliers[rows] = _outliers_of_one_berry(against_bunch[rows], trusted[rows])
    return outliers


def _outliers_of_one_berry(sizes_pct: Floats, trusted: NDArray[np.bool_]) -> Floats:
    """An outlier is far from the median of its neighbours, and also from that of equally many on either side.

    The two differ only near the ends of the series. There the first alone would take a late step for an outlier, and
    the second alone a good outline between two wrong ones.
    """
    good_pct, steps = sizes_pct[trusted], np.arange(_EITHER_SIDE)
    padded = np.pad(good_pct, _EITHER_SIDE, constant_values=np.nan)
    first_after = _EITHER_SIDE + np.cumsum(trusted)[:, None]
    last_before = first_after - 1 - trusted[:, None]
    before, after = padded[last_before - steps], padded[first_after + steps]
    unpaired = np.isnan(before + after)
    paired = [np.where(unpaired, np.nan, side) for side in (before, after)]

    off_pct = sizes_pct - np.nanmedian(np.column_stack([sizes_pct, before, after]), axis=1)
    off_paired_pct = sizes_pct - np.nanmedian(np.column_stack([sizes_pct, *paired]), axis=1)
    noise_pct = _SD_PER_MEDIAN_STEP * np.median(np.abs(np.diff(good_pct)))
    far = np.minimum(np.abs(off_pct), np.abs(off_paired_pct)) > max(_OUTLIER_PCT, _OUTLIER_SD * noise_pct)
    return np.where(far, off_paired_pct, np.nan)
