"""Gives each of the tracker's identities the number that the grower knows the berry by.

An outline keeps the number under which it was first shown, as part of its measurement. An identity takes the earliest
such number among its outlines, so the numbers depend on the facts, and not on the order in which they were edited.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from monitor.record import chains
from monitor.record.chains import Chain
from monitor.record.outlines import outlines_in
from monitor.record.snapshot import Snapshot
from monitor.store.advice_tables import ExclusionRow
from monitor.store.record_tables import NumberRow, TrackedRow
from monitor.store.staleness import RecordPart
from monitor.store.tables import BEGINNING, BerryRow, PhotoRow


@dataclass
class Label:
    """The number that an identity is shown under, from one photo on."""

    identity: int
    first_seen: datetime
    number: int | None = None  # until one of its outlines brings one, or it is given an unused one


class Numbering:
    """Labels the identities of one camera's photos after `start`, in time order.

    `remembered` are the identities that the tracker may still find again. Those in `known` take that number at once.
    """

    def __init__(
        self, snapshot: Snapshot, camera: str, start: datetime, remembered: Collection[int], known: dict[int, int]
    ) -> None:
        self._snapshot, self._camera, self._start, self._known = snapshot, camera, start, known
        self._excluded = snapshot.excluded_berries(camera)
        earlier = select(NumberRow).filter_by(camera=camera).where(NumberRow.first_seen <= start)
        rows = snapshot.session.scalars(
            earlier.where(NumberRow.identity.in_(remembered)).order_by(NumberRow.first_seen)
        )
        self._labels = {row.identity: Label(row.identity, row.first_seen, row.number) for row in rows}
        self._last_shown: dict[int | None, datetime] = {}
        self.new_labels: list[Label] = []
        self.excluded_too_late: dict[int, int] = {}  # by identity: numbers that it took only after its first photo

    def label(self, time: datetime, identity: int, first_number: int | None, remembered: Collection[int]) -> Label:
        """The label of one outline, which was first shown under `first_number`."""
        label = self._labels.get(identity) or self._begin(identity, time)
        if first_number in self._excluded and label.number not in self._excluded:
            # An exclusion follows its berry, even if that is now thought to be one which had another number before.
            if label.number is not None:
                label = self._begin(identity, time)
            elif label.first_seen < time and first_number:
                self.excluded_too_late[identity] = first_number
            label.number = first_number
        elif label.number is None and first_number and self._is_free(first_number, label, remembered):
            label.number = first_number
        self._last_shown[label.number] = time
        return label

    def identities_of(self, numbers: Collection[int]) -> set[int]:
        return {identity for identity, label in self._labels.items() if label.number in numbers} if numbers else set()

    def number_the_rest(self) -> None:
        """Call after the last photo. New berries get the lowest numbers that were never used."""
        if unnumbered := [label for label in self.new_labels if label.number is None]:
            for label, number in zip(unnumbered, self._unused_numbers(), strict=False):
                label.number = number

    def _begin(self, identity: int, time: datetime) -> Label:
        self._labels[identity] = label = Label(identity, time, self._known.get(identity))
        self.new_labels.append(label)
        return label

    def _is_free(self, number: int, label: Label, remembered: Collection[int]) -> bool:
        """A berry that the tracker has lost for good passes its number on, so no photo shows one number twice."""
        held = any(self._labels[one].number == number for one in remembered if one in self._labels)
        return not held and self._last_shown.get(number, BEGINNING) < label.first_seen

    def _unused_numbers(self) -> Iterator[int]:
        session, camera = self._snapshot.session, self._camera
        earlier = select(NumberRow.number).filter_by(camera=camera).where(NumberRow.first_seen <= self._start)
        used = set(session.scalars(select(BerryRow.berry).where(_of_camera(camera)).distinct()))
        used.update(session.scalars(earlier), session.scalars(select(ExclusionRow.berry).filter_by(subject=camera)))
        return (number for number in count(1) if number not in used)


def keep_number(snapshot: Snapshot, camera: str, number: int) -> None:
    """Stores the number with the berry's outlines, unless one has it already. Call when a berry is excluded.

    One that an edit has split from another berry has a number that none of its outlines keeps. The next edit could
    give that number, and so the exclusion, to a third berry.
    """
    session = snapshot.session
    if not session.scalar(select(BerryRow.berry).where(_of_camera(camera), BerryRow.berry == number).limit(1)):
        photo_ids = session.scalars(select(TrackedRow.photo_id).filter_by(camera=camera)).all()
        shown = outlines_in(snapshot, camera, photo_ids, number=number)
        for photo, position in zip(shown.photo.tolist(), shown.position.tolist(), strict=True):
            session.get_one(BerryRow, (photo_ids[photo], position)).berry = number


def number_afresh(session: Session, camera: str) -> None:
    """Forgets all but the excluded berries' numbers, so that they do not depend on the order of two imports."""
    excluded = select(ExclusionRow.berry).filter_by(subject=camera).where(ExclusionRow.berry.is_not(None))
    session.execute(update(BerryRow).where(_of_camera(camera), BerryRow.berry.not_in(excluded)).values(berry=None))
    chains.drop(session, Chain(RecordPart.TRACKING, camera))


def _of_camera(camera: str) -> ColumnElement[bool]:
    return BerryRow.photo_id.in_(select(PhotoRow.id).filter_by(camera=camera))
