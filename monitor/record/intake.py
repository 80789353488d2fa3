"""Puts a camera's shots on disk, and later enters them in the database."""

import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from drivers.devices import CameraError, Conditions, Shot
from monitor.errors import PhotoError, StoreError
from monitor.files.dating import date_photos
from monitor.measure.daylight import DaylightMap
from monitor.measure.photos import require_whole
from monitor.store.archive import Archive, printable
from monitor.store.database import Store
from monitor.store.inbox import Captured, Compared, Inbox, Missed, NewPhoto
from monitor.store.room import why_full
from monitor.store.tables import ClockState, DaylightRow, GapRow, PhotoRow, ReceiptRow

log = logging.getLogger(__name__)

_CLOCK_STATES = {True: ClockState.SET, False: ClockState.UNSET, None: ClockState.UNKNOWN}
_CLOCK_SLACK = timedelta(days=1)  # covers a camera set to another time zone


@dataclass(frozen=True)
class Intake:
    store: Store
    timezone: ZoneInfo

    @property
    def archive(self) -> Archive:
        return self.store.archive

    @property
    def inbox(self) -> Inbox:
        return Inbox(self.archive)

    def require_disk(self) -> None:
        if not (self.store.database_path.exists() or self.archive.folder.exists()):
            raise StoreError(f"The data folder {self.store.folder} has vanished. Check its disk, then restart.")

    def require_room(self) -> None:
        self.require_disk()
        if cause := why_full(self.store.folder):
            raise StoreError(cause)

    def keep(self, camera: str, shot: Shot, conditions: Conditions, clock_set: bool | None) -> None:
        """Puts the shot into the archive, with a ticket in the inbox. It needs no database."""
        self.require_room()
        time, timezone, lamp_on = conditions.time, None, conditions.lamp_on
        if shot.original:
            (time, timezone), lamp_on = self._time_of(shot.original, conditions.time), None
        else:
            try:
                require_whole(shot.content)
            except PhotoError as error:
                raise CameraError(f"Its photo cannot be used: {error}.") from error
        photo = NewPhoto.of(self.archive, camera, time, shot.content, shot.original)
        photo = replace(photo, lamp_on=lamp_on, camera_metadata=dict(shot.metadata), timezone=timezone)
        self.archive.label(camera)
        self.inbox.add_photo(Captured(photo, clock_set, shot.receipt), shot.content)
        log.info("%s took %s", camera, photo.name)

    def record_gap(self, camera: str, slot: datetime, length: timedelta, reason: str) -> None:
        with suppress(StoreError, OSError):  # the disk is the cause, and has a problem of its own
            self.require_disk()
            self.inbox.add_miss(Missed(camera, slot, printable(reason), length // timedelta(minutes=1)))

    def keep_daylight(self, camera: str, time: datetime, daylight: DaylightMap) -> None:
        """Leaves a ticket with the share of daylight in the photo that was kept at `time`."""
        self.require_room()
        self.inbox.add_comparison(Compared(camera, time, asdict(daylight)))

    def receipts(self, camera: str) -> frozenset[str]:
        waiting = self.inbox.receipts(camera)  # first, since tickets move from here to the database
        with self.store.reading() as session:
            return frozenset(waiting.union(session.scalars(select(ReceiptRow.receipt).filter_by(camera=camera))))

    def _time_of(self, original: Path, now: datetime) -> tuple[datetime, str | None]:
        """When another program took the file, and the time zone that this was read in if the file states none."""
        dating = date_photos([original], self.timezone)
        stated, written = dating.times.get(original), datetime.fromtimestamp(original.stat().st_mtime, UTC)
        if stated is None or stated > now + _CLOCK_SLACK:
            return min(written, now), None
        if original not in dating.local:
            return stated, None
        second_pass = stated.astimezone(self.timezone).replace(fold=1).astimezone(UTC)  # of autumn's repeated hour
        return min(stated, second_pass, key=lambda time: abs(time - written)), self.timezone.key


def file_tickets(store: Store) -> None:
    """Enters the inbox's tickets into the database."""
    with Inbox(store.archive).taking() as tickets, store.writing() as session:
        for ticket in sorted(tickets, key=lambda one: isinstance(one, Compared)):  # each after its photo
            if isinstance(ticket, Compared):
                if photo_id := session.scalar(select(PhotoRow.id).filter_by(camera=ticket.camera, time=ticket.time)):
                    session.merge(DaylightRow(photo_id=photo_id, **ticket.daylight))
                continue
            if isinstance(ticket, Missed):
                session.merge(GapRow(**asdict(ticket)))
                continue
            photo = ticket.photo
            if ticket.receipt:
                session.merge(ReceiptRow(camera=photo.camera, receipt=ticket.receipt))
            same = select(PhotoRow).filter_by(camera=photo.camera, time=photo.time, sha256=photo.sha256)
            if known := session.scalar(same):
                known.path = photo.path
            else:
                add_photo(session, photo, None if ticket.receipt else _CLOCK_STATES[ticket.clock_set])


def add_photo(session: Session, photo: NewPhoto, clock: ClockState | None = None) -> PhotoRow:
    session.add(row := PhotoRow(**asdict(photo), clock=clock))
    session.flush()
    return row
