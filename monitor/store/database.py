"""Opens a data folder's SQLite database, and keeps its schema current."""

import logging
import math
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, QueuePool, create_engine, event
from sqlalchemy.exc import DatabaseError, IntegrityError
from sqlalchemy.orm import Session

from monitor.errors import StoreError
from monitor.files.writing import replacing
from monitor.store import guards
from monitor.store.archive import Archive
from monitor.store.journal import noting_rows
from monitor.store.record_tables import empty_record, is_current
from monitor.store.room import ROOM_FOR_DATABASE_BYTES, UnwritableError, blaming_the_disk, free_bytes, why_unwritable
from monitor.store.staleness import drop_marking_triggers

log = logging.getLogger(__name__)

DATABASE_NAME = "vinepulse.sqlite"
BUSY_TIMEOUT_S = 60  # chosen: how long a writer waits for another
REMEDY_FOR_LOSS = "Run `vinepulse restore --replace` with a backup, or `vinepulse rebuild` to start from the photos."
_SAFETY_COPY = "before-upgrade-from-{}.sqlite"
_FILE_START = b"SQLite format 3\0"
_migrating = threading.Lock()  # Alembic keeps its connection in a global
_REVISIONS = sorted(file.name[:4] for file in Path(__file__).with_name("migrations").glob("versions/0*.py"))
_ASK_REVISION = "SELECT version_num FROM alembic_version"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "Another program is writing to it. Try again in a few minutes.",
    sqlite3.SQLITE_FULL: "Free some space on its disk, and on the one that holds /var/tmp.",
}


class DamagedError(StoreError):
    """The database is damaged, or gone from beside its photos."""


class Store:
    """One data folder. Safe to share between threads; closing twice is harmless.

    One that is opened `in_memory`, or `for_reading` on a full or read-only disk, is a copy that can still be updated.
    """

    def __init__(self, folder: Path, *, for_reading: bool = False, in_memory: bool = False) -> None:
        self.folder, self.database_path, self.archive = folder, folder / DATABASE_NAME, Archive(folder)
        try:
            with blaming_the_disk(folder):
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"The data folder {folder} cannot be made: {error.strerror}.") from error
        refuse_loss(folder)
        self._took_a_write_s = -math.inf  # on the monotonic clock
        self._uri, self._copy = self.database_path.absolute().as_uri(), None
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)
        event.listen(self.engine, "begin", _begin)
        try:
            if in_memory or (for_reading and not _has_room_to_write(self.database_path)):
                self._uri = f"file:/{secrets.token_hex()}?vfs=memdb"
                self._copy = self._connect()  # it lasts as long as one connection does
                copy_database(self.database_path, self._uri)
            self.prepare()
        except StoreError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()
        if self._copy:
            self._copy.close()

    @property
    def is_replaced(self) -> bool:
        """Whether the file that is open is no longer the one in the folder."""
        return not self.database_path.exists() or self.database_path.stat().st_ino != self._inode

    def lock(self, job: str, *, wait: bool = False) -> AbstractContextManager[None]:
        return nullcontext() if self._copy else guards.exclusive(self.folder, job, wait=wait)

    def is_held(self, job: str) -> bool:
        """Whether another program has the job's lock. None ever works on a copy in memory."""
        return not self._copy and guards.is_held(self.folder, job)

    def why_nothing_can_be_stored(self, *, believing_s: float = 0) -> str | None:
        """Tries a write, unless the last one that was tried worked and is less than `believing_s` old."""
        if time.monotonic() - self._took_a_write_s < believing_s:
            return None
        cause = why_nothing_can_be_stored(self.folder)
        self._took_a_write_s = -math.inf if cause else time.monotonic()
        return cause

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A consistent snapshot that never blocks a writer."""
        with explaining_failures(self.database_path), Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, committed when the block ends. Writers queue, so do not nest these or wait inside one."""
        with explaining_failures(self.database_path), self.engine.connect() as connection, noting_rows(connection):
            connection.execution_options(begin="BEGIN IMMEDIATE")
            with Session(connection, expire_on_commit=False) as session, session.begin():
                session.connection()  # queues now: at its first query the caller may hold a lock that a writer needs
                yield session

    def prepare(self) -> None:
        """Migrates the facts, and empties a record that other code has made."""
        with self.reading() as session:
            revision = _revision(session.connection())
            ready = revision == _REVISIONS[-1] and is_current(session.connection())
        if revision not in (None, *_REVISIONS):
            raise StoreError(f"{self.database_path} was written by a newer Vinepulse. Upgrade this one.")
        if not ready:
            with self.writing() as session:  # asks again, as another program may have been quicker
                if not is_current(session.connection()):
                    drop_marking_triggers(session.connection())  # they name columns that a migration may change
                self._migrate(session.connection())
                if not is_current(session.connection()):
                    empty_record(session.connection())
        self._inode = self.database_path.stat().st_ino

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config  # slow to load, and seldom needed

        if (revision := _revision(connection)) not in (None, _REVISIONS[-1]) and not self._copy:
            _remove_unfinished_copies(self.folder)
            if cause := _why_no_room_to_upgrade(self.database_path):
                raise UnwritableError(cause)
            save_copy(self.database_path, self.folder / _SAFETY_COPY.format(revision))
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", "monitor.store:migrations")
        with _migrating:
            command.upgrade(alembic, "head")

    def _connect(self) -> sqlite3.Connection:
        # `_begin` starts transactions, so that they cover schema changes too.
        connection = sqlite3.connect(self._uri, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True)
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection


def refuse_loss(folder: Path) -> None:
    """Raises if there are photos but no database. A new one beside them would pass for a new rig."""
    path = folder / DATABASE_NAME
    if not (path.exists() and path.stat().st_size) and any(Archive(folder).files()):
        raise DamagedError(f"The database {path} is missing or empty, although its photos are there. {REMEDY_FOR_LOSS}")


@contextmanager
def explaining_failures(database_path: Path) -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise
    except (DatabaseError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGE:
            raise DamagedError(f"The database {database_path} is damaged: {cause}. {REMEDY_FOR_LOSS}") from error
        remedy = _REMEDIES.get(code, "Check that its disk is neither full nor read-only.")
        failure = UnwritableError if code in _DISK_FAULTS else StoreError
        raise failure(f"The database {database_path} cannot be used: {cause}. {remedy}") from error


def open_to_read(database_path: Path) -> closing[sqlite3.Connection]:
    """Opens it even on a full or read-only disk, where SQLite cannot make the file that its readers share."""
    uri = database_path.absolute().as_uri()
    connection = sqlite3.connect(f"{uri}?mode=rw", BUSY_TIMEOUT_S, uri=True)
    try:
        connection.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        connection.close()
        wal = database_path.with_name(f"{database_path.name}-wal")
        manner = "vfs=unix-none" if wal.exists() and wal.stat().st_size else "immutable=1"
        connection = sqlite3.connect(f"{uri}?mode=ro&{manner}", uri=True)
        connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # keeps the log's index in memory
    return closing(connection)


def copy_database(source: Path, destination_uri: str) -> None:
    """A consistent copy, whatever else is writing meanwhile."""
    with explaining_failures(source), open_to_read(source) as connection:
        connection.execute("VACUUM INTO ?", (destination_uri,))


def save_copy(source: Path, destination: Path) -> None:
    """The copy gets its name only once it is whole."""
    with blaming_the_disk(destination.parent), replacing(destination) as partial:
        _remove_database(partial)  # SQLite does not write over what a killed try has left
        copy_database(source, partial.absolute().as_uri())


def _remove_unfinished_copies(folder: Path) -> None:
    """Earlier versions wrote the copy under its final name. One that was cut short must not pass for a backup."""
    for path in folder.glob(_SAFETY_COPY.format("*")):
        with path.open("rb") as file:
            has_header = file.read(len(_FILE_START)) == _FILE_START
        if not has_header or _journal_of(path).exists():
            log.warning("%s was never finished, and is removed.", path)
            _remove_database(path)


def _remove_database(path: Path) -> None:
    path.unlink(missing_ok=True)
    _journal_of(path).unlink(missing_ok=True)


def _journal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def check_database(database_path: Path) -> None:
    """Reads every page, and raises `DamagedError` if SQLite finds fault with one."""
    with explaining_failures(database_path), open_to_read(database_path) as connection:
        (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise DamagedError(f"The database {database_path} is damaged: {finding.splitlines()[-1]}. {REMEDY_FOR_LOSS}")


def why_nothing_can_be_stored(folder: Path) -> str | None:
    """What keeps the folder from taking writes or an upgrade, or None. It needs no database, and changes none."""
    path = folder / DATABASE_NAME
    if cause := why_unwritable(folder):
        return cause
    if not path.exists():
        return None
    if not os.access(path, os.W_OK) and os.access(folder, os.W_OK):
        return f"This user may not write to {path}. Check its owner and permissions."
    cause = _why_no_room_to_upgrade(path)
    return cause if cause and read_value(folder, _ASK_REVISION) in _REVISIONS[:-1] else None


def read_value(folder: Path, query: str) -> str | None:
    """The query's first value, from a database that need not open as a store. None if it cannot be read at all."""
    with suppress(sqlite3.DatabaseError), open_to_read(folder / DATABASE_NAME) as connection:
        for (value,) in connection.execute(query):
            return str(value)
    return None


def _why_no_room_to_upgrade(path: Path) -> str | None:
    if free_bytes(path.parent) >= (needed_bytes := _room_to_upgrade_bytes(path)):
        return None
    return (
        f"The disk that holds {path.parent} is too full to upgrade the database, which needs "
        f"{math.ceil(needed_bytes / 1e6)} MB. Free some space."
    )


def _room_to_upgrade_bytes(path: Path) -> int:
    return 2 * path.stat().st_size  # for the safety copy, and for the changes


def _has_room_to_write(path: Path) -> bool:
    writable = os.access(path, os.W_OK) and not why_unwritable(path.parent) and os.access(path.parent, os.W_OK)
    return writable and free_bytes(path.parent) > ROOM_FOR_DATABASE_BYTES + _room_to_upgrade_bytes(path)


def _revision(connection: Connection) -> str | None:
    run = connection.exec_driver_sql
    versioned = run("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").scalar()
    return run(_ASK_REVISION).scalar() if versioned else None


def _begin(connection: Connection) -> None:
    # A writer takes its lock up front: SQLite does not wait when a reader tries to become a writer.
    connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))
