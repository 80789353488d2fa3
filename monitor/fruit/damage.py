"""Berries that shrivel, and berries that vanish while their neighbours stay in view. It cannot tell why."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.fruit.outlines import UNNUMBERED, Floats, Outlines, Rows

SHRIVELLED, VANISHED = "shrivelled", "vanished"

# The limits below were chosen.
_LEAST_KNOWN_DAYS = 3  # with photos, that must show the berry before its damage
_LASTS_DAYS = 2  # with photos, that must show the damage
_CLEAR = 0.6  # of the outline: a berry that shows less can slip behind a growing neighbour

# Shrivelling
SHRIVEL_PCT = 8  # of area, below the berry's own peak
SHRIVEL_DAYS = 14  # within which that peak must lie
_SHRIVEL_SD = 5  # of the berry's own noise from day to day; the loss must exceed this too
_SD_PER_MEDIAN_BEND = 0.6  # for normal noise and second differences: 1.4826 / sqrt(6)
_STAYS_DAYS = 7  # a berry that has filled out again by then was only thirsty
_LOST_OUTLINE = 0.12  # of the outline; a berry that loses more is being covered, and may read smaller
_WRINKLED = "irregular"  # the quality that measuring gives to a wrinkled berry

# Vanishing
_KNOWN_DAYS = 5  # with photos, before it was last seen
_STEADY_SHARE = 0.8  # of those photos, in which it must have been trusted
_TOUCHING_WIDTHS = 1.8  # between the centres of berries that lie side by side
_MOST_TOGETHER = 3  # more than these side by side are behind a leaf
_NEIGHBOURS = 4  # whose movement tells where it should be now
_SAME_PLACE_WIDTHS = 0.35  # an outline this near to that place is the same berry,
_SAME_SIZE_PCT = 25  # if its area is this near too


@dataclass(frozen=True)
class Damage:
    kind: str
    before: int  # the row of an outline that shows the berry well
    after_photo: int
    after_px: complex  # where it is, or should be, in that photo
    change_pct: float | None = None  # of 100 ln(area)


def find_damage(outlines: Outlines, days: NDArray[np.int64]) -> list[Damage]:
    """Every shrivelled or vanished berry, in time order.

    `days` numbers the calendar day of each photo. The photos must be of one segment, and in like light.
    """
    found = [*_vanished(outlines, days), *_shrivelled(outlines, days)]
    return sorted(found, key=lambda damage: (damage.after_photo, outlines.number[damage.before]))


def _centres_px(outlines: Outlines) -> NDArray[np.complex128]:
    return np.asarray(outlines.berries.x_px + 1j * outlines.berries.y_px)


def _shrivelled(outlines: Outlines, days: NDArray[np.int64]) -> Iterator[Damage]:
    berries, centres_px = outlines.berries, _centres_px(outlines)
    for rows in outlines.of_each_berry(berries.trusted | (berries.quality == _WRINKLED)):
        rows = _middle_of_each_day(rows, days[outlines.photo[rows]], outlines.size_pct[rows])
        dates, sizes, visible = days[outlines.photo[rows]], outlines.size_pct[rows], berries.visible[rows]
        # A size counts as its own once two days have shown it.
        held = np.where(berries.trusted[rows], np.minimum(sizes, np.append(-np.inf, sizes[:-1])), -np.inf)
        for first in np.flatnonzero(np.maximum.accumulate(held) - sizes > SHRIVEL_PCT):
            recent = int(np.searchsorted(dates, dates[first] - SHRIVEL_DAYS))
            if first - recent < _LEAST_KNOWN_DAYS or first + _LASTS_DAYS > len(rows):
                continue
            peak = recent + int(held[recent:first].argmax())
            noise = _SD_PER_MEDIAN_BEND * np.median(np.abs(np.diff(sizes[recent:first], 2)))
            loss = max(SHRIVEL_PCT, _SHRIVEL_SD * noise)
            lasting = slice(first, first + _LASTS_DAYS)
            following = slice(first, np.searchsorted(dates, dates[first] + _STAYS_DAYS))
            stays = sizes[following].max() < held[peak] - loss / 2
            in_view = visible[peak] >= _CLEAR and visible[lasting].min() > visible[peak] - _LOST_OUTLINE
            if stays and in_view and sizes[lasting].max() < held[peak] - loss:
                after = rows[lasting][-1]
                change_pct = float(outlines.size_pct[after] - held[peak])
                yield Damage(SHRIVELLED, rows[peak], outlines.photo[after], centres_px[after], change_pct)
                break


def _middle_of_each_day(rows: Rows, days: NDArray[np.int64], sizes: Floats) -> Rows:
    """Of each day's rows, the one with the median size."""
    _, first, counts = np.unique(days, return_index=True, return_counts=True)
    return np.asarray(rows[np.lexsort((sizes, days))][first + counts // 2])


def _vanished(outlines: Outlines, days: NDArray[np.int64]) -> Iterator[Damage]:
    berries, centres_px, numbered = outlines.berries, _centres_px(outlines), outlines.number != UNNUMBERED
    numbers, which = np.unique(outlines.number[numbered], return_inverse=True)
    row_of = np.full((len(numbers), len(days)), -1)  # by berry and photo
    row_of[which, outlines.photo[numbered]] = np.flatnonzero(numbered)
    trusted = (row_of >= 0) & berries.trusted[row_of]
    day_of = np.unique(days, return_inverse=True)[1]  # by photo, counting only days with photos
    for berry in range(len(numbers)):
        last = np.flatnonzero(row_of[berry] >= 0)[-1]
        if day_of[last] + 1 < _LEAST_KNOWN_DAYS or day_of[last] + _LASTS_DAYS > day_of[-1]:
            continue
        photos_before = np.flatnonzero(day_of[: last + 1] > day_of[last] - _KNOWN_DAYS)
        photos_after = np.flatnonzero((day_of > day_of[last]) & (day_of <= day_of[last] + _LASTS_DAYS))

        # It must have been in plain view until then.
        steady = np.flatnonzero(trusted[:, photos_before].mean(1) >= _STEADY_SHARE)
        newest_first = photos_before[::-1]
        last_trusted = newest_first[trusted[:, newest_first].argmax(1)]  # a photo for each berry
        own = row_of[berry, last_trusted[berry]]
        if berry not in steady or berries.visible[own] < _CLEAR:
            continue

        # Most other steady berries must stay in view, and few around it may go with it.
        places = centres_px[row_of[steady, last_trusted[steady]]] / berries.minor_px[own]
        stays = trusted[np.ix_(steady, photos_after)].mean(1) >= 0.5
        if stays.mean() <= 0.5 or _side_by_side(places[~stays], steady[~stays] == berry) > _MOST_TOGETHER:
            continue

        # No later photo may show a berry like it where its neighbours have carried its place.
        expected_px = {}
        for photo in photos_after.tolist():
            if len(both := np.flatnonzero(trusted[:, photo] & trusted[:, last_trusted[berry]])):
                was, now = centres_px[row_of[both, last_trusted[berry]]], centres_px[row_of[both, photo]]
                nearest = np.argsort(np.abs(was - centres_px[own]))[:_NEIGHBOURS]
                expected_px[photo] = complex(centres_px[own] + np.mean((now - was)[nearest]))
        if expected_px and not any(_is_there(outlines, own, photo, place) for photo, place in expected_px.items()):
            first_photo = min(expected_px)
            yield Damage(VANISHED, before=own, after_photo=first_photo, after_px=expected_px[first_photo])


def _side_by_side(places: NDArray[np.complex128], joined: NDArray[np.bool_]) -> int:
    """How many of the places, which are in widths, hang together with those `joined`."""
    touching = np.abs(places[:, None] - places) < _TOUCHING_WIDTHS
    for _ in range(_MOST_TOGETHER):
        joined = np.asarray(touching[joined].any(0))
    return int(joined.sum())


def _is_there(outlines: Outlines, own: int, photo: int, place_px: complex) -> bool:
    """Whether the photo has an outline of the berry's size at that place, so that it has only got another number."""
    rows = slice(*np.searchsorted(outlines.photo, [photo, photo + 1]))
    off_px = np.abs(outlines.berries.x_px[rows] + 1j * outlines.berries.y_px[rows] - place_px)
    alike = np.abs(outlines.size_pct[rows] - outlines.size_pct[own]) < _SAME_SIZE_PCT
    return bool(np.any(alike & (off_px < _SAME_PLACE_WIDTHS * outlines.berries.minor_px[own])))
