"""Where the rig's page listens, and who may open it."""

from ipaddress import ip_address
from typing import Self

from pydantic import Field, model_validator

from monitor.config.base import BadSettingError, Name, Secret, Section
from monitor.errors import InputError

SHORTEST_PASSWORD = 8
EVERY_ADDRESS = "0.0.0.0"


class WebSettings(Section):
    enabled: bool = True
    """Whether `run` serves the page. `run --once` never does."""
    host: Name = "127.0.0.1"
    """The address to listen on. `0.0.0.0` is every IPv4 address."""
    port: int = Field(default=8420, ge=0, le=65535)
    """`0` finds a free one. Two rigs on one machine need two ports."""
    password: Secret | None = None
    """8 characters or more. It is required with `names`, or with a `host` that is not loopback."""
    staff_password: Secret | None = None
    """A second password, with which people can look, note and count buds, but not set up, exclude or delete."""
    names: tuple[Name, ...] = ()
    """Further host names that browsers use, such as a proxy's or a VPN's."""

    @property
    def is_open_to_others(self) -> bool:
        return bool(self.names) or not is_loopback(self.host)

    @model_validator(mode="after")
    def _others_need_a_password(self) -> Self:
        if self.password is None and self.is_open_to_others:
            message = "other machines could open the page, so it needs a `password` under `web`"
            raise BadSettingError(message, "names" if self.names else "host")
        if self.password is None and self.staff_password is not None:
            raise BadSettingError("it limits nobody until there is also a `password` under `web`", "staff_password")
        return self


def require_usable_password(typed: str) -> None:
    """Refuses a short password, and spaces at its ends, which are lost when its file is read."""
    if len(typed) < SHORTEST_PASSWORD or typed != typed.strip() or not typed.isprintable():
        raise InputError(f"Use {SHORTEST_PASSWORD} characters or more, with no space at either end.")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
