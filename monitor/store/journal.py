"""Writes down what one action does to the grower's facts and files, so that exactly that can be taken back."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from monitor.errors import InputError
from monitor.files.writing import flush_to_disk, replacing, write_durably, write_in_place
from monitor.store.archive import digest
from monitor.store.room import blaming_the_disk
from monitor.store.triggers import ROWS_BY_EVENT

# The tables whose changes can be undone, each with the columns that an update fills in later.
# A table stands after those that it refers to.
UNDOABLE_TABLES: dict[str, tuple[str, ...]] = {
    "diary": (),
    "diary_gaps": (),
    "exclusions": (),
    "sensors": (),
    "keeps": (),
    "photos": (),
    "surveys": ("model", "quality", "message", "buds"),
    "buds": (),
    "view_settings": ("starts", "settled"),
}
# Of a camera's settings only the scale is recorded: put back by the configuration file alone, an earlier ball would
# pass for a corrected size. Boxes do come back with that file, and their bunches' names with them.
_ROWS_OF_INTEREST = {"view_settings": "{row}.kind = 'scale'"}
CHANGED_SINCE = "That has been changed again since, so it cannot be undone. Nothing was changed."
_this_thread = threading.local()

Values = dict[str, Any]  # by column, as SQLite holds them


@dataclass
class RowChange:
    table: str
    key: Values
    before: Values | None  # None where there was no row
    after: Values | None


@dataclass
class FileChange:
    path: str
    before: str | None  # the content's digest, which also names its copy; None where there was no file
    after: str | None = None
    in_place: bool = False


@dataclass
class Journal:
    copies: Path  # the folder that holds the files as they were
    rows: list[RowChange] = field(default_factory=list)
    files: list[FileChange] = field(default_factory=list)

    def keep(self, content: bytes) -> str:
        """Adds a copy, and returns its name."""
        self.copies.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_durably(self.copies / digest(content), content)
        return digest(content)


@contextmanager
def recording(copies: Path) -> Iterator[Journal]:
    """Records what this thread changes inside the block, and nothing that the daemon or another request does."""
    _this_thread.journal = journal = Journal(copies)
    try:
        yield journal
    finally:
        _this_thread.journal = None
    for change in journal.files:
        change.after = _digest_of(Path(change.path))
        if change.in_place and change.after:
            with suppress(OSError):  # without it, the Undo only does not outlast a new password
                journal.keep(Path(change.path).read_bytes())
    journal.files = [change for change in journal.files if change.before != change.after]
    journal.rows = [change for change in journal.rows if change.before != change.after]


def keep_file(path: Path, *, in_place: bool = False) -> None:
    """Keeps a copy for Undo, if the action is being recorded. Call before a file is made, replaced or deleted.

    With `in_place` it is put back by writing into it, so that its owner, links and mounts stay.
    """
    journal: Journal | None = getattr(_this_thread, "journal", None)
    if journal is None or any(change.path == str(path.absolute()) for change in journal.files):
        return
    if before := _digest_of(path):
        with blaming_the_disk(journal.copies):
            journal.copies.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy2(path, journal.copies / before)
            flush_to_disk(journal.copies / before)
    journal.files.append(FileChange(str(path.absolute()), before, in_place=in_place))


def note_new_file(path: Path) -> None:
    """Has Undo delete a file whose name was known only once it was made."""
    if journal := getattr(_this_thread, "journal", None):
        journal.files.append(FileChange(str(path.absolute()), None))


@contextmanager
def noting_rows(connection: Connection) -> Iterator[None]:
    """Adds the rows that one transaction changes to the journal. Triggers see them, also in bulk or in a cascade."""
    journal: Journal | None = getattr(_this_thread, "journal", None)
    if journal is None:
        yield
        return
    database = cast(sqlite3.Connection, connection.connection.driver_connection)
    columns = {table: _columns_of(database, table) for table in UNDOABLE_TABLES}
    seen: list[tuple[Any, ...]] = []
    database.create_function("note_row", -1, lambda *arguments: seen.append(arguments))
    try:
        for table in UNDOABLE_TABLES:
            _create_noting_triggers(database, table, list(columns[table]))
        yield
    finally:
        for (name,) in database.execute("SELECT name FROM temp.sqlite_master WHERE name LIKE 'journal_%'").fetchall():
            database.execute(f"DROP TRIGGER temp.{name}")
    changes = {(one.table, *one.key.values()): one for one in journal.rows}
    for table, version, *cells in seen:  # only now, as the transaction is committed
        row = dict(zip(columns[table], cells, strict=True))
        key = {name: row[name] for name, is_in_key in columns[table].items() if is_in_key}
        first = RowChange(table, key, before=row if version == "OLD" else None, after=None)
        change = changes.setdefault((table, *key.values()), first)
        change.after = row if version == "NEW" else None
    journal.rows = list(changes.values())


def _columns_of(database: sqlite3.Connection, table: str) -> dict[str, bool]:
    """For each column, whether it is part of the primary key."""
    return dict(database.execute("SELECT name, pk > 0 FROM pragma_table_info(?)", (table,)))


def _create_noting_triggers(database: sqlite3.Connection, table: str, columns: list[str]) -> None:
    for event, versions in ROWS_BY_EVENT.items():
        calls = ""
        for version in versions:
            cells = ", ".join(f'{version}."{column}"' for column in columns)
            calls += f"SELECT note_row('{table}', '{version}', {cells}); "
        condition = _ROWS_OF_INTEREST.get(table, "1").format(row=versions[0])
        trigger = f"journal_{table}_{event} AFTER {event} ON {table} WHEN {condition}"
        database.execute(f"CREATE TEMP TRIGGER {trigger} BEGIN {calls} END")


def take_back(connection: Connection, journal: Journal) -> None:
    """Puts the journal's rows and files back as they were. Call inside a transaction.

    What is as it was already is passed over, so a try that was cut short can be repeated.
    """
    files = [change for change in journal.files if _digest_of(Path(change.path)) != change.before]
    if any(_digest_of(Path(change.path)) != change.after for change in files):
        raise InputError(CHANGED_SINCE)
    rows = sorted(journal.rows, key=lambda row: list(UNDOABLE_TABLES).index(row.table))
    to_restore = [row for row in rows if row.before]
    to_delete = [row for row in reversed(rows) if not row.before]
    try:
        for row in to_restore + to_delete:
            _take_back_row(connection, row)
    except IntegrityError:
        raise InputError(CHANGED_SINCE) from None
    for change in sorted(files, key=_undo_order):
        path = Path(change.path)
        with blaming_the_disk(path.parent):
            if change.before is None:
                path.unlink()
            elif change.in_place:
                write_in_place(path, (journal.copies / change.before).read_bytes())
            else:
                with replacing(path) as partial:
                    shutil.copy2(journal.copies / change.before, partial)


def _undo_order(change: FileChange) -> int:
    """What was deleted comes back first and what was made goes last, so that nothing refers to a missing file."""
    if change.after is None:
        return 0
    return 2 if change.before is None else 1


def _take_back_row(connection: Connection, change: RowChange) -> None:
    run, table = connection.exec_driver_sql, change.table
    where, key = " AND ".join(f'"{name}" = ?' for name in change.key), tuple(change.key.values())
    found = run(f"SELECT * FROM {table} WHERE {where}", key).mappings().first()
    before, after, present = change.before, change.after, dict(found) if found else None
    if before and after:  # other columns may have changed since, and stay so
        columns = [name for name in before if before[name] != after[name]]
    else:
        columns = list(before or after or ())

    def compared(row: Values | None) -> list[Any] | None:
        return None if row is None else [row.get(name) for name in columns if name not in UNDOABLE_TABLES[table]]

    if compared(present) != compared(after):
        if compared(present) != compared(before):
            raise InputError(CHANGED_SINCE)
    elif before is None:
        run(f"DELETE FROM {table} WHERE {where}", key)
    elif after is None:
        names = ", ".join(f'"{name}"' for name in columns)
        run(f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})", tuple(before.values()))
    else:
        settings = ", ".join(f'"{name}" = ?' for name in columns)
        run(f"UPDATE {table} SET {settings} WHERE {where}", (*(before[name] for name in columns), *key))


def _digest_of(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() else None
