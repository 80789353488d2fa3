"""The actions of the last week that can be undone. Each is a folder, with its journal and the files as they were."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from monitor.config.editing import with_access_of
from monitor.errors import InputError, VinepulseError
from monitor.files.writing import write_durably
from monitor.store.archive import digest
from monitor.store.database import Store
from monitor.store.journal import FileChange, Journal, RowChange, recording, take_back
from monitor.store.room import blaming_the_disk

UNDO_FOLDER = "undo"
UNDO_LASTS = timedelta(days=7)  # chosen
_ENTRY = "action.json"
_CHANGES = "changes.json"  # apart, since a logger's file has many rows and the list of actions needs none
_CHANGES_FORMAT = TypeAdapter(tuple[list[RowChange], list[FileChange]])


class Action(BaseModel):
    token: str
    time: datetime
    by_staff: bool
    news: str = ""  # what the grower was told of it
    has_changed_something: bool = False
    is_undone: bool = False
    is_kept: bool = True  # False if the disk had no room for it

    @property
    def can_be_undone(self) -> bool:
        return self.has_changed_something and self.is_kept and not self.is_undone


@contextmanager
def recorded(store: Store, now: datetime, *, by_staff: bool) -> Iterator[Action]:
    """Keeps what the block changes, so that it can be undone. Set the action's `news` inside the block."""
    _forget_old_actions(store, now)
    action = Action(token=secrets.token_hex(12), time=now, by_staff=by_staff)
    folder = _folder_of(store, action.token)
    try:
        with recording(folder) as journal:
            yield action
        action.has_changed_something = bool(journal.rows or journal.files)
        if action.can_be_undone:
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_durably(folder / _CHANGES, _CHANGES_FORMAT.dump_json((journal.rows, journal.files)))
                _save(store, action)
            except OSError:  # it has happened, so it is reported, but no Undo is offered
                action.is_kept = False
    finally:
        if not action.can_be_undone:
            shutil.rmtree(folder, ignore_errors=True)


def find_action(store: Store, token: str) -> Action:
    if action := token.isalnum() and _read(_folder_of(store, token)):
        return action
    raise InputError(f"That can no longer be undone. The rig keeps the way back for {UNDO_LASTS.days} days.")


def recent_actions(store: Store, now: datetime) -> list[Action]:
    """Those that are not undone yet, newest first."""
    folders = sorted((store.folder / UNDO_FOLDER).glob("*"), key=_written_ns, reverse=True)
    actions = filter(None, map(_read, folders))
    return [action for action in actions if action.can_be_undone and now - action.time <= UNDO_LASTS]


def undo(store: Store, token: str) -> bool:
    """Takes the action back. False if it was undone already. Update the record afterwards."""
    with store.lock("undo", wait=True):
        if (action := find_action(store, token)).is_undone:
            return False
        folder = _folder_of(store, token)
        try:
            journal = Journal(folder, *_CHANGES_FORMAT.validate_json((folder / _CHANGES).read_bytes()))
        except (OSError, ValidationError) as error:
            raise InputError("That cannot be undone: what the rig kept of it is lost or damaged.") from error
        for change in journal.files:
            if change.in_place:
                _carry_passwords_along(journal, change)
        with store.writing() as session:
            take_back(session.connection(), journal)
        with blaming_the_disk(store.folder):
            _save(store, action.model_copy(update={"is_undone": True}))
    return True


def _carry_passwords_along(journal: Journal, change: FileChange) -> None:
    """Lets a change of the configuration be undone although a password was set since, and keeps that password."""
    path = Path(change.path)
    with suppress(OSError, VinepulseError):  # the file then counts as changed again
        before, after = ((journal.copies / str(name)).read_bytes() for name in (change.before, change.after))
        present = path.read_bytes()
        if present != after and present == with_access_of(path, after, present):
            change.before, change.after = journal.keep(with_access_of(path, before, present)), digest(present)


def _folder_of(store: Store, token: str) -> Path:
    return store.folder / UNDO_FOLDER / token


def _written_ns(folder: Path) -> int:
    with suppress(OSError):
        return folder.stat().st_mtime_ns
    return 0


def _save(store: Store, action: Action) -> None:
    write_durably(_folder_of(store, action.token) / _ENTRY, action.model_dump_json().encode())


def _read(folder: Path) -> Action | None:
    with suppress(OSError, ValidationError):
        return Action.model_validate_json((folder / _ENTRY).read_bytes())
    return None


def _forget_old_actions(store: Store, now: datetime) -> None:
    for folder in (store.folder / UNDO_FOLDER).glob("*"):
        if (action := _read(folder)) and now - action.time > UNDO_LASTS:
            shutil.rmtree(folder, ignore_errors=True)
