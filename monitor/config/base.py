"""Building blocks shared by every section of the configuration."""

import os
import re
import sys
from collections.abc import Iterator
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, GetPydanticSchema, SecretStr, ValidationInfo, create_model

from drivers.settings import LONGEST_NAME as LONGEST_NAME
from drivers.settings import Name as Name
from drivers.settings import Section as Section
from monitor.config.urls import escaped_for_place, with_password_escaped
from monitor.errors import ConfigError

_SECRET_REFERENCE = re.compile(r"\$\{(?P<raw>raw:)?(?P<file>file:)?(?P<name>[^}]+)\}")


class BadSettingError(ValueError):
    """Raised by a rule that spans several keys, to point at the one to change. `keys` start at the rule's section."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


class Secret(SecretStr):
    """Text that prints as asterisks, and may hold `${VARIABLE}` or `${file:/path}` references."""

    def reveal(self) -> str:
        """The text with its references filled in. Commands that never use a secret do not need access to it.

        In a URL, a value is escaped as its place needs, unless its reference begins with `raw:`.
        """
        done, rest = "", self.get_secret_value()
        while reference := _SECRET_REFERENCE.search(rest):
            done, rest, value = done + rest[: reference.start()], rest[reference.end() :], _look_up(reference)
            done += value if reference["raw"] else escaped_for_place(value, done, _SECRET_REFERENCE.sub("x", rest))
        return with_password_escaped(done + rest)


def _look_up(reference: re.Match[str]) -> str:
    name = reference["name"]
    if reference["file"]:
        try:
            return Path(name).expanduser().read_text(encoding="utf-8").strip()
        except (OSError, UnicodeError) as error:
            raise ConfigError(f"The secret file {name} cannot be read. Check its path and permissions.") from error
    if name not in os.environ:
        raise ConfigError(f"The configuration uses ${{{name}}}, but that environment variable is not set.")
    return os.environ[name]


def secrets_in(setting: object) -> Iterator[Secret]:
    if isinstance(setting, Secret):
        yield setting
    elif isinstance(setting, Section | tuple):
        for part in setting:  # a section yields (key, value) pairs
            yield from secrets_in(part)


def from_config_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


# A relative path starts at the configuration file, so it means the same in a shell and under systemd.
ConfigPath = Annotated[Path, AfterValidator(from_config_folder)]


def joined(device: type[Section], common: type[Section]) -> type[Section]:
    """The section that holds both a driver's own keys and those common to its kind of device."""
    section = create_model(device.__name__ + common.__name__, __base__=(device, common), __module__=common.__module__)
    setattr(sys.modules[common.__module__], section.__name__, section)  # where pickle looks for it
    return section


def chosen_by_driver(*sections: type[Section]) -> GetPydanticSchema:
    """Annotates an entry that is one of these sections, as its `driver` says."""
    either: Any = reduce(or_, sections)
    return GetPydanticSchema(
        lambda _, handler: handler.generate_schema(Annotated[either, Field(discriminator="driver")])
    )
