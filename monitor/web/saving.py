"""Saves settings from the page. The file stays their one source: the rig reads it again after each change."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import request
from pydantic_core import to_json

from monitor.config.base import secrets_in
from monitor.config.cameras import ViewSettings
from monitor.config.editing import SPARE_CONFIG, Edits, edit_config, save_marks, write_config
from monitor.config.loading import load_config, template
from monitor.config.secret_files import file_of_secret, keep_secret
from monitor.config.settings import Config
from monitor.errors import InputError
from monitor.store.archive import digest
from monitor.store.journal import keep_file, note_new_file
from monitor.web.context import page
from monitor.web.following import take_in
from monitor.web.undo import undoable

CHANGED_ELSEWHERE = "This was changed on another device after you opened the page, so nothing was saved."


class SettingsChange:
    """One change. `config` is what the file says now, whoever wrote it."""

    def __init__(self, news: str) -> None:
        self.config = on_file()
        self.news = news
        self.renamed_zones: dict[str, str] = {}
        self._spare_copy = page().store.folder / SPARE_CONFIG
        self._kept: list[str] = []

    def secret(self, purpose: str, text: str) -> str:
        """Keeps the text in a file of its own, and returns the reference to write in its place."""
        self._kept.append(reference := keep_secret(page().store.folder, purpose, text))
        if file := file_of_secret(page().store.folder, reference):
            note_new_file(file)
        return reference

    def write(self, edits: Edits) -> None:
        if not page().config_path.exists():
            write_config(page().config_path, template(), self._spare_copy)
        keep_file(page().config_path, in_place=True)
        edit_config(page().config_path, edits, self._spare_copy)

    def write_marks(self, marks: ViewSettings) -> None:
        keep_file(page().config_path, in_place=True)
        save_marks(page().config_path, marks, self._spare_copy)

    def finish(self) -> None:
        """Deletes the secrets that are no longer used, and has the rig follow the file."""
        config = on_file()
        used = {secret.get_secret_value() for secret in secrets_in(config)}
        for reference in {*self._kept, *(secret.get_secret_value() for secret in secrets_in(self.config))} - used:
            if file := file_of_secret(page().store.folder, reference):
                keep_file(file)
                file.unlink()
        if config != self.config:
            take_in(page(), config, self.renamed_zones)


@contextmanager
def saving(news: str = "") -> Iterator[SettingsChange]:
    """Wraps a change of the settings. The next page shows `news`, which may be set inside the block, with an Undo."""
    with undoable(otherwise="That was so already, and nothing has changed.") as action:
        with saving_for_good(news) as change:
            yield change
        action.news = change.news
    page().update()


@contextmanager
def saving_for_good(news: str = "") -> Iterator[SettingsChange]:
    """As `saving`, but without an Undo, which must not bring a password back."""
    if page().is_demo:
        raise InputError("The demo's settings cannot be changed.")
    with page().file.lock:
        change = SettingsChange(news)
        try:
            yield change
        finally:
            change.finish()


def on_file() -> Config:
    """The settings that the file holds now, which the rig may not have taken in yet."""
    return load_config(page().config_path) if page().config_path.exists() else Config()


def version_of(settings: object) -> str:
    """A digest of the settings that a form shows. It sends that back, so that it cannot undo another device's save."""
    return digest(to_json(settings))[:16]


def require_unchanged(settings: object) -> None:
    """Refuses a form that showed other settings than these."""
    if request.form.get("version") != version_of(settings):
        raise InputError(f"{CHANGED_ELSEWHERE} Load the page again to see how it stands.")
