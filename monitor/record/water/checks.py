"""What is wrong with the sensors, and with the controller that takes the requests."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import func, select

from monitor.irrigation.verdict import CHECK_VALVE, State
from monitor.irrigation.waterings import IN_VAIN_AT_MOST
from monitor.irrigation.zones import ADVICE_LASTS, ZoneAdvice
from monitor.readings import NoteKind, Readings
from monitor.record.berries.advice import advice_now
from monitor.record.health.problem import Problem
from monitor.record.snapshot import Snapshot
from monitor.record.water.notes import notes_of
from monitor.record.water.requests import requests_of, watered_zones
from monitor.record.water.sensors import EVERY_ZONE, as_read, is_unit_in_doubt, sensor_zones, soil_source, threshold_of
from monitor.record.water.timers import extra_waterings, runs_of, timers_of
from monitor.record.water.totals import takes_total
from monitor.record.water.waterings import waterings_in_vain
from monitor.sensor_quality import AIR, JUDGED_BY_S, OK, SOIL, STUCK, Quantity, fresh_until_s, qualities
from monitor.sensor_units import UNITS, likelier_unit
from monitor.store.diary_gaps import open_gaps
from monitor.store.tables import BEGINNING, PhotoRow, SetupRow

AIR_SENSOR, SOIL_PROBE = "air-sensor", "soil-probe"
UNANSWERED, STOPPED, NO_FLOW, DIARY = "unanswered", "stopped", "no-flow", "diary"
MISSED_SHOT, OLD_SETTING = "missed-shot", "old-setting"
WATER_KINDS = AIR_SENSOR, SOIL_PROBE, UNANSWERED, STOPPED, NO_FLOW, DIARY, MISSED_SHOT, OLD_SETTING
_LOOKED_AT = timedelta(seconds=JUDGED_BY_S)  # of readings
_TIME_TO_ANSWER = timedelta(minutes=30)  # chosen: for a controller, after the watering should have ended
_SETTLING = NoteKind.WATERED, NoteKind.REPAIRED, NoteKind.NEW_SEASON  # each ends the problems before it
_HOUR = timedelta(hours=1)
_NOT_USED = "so it is not used."


class _Sensor(NamedTuple):
    quantities: tuple[Quantity, ...]
    is_relied_on: bool  # by the configuration


class _SensorFault(NamedTuple):
    words: str
    has_lasted: bool  # long enough to be worth an alert
    still_reports: bool


def water_problems(snapshot: Snapshot, now: datetime) -> Iterator[Problem]:
    setup = snapshot.setup
    yield from _of_flow(snapshot)
    yield from _of_diary(snapshot)
    yield from _of_old_settings(snapshot)
    zones_have_devices = any(one.soil or one.climate or one.watering or one.timer for one in setup.zones)
    if not (setup.has_climate or zones_have_devices or sensor_zones(snapshot)):
        return
    advices = [one for one in advice_now(snapshot, now) if not one.resting and _is_current(one, now)]
    for (kind, source), sensor in _sensors(snapshot, advices).items():
        yield from _of_sensor(snapshot, kind, source, sensor, now)
    for advice in advices:
        if advice.zone in watered_zones(snapshot):
            yield from _of_controller(snapshot, advice, now)
        if advice.live and setup.has_broker:
            yield from _of_timer(snapshot, advice.zone, now)


def _of_old_settings(snapshot: Snapshot) -> Iterator[Problem]:
    for zone in snapshot.setup.zones:
        if zone.deficit_pct:
            reason = (
                f"The zone {zone.name} has `deficit_pct`, which has no effect any more. Remove it from the file. "
                "If you want a deficit, add `plan: mild` or a band of your own. “Timer and plan” on the page does both."
            )
            yield Problem(OLD_SETTING, zone.name, reason)


def _of_timer(snapshot: Snapshot, zone: str, now: datetime) -> Iterator[Problem]:
    """A shot that the controller has not reported. The next watering that is reported or noted ends the problem."""
    watched, runs = snapshot.watched(zone), runs_of(snapshot, zone)
    repairs_s = [note.time.timestamp() for note in notes_of(snapshot, zone, NoteKind.REPAIRED)]
    since_s = max([(watched.watched_since if watched else now).timestamp(), *repairs_s, *(run.time_s for run in runs)])
    if missed_s := timers_of(snapshot, zone).missed_s(runs, since_s, now.timestamp(), snapshot.timezone()):
        first = datetime.fromtimestamp(missed_s[0], snapshot.timezone())
        reason = (
            f"The controller of {zone} has not reported the shot of {first:%Y-%m-%d at %H:%M}, or any since. "
            "Check the controller, the valve and the broker. Feel the soil, and water by hand if it is dry."
        )
        yield Problem(MISSED_SHOT, zone, reason)


def _of_flow(snapshot: Snapshot) -> Iterator[Problem]:
    if not any(note.kind == NoteKind.NO_FLOW for note in snapshot.notes):
        return
    for zone in snapshot.zones:
        notes = [note for kind in (NoteKind.NO_FLOW, *_SETTLING) for note in notes_of(snapshot, zone, kind)]
        last = max(notes, key=lambda note: (note.time, note.id), default=None)
        if last and last.kind == NoteKind.NO_FLOW:
            reason = (
                f"The valve of {zone} ran on {last.time.astimezone(snapshot.timezone()):%Y-%m-%d at %H:%M}, but no "
                "water was measured. The valve, the supply or the meter has failed, so no more is requested that day. "
                "Feel the soil, water by hand if it is dry, and note the watering or the repair in the diary."
            )
            yield Problem(NO_FLOW, zone, reason)


def _of_diary(snapshot: Snapshot) -> Iterator[Problem]:
    has_controller = watered_zones(snapshot) or any(takes_total(snapshot, zone) for zone in snapshot.setup.zone_names)
    if has_controller and (gaps := open_gaps(snapshot.session)):
        reason = (
            f"Notes may be missing, since the database was restored or damaged on {gaps[0].time:%Y-%m-%d}. No water is "
            "requested, as it could go to a watered or picked vine. Enter any watering or picking that the diary "
            "lacks. Then say that the diary is complete, with `vinepulse note diary-checked`."
        )
        yield Problem(DIARY, snapshot.setup.site.name, reason)


def _is_current(advice: ZoneAdvice, now: datetime) -> bool:
    return advice.live or (advice.measured is not None and now - advice.measured < ADVICE_LASTS)


def _sensors(snapshot: Snapshot, advices: list[ZoneAdvice]) -> dict[tuple[str, str], _Sensor]:
    """Each sensor that may serve these zones, by its kind and the id that its readings are stored under."""
    found: dict[tuple[str, str], _Sensor] = {}
    for advice in advices:
        bunch = snapshot.zones[advice.zone][0]
        zone, threshold = snapshot.setup.zone_of(bunch.name), threshold_of(snapshot, bunch)
        found[AIR_SENSOR, EVERY_ZONE] = _Sensor(AIR, is_relied_on=snapshot.setup.has_climate)
        if zone_id := snapshot.zone_id(zone.name):
            found[AIR_SENSOR, zone_id] = _Sensor(AIR, is_relied_on=zone.climate is not None)
        measured = zone.soil.quantity if zone.soil and zone.soil.topic else threshold and threshold.quantity
        if measured:
            found[SOIL_PROBE, soil_source(snapshot, bunch)] = _Sensor((Quantity(measured),), is_relied_on=True)
        found.setdefault((SOIL_PROBE, soil_source(snapshot, bunch)), _Sensor(SOIL, is_relied_on=False))
    return found


def _of_sensor(snapshot: Snapshot, kind: str, source: str, sensor: _Sensor, now: datetime) -> Iterator[Problem]:
    read = as_read(snapshot, source, now - _LOOKED_AT, now + timedelta(seconds=1))
    subject = snapshot.subjects.name_of(source) if source else snapshot.setup.site.name
    if Quantity.SUCTION in sensor.quantities and is_unit_in_doubt(snapshot, source, now):
        reason = (
            f"The soil probe of {subject} states no unit, {_NOT_USED} Its small numbers mean wet soil in kPa, but may "
            "mean dry soil in MPa or bar. Choose its unit under Set-up, Sensors, or set `soil.unit`."
        )
        yield Problem(kind, subject, reason)
        return
    for quantity in sensor.quantities:
        if (sensor.is_relied_on or len(read[quantity])) and (fault := _fault(snapshot, quantity, read[quantity], now)):
            reason = f"The {kind.replace('-', ' ')} of {subject} {fault.words}"
            yield Problem(kind, subject, reason, fault.has_lasted and (sensor.is_relied_on or fault.still_reports))
            return


def _fault(snapshot: Snapshot, quantity: Quantity, read: Readings, now: datetime) -> _SensorFault | None:
    if len(read) and fresh_until_s(read) >= now.timestamp():
        *_, before, last = (OK, *qualities(quantity, read)[-2:])
        if last == OK:
            return None
        return _SensorFault(_bad_reading(quantity, read.values[-1], last), has_lasted=before != OK, still_reports=True)
    heard = datetime.fromtimestamp(read.times_s[-1], UTC) if len(read) else None
    # While the rig was off it could hear nothing, so the silence counts only if it took photos meanwhile.
    since = heard or max(snapshot.session.scalar(select(func.max(SetupRow.since))) or BEGINNING, now - _LOOKED_AT)
    meanwhile = select(PhotoRow.id).where(PhotoRow.time.between(since + _HOUR, now - 2 * _HOUR)).limit(1)
    when = f"since {heard.astimezone(snapshot.timezone()):%Y-%m-%d %H:%M}" if heard else "lately"
    silence = f"has given no {quantity.words} {when}, {_NOT_USED} Check it and its battery."
    return _SensorFault(silence, has_lasted=snapshot.session.scalar(meanwhile) is not None, still_reports=False)


def _bad_reading(quantity: Quantity, value: float, quality: str) -> str:
    if quality == STUCK:
        return f"is stuck at {quantity.shown(value)}, {_NOT_USED} Check it and its battery."
    if quantity == Quantity.SUCTION and value < 0:
        remedy = "Check it. If it is a new probe with the other sign, set `soil.sign` in the configuration file."
        return f"has changed its sign, as a failing probe does, {_NOT_USED} {remedy}"
    remedy = "Check it and its battery."
    if unit := likelier_unit(quantity, UNITS[quantity][0], np.array([value])):
        remedy = f"If its unit is {unit.name}, say so in its settings. Otherwise check it and its battery."
    return f"gives an impossible {quantity.shown(value)}, {_NOT_USED} {remedy}"


def _of_controller(snapshot: Snapshot, advice: ZoneAdvice, now: datetime) -> Iterator[Problem]:
    zone = advice.zone
    if len(waterings_in_vain(snapshot, zone, now)) >= IN_VAIN_AT_MOST:
        reason = (
            f"Two waterings of {zone} brought no rebound, so requests for water have stopped. {CHECK_VALVE} "
            "Water it by hand. Requests go on after a rebound, or after `vinepulse note repaired`."
        )
        yield Problem(STOPPED, zone, reason)
    repairs = [note for kind in _SETTLING if kind != NoteKind.WATERED for note in notes_of(snapshot, zone, kind)]
    settled = max((note.time for note in (*repairs, *extra_waterings(snapshot, zone))), default=BEGINNING)
    for request in requests_of(snapshot, zone):
        if request.answered or settled >= request.dawn:
            return
        overdue = request.expires + timedelta(minutes=request.minutes) + _TIME_TO_ANSWER < now
        missed = request.expires < now and advice.state == State.IRRIGATE
        if (request.sent and overdue) or (not request.sent and missed):
            what = "was not answered" if request.sent else "expired before it could be sent"
            reason = f"The request of {request.date} to water {zone} {what}. Check the controller and the broker."
            yield Problem(UNANSWERED, zone, f"{reason} Water by hand, and note that in the diary.")
            return
