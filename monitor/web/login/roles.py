"""What staff may do. Every route is closed to them unless it is marked `open_to_staff`."""

from enum import StrEnum
from typing import TypeVar

from flask import current_app, g

from monitor.config.web import SHORTEST_PASSWORD, WebSettings
from monitor.errors import ConfigError

Route = TypeVar("Route")

NOT_FOR_STAFF = "The staff password does not allow that, so nothing was changed. Ask whoever set the rig up."


class Role(StrEnum):
    OWNER = "owner"
    STAFF = "staff"


def passwords_of(settings: WebSettings) -> dict[Role, str]:
    passwords = {}
    for role, key in ((Role.OWNER, "password"), (Role.STAFF, "staff_password")):
        if (secret := getattr(settings, key)) is not None:
            passwords[role] = secret.reveal()
            if len(passwords[role]) < SHORTEST_PASSWORD:
                raise ConfigError(f"`web.{key}` is too short. Use {SHORTEST_PASSWORD} characters or more.")
    if len(set(passwords.values())) < len(passwords):
        raise ConfigError("`web.staff_password` is the same as `web.password`. Give staff one of their own.")
    return passwords


def open_to_staff(view: Route) -> Route:
    """Marks a route that only looks, notes or counts buds. List it in tests/web/test_staff.py too."""
    vars(view)["open_to_staff"] = True
    return view


def is_staff() -> bool:
    return bool(g.get("role") == Role.STAFF)


def may(endpoint: str) -> bool:
    """Whether this visitor may use the route. Templates ask too, so that they offer nothing that would be refused."""
    return not is_staff() or getattr(current_app.view_functions[endpoint], "open_to_staff", False)
