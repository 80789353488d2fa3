"""Saves settings from the page. The file stays their one source: the rig reads it again after each change."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import current_app, url_for
from pydantic_core import to_json

from monitor.config.base import secrets_in
from monitor.config.editing import Edits, edit_config
from monitor.config.loading import load_config
from monitor.config.secret_files import drop_secret, keep_secret
from monitor.config.settings import Config
from monitor.errors import InputError
from monitor.record.adopting import adopt
from monitor.store.archive import digest
from monitor.web.site import page
from monitor.web.templating import equip

SPARE_CONFIG = "config-before-setup.yaml"
CHANGED_ELSEWHERE = "This was changed on another device after you opened the page, so nothing was saved."
_saving = threading.Lock()


class Saving:
    """One change. `config` is what the file says now, whoever wrote it."""

    def __init__(self) -> None:
        self.config, self.renamed_zones = on_file(), dict[str, str]()
        self._kept: list[str] = []

    def secret(self, purpose: str, text: str) -> str:
        self._kept.append(keep_secret(page().store.folder, purpose, text))
        return self._kept[-1]

    def write(self, edits: Edits) -> None:
        edit_config(page().config_path, edits, page().store.folder / SPARE_CONFIG)

    def finish(self) -> None:
        rig, config = page(), on_file()
        used = {secret.get_secret_value() for secret in secrets_in(config)}
        for reference in {*self._kept, *(secret.get_secret_value() for secret in secrets_in(self.config))} - used:
            drop_secret(rig.store.folder, reference)
        if config != self.config:
            adopt(rig.store, config, rig.clock.now(), rig.config_path, renamed_zones=self.renamed_zones)
            rig.follow(config)
            equip(current_app.jinja_env, rig.timezone, url_for)


@contextmanager
def saving() -> Iterator[Saving]:
    if page().is_demo:
        raise InputError("The demo's settings cannot be changed.")
    with _saving:
        change = Saving()
        try:
            yield change
        finally:
            change.finish()
    page().update()


def on_file() -> Config:
    return load_config(page().config_path) if page().config_path.exists() else Config()


def version_of(settings: object) -> str:
    """A form sends back that of what it showed, so that it cannot undo what another device has saved since."""
    return digest(to_json(settings))[:16]
