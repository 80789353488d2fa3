"""When a bunch and each of its berries changed colour, and which berries shrivelled or vanished."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby

import numpy as np

from monitor.fruit.damage import VANISHED, find_damage
from monitor.fruit.ripening import LEVELS_PCT, Crossing, crossing
from monitor.measure.berries import OK
from monitor.readings import NoteKind
from monitor.record.berries.series import Row
from monitor.record.fruit.berries import outlines_of
from monitor.record.fruit.days import BunchDay, BunchSeason
from monitor.record.fruit.sizes import true_pct
from monitor.record.photos import history_of
from monitor.record.snapshot import Bunch, Snapshot
from monitor.tracking.colour import look_coloured

_PHOTOS_A_DAY = 3  # chosen: colour and damage are looked for in so many
_COLOURED_SHARE = 0.51  # of a day's photos; over a half, so that a berry that looks green as often has not begun
_BY_THE_GROWER = (NoteKind.THINNED, NoteKind.PICKED)
_NOTE_SLACK = timedelta(days=1)  # chosen: how far a note may lie from what it is about


@dataclass(frozen=True)
class BerryPosition:
    """Where a berry lies in one photo."""

    photo_id: int
    photo: str
    time: datetime
    x_px: float
    y_px: float


@dataclass(frozen=True)
class DamagedBerry:
    bunch: Bunch
    berry: int
    kind: str
    area_change_pct: float | None
    length_px: float
    before: BerryPosition
    after: BerryPosition


def colour_dates(days: Sequence[BunchDay]) -> dict[int, Crossing]:
    """When the bunch passed each of `LEVELS_PCT` of coloured berries, as far as one season's days have come."""
    dates, shares = [day.date for day in days], np.array([day.figures["coloured_pct"] for day in days], float)
    return {level: passed for level in LEVELS_PCT if (passed := crossing(dates, shares, level))}


def veraison_of(snapshot: Snapshot, season: BunchSeason, days: Sequence[BunchDay]) -> date | None:
    """The day of veraison: as noted in the diary, which serves white grapes too, or else when half had coloured."""
    for note in reversed(snapshot.notes_for(season.bunch)):
        if note.kind == NoteKind.VERAISON and season.start <= note.time < season.end + _NOTE_SLACK:
            return snapshot.date_of(note.time, season.bunch.camera)
    half = colour_dates(days).get(50)
    return half.date if half and half.after else None


def berry_colour_dates(snapshot: Snapshot, bunch: Bunch, days: Sequence[BunchDay]) -> Iterator[Row]:
    """A `Crossing` for each berry of one season. One that was green when last seen has only that day, as `after`."""
    readings, dates = _sample(days)
    outlines = outlines_of(snapshot, bunch, readings)
    judged = np.array([row["coloured"] is not None for row in readings], bool)  # or the light may explain it
    coloured, ordinals = look_coloured(outlines.berries.colour_rgb), np.array([day.toordinal() for day in dates], int)
    for rows in outlines.of_each_berry(outlines.berries.trusted & judged[outlines.photo]):
        seen, day_of = np.unique(ordinals[outlines.photo[rows]], return_inverse=True)
        if len(seen) > 1:
            shares = np.bincount(day_of, coloured[rows]) / np.bincount(day_of)
            turned = crossing(list(map(date.fromordinal, seen)), shares, _COLOURED_SHARE)
            green = {"date": None, "after": date.fromordinal(seen[-1]), "by": None}
            yield bunch.key | {"berry": int(outlines.number[rows[0]])} | (vars(turned) if turned else green)


def damaged_berries(snapshot: Snapshot, bunch: Bunch, days: Sequence[BunchDay]) -> Iterator[DamagedBerry]:
    """In time order. Berries that went when the grower thinned or picked are left out."""
    noted = [note.time for note in snapshot.notes_for(bunch) if note.kind in _BY_THE_GROWER]
    for _, segment in groupby(zip(*_sample(days), strict=True), lambda one: one[0]["segment"]):
        readings, dates = zip(*segment, strict=True)
        outlines = outlines_of(snapshot, bunch, readings)
        for damage in find_damage(outlines, np.array([day.toordinal() for day in dates])):
            berries, row = outlines.berries, damage.before
            before = _position(readings[outlines.photo[row]], complex(berries.x_px[row], berries.y_px[row]))
            after = _position(readings[damage.after_photo], damage.after_px)
            taken = any(before.time - _NOTE_SLACK <= time <= after.time + _NOTE_SLACK for time in noted)
            number = int(outlines.number[row])
            if not (damage.kind == VANISHED and (taken or _is_seen(snapshot, bunch, number, after.time, days))):
                change_pct, length_px = damage.change_pct and true_pct(damage.change_pct), float(berries.major_px[row])
                yield DamagedBerry(bunch, number, damage.kind, change_pct, length_px, before, after)


def _is_seen(snapshot: Snapshot, bunch: Bunch, berry: int, since: datetime, days: Sequence[BunchDay]) -> bool:
    """Whether any later photo shows the berry, and not only the few that damage is looked for in."""
    later = history_of(snapshot, bunch.camera, berry, since, days[-1].readings[-1]["time"] + timedelta(seconds=1))
    return any(row["as_tracked"] == OK for row in later)


def _sample(days: Sequence[BunchDay]) -> tuple[list[Row], list[date]]:
    """A few readings of each day, and the date of each."""
    readings, dates = [], []
    for day in days:
        photos = day.in_like_light
        count = min(len(photos), _PHOTOS_A_DAY)
        middles = [(2 * part + 1) * len(photos) // (2 * count) for part in range(count)]  # of equal parts of the day
        readings += [photos[middle] for middle in middles]
        dates += [day.date] * count
    return readings, dates


def _position(reading: Row, centre_px: complex) -> BerryPosition:
    return BerryPosition(
        reading["photo_id"], reading["photo"], reading["time"], float(centre_px.real), float(centre_px.imag)
    )
