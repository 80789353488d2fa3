"""Keeps the rig in step with its configuration file, whoever has changed that."""

from collections.abc import Callable, Mapping

from monitor.config.base import secrets_in
from monitor.config.loading import parse_config, read_config
from monitor.config.settings import Config
from monitor.config.web import WebSettings
from monitor.errors import ConfigError, VinepulseError
from monitor.record.adopting import adopt
from monitor.web.context import Page
from monitor.web.login.roles import passwords_of

_KEPT = "The configuration file has changed, but the rig goes on with its earlier settings."


def follow_config_file(page: Page) -> None:
    """Takes in an edit by hand or an undone change. Where it cannot, `page.file.trouble` says why."""
    if page.is_demo or not page.config_path.exists() or not page.file.lock.acquire(blocking=False):
        return
    try:
        content = read_config(page.config_path)
        if content == page.file.taken_in:
            page.file.trouble = None
            return
        if page.config.cameras and not content.strip():  # as an editor leaves it for a moment
            raise ConfigError(f"{page.config_path} is empty.")
        has_changed = take_in(page, parse_config(page.config_path, content))
        page.file.taken_in, page.file.trouble = content, None
    except VinepulseError as error:
        page.file.trouble = f"{_KEPT} {error}"
        return
    finally:
        page.file.lock.release()
    if has_changed:
        page.update()


def take_in(page: Page, config: Config, renamed_zones: Mapping[str, str] | None = None) -> bool:
    """Has the rig work by `config`, and returns whether that changed anything. Call with `page.file.lock`."""
    web = _with_passwords_of(config.web, page.config.web)
    page.config = page.config.model_copy(update={"web": web})  # first, so that nothing holds up a new password
    page.file.at_start = page.file.at_start or config
    page.file.awaits_restart = _needing_restart(page.file.at_start, config)
    if config.model_copy(update={"web": web}) == page.config:
        return False
    page.file.taken_in = None
    if page.daemon:
        for secret in secrets_in(config):
            secret.reveal()  # refuses one that is missing
    adopt(page.store, config, page.clock.now(), page.config_path, renamed_zones=renamed_zones)
    page.follow(config)
    return True


def _with_passwords_of(new: WebSettings, in_use: WebSettings) -> WebSettings:
    if new.password is None and in_use.is_open_to_others:
        raise ConfigError("Other machines can open the page until the rig restarts, so it still needs its `password`.")
    passwords_of(new)  # refuses one that is too short
    return in_use.model_copy(update={"password": new.password, "staff_password": new.staff_password})


def _needing_restart(before: Config, config: Config) -> list[str]:
    """The changed settings that take effect only with a restart, in words."""
    parts: dict[str, Callable[[Config], object]] = {
        "who can reach the page": lambda one: one.web.model_dump(exclude={"password", "staff_password"}),
        "the data folder": lambda one: one.data,
        "the measuring networks": lambda one: one.weights,
        "the bud model's file": lambda one: one.winter.model,
        "whether the clock is trusted": lambda one: one.schedule.trust_clock,
    }
    return [words for words, part_of in parts.items() if part_of(before) != part_of(config)]
