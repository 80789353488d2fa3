"""What the cameras did, on its way to the database.

Taking a photo writes files only, so a locked or damaged database cannot lose one. The ticket is written before its
photo and removed after its row, so a power cut at any point leaves no photo that nothing refers to.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from monitor.files.writing import partial_path, write_durably
from monitor.store.archive import Archive, digest, printable


@dataclass(frozen=True)
class NewPhoto:
    camera: str
    time: datetime
    name: str
    sha256: str
    path: str
    size_bytes: int
    lamp_on: bool | None = None
    camera_metadata: dict[str, Any] = field(default_factory=dict)
    timezone: str | None = None

    @classmethod
    def of(cls, archive: Archive, camera: str, time: datetime, content: bytes, original: Path | None) -> Self:
        path = archive.path_for(camera, time, content)
        return cls(camera, time, printable((original or Path(path)).name), digest(content), path, len(content))


@dataclass(frozen=True)
class Captured:
    photo: NewPhoto
    clock_set: bool | None  # None where the machine cannot tell
    receipt: str | None = None  # of a file that another program took, and that has its own time


@dataclass(frozen=True)
class Missed:
    camera: str
    time: datetime
    reason: str
    minutes: int | None = None


@dataclass(frozen=True)
class Compared:
    """A photo was compared with a shot without the lamp."""

    camera: str
    time: datetime  # of that photo
    daylight: dict[str, Any]  # the columns of a `DaylightRow`


Ticket = Captured | Missed | Compared
_TICKET: TypeAdapter[Ticket] = TypeAdapter(Ticket)


@dataclass(frozen=True)
class Inbox:
    archive: Archive

    @property
    def folder(self) -> Path:
        return self.archive.data_folder / "inbox"

    def add_photo(self, ticket: Captured, content: bytes) -> None:
        ticket_path = self._add(ticket)
        try:
            self.archive.put(ticket.photo.path, content)
        except OSError:
            if not self._is_finished(ticket):
                ticket_path.unlink()
            raise

    def add_miss(self, ticket: Missed) -> None:
        self._add(ticket)

    def add_comparison(self, ticket: Compared) -> None:
        self._add(ticket)

    @contextmanager
    def taking(self) -> Iterator[list[Ticket]]:
        """The finished tickets, oldest first. They are removed if the block succeeds, and come again if not."""
        finished = {path: ticket for path, ticket in self._tickets().items() if self._is_finished(ticket)}
        yield sorted(finished.values(), key=lambda done: done.photo.time if isinstance(done, Captured) else done.time)
        for path in finished:
            path.unlink()

    def receipts(self, camera: str) -> set[str]:
        """Of the watched folder's files that are taken, but not yet in the database."""
        taken = [one for one in self._tickets().values() if isinstance(one, Captured) and self._is_finished(one)]
        return {ticket.receipt for ticket in taken if ticket.receipt and ticket.photo.camera == camera}

    def photo_paths(self) -> set[str]:
        return {ticket.photo.path for ticket in self._tickets().values() if isinstance(ticket, Captured)}

    def unreadable(self) -> list[Path]:
        listed = set(self.folder.glob("*.json"))
        return sorted(path for path in listed - self._tickets().keys() if path.exists())

    def discard_unfinished(self) -> None:
        """Clears up after a power cut. Only for when no shot is in progress."""
        for path, ticket in self._tickets().items():
            if isinstance(ticket, Captured) and not self._is_finished(ticket):
                partial_path(self.archive.folder / ticket.photo.path).unlink(missing_ok=True)
                path.unlink()
        for path in self.folder.glob(partial_path(Path("*")).name):
            path.unlink()

    def _add(self, ticket: Ticket) -> Path:
        path = self.folder / f"{uuid.uuid4()}.json"
        write_durably(path, _TICKET.dump_json(ticket))
        return path

    def _tickets(self) -> dict[Path, Ticket]:
        tickets = {}
        for path in self.folder.glob("*.json"):
            with suppress(OSError, ValidationError):  # another thread has just dealt with it, or it is unreadable
                tickets[path] = _TICKET.validate_json(path.read_bytes())
        return tickets

    def _is_finished(self, ticket: Ticket) -> bool:
        return not isinstance(ticket, Captured) or (self.archive.folder / ticket.photo.path).exists()
