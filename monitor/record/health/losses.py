"""Notices that the database or photos are lost, keeps the rig going, and says so."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from monitor.record.health.problems import Problem, report_problem, report_problems
from monitor.record.snapshot import reading
from monitor.store.database import REMEDY_FOR_LOSS, DamagedError, Store, check_database
from monitor.store.diary_gaps import note_gap
from monitor.store.guards import BULK_JOB, is_held
from monitor.store.inbox import Inbox
from monitor.store.salvage import retire_photo_ids, start_afresh
from monitor.store.tables import PhotoRow

DATABASE, ARCHIVE = "database", "archive"


def open_or_salvage(folder: Path, now: datetime) -> Store:
    """Opens the store, or what can be read of it if it is damaged. Only for the holder of the daemon's lock."""
    try:
        return Store(folder)
    except DamagedError:
        aside = start_afresh(folder, now)
        return _after_loss(Store(folder), aside, now)


def replace_if_damaged(store: Store, now: datetime) -> bool:
    """Reads the whole database, and returns whether it had to be replaced. Only for the holder of the daemon's lock."""
    with suppress(DamagedError):
        if not store.is_replaced:
            check_database(store.database_path)
            return False
    store.engine.dispose()
    aside = start_afresh(store.folder, now)
    store.prepare()
    _after_loss(store, aside, now)
    return True


def audit_archive(store: Store, now: datetime) -> None:
    report_problems(store, now, [ARCHIVE], (Problem(ARCHIVE, subject, why) for subject, why in archive_faults(store)))


def archive_faults(store: Store) -> Iterator[tuple[str, str]]:
    missing, unknown = compare_with_archive(store)
    if missing:
        reason = (
            f"{len(missing)} photos are missing from {store.archive.folder}, such as {missing[0]}. Their numbers are "
            "kept. Copy them back from a backup, or run `vinepulse rebuild` to accept that they are gone."
        )
        yield "missing photos", reason
    if unknown and not is_held(store.folder, BULK_JOB):
        reason = f"{len(unknown)} photos in {store.archive.folder} are not in the database, such as {unknown[0]}."
        yield "unknown photos", f"{reason} Run `vinepulse rebuild` to take them in."


def compare_with_archive(store: Store) -> tuple[list[str], list[str]]:
    """The photos that have no file, and the files that are no photo's."""
    # In the order in which a new photo passes through them, so that one on its way is not taken for lost.
    files, waiting = set(store.archive.files()), Inbox(store.archive).photo_paths()
    with reading(store) as snapshot:
        paths = set(filter(None, snapshot.session.scalars(select(PhotoRow.path))))
    missing = [path for path in paths - files if not (store.archive.folder / path).exists()]
    return sorted(missing), sorted(files - waiting - paths)


def _after_loss(store: Store, aside: Path | None, now: datetime) -> Store:
    retire_photo_ids(store.database_path)
    with store.writing() as session:
        note_gap(session, now)
    what = f"was damaged, and is put aside as {aside}. What could be read of it is kept" if aside else "was missing"
    reason = f"The database {what}. Photos are still taken, but history may be lacking. {REMEDY_FOR_LOSS}"
    report_problem(store, now, DATABASE, DATABASE, reason)
    return store
