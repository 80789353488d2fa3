"""Keeps each berry under the number that the grower knows it by, however often its series is derived again."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from monitor.record import chains
from monitor.record.berries.views import REGIONS
from monitor.store.advice_tables import ExclusionRow
from monitor.store.record_tables import NumberRow
from monitor.store.tables import BEGINNING, END, BerryRow, CameraRow, PhotoRow, ViewSettingRow
from monitor.tracking.identity import NO_IDENTITY


@dataclass(frozen=True)
class Sightings:
    """The outlines of one photo: who the tracker now says they are, and the numbers that they had."""

    photo_id: int
    time: datetime
    identities: NDArray[np.int64]
    numbers: Sequence[int | None]


@dataclass(frozen=True)
class Numbers:
    of_identity: dict[int, int]
    first_seen: dict[int, datetime]
    last: int


def identities_of(session: Session, camera: str, numbers: Collection[int]) -> dict[int, int]:
    """By number."""
    rows = select(NumberRow).filter_by(camera=camera).where(NumberRow.number.in_(numbers))
    return {row.number: row.identity for row in session.scalars(rows)}


def number_berries(session: Session, camera: str, first_new: int, sightings: Sequence[Sightings]) -> Numbers:
    """Each identity from `first_new` on gets the number that its outlines most often had, or else an unused one."""
    first_seen: dict[int, datetime] = {}
    votes: Counter[tuple[int, int]] = Counter()
    for photo in sightings:
        for identity, number in zip(photo.identities.tolist(), photo.numbers, strict=True):
            if identity != NO_IDENTITY:
                first_seen.setdefault(identity, photo.time)
            if identity >= first_new and number is not None:
                votes[identity, number] += 1
    older = select(NumberRow.identity, NumberRow.number).filter_by(camera=camera).where(NumberRow.identity < first_new)
    lowest = 0 if votes else min(first_seen, default=first_new)
    numbers = {row.identity: row.number for row in session.execute(older.where(NumberRow.identity >= lowest))}
    taken = set(numbers.values())
    for (identity, number), _ in votes.most_common():
        if identity not in numbers and number not in taken:
            numbers[identity] = number
            taken.add(number)
    taken.update(filter(None, session.scalars(select(ExclusionRow.berry).filter_by(subject=camera))))
    last = session.scalar(select(CameraRow.last_berry).filter_by(camera=camera)) or 0
    for identity in sorted(first_seen.keys() - numbers.keys()):
        while (last := last + 1) in taken:
            pass
        numbers[identity] = last
    return Numbers({identity: numbers[identity] for identity in first_seen}, first_seen, last)


def save_numbers(
    session: Session, camera: str, first_new: int, numbers: Numbers, sightings: Sequence[Sightings]
) -> None:
    rows = [
        {"camera": camera, "identity": identity, "number": number, "first_seen": numbers.first_seen[identity]}
        for identity, number in numbers.of_identity.items()
        if identity >= first_new
    ]
    chains.replace_rows(session, NumberRow, (NumberRow.camera == camera, NumberRow.identity >= first_new), rows)
    session.merge(CameraRow(camera=camera, last_berry=numbers.last))
    for photo in sightings:
        renumbered = [
            {"photo_id": photo.photo_id, "position": position, "berry": numbers.of_identity[identity]}
            for position, (identity, number) in enumerate(zip(photo.identities.tolist(), photo.numbers, strict=True))
            if identity != NO_IDENTITY and numbers.of_identity[identity] != number
        ]
        if renumbered:
            session.execute(update(BerryRow), renumbered)


def number_afresh(session: Session, camera: str) -> None:
    """So that a time-lapse gets the same numbers in whatever order its parts are imported. Excluded ones stay."""
    excluded = select(ExclusionRow.berry).filter_by(subject=camera).where(ExclusionRow.berry.is_not(None))
    own = update(BerryRow).where(BerryRow.photo_id.in_(select(PhotoRow.id).filter_by(camera=camera)))
    session.execute(own.where(BerryRow.berry.not_in(excluded)).values(berry=None))
    session.merge(CameraRow(camera=camera, last_berry=0))
    chains.drop(session, chains.of_camera(camera))
    chains.mark_stale(session, chains.of_camera(camera), BEGINNING)


def tracking_basis(
    session: Session, camera: str, exclusions: Iterable[ExclusionRow], settings: Iterable[ViewSettingRow]
) -> chains.Basis:
    basis = {
        f"regions {row.id} from {row.starts}": row.starts for row in settings if row.kind == REGIONS and row.starts
    }
    for row in exclusions:
        if row.subject == camera and row.start is None:
            first = select(NumberRow.first_seen).filter_by(camera=camera, number=row.berry)
            time = session.scalar(select(PhotoRow.time).filter_by(id=row.photo_id) if row.photo_id else first)
            basis[f"without berry {row.berry} of photo {row.photo_id}"] = time or BEGINNING
    return {fact: (time, END) for fact, time in basis.items()}
