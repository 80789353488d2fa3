"""Which alerts each recipient has yet to take, when to try again, and since when a service has been failing.

An alert that a recipient's cursor has passed is pending until the recipient takes it, so a later one need not wait.
"""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import delete, func, select, update

from monitor.record.berries.alerts import WEEKLY, StoredAlert, raised_alerts
from monitor.record.health.checks import is_of_removed_part
from monitor.record.snapshot import writing
from monitor.store.advice_tables import AlertRow, CursorRow, OutageRow, PendingAlertRow
from monitor.store.database import Store

log = logging.getLogger(__name__)

# These three are chosen.
NEW_SERVICE_GETS = timedelta(days=1)  # of past alerts, and not the whole season's
LONGEST_WAIT = timedelta(hours=1)  # between two tries
REFUSALS_BEFORE_GIVING_UP = 3
REFUSED = "refused"  # the kind of the alert that tells of one which was given up


class Pending(NamedTuple):
    alert: StoredAlert
    tries: int
    is_due: bool
    cause: str  # of the last failure; empty if there was none


def inherit_cursor(store: Store, cursor: str, former: str) -> None:
    with store.writing() as session:
        if session.get(CursorRow, cursor) is None and (row := session.get(CursorRow, former)):
            session.add(CursorRow(service=cursor, position=row.position))


def pending_alerts(store: Store, service: str, cursor: str, now: datetime) -> list[Pending]:
    """The alerts that a recipient has yet to take, the oldest first.

    A corrected address gives a service a new cursor, which reaches back over its outage.
    """
    with writing(store) as snapshot:
        session = snapshot.session
        if (passed := session.get(CursorRow, cursor)) is None:
            start = outage.since if (outage := session.get(OutageRow, service)) else now
            old = select(func.max(AlertRow.id)).where(AlertRow.time < start - NEW_SERVICE_GETS)
            passed = session.merge(CursorRow(service=cursor, position=session.scalar(old) or 0))
        for alert_id in session.scalars(select(AlertRow.id).where(AlertRow.id > passed.position)).all():
            session.add(PendingAlertRow(cursor=cursor, alert_id=alert_id, since=now))
            passed.position = max(passed.position, alert_id)
        own = select(PendingAlertRow).filter_by(cursor=cursor).order_by(PendingAlertRow.alert_id)
        if not (rows := session.scalars(own).all()):
            return []
        raised = raised_alerts(snapshot, rows[0].alert_id - 1)
        alerts = {one.id: one for one in raised if not (one.withdrawn or is_of_removed_part(snapshot, one))}
        for outdated in [number for number, alert in alerts.items() if alert.kind == WEEKLY][:-1]:
            del alerts[outdated]  # so that a long outage ends with one weekly message
        pending = []
        for row in rows:
            if alert := alerts.get(row.alert_id):
                pending.append(Pending(alert, row.tries, is_retry_due(row.since, row.failed_at, now), row.cause))
            else:
                session.delete(row)
        return pending


def is_retry_due(since: datetime, failed_at: datetime | None, now: datetime) -> bool:
    """The wait is as long as the alert had waited at the last failure, so it doubles."""
    if failed_at is None or now < failed_at:  # the clock was set back
        return True
    return now - failed_at >= min(failed_at - since, LONGEST_WAIT)


def note_try(store: Store, cursor: str, alert: StoredAlert) -> None:
    """Counts a try. Call before sending: if the database takes no writes, the alert must not be sent each round."""
    with store.writing() as session:
        own = update(PendingAlertRow).filter_by(cursor=cursor, alert_id=alert.id)
        session.execute(own.values(tries=PendingAlertRow.tries + 1))


def note_taken(store: Store, cursor: str, alert: StoredAlert) -> None:
    with store.writing() as session:
        session.execute(delete(PendingAlertRow).filter_by(cursor=cursor, alert_id=alert.id))


def note_failure(
    store: Store, service: str, cursor: str, now: datetime, cause: str, refused: Collection[StoredAlert]
) -> None:
    """All of the recipient's alerts wait. The `refused` ones failed although it took another, and may be given up.

    The news of that is never given up, so a recipient that refuses it too stays a problem of the rig.
    """
    may_be_given_up = {alert.id: alert for alert in refused if alert.kind != REFUSED}
    with store.writing() as session:
        for row in session.scalars(select(PendingAlertRow).filter_by(cursor=cursor)):
            row.failed_at, row.cause = now, cause
            row.refusals += row.alert_id in may_be_given_up
            if row.refusals >= REFUSALS_BEFORE_GIVING_UP:
                reason = _news_of_refusal(service, may_be_given_up[row.alert_id], now)
                session.add(AlertRow(time=now, zone=service, kind=REFUSED, reason=reason))
                session.delete(row)
                log.warning("%s", reason)


def _news_of_refusal(service: str, alert: StoredAlert, now: datetime) -> str:
    """It quotes neither the alert nor its zone, since those words may be what the service refuses."""
    return (
        f"{service} keeps refusing the `{alert.kind}` message of {alert.time.astimezone(now.tzinfo):%Y-%m-%d %H:%M}, "
        "so it will not arrive there. Look at the advice and the problems on the rig's page. "
        "`vinepulse export alerts` lists every alert."
    )


def end_waits(store: Store) -> None:
    """Makes every pending alert due, for when the grower may have put something right."""
    with store.writing() as session:
        session.execute(update(PendingAlertRow).values(failed_at=None))


def note_outage(store: Store, service: str, now: datetime) -> datetime:
    """Notes that the service is failing, and returns since when."""
    with store.writing() as session:
        known = session.get(OutageRow, service)
        return session.merge(OutageRow(service=service, since=min(known.since, now) if known else now)).since


def end_outage(store: Store, service: str) -> None:
    with store.writing() as session:
        session.execute(delete(OutageRow).filter_by(service=service))
