"""Work that a real program does once, and that a process which plays a thousand programs would do a thousand times.

Each shortcut remembers a result of the real code, or does not wait for the disk. Tests that start a real process take
none of them.
"""

import fcntl
import gc
import hashlib
import io
import os
import pickle
import shutil
import sqlite3
import threading
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import jinja2
import pytest
import typer
from alembic import command
from sqlalchemy import Engine, event

from monitor.capture import hardware, isolation
from monitor.irrigation import days
from monitor.record.berries import retracking
from monitor.store.database import Store

# What the children that take photos import, in any test. Each imports the main module again, which is pytest's.
CHILD_MODULES = ("pytest", "monitor.capture.hardware", "tests.fakes.cameras", "tests.fakes.year")
RESULTS_REMEMBERED = 5000
OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's own 700 spent a tenth of the time on collecting

# Each update goes through its season from the first day, so a rig that is played for a while repeats these calls.
REPEATED_STEPS = ((retracking, "track_photo"), (days, "clean_day"), (days, "pass_night"), (days, "pass_day"))

_really_prepare, _really_upgrade, connect_durably = Store.prepare, command.upgrade, Store._connect
_filling = threading.Lock()
command_line_of = cache(typer.main.get_command)


@pytest.fixture(scope="session", autouse=True)
def shortcuts():
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    _share_compiled_sql()
    _new_database()  # now, while the real code is in place
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "prepare", _prepare_from_memory)
        patch.setattr(Store, "_connect", _connect_without_flushing)
        patch.setattr(os, "fsync", lambda _: None)
        for module, name in REPEATED_STEPS:
            patch.setattr(module, name, _remembering(getattr(module, name)))
        patch.setattr(jinja2.Environment, "compile", _compiling_once(jinja2.Environment.compile))
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # measuring workers are started only for a test that asks for them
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


def _remembering(function):
    """For a pure function that many tests call with the same values. Each caller gets a copy of the result."""
    results = {}

    def remembered(*arguments):
        pickler = pickle.Pickler(given := io.BytesIO())
        pickler.fast = True  # by value alone, whichever objects are shared
        pickler.dump(arguments)
        key = hashlib.blake2b(given.getvalue()).digest()
        if key not in results:
            if len(results) >= RESULTS_REMEMBERED:
                del results[next(iter(results))]
            results[key] = pickle.dumps(function(*arguments))
        return pickle.loads(results[key])

    return remembered


def _compiling_once(compile_template):
    """Each page has a Jinja environment of its own."""
    compiled = {}

    def compile_once(environment, *source):
        key = type(environment), frozenset(environment.filters), source
        if key not in compiled:
            compiled[key] = compile_template(environment, *source)
        return compiled[key]

    return compile_once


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


def _connect_without_flushing(store):
    """Flushing guards against a power cut alone, and no test can bring one about."""
    connection = connect_durably(store)
    connection.execute("PRAGMA synchronous=OFF")
    return connection


def _prepare_from_memory(store):
    if store.database_path.exists() or command.upgrade is not _really_upgrade:  # a test may want an older schema
        return _really_prepare(store)
    with _filling, closing(sqlite3.connect(store.database_path)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():  # or another thread was quicker
            _new_database().backup(database)
    return _really_prepare(store)


@cache
def _new_database():
    """What the migrations make of an empty file."""
    first, second = _migrated(), _migrated()
    same = list(first.iterdump()) == list(second.iterdump())
    assert same, "A migration gives each database something of its own, so they cannot share one run."
    return first


def _migrated():
    copy = sqlite3.connect(":memory:", check_same_thread=False)
    with (
        TemporaryDirectory() as folder,
        Store(Path(folder)) as store,
        closing(sqlite3.connect(store.database_path)) as database,
    ):
        database.backup(copy)
    return copy
