"""Enters the waterings that a controller reports into the diary, each once however often it is told."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from monitor.errors import InputError
from monitor.readings import NoteKind
from monitor.record.diary import check_amounts
from monitor.record.snapshot import Snapshot, writing
from monitor.store.advice_tables import NoteRow
from monitor.store.database import Store
from monitor.store.water_tables import RequestRow

_PRESSED_TWICE = timedelta(minutes=2)  # chosen: two like reports so near each other are one watering
_REDELIVERED_WITHIN = timedelta(hours=12)  # chosen: the same, for one that the broker may have handed over before


@dataclass(frozen=True)
class Report:
    zone: str
    minutes: float | None = None
    litres: float | None = None
    id: str | None = None  # of a request, or the controller's own for this watering
    time: datetime | None = None
    retained: bool = False  # so of unknown age
    redelivered: bool = False  # the broker may have handed it over before


def take_report(store: Store, report: Report, now: datetime) -> bool:
    """Enters it into the diary, and returns whether it was new. One of no minutes leaves its request unanswered."""
    if report.minutes == 0:
        return False
    check_amounts(report.minutes, report.litres or None)
    kind = NoteKind.NO_FLOW if report.litres == 0 else NoteKind.WATERED
    with writing(store) as snapshot:
        # A controller may still use the name that the zone had before.
        asked = select(RequestRow).filter_by(id=report.id)
        request = snapshot.session.scalar(
            asked.where((RequestRow.sent_to == report.zone) | (RequestRow.zone_id == snapshot.zone_id(report.zone)))
        )
        if (zone_id := request.zone_id if request else snapshot.zone_id(report.zone)) is None:
            raise InputError(f"This rig has no zone named {report.zone}.")
        is_retry = kind == NoteKind.WATERED and any(
            (note.kind, note.report) == (NoteKind.NO_FLOW, report.id) for note in snapshot.notes
        )
        is_answered = request and request.answered and not is_retry
        is_of_unknown_age = report.retained and not (request or report.time)
        if is_answered or is_of_unknown_age:
            return False
        time = min(report.time or now, now)
        if request:
            request.answered = now
            time = min(time, report.time or request.expires + timedelta(minutes=report.minutes or 0))
        key = report.id or (report.time.isoformat() if report.time else "")
        earlier = (note for note in snapshot.notes if (note.subject_id, note.kind) == (zone_id, kind))
        if any(_is_the_same(report, key, time, note) for note in earlier):
            return False
        text = f"for request {request.id}" if request else "reported over MQTT"
        note = NoteRow(time=time, subject_id=zone_id, zoning=_zoning(snapshot, zone_id, request), kind=kind, text=text)
        note.minutes, note.litres, note.report = report.minutes, report.litres or None, key
        snapshot.session.add(note)
    return True


def _zoning(snapshot: Snapshot, zone_id: str, request: RequestRow | None) -> int:
    """The water went to the bunches that the zone held when it was requested, or else when it was last in use."""
    in_use = (number for number, zones in snapshot.subjects.zonings.items() if zone_id in zones.values())
    return request.zoning if request else max(in_use, default=0)


def _is_the_same(report: Report, key: str, time: datetime, note: NoteRow) -> bool:
    """Without an id or a time, two alike are one if the second came before it could have run."""
    if key or note.report != "":
        return note.report == key
    apart = _REDELIVERED_WITHIN if report.redelivered else max(timedelta(minutes=report.minutes or 0), _PRESSED_TWICE)
    return (note.minutes, note.litres) == (report.minutes, report.litres or None) and abs(time - note.time) < apart
