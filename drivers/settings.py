"""How a driver declares its settings. The configuration finds every driver in this package by itself."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

import drivers
from drivers.devices import Conditions, Light, Shot

LONGEST_NAME = 200
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: bool = False


class Section(BaseModel):
    """A frozen group of settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class CameraDriver(Section):
    """A `Camera` whose fields are its keys in the configuration, beginning with `driver: Literal["its name"]`.

    A `SecretStr` arrives with its `${VARIABLE}` filled in, and a relative `Path` starts at the configuration file.
    """

    @abstractmethod
    def capture(self, conditions: Conditions, keep: Callable[[Shot], None]) -> None: ...


class Switch(Section):
    """The keys of a relay or plug, beginning with `driver: Literal["its name"]`."""

    @abstractmethod
    def light(self, broker: Callable[[], Broker]) -> Light:
        """`broker` gives the configuration's MQTT broker, to a switch that needs it."""


def declared(kind: type) -> list[type[Section]]:
    """Every subclass of `kind` that a file of this package defines."""
    modules = [import_module(found.name) for found in iter_modules(drivers.__path__, "drivers.")]
    return [
        member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and kind in member.__mro__[1:] and member.__module__ == module.__name__
    ]
