"""The demo's rig as it stood on the first morning of thirst, which is what its page shows."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.irrigation.verdict import State
from monitor.record.berries.advice import advice_now
from monitor.record.photos import newest_photos
from monitor.record.snapshot import reading
from monitor.store.archive import Archive
from monitor.store.database import DATABASE_NAME, Store, save_copy

DRY_MORNING = "dry-morning.sqlite"
_BREAKFAST_HOUR = 8


def keep_if_dry(store: Store, now: datetime) -> None:
    """Saves a copy of the database on the first morning that calls for water."""
    if now.hour >= _BREAKFAST_HOUR and not (store.folder / DRY_MORNING).exists():
        with reading(store) as snapshot:
            thirsty = any(zone.state == State.IRRIGATE for zone in advice_now(snapshot, now))
        if thirsty:
            save_copy(store.database_path, store.folder / DRY_MORNING)


@contextmanager
def dry_morning(folder: Path) -> Iterator[tuple[Store, datetime]]:
    """A scratch copy and its time, so that each visitor finds the same morning, whatever the last one tapped."""
    with TemporaryDirectory(prefix="vinepulse-demo-") as scratch:
        shutil.copyfile(folder / DRY_MORNING, Path(scratch, DATABASE_NAME))
        Archive(Path(scratch)).folder.symlink_to(Archive(folder).folder)
        with Store(Path(scratch)) as store:
            with reading(store) as snapshot:
                last = next(newest_photos(snapshot, snapshot.cameras[0]))
            yield store, last.time + timedelta(minutes=20)
