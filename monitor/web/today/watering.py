"""The form on which a zone's timer, its watering on request and its plan are read and set."""

import calendar
import re
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug import Response

from monitor.config.advice import ZoneSettings
from monitor.config.editing import Edits, edited
from monitor.config.loading import parse_config, read_config
from monitor.config.settings import Config
from monitor.config.timer import MOST_PARTS
from monitor.config.water import LONGEST_WATERING_MINUTES
from monitor.errors import InputError
from monitor.irrigation.plan import MILD
from monitor.web.context import keeping_what_was_typed, page
from monitor.web.saving import on_file, require_unchanged, saving, version_of
from monitor.web.typed_numbers import parse_decimal

blueprint = Blueprint("watering", __name__, url_prefix="/watering")

_TIMER_NUMBERS = {
    "daily_minutes": "the timer's minutes in a day",
    "litres_per_minute": "the litres in a minute",
    "min_daily_minutes": "the floor",
    "max_daily_minutes": "the ceiling",
}
_WATERING_NUMBERS = {
    "minutes": "the minutes of a watering",
    "min_minutes": "the shortest watering",
    "max_minutes": "the longest watering",
    "lasts_days": "the days that a watering should last",
}
_SPARE_PARTS = 1  # empty rows under the plan


@blueprint.get("")
def index() -> str:
    zone = _zone_in(on_file())
    shown = dict(request.form) if request.form else _as_fields(zone) | {"version": version_of(zone)}
    return render_template(
        "today/watering_page.html",
        zone=zone,
        shown=shown,
        parts=min(max(len(zone.plan), 1) + _SPARE_PARTS, MOST_PARTS),
        months=calendar.month_name[1:],
        mild=MILD,
        has_broker=page().config.mqtt is not None,
    )


@blueprint.post("")
@keeping_what_was_typed(index)
def save() -> Response:
    way = request.form.get("way")
    with saving(f"The watering of {request.args.get('zone')} is saved.") as change:
        zone = _zone_in(change.config)
        edits: Edits = {("plan",): _plan(), ("deficit_pct",): None}
        edits |= _timer() if way in ("timer", "both") else {("timer",): None}
        edits |= _watering() if way in ("request", "both") else {("watering",): None}
        edits = _for_zone(change.config, zone, edits)
        if _would_change(change.config, edits):
            require_unchanged(zone)
        change.write(edits)
    return _to_water_card(zone)


@blueprint.post("/total")
def set_total() -> Response:
    """Notes that the grower has set the timer to the advised total."""
    minutes = _number("daily_minutes", _TIMER_NUMBERS["daily_minutes"], required=True)
    with saving(f"The timer is noted as set to {minutes:g} minutes a day.") as change:
        zone = _zone_in(change.config)
        if zone.timer is None:
            raise InputError("This zone has no timer any more. Describe it first.")
        change.write(_for_zone(change.config, zone, {("timer", "daily_minutes"): minutes}))
    return _to_water_card(zone)


def _zone_in(config: Config) -> ZoneSettings:
    """The zone that the address names.

    A bunch that no zone lists becomes a zone in the file once it is given a setting.
    """
    name = request.args.get("zone", "")
    if listed := next((zone for zone in config.zones if zone.name == name), None):
        return listed
    with page().reading() as snapshot:
        bunches = snapshot.zones.get(name)
    if not bunches or config.zone_of(bunches[0].name).name != name:
        abort(404)
    return config.zone_of(bunches[0].name)


def _for_zone(config: Config, zone: ZoneSettings, edits: Edits) -> Edits:
    """Turns edits within a zone into edits of the whole file."""
    if zone in config.zones:
        return {("zones", config.zones.index(zone), *keys): value for keys, value in edits.items()}
    if all(value is None for value in edits.values()):
        return {}
    edits = {("name",): zone.name, ("bunches",): list(zone.bunches)} | edits
    return {("zones", len(config.zones), *keys): value for keys, value in edits.items()}


def _would_change(config: Config, edits: Edits) -> bool:
    """Whether the edits change the file. A second tap on Save does not, so it is no conflict."""
    path = page().config_path
    return not path.exists() or parse_config(path, edited(path, read_config(path), edits)) != config


def _to_water_card(zone: ZoneSettings) -> Response:
    with page().reading() as snapshot:
        place: dict[str, Any] = next((bunch.key for bunch in snapshot.zones.get(zone.name, ())), {})
    return redirect(url_for("home.index", _anchor="water", **place))


def _as_fields(zone: ZoneSettings) -> dict[str, str]:
    """The zone's settings, as the values of the form's fields."""
    ways = {(True, True): "both", (True, False): "timer", (False, True): "request", (False, False): "hand"}
    fields = {"way": ways[zone.timer is not None, zone.watering is not None]}
    for section, keys in ((zone.timer, _TIMER_NUMBERS), (zone.watering, _WATERING_NUMBERS)):
        fields |= {key: f"{getattr(section, key):g}" for key in keys if section and getattr(section, key)}
    if zone.timer:
        fields["at"] = ", ".join(f"{one:%H:%M}" for one in zone.timer.at)
        fields["reports"] = "yes" if zone.timer.reports else ""
    parts = [part.build() for part in zone.plan]
    if [(part.band, part.start) for part in parts] == [(MILD, None)]:
        return fields | {"plan": "mild"}
    for row, part in enumerate(zone.plan):
        ends = zip(("low", "high"), part.stress or part.stem_mpa or (), strict=True)
        fields |= {f"{end}_{row}": f"{value:g}" for end, value in ends}
        fields[f"in_mpa_{row}"] = "" if part.stress else "yes"
        if part.start:
            fields |= {f"month_{row}": calendar.month_name[part.start[0]], f"day_{row}": str(part.start[1])}
    return fields | {"plan": "own" if parts else "none"}


def _timer() -> Edits:
    if not (times := re.findall(r"[^\s,;]+", request.form.get("at", ""))):
        raise InputError("Give the times at which the timer's shots begin, such as 07:00, 13:00.")
    keys: dict[str, object] = {"at": times}
    keys |= {key: _number(key, what, required=key == "daily_minutes") for key, what in _TIMER_NUMBERS.items()}
    keys["reports"] = bool(request.form.get("reports")) or None
    return {("timer", key): value for key, value in keys.items()}


def _watering() -> Edits:
    return {("watering", key): _number(key, what, required=key == "minutes") for key, what in _WATERING_NUMBERS.items()}


def _plan() -> str | list[dict[str, object]] | None:
    if (kind := request.form.get("plan")) != "own":
        return "mild" if kind == "mild" else None
    parts = []
    for row in range(MOST_PARTS):
        day, month = (request.form.get(f"{field}_{row}", "").strip() for field in ("day", "month"))
        if day or month or any(request.form.get(f"{end}_{row}", "").strip() for end in ("low", "high")):
            if bool(day) != bool(month):
                raise InputError("Give both the day and the month on which a part of the plan begins, or neither.")
            in_mpa, what = bool(request.form.get(f"in_mpa_{row}")), "both ends of each band"
            band = [_number(f"{end}_{row}", what, required=True, signed=in_mpa) for end in ("low", "high")]
            start: dict[str, object] = {"from": f"{day} {month}"} if day or month else {}
            parts.append(start | {"stem_mpa" if in_mpa else "stress": band})
    if not parts:
        raise InputError("Give a band of stress for your plan, or choose no plan.")
    return parts


def _number(field: str, what: str, *, required: bool = False, signed: bool = False) -> float | None:
    """The number in a field of the form, or None if that is empty. `what` names it in a refusal."""
    text = request.form.get(field, "").strip()
    if not (text or required):
        return None
    if (number := parse_decimal(text, signed=signed)) is None:
        raise InputError(f"Give {what} as a plain number, such as 20 or 1.5.")
    if number == 0:
        raise InputError(f"Give {what} as a number above 0.")
    if field.endswith("minutes") and number > LONGEST_WATERING_MINUTES:
        raise InputError(f"Give {what} as at most {LONGEST_WATERING_MINUTES} minutes, which is a whole day.")
    return int(number) if number.is_integer() else number
