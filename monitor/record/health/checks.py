"""The checks that only the running rig can make: of its clock, lamps and relays. Each problem is alerted once."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from sqlalchemy import func, select

from monitor.clock import Clock, clock_problem
from monitor.config.settings import Config
from monitor.irrigation.zones import AlertKind
from monitor.record.berries.alerts import StoredAlert, raised_alerts
from monitor.record.buds.checks import SURVEY_KINDS, survey_problems
from monitor.record.doubts import BELIEVED
from monitor.record.health.problems import (
    CAMERA,
    CAMERA_KINDS,
    Problem,
    camera_problems,
    forget_problems,
    open_problems,
    report_problems,
)
from monitor.record.snapshot import Snapshot, reading
from monitor.record.water.checks import WATER_KINDS, water_problems
from monitor.store.bud_tables import SurveyRow
from monitor.store.database import Store
from monitor.store.inbox import Inbox
from monitor.store.tables import PhotoRow

RELAY, LAMP, CLOCK, INBOX = "relay", "lamp", "clock", "inbox"
_KINDS = RELAY, LAMP, CLOCK, INBOX


def check_rig(store: Store, config: Config, clock: Clock, relays: Mapping[str, str | None]) -> None:
    """Finds and reports the rig's problems, and ends those that are over. `relays` has each one's, by its label."""
    now, site = clock.now(), config.site.name
    with reading(store) as snapshot:
        found = [*camera_problems(snapshot, now), *_lamps(snapshot, now), *survey_problems(snapshot, config, now)]
        found += water_problems(snapshot, now)
        reasons = {(CLOCK, site): clock_fault(snapshot, clock), (INBOX, site): inbox_fault(store)}
    reasons |= {(RELAY, label): reason for label, reason in relays.items()}
    found += [Problem(kind, subject, reason) for (kind, subject), reason in reasons.items() if reason]
    cameras = [camera.name for camera in config.live_cameras]
    lit = [camera.name for camera in config.live_cameras if camera.lamp]
    parts = {RELAY: list(relays), LAMP: lit, CAMERA: cameras}
    forget_problems(store, lambda kind, subject: kind in parts and subject not in parts[kind])
    report_problems(store, now, (*_KINDS, *CAMERA_KINDS, *SURVEY_KINDS, *WATER_KINDS), found)


def is_of_removed_part(snapshot: Snapshot, alert: StoredAlert) -> bool:
    """Whether the alert's problem was forgotten with its lamp or camera: it is neither open nor was it ever cleared."""
    if alert.kind not in (RELAY, LAMP, CAMERA):
        return False
    is_open = any((row.kind, row.subject) == (alert.kind, alert.zone) for row in open_problems(snapshot))
    later = raised_alerts(snapshot, alert.id or 0)
    return not (is_open or any((one.kind, one.zone) == (AlertKind.CLEARED, alert.zone) for one in later))


def clock_fault(snapshot: Snapshot, clock: Clock) -> str | None:
    own = select(PhotoRow.time).where(PhotoRow.camera.in_(snapshot.setup.live_cameras), PhotoRow.clock.is_not(None))
    return clock_problem(clock, snapshot.session.scalar(own.where(BELIEVED).order_by(PhotoRow.time.desc()).limit(1)))


def inbox_fault(store: Store) -> str | None:
    if not (files := Inbox(store.archive).unreadable()):
        return None
    return (
        f"{files[0]} cannot be read, so a photo may be unaccounted for. Run `vinepulse rebuild`, which puts both right."
    )


def _lamps(snapshot: Snapshot, now: datetime) -> Iterator[Problem]:
    dark = (
        select(PhotoRow.id)
        .outerjoin(SurveyRow)
        .where(func.coalesce(SurveyRow.quality, PhotoRow.measured_quality) == "dark")
    )
    dark = dark.where(PhotoRow.time.between(now - timedelta(days=1), now))  # so that daylight does not clear it
    for name, camera in snapshot.setup.cameras.items():
        if camera.lamp and snapshot.session.scalar(dark.where(PhotoRow.camera == name).limit(1)):
            reason = f"Photos from {name} are dark: the lamp {camera.lamp} did not light. Check its bulb and wiring."
            yield Problem(LAMP, name, reason)
