"""Keeps a secret that was typed in a file that only its owner can read, for the configuration to refer to."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from monitor.errors import ConfigError

SECRETS_FOLDER = "secrets"


def secrets_folder(data_folder: Path) -> Path:
    """The folder for secrets, made if it is missing. No backup holds it."""
    data_folder.mkdir(parents=True, exist_ok=True)
    (folder := data_folder.absolute() / SECRETS_FOLDER).mkdir(mode=0o700, exist_ok=True)
    return _handed_over(folder)


def keep_secret(data_folder: Path, purpose: str, text: str) -> str:
    """Writes a secret to a new file, and returns the reference to it.

    The text is never expanded, so it cannot draw on another secret.
    """
    if "}" in str(data_folder.absolute()):
        raise ConfigError(f"A secret cannot be kept under {data_folder}, because of the }} in its name.")
    try:
        path = secrets_folder(data_folder) / f"{purpose}-{secrets.token_hex(4)}"
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise ConfigError(f"The secret cannot be written in {data_folder} ({error.strerror}).") from error
    return f"${{file:{_handed_over(path)}}}"


def file_of_secret(data_folder: Path, reference: str) -> Path | None:
    """The file that a reference names, if `keep_secret` made it."""
    with suppress(OSError):
        for path in (data_folder.absolute() / SECRETS_FOLDER).iterdir():
            if reference == f"${{file:{path}}}":
                return path
    return None


def _handed_over(path: Path) -> Path:
    """Under `sudo`, gives the path to its folder's owner, so that the service can read it."""
    if os.geteuid() == 0:
        owner = path.parent.stat()
        with suppress(OSError):  # a file system without owners
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
    return path
