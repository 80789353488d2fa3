"""Whether the data folder's disk takes writes, and how much room it has."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from monitor.errors import StoreError
from monitor.store.guards import DAEMON_JOB, is_held

ROOM_FOR_DATABASE_BYTES = 50_000_000  # photos stop here, so that the database and the alerts keep working
_PROBE_BYTES = 4096  # one page of the database
_FULL = (errno.ENOSPC, errno.EDQUOT)
_BROKEN = (errno.EROFS, errno.EIO, errno.EFBIG)


class UnwritableError(StoreError):
    """The disk is full or read-only, which may pass."""


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(_nearest_existing(folder)).free


def why_full(folder: Path) -> str | None:
    """Why no photo can be kept."""
    return _full_in_words(folder) if free_bytes(folder) < ROOM_FOR_DATABASE_BYTES else None


def why_unwritable(folder: Path) -> str | None:
    """Why a trial write to the folder fails, or None if it works. The folder need not exist yet."""
    try:
        with tempfile.TemporaryFile(dir=_nearest_existing(folder)) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        return _disk_fault(folder, error)
    return None


@contextmanager
def blaming_the_disk(folder: Path) -> Iterator[None]:
    """Turns a write that fails because of the disk into `UnwritableError`."""
    try:
        yield
    except OSError as error:
        if cause := _disk_fault(folder, error):
            raise UnwritableError(cause) from error
        raise


def _disk_fault(folder: Path, error: OSError) -> str | None:
    """What a failed write says about the disk. None if the fault is elsewhere, as with a mistyped folder."""
    if error.errno in _FULL:
        return _full_in_words(folder)
    if error.errno in _BROKEN:
        return (
            f"The disk that holds {folder} is read-only or failing ({error.strerror}). Save the data with "
            "`vinepulse backup`, and check or replace the disk."
        )
    if isinstance(error, PermissionError) and folder.is_dir() and not _is_run_by_its_owner(folder):
        return f"This user may not write to {folder}. Check its owner and permissions."
    return None


def _full_in_words(folder: Path) -> str:
    return f"The disk that holds {folder} is full. Free some space."


def _is_run_by_its_owner(folder: Path) -> bool:
    """Whether another user's daemon runs on the folder. One who may only read it can then still ask for `status`."""
    return folder.stat().st_uid != os.geteuid() and is_held(folder, DAEMON_JOB)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
