"""A data folder as one ZIP file, and back."""

import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from monitor.config.winter import BUDS_FOLDER
from monitor.errors import InputError, StoreError
from monitor.files.writing import flush_to_disk, replacing
from monitor.store.archive import Archive
from monitor.store.camera_memory import CAMERAS_FOLDER
from monitor.store.database import DATABASE_NAME, DamagedError, Store, check_database, copy_database
from monitor.store.diary_gaps import note_gap
from monitor.store.identity import forget_other_place
from monitor.store.inbox import Inbox
from monitor.store.influx_cursor import resend_all_days
from monitor.store.salvage import retire_photo_ids

NOT_TAKEN_IN = ".not-taken-in"  # marks replaced data whose newer photos the restored store still lacks
_RESTORING = ".restoring"


def data_in(folder: Path) -> list[Path]:
    """The entries that make up a store. A data folder may hold other things too."""
    archive = Archive(folder)
    database = [folder / f"{DATABASE_NAME}{suffix}" for suffix in ("", "-wal", "-shm")]
    return [path for path in (*database, archive.folder, Inbox(archive).folder, folder / BUDS_FOLDER) if path.exists()]


def write_backup(folder: Path, destination: Path, *, with_photos: bool) -> tuple[int, list[str]]:
    """Saves the database as it was at one moment, the photos that it names, the bud model and cameras' settings.

    Writes nothing to the data folder. Returns how many photos were saved, and which are missing from the archive.
    """
    if destination.exists():
        raise InputError(f"{destination} exists already. Choose a new name for the backup.")
    if not destination.parent.is_dir():  # making it might hide that the backup disk is not mounted
        raise InputError(f"The folder {destination.parent} does not exist. Make it, or mount its disk.")
    archive, count, missing = Archive(folder), 0, []
    with (
        tempfile.TemporaryDirectory(dir=destination.parent, prefix=".vinepulse-") as scratch,
        replacing(destination) as partial,
        zipfile.ZipFile(partial, "w", strict_timestamps=False) as backup,
    ):
        snapshot = Path(scratch, DATABASE_NAME).absolute()
        copy_database(folder / DATABASE_NAME, snapshot.as_uri())
        with closing(sqlite3.connect(snapshot)) as database, database:
            for photo_id, path in database.execute("SELECT id, path FROM photos WHERE path NOT NULL").fetchall():
                if not (archive.folder / path).exists():
                    missing.append(path)
                elif with_photos:
                    with suppress(FileNotFoundError):  # thinned meanwhile
                        backup.write(archive.folder / path, f"{archive.folder.name}/{path}")
                        count += 1
                        continue
                database.execute("UPDATE photos SET path = NULL WHERE id = ?", (photo_id,))
        for file in (*(folder / BUDS_FOLDER).rglob("[!.]*"), *(folder / CAMERAS_FOLDER).glob("[!.]*")):
            with suppress(FileNotFoundError):
                backup.write(file, file.relative_to(folder))
        backup.write(snapshot, DATABASE_NAME, zipfile.ZIP_DEFLATED)
    return count, missing


def restore_backup(source: Path, folder: Path, now: datetime, *, replace: bool) -> Path | None:
    """Unpacks and checks everything before touching the folder's data. Returns where that data was put aside."""
    archive, existing = Archive(folder), data_in(folder)
    if existing and not replace:
        raise StoreError(f"{folder} holds data. Restore into another --data folder, or add --replace to put it aside.")
    unpacked = folder / _RESTORING
    shutil.rmtree(unpacked, ignore_errors=True)
    try:
        _unpack(source, unpacked, now)
        aside = None
        if existing:
            aside = Path(tempfile.mkdtemp(prefix=f"replaced-{now:%Y%m%d}-", dir=folder))
            (aside / NOT_TAKEN_IN).touch()
            for path in existing:
                path.rename(aside / path.name)
        for name in (archive.folder.name, BUDS_FOLDER, CAMERAS_FOLDER, DATABASE_NAME):  # until the last, it is no store
            if (unpacked / name).exists() and not (folder / name).exists():  # cameras keep the settings that they have
                (unpacked / name).rename(folder / name)
        forget_other_place(folder)
        flush_to_disk(folder)
    finally:
        shutil.rmtree(unpacked, ignore_errors=True)
    return aside


def _unpack(source: Path, folder: Path, now: datetime) -> None:
    try:
        with zipfile.ZipFile(source) as backup:
            if DATABASE_NAME not in backup.namelist():
                raise InputError(f"{source} is not a Vinepulse backup.")
            needed = sum(member.file_size for member in backup.infolist())
            if needed > shutil.disk_usage(folder.parent).free:
                raise StoreError(f"The backup needs {needed / 1e9:.1f} GB, more than is free in {folder.parent}.")
            for member in backup.infolist():
                flush_to_disk(Path(backup.extract(member, folder)))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{source} is damaged or is not a backup ({error}). Nothing was changed.") from error
    try:
        check_database(folder / DATABASE_NAME)
    except DamagedError as error:
        raise InputError(f"The database in {source} is damaged. Nothing was changed.") from error
    with Store(folder) as store, store.writing() as session:  # refuses a backup from a newer version
        resend_all_days(session)  # InfluxDB has moved on since
        note_gap(session, now)  # and so has the diary, unless the newer notes are found
    retire_photo_ids(folder / DATABASE_NAME)
