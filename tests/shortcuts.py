"""Work that a real program does once, and that a process which plays a thousand programs would do a thousand times.

Each shortcut remembers a result of the real code. Tests that start a real process take none of them.
"""

import fcntl
import gc
import os
import shutil
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import typer
from alembic import command
from sqlalchemy import Engine, event

from monitor.capture import hardware, isolation
from monitor.store.database import Store

# What the children that take photos import, in any test. Each imports the main module again, which is pytest's.
CHILD_MODULES = ("pytest", "monitor.capture.hardware", "tests.fakes.cameras", "tests.fakes.year")
OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's own 700 spent a tenth of the time on collecting

_really_upgrade = command.upgrade
command_line_of = cache(typer.main.get_command)


@pytest.fixture(scope="session", autouse=True)
def shortcuts():
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    _share_compiled_sql()
    _new_database()  # now, while the real code is in place
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "upgrade", _upgrade_from_memory)
        patch.setattr(hardware, "preload_in_children", _preload_for_all_tests)
        yield


@pytest.fixture(scope="session")
def fill_once(tmp_path_factory):
    """`fill_once(name, folder, fill)` calls `fill` the first time, and later copies what it left in its folder."""
    own = tmp_path_factory.getbasetemp()
    kept = (own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own) / "filled-once"  # the workers share it
    kept.mkdir(exist_ok=True)

    def fill_once(name, folder, fill):
        with (kept / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (kept / name).exists():
                shutil.copytree(kept / name, folder, dirs_exist_ok=True)
            else:
                fill()
                shutil.copytree(folder, kept / name)

    return fill_once


def _share_compiled_sql():
    """Each store has an engine of its own, and SQLAlchemy keeps compiled statements for one engine's dialect."""
    statements, dialects = {}, []

    @event.listens_for(Engine, "engine_connect")
    def share(connection):
        if not dialects:
            dialects.append(connection.dialect)
        connection.dialect = dialects[0]
        connection.execution_options(compiled_cache=statements)


def _preload_for_all_tests(modules):
    """The server of the children starts once in a process, so the first rig's modules would be all that it has."""
    isolation.preload_in_children([*modules, *CHILD_MODULES])


def _upgrade_from_memory(config, revision):
    connection = config.attributes["connection"]
    if revision == "head" and not connection.exec_driver_sql("SELECT 1 FROM sqlite_master").first():
        for statement in _new_database():
            connection.exec_driver_sql(statement)
    else:
        _really_upgrade(config, revision)


@cache
def _new_database():
    """The statements that make what the migrations make of an empty file."""
    first, second = _dump_of_migrations(), _dump_of_migrations()
    assert first == second, "A migration gives each database something of its own, so they cannot share one run."
    return [statement for statement in first if statement not in ("BEGIN TRANSACTION;", "COMMIT;")]


def _dump_of_migrations():
    with (
        TemporaryDirectory() as folder,
        Store(Path(folder)) as store,
        closing(sqlite3.connect(store.database_path)) as database,
    ):
        return [*database.iterdump(), f"PRAGMA user_version = {database.execute('PRAGMA user_version').fetchone()[0]}"]
