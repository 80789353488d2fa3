"""Keeps two programs off the same job, and photos off the wrong disk."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from monitor.errors import StoreError
from monitor.files.writing import write_durably
from monitor.store.archive import folder_name

FSTAB = Path("/etc/fstab")
DAEMON_JOB = "run"
BULK_JOB = "import"
UPDATE_JOB = "update"
REPORT_JOB = "report"  # held while a controller's report waits to be stored
_HOLDERS = {DAEMON_JOB: "`vinepulse run`", BULK_JOB: "An import or reprocess"}
_WAIT = "Stop it, or wait for it to end."
_PAUSES_BEFORE_TRIES_S = (0, 0.01, 0.05, 0.2)  # chosen; a lock is tried again, since `is_held` has it for a moment


class BusyError(StoreError):
    pass


@contextmanager
def exclusive(data_folder: Path, job: str, *, wait: bool = False) -> Iterator[None]:
    """Holds the job's lock inside the block. The kernel lets go of it however the program ends."""
    with _lock_file(data_folder, job) as lock:
        if wait:
            fcntl.flock(lock, fcntl.LOCK_EX)
        elif not any(_takes(lock, fcntl.LOCK_EX, pause_s) for pause_s in _PAUSES_BEFORE_TRIES_S):
            raise BusyError(f"{_HOLDERS.get(job, 'Another command')} is already working on {data_folder}. {_WAIT}")
        yield


def is_held(data_folder: Path, job: str) -> bool:
    """Whether a program has the job's lock. It asks with a shared lock, so two who ask do not see each other."""
    with suppress(OSError), _lock_file(data_folder, job) as lock:
        return not _takes(lock, fcntl.LOCK_SH)
    return False


@contextmanager
def _lock_file(data_folder: Path, job: str) -> Iterator[int]:
    lock = os.open(data_folder / f".{job}.lock", os.O_RDONLY | os.O_CREAT, 0o644)  # works on a read-only disk too
    try:
        yield lock
    finally:
        os.close(lock)


def _takes(lock: int, kind: int, pause_s: float = 0) -> bool:
    time.sleep(pause_s)
    with suppress(BlockingIOError):
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
        return True
    return False


def require_data_disk(data_folder: Path) -> None:
    """Refuses a folder whose disk is not mounted, since writing there would fill the system's card instead.

    The disk is known from /etc/fstab, or from where the folder lay when it was last used.
    """
    folder = data_folder.resolve()
    memory = user_state_path("vinepulse") / "disks" / folder_name(str(folder))
    expected = {Path(line): memory for line in _lines(memory)} | dict.fromkeys(_mount_points(FSTAB), FSTAB)
    for mount, source in expected.items():
        if folder.is_relative_to(mount) and not _is_mounted(mount):
            raise StoreError(
                f"The disk at {mount}, which holds {data_folder}, is not mounted. Plug it in and mount it. "
                f"If it is gone for good, remove it from {source}."
            )
    existing = [parent for parent in (folder, *folder.parents) if parent.exists()]
    mount = [parent for parent in existing if parent.stat().st_dev == existing[0].stat().st_dev][-1]
    if mount != existing[-1] and _is_mounted(mount) and not _lines(memory):
        with suppress(OSError):  # a service may have no home folder
            write_durably(memory, os.fsencode(mount))


def _is_mounted(folder: Path) -> bool:
    # os.path.ismount misses a folder bound from the same disk.
    return os.path.ismount(folder) or folder in _mount_points(Path("/proc/self/mounts"))


def _mount_points(table: Path) -> list[Path]:
    return [Path(field.replace(r"\040", " ")) for line in _lines(table) for field in line.split()[1:2]]


def _lines(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []
    return [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
