"""Puts a damaged database aside, and starts a new one with every row of it that can still be read."""

import sqlite3
import time
from contextlib import closing, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from monitor.files.writing import partial_path
from monitor.store.database import DATABASE_NAME, explaining_failures, open_to_read
from monitor.store.record_tables import PREFIX

_SCHEMA = "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY type != 'table'"


def start_afresh(folder: Path, now: datetime) -> Path | None:
    """Replaces the database with what can be read of it. Returns where the old file now is, if there was one."""
    path, new = folder / DATABASE_NAME, partial_path(folder / DATABASE_NAME)
    names = (folder / f"damaged-{now:%Y%m%d}-{number}.sqlite" for number in count(1))
    aside = next(name for name in names if not name.exists())
    new.unlink(missing_ok=True)
    with explaining_failures(path), closing(sqlite3.connect(new)) as database:
        database.execute("PRAGMA user_version = 0")  # the file must not be empty
        with suppress(sqlite3.DatabaseError), open_to_read(path) as damaged, database:
            database.execute("BEGIN")  # all or nothing, as a part of the schema is of no use
            _salvage(damaged, database)
    for suffix in ("-shm", "-wal", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    new.rename(path)
    return aside if aside.exists() else None


def retire_photo_ids(database_path: Path) -> None:
    """Makes sure that no new photo gets an id that was given out and then lost, to damage or a restore.

    The next id is set to the seconds since 1970, which are far more than any id so far.
    """
    with explaining_failures(database_path), closing(sqlite3.connect(database_path)) as database, database:
        (last,) = database.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'photos'").fetchone()
        database.execute("DELETE FROM sqlite_sequence WHERE name = 'photos'")
        database.execute("INSERT INTO sqlite_sequence VALUES ('photos', ?)", (max(last or 0, int(time.time())),))


def _salvage(damaged: sqlite3.Connection, database: sqlite3.Connection) -> None:
    damaged.execute("SELECT version_num FROM alembic_version").fetchall()  # without it, the rows mean nothing
    for kind, name, statement in damaged.execute(_SCHEMA).fetchall():
        database.execute(statement)
        if kind == "table" and not name.startswith(PREFIX):
            _copy_rows(damaged, database, name)
    while orphans := database.execute("PRAGMA foreign_key_check").fetchall():
        for table, rowid, *_ in orphans:
            database.execute(f'DELETE FROM "{table}" WHERE rowid = ?', (rowid,))
    database.execute(  # to be measured again
        "UPDATE photos SET model = NULL WHERE path NOT NULL AND id NOT IN (SELECT photo_id FROM berries)"
    )


def _copy_rows(damaged: sqlite3.Connection, database: sqlite3.Connection, table: str) -> None:
    """Copies from the first row up to the damage, and then from the last row down to it."""
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError):
            for row in damaged.execute(f'SELECT * FROM "{table}" ORDER BY rowid {order}'):
                database.execute(f'INSERT OR IGNORE INTO "{table}" VALUES ({",".join("?" * len(row))})', row)
            return
