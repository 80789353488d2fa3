"""Enters the waterings that a controller reports into the diary, each once however often it is told."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from monitor.readings import NoteKind
from monitor.record.diary import check_amounts
from monitor.record.snapshot import writing
from monitor.record.water.waterings import notes_of
from monitor.store.advice_tables import NoteRow
from monitor.store.database import Store
from monitor.store.water_tables import RequestRow

_PRESSED_TWICE = timedelta(minutes=2)
_REDELIVERED_WITHIN = timedelta(hours=12)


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
    """Returns whether it is news. One of no water at all is none, and leaves its request unanswered."""
    if report.minutes == 0 or (report.litres == 0 and report.minutes is None):
        return False
    check_amounts(report.minutes, report.litres or None)
    with writing(store) as snapshot:
        if report.zone not in snapshot.zones:  # another rig's
            return False
        request = snapshot.session.scalar(select(RequestRow).filter_by(zone=report.zone, id=report.id))
        if (request and request.answered) or (report.retained and not (request or report.time)):
            return False
        time = min(report.time or now, now)
        if request:
            request.answered = now
            time = min(time, report.time or request.expires + timedelta(minutes=report.minutes or 0))
        key = report.id or (report.time.isoformat() if report.time else "")
        if any(_is_the_same(report, key, time, note) for note in notes_of(snapshot, report.zone, NoteKind.WATERED)):
            return False
        text = f"for request {request.id}" if request else "reported over MQTT"
        amounts = {"minutes": report.minutes, "litres": report.litres or None, "report": key}
        snapshot.session.add(NoteRow(time=time, subject=report.zone, kind=NoteKind.WATERED, text=text, **amounts))
    return True


def _is_the_same(report: Report, key: str, time: datetime, note: NoteRow) -> bool:
    """Without an id or a time, two alike are one if the second came before it could have run."""
    if key or note.report != "":
        return note.report == key
    apart = _REDELIVERED_WITHIN if report.redelivered else max(timedelta(minutes=report.minutes or 0), _PRESSED_TWICE)
    return (note.minutes, note.litres) == (report.minutes, report.litres or None) and abs(time - note.time) < apart
