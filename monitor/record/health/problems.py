"""What is wrong with the rig now? Every outlet asks here."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

from sqlalchemy import delete, select

from monitor.clock import span_in_words
from monitor.irrigation.zones import AlertKind
from monitor.measure.berries import OK
from monitor.record.berries.advice import FRESH_FOR_PHOTOS, SPACING_FROM_PHOTOS, usual_interval
from monitor.record.health.problem import Problem as Problem
from monitor.record.pending import pending_notice
from monitor.record.photos import gaps_between, last_arrival, newest_photos
from monitor.record.seasons import is_winter
from monitor.record.snapshot import Snapshot
from monitor.record.water.checks import WATER_KINDS, water_problems
from monitor.store.advice_tables import AlertRow, ProblemRow
from monitor.store.database import Store, why_nothing_can_be_stored
from monitor.store.room import why_full
from monitor.store.tables import BEGINNING

log = logging.getLogger(__name__)

GAPS_BEFORE_ALERT = 3  # chosen
_DISK_TRIED_EVERY_S = 60  # chosen, for those who only look; the daemon tries it each round, and before each request
CAMERA, SCALE = "camera", "scale"
CAMERA_KINDS = CAMERA, SCALE  # found afresh for each who asks; stored only to alert once
# The subject of these is an outside service.
UNDELIVERED = "undelivered"  # it fails to take alerts
DELIVERY = "delivery"  # it fails to take anything else
REJECTION = "rejection"  # it rejects some points
TOPICS = "topics"  # another rig has this one's topics there
SERVICE_KINDS = UNDELIVERED, DELIVERY, REJECTION, TOPICS
UNRECORDED = "unrecorded"
NOTHING_STORED = "Nothing can be stored, so there will be no advice and no other alert. Look at the vine yourself."


def problems_now(snapshot: Snapshot, now: datetime) -> list[str]:
    stored = [row.reason for row in open_problems(snapshot) if row.kind not in (*CAMERA_KINDS, *WATER_KINDS)]
    found = [*camera_problems(snapshot, now), *water_problems(snapshot, now)]
    store = snapshot.store
    of_disk = _of_disk(store.folder, store.why_nothing_can_be_stored(believing_s=_DISK_TRIED_EVERY_S))
    reasons = [*of_disk, *stored, *(one.reason for one in found), pending_notice(snapshot)]
    return list(dict.fromkeys(filter(None, reasons)))


def disk_problems(folder: Path) -> list[str]:
    """What is wrong with the disk of a folder that has no store yet."""
    return _of_disk(folder, why_nothing_can_be_stored(folder))


def _of_disk(folder: Path, why_unwritable: str | None) -> list[str]:
    """Found for each who asks, since these problems may keep themselves from being stored."""
    if why_unwritable:
        return [f"{NOTHING_STORED} {why_unwritable}"]
    return [f"No photos can be kept. {cause}"] if (cause := why_full(folder)) else []


def open_problems(snapshot: Snapshot) -> list[ProblemRow]:
    """Those that were reported, and are not over yet."""
    return list(snapshot.session.scalars(select(ProblemRow).order_by(ProblemRow.since)))


def service_problems(snapshot: Snapshot) -> list[Problem]:
    return [Problem(row.kind, row.subject, row.reason) for row in open_problems(snapshot) if row.kind in SERVICE_KINDS]


def undelivered_alerts(snapshot: Snapshot) -> list[str]:
    """Why, for each service that is not delivering them."""
    return [problem.reason for problem in open_problems(snapshot) if problem.kind == UNDELIVERED]


def camera_problems(snapshot: Snapshot, now: datetime) -> Iterator[Problem]:
    for camera in snapshot.setup.live_cameras:
        photos = list(islice(newest_photos(snapshot, camera, now), SPACING_FROM_PHOTOS))
        missed = gaps_between(snapshot, photos[0].time if photos else BEGINNING, now + timedelta(seconds=1))
        interval = usual_interval(snapshot, [photo.time for photo in photos])
        if is_winter(snapshot, camera, now):
            interval = max(interval, timedelta(minutes=snapshot.setup.winter_minutes))
        gaps = [gap for gap in missed if gap["camera"] == camera]
        if gaps and (arrived := last_arrival(snapshot, camera, now)):  # a folder's photos may be older than its gaps
            gaps = [gap for gap in gaps if gap["time"] > arrived]
        if gaps:
            reason = f"{camera} is giving no photos. {gaps[-1]['reason']}"
            yield Problem(CAMERA, camera, reason, alarming=len(gaps) >= GAPS_BEFORE_ALERT)
        elif photos and (age := now - photos[0].time) > FRESH_FOR_PHOTOS * interval:
            reason = f"The last photo from {camera} is {span_in_words(age)} old."
            remedy = "Check that `vinepulse run` is running, or try `vinepulse doctor`."
            if snapshot.setup.cameras[camera].is_folder:
                remedy = "Check the program that fills its folder, and that the rig is running."
            yield Problem(CAMERA, camera, f"{reason} {remedy}", alarming=False)
        if photos and photos[0].reference not in (None, OK):
            reason = f"The size reference of {camera} is {photos[0].reference}, so it corrects nothing."
            yield Problem(SCALE, camera, f"{reason} Check its view and light.", alarming=False)
    for camera in snapshot.fixed_cameras:
        if snapshot.views(camera).is_outdated(now) and not is_winter(snapshot, camera, now):
            reason = (
                f"The view of {camera} has changed since its fixed scale was entered, so millimetres are withheld. "
                "Measure the scale again and enter it. If it still holds, say so with `vinepulse note scale-checked`."
            )
            yield Problem(SCALE, camera, reason)
        elif snapshot.views(camera).has_unchecked_move:
            reason = (
                f"The view of {camera} has changed, but one fixed scale covers both sides. Enter the scale for "
                "the new view. If it is right as it is, say so with `vinepulse note scale-checked`."
            )
            yield Problem(SCALE, camera, reason, alarming=False)


def report_problems(store: Store, now: datetime, kinds: Collection[str], found: Iterable[Problem]) -> None:
    """Reports the problems that were `found`, and ends all others of these kinds."""
    reasons = {(one.kind, one.subject): one.reason for one in found if one.alarming}
    with store.reading() as session:
        known = [(row.kind, row.subject) for row in session.scalars(select(ProblemRow)) if row.kind in kinds]
    for kind, subject in dict.fromkeys([*reasons, *known]):
        report_problem(store, now, kind, subject, reasons.get((kind, subject)))


def report_problem(store: Store, now: datetime, kind: str, subject: str, reason: str | None) -> None:
    """Alerts once when a problem with the rig begins, and once when `reason` None says that it has ended."""
    with store.reading() as session:
        if session.scalar(select(ProblemRow.reason).filter_by(kind=kind, subject=subject)) == reason:
            return
    with store.writing() as session:
        known = session.get(ProblemRow, {"kind": kind, "subject": subject})
        if known and reason:
            known.reason = reason
        elif known:
            session.delete(known)
            cleared = f"This is over: {known.reason.partition('. ')[0].rstrip('.')}."
            session.add(AlertRow(time=now, zone=subject, kind=AlertKind.CLEARED, reason=cleared))
            log.info("%s: %s", subject, cleared)
        elif reason:
            session.add(ProblemRow(kind=kind, subject=subject, reason=reason, since=now))
            session.add(AlertRow(time=now, zone=subject, kind=kind, reason=reason))
            log.warning("%s", reason)


def forget_problems(store: Store, is_removed: Callable[[str, str], bool]) -> None:
    """Deletes the problems of parts that the rig no longer has. Nobody is told that they work again."""
    with store.reading() as session:
        keys = [row._asdict() for row in session.execute(select(ProblemRow.kind, ProblemRow.subject))]
    for key in keys:
        if is_removed(key["kind"], key["subject"]):
            with store.writing() as session:
                session.execute(delete(ProblemRow).filter_by(**key))


def report_recording_again(store: Store, now: datetime, site: str) -> None:
    """Tells the grower that the disk takes writes again. The start of that problem could not be stored."""
    reason = "Photos and numbers are stored again."
    with store.writing() as session:
        session.add(AlertRow(time=now, zone=site, kind=AlertKind.CLEARED, reason=reason))
    log.info("%s", reason)
