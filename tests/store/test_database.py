import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from platformdirs import user_state_path

import monitor.store.advice_tables  # noqa: F401  (adds its tables to Base)
from monitor.errors import StoreError
from monitor.store import guards
from monitor.store.archive import folder_name
from monitor.store.database import DATABASE_NAME, Store
from monitor.store.record_tables import Derived
from monitor.store.tables import Base, GapRow
from tests.fakes.rigs import START
from tests.shortcuts import connect_durably

SAFETY_COPY = "before-upgrade-from-0001.sqlite"


def test_migrations_make_the_tables_that_the_code_expects(store):
    with store.reading() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, [Base.metadata, Derived.metadata]) == []


def test_no_migration_has_lost_a_tables_counting_triggers_or_lets_an_id_be_used_twice(store):
    with closing(sqlite3.connect(store.database_path)) as database:
        definitions = dict(database.execute("SELECT name, sql FROM sqlite_master"))
    for table in ("photos", "berries", "gaps", "alerts", "diary", "sensors", "surveys", "buds"):
        assert {f"count_{table}_{event}" for event in ("insert", "update", "delete")} <= definitions.keys()
    for table in ("photos", "alerts", "diary", "exclusions"):
        assert "AUTOINCREMENT" in definitions[table], table


def test_writes_are_synchronous_and_do_not_block_readers(tmp_path, monkeypatch):
    monkeypatch.setattr(Store, "_connect", connect_durably)
    with Store(tmp_path) as store:
        with store.writing() as writer, store.reading() as reader:
            writer.add(GapRow(camera="a", time=START, reason="unplugged"))
            writer.flush()
            assert reader.get(GapRow, ("a", START)) is None
            assert writer.connection().exec_driver_sql("PRAGMA synchronous").scalar() == 2
        with store.reading() as reader:
            assert reader.get(GapRow, ("a", START)).time == START


@pytest.fixture
def old_folder(tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(command, "upgrade", lambda config, _, upgrade=command.upgrade: upgrade(config, "0001"))
        older.setattr("monitor.store.database.empty_record", lambda _: None)
        Store(tmp_path).close()
    return tmp_path


def revision_in(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT * FROM alembic_version").fetchone()[0]


def test_an_older_database_is_copied_before_its_upgrade(old_folder):
    Store(old_folder).close()
    assert revision_in(old_folder / SAFETY_COPY) == "0001" != revision_in(old_folder / DATABASE_NAME)


def test_a_kill_during_that_copy_leaves_none_and_the_next_start_makes_it(old_folder):
    program = (  # the kernel kills it when a file grows past the limit
        "import pathlib, resource, signal, sys, alembic.command; from monitor.store.database import Store\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))\n"
        "Store(pathlib.Path(sys.argv[1]))"
    )
    assert subprocess.run([sys.executable, "-B", "-c", program, old_folder]).returncode == -signal.SIGXFSZ
    assert list(old_folder.glob("*before-upgrade*")) and not (old_folder / SAFETY_COPY).exists()
    Store(old_folder).close()
    assert [path.name for path in old_folder.glob("*before-upgrade*")] == [SAFETY_COPY]
    assert revision_in(old_folder / SAFETY_COPY) == "0001"


def test_copies_that_an_earlier_version_left_unfinished_are_made_again_or_removed(old_folder):
    whole = shutil.copy(old_folder / DATABASE_NAME, old_folder / "before-upgrade-from-0004.sqlite")
    for name in (SAFETY_COPY, f"{SAFETY_COPY}-journal", "before-upgrade-from-0002.sqlite"):
        (old_folder / name).touch()
    Store(old_folder).close()
    assert sorted(old_folder.glob("*before-upgrade*")) == [old_folder / SAFETY_COPY, whole]
    assert revision_in(old_folder / SAFETY_COPY) == "0001"


def test_a_newer_database_is_left_alone(store):
    with store.writing() as session:
        session.connection().exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer Vinepulse"):
        Store(store.folder)


def test_a_damaged_database_is_explained(tmp_path):
    (tmp_path / DATABASE_NAME).write_bytes(b"garbage" * 1000)
    with pytest.raises(StoreError, match="restore"):
        Store(tmp_path)


@given(st.lists(st.text("aA-_ ./\\é\n") | st.sampled_from(["..", "a/b", "a-b", "A-b", "/"]), unique=True))
def test_any_camera_name_gets_a_safe_folder_of_its_own(cameras):
    names = [folder_name(camera) for camera in cameras if camera]
    assert len({name.lower() for name in names}) == len(names)
    assert all(Path(name).parts == (name,) and not name.startswith(".") and len(name) < 60 for name in names)


def test_a_folder_on_a_disk_in_fstab_is_refused_while_that_disk_is_missing(cli, tmp_path, monkeypatch):
    (tmp_path / "fstab").write_text(f"# disks\nLABEL=root / ext4\nLABEL=photos {tmp_path} ext4 nofail\n")
    monkeypatch.setattr(guards, "FSTAB", tmp_path / "fstab")
    with pytest.raises(StoreError, match="not mounted"):
        guards.require_data_disk(tmp_path / "data")
    guards.require_data_disk(tmp_path.parent / "elsewhere")


def test_a_disk_mounted_by_hand_is_remembered(cli, monkeypatch):
    other_disk = Path("/dev/shm")
    if not other_disk.is_mount():
        pytest.skip("needs a second file system at /dev/shm")
    guards.require_data_disk(other_disk / "never-made")
    (memory,) = (user_state_path("vinepulse") / "disks").iterdir()
    memory.write_bytes(b"")  # as a kill or a full disk left it
    guards.require_data_disk(other_disk / "never-made")
    monkeypatch.setattr(guards, "_is_mounted", lambda folder: folder != other_disk)
    with pytest.raises(StoreError, match="/dev/shm, which holds"):
        guards.require_data_disk(other_disk / "never-made")


def test_threads_can_start_a_store_each(tmp_path):
    def start(number):
        with Store(tmp_path / str(number)) as store, store.reading() as session:
            return session.connection().exec_driver_sql("SELECT count(*) FROM photos").scalar()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [0] * 4
