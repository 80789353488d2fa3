"""The steps that need no device: where the rig stands, and which bunches are watered together."""

from contextlib import suppress
from zoneinfo import ZoneInfo, available_timezones

from astral import Observer, sun
from flask import request
from werkzeug import Response

from monitor.config.advice import ZoneSettings
from monitor.config.site import Site
from monitor.errors import InputError
from monitor.web.guide import typed
from monitor.web.guide.stepping import blueprint, done, require_unchanged, show
from monitor.web.saving import saving
from monitor.web.site import keeping_what_was_typed, page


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
    with saving() as change:
        if (wanted := Site.model_validate(keys)) != change.config.site:
            require_unchanged(change.config.site)
            change.write({("site", key): value for key, value in keys.items()})
    return done(f"The site is saved. {_sunrise(wanted, ZoneInfo(timezone))}", ".cameras")


def _sunrise(place: Site, timezone: ZoneInfo) -> str:
    """By which a grower notices a lost minus sign."""
    with suppress(ValueError):  # a polar day or night
        if place.position:
            rise = sun.sunrise(Observer(*place.position), page().clock.now().astimezone(timezone).date(), timezone)
            return f"Today's sunrise there is at {rise:%H:%M}; if that is wrong, check the position."
    return ""


@blueprint.get("/zones")
def zones() -> str:
    return show("zones")


@blueprint.post("/zones")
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
                change.write({("zones", place): None})
            return done("The zone is removed.", ".zones")
        name, bunches = typed.name("name", "the zone a name"), request.form.getlist("bunches")
        if not bunches:
            raise InputError("Tick the bunches that are watered together.")
        keys = {"name": name, "bunches": bunches, "reference": typed.text("reference") or None}
        if not any(_keys_of(zone) == keys for zone in known):
            if typed.text("was"):
                require_unchanged(before)
                change.renamed_zones[typed.text("was")] = name
            change.write({("zones", place, key): value for key, value in keys.items()})
    return done(f"The zone {name} is saved.", ".zones")


def _keys_of(zone: ZoneSettings) -> dict[str, object]:
    return {"name": zone.name, "bunches": list(zone.bunches), "reference": zone.reference}
