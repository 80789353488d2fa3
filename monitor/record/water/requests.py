"""Requests for water: at most one for each dawn of thirst, handed out once, and never after it has expired.

The table's key allows a zone one request a day, and its id follows from the zone and the day. It is marked as sent
before it leaves, so a crash can lose a request, which raises an alert, but cannot repeat one. Only a controller's
own question does that.
"""

import hashlib
import logging
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from monitor.config.water import WateringSettings
from monitor.files.writing import flush_to_disk
from monitor.irrigation.cycle import PREDAWN_S
from monitor.irrigation.day import Day
from monitor.irrigation.verdict import Cause, State
from monitor.irrigation.waterings import IN_VAIN_AT_MOST
from monitor.irrigation.zones import SAME_DAWN, ZoneAdvice
from monitor.readings import NoteKind
from monitor.record.berries.advice import advice_now
from monitor.record.berries.series import Row, latest_days
from monitor.record.snapshot import Snapshot, reading, writing
from monitor.record.water.notes import notes_of
from monitor.record.water.timers import extra_waterings
from monitor.record.water.waterings import next_amount, waterings_in_vain
from monitor.store.archive import folder_name
from monitor.store.database import Store
from monitor.store.diary_gaps import open_gaps
from monitor.store.guards import REPORT_JOB
from monitor.store.identity import recall
from monitor.store.water_tables import RequestRow

log = logging.getLogger(__name__)

Request = RequestRow  # as outlets know it

SENT_FOLDER = "sent-requests"
TIME_TO_ARRIVE = timedelta(minutes=1)  # chosen: a request that has less left is not sent
_STILL_VALID = timedelta(minutes=10)  # chosen: the advice must hold so long, or a request would expire on its way


def watered_zones(snapshot: Snapshot) -> dict[str, WateringSettings]:
    """The zones whose controller takes requests."""
    live = set(map(snapshot.zone_of, snapshot.live_bunches)) if snapshot.setup.has_broker else set()
    return {zone.name: zone.watering for zone in snapshot.setup.zones if zone.watering and zone.name in live}


def issue_requests(store: Store, now: datetime) -> None:
    """Stores a request for each zone that is thirsty. Only for the rig's own update, with a clock that is believed."""
    with reading(store) as snapshot:
        if not watered_zones(snapshot):
            return
    with writing(store) as snapshot:
        for advice in advice_now(snapshot, now):
            if (day := _dawn_of_thirst(snapshot, advice, now)) and not _has_request(snapshot, advice.zone, day):
                snapshot.session.add(_request(snapshot, advice, day, now))


def waiting_requests(snapshot: Snapshot, now: datetime) -> list[Request]:
    unsent = select(RequestRow).where(RequestRow.sent.is_(None), RequestRow.issued <= now)
    return list(snapshot.session.scalars(unsent.where(RequestRow.expires > now + TIME_TO_ARRIVE)))


def claim_request(store: Store, request: Request, now: datetime) -> bool:
    """Marks it as sent if water is still wanted. That returns True, once at most: send it then, and never again."""
    with writing(store) as snapshot:
        row = next((one for one in waiting_requests(snapshot, now) if one.id == request.id), None)
        if row is None or not _is_still_wanted(snapshot, row, now):
            return False
        row.sent, row.sent_to = now, row.zone
        if not _mark_on_disk(snapshot, row):
            return False
    log.info("%s: requesting %g minutes of water, as %s.", row.zone, row.minutes, row.id)
    return True


def request_to_repeat(store: Store, zone: str, now: datetime) -> Request | None:
    """For a controller that asks whether it has missed one: the request that was sent, if it is still open."""
    if store.why_nothing_can_be_stored():  # a watering by hand could not have been noted
        return None
    with reading(store) as snapshot:
        request = next(requests_of(snapshot, zone), None) if zone in snapshot.zones else None
        if request is None or request.sent_to != zone or request.answered:  # another name is another topic
            return None
        if request.expires <= now + TIME_TO_ARRIVE or not _is_still_wanted(snapshot, request, now):
            return None
    log.info("%s: repeating the request %s, as the controller asks.", zone, request.id)
    return request


def requests_of(snapshot: Snapshot, zone: str) -> Iterator[Request]:
    """Newest first."""
    own = select(RequestRow).filter_by(zone_id=snapshot.zone_id(zone))
    return iter(snapshot.session.scalars(own.order_by(RequestRow.date.desc())).all())


def request_rows(snapshot: Snapshot) -> Iterator[Row]:
    rows = snapshot.session.scalars(select(RequestRow).order_by(RequestRow.issued))
    return (vars(row) | {"time": row.issued} for row in rows)


def _mark_on_disk(snapshot: Snapshot, request: Request) -> bool:
    """Leaves files that say that the request was sent, which outlast a rebuilt database. False if they were there."""
    (folder := snapshot.store.folder / SENT_FOLDER).mkdir(exist_ok=True)
    # The id changes with the zone's name, so each bunch has a file too.
    bunch_names = (folder_name(bunch.name) for bunch in snapshot.zones[request.zone])
    marks = [folder / request.id, *(folder / f"{request.date}-for-{name}" for name in bunch_names)]
    if any(mark.exists() for mark in marks):
        return False
    for mark in marks:
        mark.touch()
    for path in (folder, snapshot.store.folder):
        flush_to_disk(path)
    return True


def _is_still_wanted(snapshot: Snapshot, request: Request, now: datetime) -> bool:
    if snapshot.store.is_held(REPORT_JOB):  # that report may say that the zone has been watered
        return False
    own = (_dawn_of_thirst(snapshot, one, now) for one in advice_now(snapshot, now) if one.zone == request.zone)
    return (day := next(own, None)) is not None and day.date == request.date


def _dawn_of_thirst(snapshot: Snapshot, advice: ZoneAdvice, now: datetime) -> Day | None:
    """The day that calls for a request now, if nothing speaks against one."""
    zone, first = advice.zone, advice.bunches[0]
    if zone not in watered_zones(snapshot) or advice.state != State.IRRIGATE or first.out_of_date:
        return None
    if advice.valid_until is None or advice.valid_until < now + _STILL_VALID:
        return None
    bunch = next(one for one in snapshot.zones[zone] if one.name == first.bunch)
    day = next((day for day in latest_days(snapshot, bunch, 2) if day.dawn == advice.as_of), None)
    if day is None or day.state != State.IRRIGATE or not timedelta() <= now - day.dawn < SAME_DAWN:
        return None
    if day.cause == Cause.DEEP_DIP:  # called during the day. The grower is alerted, but requests are for dawns
        return None
    midnight = snapshot.midnight_of(day.date, bunch.camera)
    since = min(midnight, day.dawn - timedelta(seconds=PREDAWN_S))
    tried = [*extra_waterings(snapshot, zone), *notes_of(snapshot, zone, NoteKind.NO_FLOW)]
    if any(note.time >= since for note in tried):
        return None
    if open_gaps(snapshot.session):
        return None
    return day if len(waterings_in_vain(snapshot, zone, now)) < IN_VAIN_AT_MOST else None


def _has_request(snapshot: Snapshot, zone: str, day: Day) -> bool:
    """Whether that dawn has a request for this zone, or one that reached its bunches before the zones were changed."""
    # Another bunch or another time zone may give the same dawn another date.
    same = (RequestRow.date == day.date) | RequestRow.dawn.between(day.dawn - SAME_DAWN, day.dawn + SAME_DAWN)
    for request in snapshot.session.scalars(select(RequestRow).where(same)):
        has_bunch = any(snapshot.is_about(one, request.zone_id, request.zoning) for one in snapshot.zones[zone])
        if request.zone_id == snapshot.zone_id(zone) or request.sent_to == zone or (request.sent and has_bunch):
            return True
    return False


def _request(snapshot: Snapshot, advice: ZoneAdvice, day: Day, now: datetime) -> RequestRow:
    zone, watering = advice.zone, next_amount(snapshot, advice.zone, now)
    assert watering and advice.valid_until
    expires = min(now + timedelta(minutes=watered_zones(snapshot)[zone].expires_after_minutes), advice.valid_until)
    site = recall(snapshot.store.folder, now).site_in_topics(snapshot.setup.site.name)  # two rigs may share its name
    digest = hashlib.sha256(f"{site}\n{zone}".encode()).hexdigest()[:8]
    return RequestRow(
        zone_id=snapshot.zone_id(zone),
        date=day.date,
        id=f"{day.date}-{digest}",
        dawn=day.dawn,
        minutes=watering.amount,
        issued=now,
        expires=expires.astimezone(UTC).replace(microsecond=0),
    )
