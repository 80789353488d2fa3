"""The steps that need no device: where the rig stands, and which bunches are watered together."""

import calendar
from contextlib import suppress
from zoneinfo import ZoneInfo, available_timezones

from astral import Observer, sun
from flask import request
from werkzeug import Response

from monitor.config.advice import ZoneSettings
from monitor.config.site import Site
from monitor.errors import InputError
from monitor.web.context import keeping_what_was_typed, page
from monitor.web.guide import typed
from monitor.web.guide.stepping import blueprint, go_to, show, without_daemon
from monitor.web.saving import on_file, require_unchanged, saving

_MONTHS = list(calendar.month_name[1:])
_WIDEST_TARGET_MM = 100


@blueprint.get("/site")
def site() -> str:
    return show("site", timezones=sorted({page().timezone.key, *available_timezones()}))


@blueprint.post("/site")
@keeping_what_was_typed(site)
def save_site() -> Response:
    if (timezone := typed.text("timezone")) not in available_timezones():
        raise InputError("Choose a time zone from the list.")
    latitude, longitude = typed.position(typed.text("position")) if typed.text("position") else (None, None)
    name = typed.name("name", "the site a name")
    keys = {"name": name, "timezone": timezone, "latitude": latitude, "longitude": longitude}
    wanted = Site.model_validate(keys)
    with saving(f"The site is saved. {_sunrise(wanted, ZoneInfo(timezone))}") as change:
        if wanted != change.config.site:
            require_unchanged(change.config.site)
            change.write({("site", key): value for key, value in keys.items()})
    return go_to(".cameras")


def _sunrise(place: Site, timezone: ZoneInfo) -> str:
    """Says when the sun rises there today, by which a grower notices a lost minus sign."""
    with suppress(ValueError):  # a polar day or night
        if place.position:
            rise = sun.sunrise(Observer(*place.position), page().clock.now().astimezone(timezone).date(), timezone)
            return f"Today's sunrise there is at {rise:%H:%M}; if that is wrong, check the position."
    return ""


@blueprint.get("/zones")
@without_daemon
def zones() -> str:
    with page().reading() as snapshot:
        imported = [bunch.name for bunch in snapshot.bunches]
    imported += [bunch for zone in on_file().zones for bunch in zone.bunches]
    return show("zones", bunches=on_file().bunch_names or list(dict.fromkeys(imported)), months=_MONTHS)


@blueprint.post("/zones")
@without_daemon
@keeping_what_was_typed(zones)
def save_zone() -> Response:
    """Adds a zone, or changes or removes the one that `was` names. Its other keys stay."""
    with saving() as change:
        known = change.config.zones
        place = next((at for at, zone in enumerate(known) if zone.name == typed.text("was")), len(known))
        before = known[place] if place < len(known) else None
        if "remove" in request.form:
            if before:
                require_unchanged(before)
                change.news = f"The zone {before.name} is removed."
                change.write({("zones", place): None})
            return go_to(".zones")
        name, bunches = typed.name("name", "the zone a name"), request.form.getlist("bunches")
        if not bunches:
            raise InputError("Tick the bunches that are watered together.")
        keys: dict[str, object] = {"name": name, "bunches": bunches, "reference": typed.text("reference") or None}
        keys |= {"group": typed.name("group", "the group a name") if typed.text("group") else None, "target": _target()}
        change.news = f"The zone {name} is saved."
        wanted = ZoneSettings.model_validate(keys)
        if not any(all(getattr(zone, key) == getattr(wanted, key) for key in keys) for zone in known):
            if typed.text("was"):
                require_unchanged(before)
                change.renamed_zones[typed.text("was")] = name
            change.write({("zones", place, key): value for key, value in keys.items()})
    return go_to(".zones")


def _target() -> dict[str, object] | None:
    day, month = typed.text("target_day"), typed.text("target_month")
    if not typed.text("target_mm"):
        if day or month:
            raise InputError("Give the width that the berries should have by that date, or leave the date empty.")
        return None
    target: dict[str, object] = {"width_mm": typed.number("target_mm", "the target width in mm", _WIDEST_TARGET_MM)}
    if day or month:
        if month not in _MONTHS:
            raise InputError("Give both the day and the month of the target, or neither.")
        days = calendar.monthrange(2000, _MONTHS.index(month) + 1)[1]  # a leap year
        if not (day.isdecimal() and len(day) <= 2 and 1 <= int(day) <= days):
            raise InputError(f"Give the target's day of {month}, from 1 to {days}.")
        target["by"] = f"{int(day)} {month}"
    return target
