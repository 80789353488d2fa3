"""What every route works with: the store, the settings, the clock and the daemon."""

import logging
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from zoneinfo import ZoneInfo

from flask import current_app, flash, request
from flask.typing import ResponseReturnValue

from monitor.capture.station import Station
from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.errors import StoreError, VinepulseError
from monitor.measure.examining import Measurer
from monitor.record.pending import pending_notice
from monitor.record.snapshot import Snapshot, reading
from monitor.record.update import PhotoWork, update
from monitor.store.database import Store, refuse_loss

log = logging.getLogger(__name__)

MAX_PHOTO_MB = 60
TOO_LARGE = f"That was too large to send, so nothing was changed. A photo may have up to {MAX_PHOTO_MB} MB."
UPDATE_AWAITED_S = 10.0  # then the request is answered, and the update goes on
_UPDATING = "update for the page"  # the name of its thread

_Route = Callable[..., ResponseReturnValue]


@dataclass
class Daemon:
    """The running daemon, as far as the page may touch it."""

    stations: Sequence[Station]
    measurer: Measurer
    wake: Callable[[], object]  # has it run its update, which raises and delivers alerts
    reconfigure: Callable[[Config, ZoneInfo], Sequence[Station]] | None = None  # has it go on by new settings


@dataclass
class ConfigFile:
    """How far the rig has followed its configuration file."""

    lock: threading.Lock = field(default_factory=threading.Lock)  # held while it is changed or taken in
    at_start: Config | None = None
    taken_in: bytes | None = None
    trouble: str | None = None  # why its present content is not in use
    awaits_restart: Sequence[str] = ()  # what has changed in it and needs one, in words


@dataclass
class Page:
    """The state that all requests share. `page()` gives it."""

    store: Store
    config: Config  # replaced when settings are saved
    config_path: Path
    timezone: ZoneInfo
    clock: Clock
    daemon: Daemon | None = None  # None under `serve`
    is_demo: bool = False
    salt: str = field(default_factory=secrets.token_hex)
    file: ConfigFile = field(default_factory=ConfigFile)

    def reading(self) -> AbstractContextManager[Snapshot]:
        return reading(self.store)

    def follow(self, config: Config) -> None:
        """Goes on by new settings, except for the page's own address, which changes only with a restart."""
        timezone = config.site.timezone or self.timezone
        if self.daemon and self.daemon.reconfigure:
            self.daemon.stations = self.daemon.reconfigure(config, timezone)
        self.config, self.timezone = config.model_copy(update={"web": self.config.web}), timezone

    def follow_restore(self) -> None:
        """Opens the database again if a restore has replaced it under `serve`."""
        if not self.daemon and self.store.is_replaced:
            refuse_loss(self.store.folder)
            self.store.engine.dispose()
            self.store.prepare()
            self.update()

    def update(self, *, count_buds: bool = False) -> None:
        """Updates the record after a change. An update that takes long goes on in the background."""

        def run() -> None:
            photo_work = PhotoWork(self.config) if count_buds and not self.daemon else None
            for failure in update(self.store, self.clock.now(), photo_work).failures:
                log.error("%s", failure)
            if self.daemon:
                self.daemon.wake()

        thread = threading.Thread(target=run, name=_UPDATING, daemon=True)
        thread.start()
        thread.join(UPDATE_AWAITED_S)

    def pending_notice(self) -> str | None:
        with suppress(StoreError), self.reading() as snapshot:  # a page must be able to say that the store is damaged
            return pending_notice(snapshot)
        return None

    @property
    def is_updating(self) -> bool:
        return any(thread.name == _UPDATING for thread in threading.enumerate())


def asked_by_script() -> bool:
    return request.is_json or request.accept_mimetypes.best == "application/json"


def page() -> Page:
    current: Page = current_app.extensions["page"]
    return current


def keeping_what_was_typed(form: Callable[[], str]) -> Callable[[_Route], _Route]:
    """Decorates a route so that, in a browser without scripts, a refusal shows `form` again with what was typed."""

    def decorate(view: _Route) -> _Route:
        @wraps(view)
        def keeping(**arguments: object) -> ResponseReturnValue:
            try:
                return view(**arguments)
            except VinepulseError as error:
                if asked_by_script():
                    raise
                flash(str(error)[:1000], "error")
                return form(), 400

        return keeping

    return decorate
