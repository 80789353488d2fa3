"""Who is logged in. The rig keeps the list, so a login outlives a restart, and logging out ends every copy of it."""

import hmac
import secrets
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from monitor.config.secret_files import SECRETS_FOLDER, secrets_folder
from monitor.errors import StoreError

LOGIN_LASTS = timedelta(days=31)


class Logins:
    """The logins under one password, so that a new password ends them all.

    Each is an empty file, named by a digest of its cookie and the password.
    """

    def __init__(self, data_folder: Path, password: str) -> None:
        self._data_folder, self._password = data_folder, password
        self._unwritten: dict[str, float] = {}  # a full disk must not lock the grower out

    def begin(self) -> str:
        token = secrets.token_urlsafe(32)
        try:
            for old in secrets_folder(self._data_folder).glob("login-*"):
                if not _is_recent(old.stat().st_mtime):
                    old.unlink()
            self._path(token).touch(0o600)
        except OSError:
            self._unwritten[token] = time.time()
        return token

    def holds(self, token: str) -> bool:
        with suppress(OSError):
            return _is_recent(self._path(token).stat().st_mtime)
        return _is_recent(self._unwritten.get(token, 0))

    def end(self, token: str) -> None:
        try:
            if not self._unwritten.pop(token, None):
                self._path(token).unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"You are still logged in: the rig's disk refuses changes ({error.strerror}).") from error

    def _path(self, token: str) -> Path:
        name = hmac.new(token.encode(errors="replace"), self._password.encode(), "sha256").hexdigest()
        return self._data_folder / SECRETS_FOLDER / f"login-{name}"


def _is_recent(begun_s: float) -> bool:
    return time.time() - begun_s < LOGIN_LASTS.total_seconds()
