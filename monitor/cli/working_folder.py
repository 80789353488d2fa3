"""Keeps commands and their child processes from depending on the folder that they were started in."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from monitor.cli.context import tell


@contextmanager
def apart_from_working_folder() -> Iterator[None]:
    """Keeps child processes from importing from the working folder, and leaves one that cannot be opened."""
    with ExitStack() as afterwards:
        if not os.environ.get("PYTHONSAFEPATH"):
            os.environ["PYTHONSAFEPATH"] = "1"
            afterwards.callback(os.environ.pop, "PYTHONSAFEPATH")
        try:
            folder = Path.cwd()
            os.chdir(folder)  # as each child does
        except OSError:
            tell("Note: this user cannot open the working folder. Give files, the configuration too, by full path.")
            leave_working_folder()
        else:
            afterwards.callback(_return_to, folder)
        yield


def leave_working_folder() -> None:
    """Moves to a folder that always exists and that not even root can write to, so a relative path can only fail."""
    os.chdir("/proc" if Path("/proc/self").exists() else "/")


def _return_to(folder: Path) -> None:
    with suppress(OSError):
        os.chdir(folder)
