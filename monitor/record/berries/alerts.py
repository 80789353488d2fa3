"""Alerts: those that are raised as things happen, and those that the days before any watching would have raised."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from sqlalchemy import func, select

from monitor.irrigation.day import Day
from monitor.irrigation.verdict import Cause
from monitor.irrigation.zones import Alert, AlertHistory, BunchAdvice, advise_zone, raise_alerts, supports
from monitor.record import chains
from monitor.record.berries.advice import advice_now
from monitor.record.berries.series import load_days
from monitor.record.snapshot import Snapshot, writing
from monitor.store.advice_tables import AlertRow, ZoneRow
from monitor.store.database import Store
from monitor.store.record_tables import PastAlertRow
from monitor.store.tables import BEGINNING, END
from monitor.values import dump, load

log = logging.getLogger(__name__)

WEEKLY = "weekly"  # the kind of the weekly message, which is delivered like an alert but is not listed as one
_DIP_AFTER_DAWN = timedelta(hours=9)  # chosen: the time that is given to a past alert for a deep dip
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class StoredAlert(Alert):
    id: int | None = None  # only one that was raised as it happened has one
    withdrawn: bool = False  # the days no longer bear it out, as after a note was removed


def watched_zone(snapshot: Snapshot, zone: str, now: datetime) -> ZoneRow:
    new = ZoneRow(zone_id=snapshot.zone_id(zone), watched_since=now, told=dump(AlertHistory()))
    return snapshot.watched(zone) or snapshot.session.merge(new)


def begin_watching(store: Store, now: datetime) -> None:
    """Notes since when the daemon watches each zone.

    Call before the days are read, or today's alert would be both reconstructed and raised.
    """
    with writing(store) as snapshot:
        for zone in set(map(snapshot.zone_of, snapshot.live_bunches)):
            if (row := snapshot.watched(zone)) is None or row.watched_since > now + _DAY:  # a wild clock
                watched_zone(snapshot, zone, now).watched_since = now
                reconstruct_alerts(snapshot, zone)


def raise_live_alerts(store: Store, now: datetime) -> list[Alert]:
    alerts = []
    with writing(store) as snapshot:
        for advice in advice_now(snapshot, now):
            if advice.live:
                row = watched_zone(snapshot, advice.zone, now)
                sent, news = raise_alerts(load(AlertHistory, row.told), advice, now, snoozed=bool(advice.snoozed_until))
                row.told = dump(sent)
                alerts += news
        snapshot.session.add_all(AlertRow(**vars(alert)) for alert in alerts)
    for alert in alerts:
        log.warning("%s: %s. %s", alert.zone, alert.kind, alert.reason)
    return alerts


def reconstruct_alerts(snapshot: Snapshot, zone: str) -> None:
    """Derives the alerts that the zone's days would have raised while no daemon watched it."""
    session, bunches = snapshot.session, snapshot.zones.get(zone, [])
    since = watched.watched_since if (watched := snapshot.watched(zone)) else END
    live = not snapshot.live_bunches.isdisjoint(bunches)
    last_raised = session.scalar(select(func.max(AlertRow.time)).filter_by(zone=zone)) or BEGINNING
    dates: defaultdict[date, list[BunchAdvice]] = defaultdict(list)
    for bunch in bunches:
        for day in load_days(snapshot, bunch, last=(since + _DAY).date() if live else date.max):
            if day.cause != Cause.BEFORE_DAWN:
                dates[day.date].append(_past_advice(bunch.name, day))
    sent, alerts = AlertHistory(), []
    for _, advices in sorted(dates.items()):
        advice = advise_zone(zone, advices)
        assert advice.as_of
        time = advice.as_of + _DIP_AFTER_DAWN if advice.bunches[0].cause == Cause.DEEP_DIP else advice.as_of
        sent, news = raise_alerts(sent, advice, time)
        was_watched = since <= time and (live or time <= last_raised + _DAY)
        if not was_watched:
            alerts += news
    rows = (vars(alert) | {"position": position} for position, alert in enumerate(alerts))
    chains.replace_rows(session, PastAlertRow, [PastAlertRow.zone == zone], rows)


def alerts_between(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> list[StoredAlert]:
    past = select(PastAlertRow).where(PastAlertRow.time >= start, PastAlertRow.time < end)
    alerts = [StoredAlert(*_fields(row)) for row in snapshot.session.scalars(past)]
    alerts += [one for one in raised_alerts(snapshot, start=start, end=end) if one.kind != WEEKLY]
    return sorted(alerts, key=lambda alert: alert.time)


def raised_alerts(
    snapshot: Snapshot, after_id: int = 0, start: datetime = BEGINNING, end: datetime = END
) -> Iterator[StoredAlert]:
    """In the order in which they were raised."""
    raised = select(AlertRow).where(AlertRow.id > after_id, AlertRow.time >= start, AlertRow.time < end)
    for row in snapshot.session.scalars(raised.order_by(AlertRow.id)).all():
        near = row.time.date() - 2 * _DAY, row.time.date() + _DAY
        days = [day for one in snapshot.bunches if one.name == row.bunch for day in load_days(snapshot, one, *near)]
        days = [day for day in days if day.dawn < row.time + _DAY / 2]
        withdrawn = bool(days) and not any(supports(day, row.kind) for day in days)
        yield StoredAlert(*_fields(row), id=row.id, withdrawn=withdrawn)


def _fields(row: AlertRow | PastAlertRow) -> tuple[datetime, str, str, str, str | None]:
    return row.time, row.zone, row.kind, row.reason, row.bunch


def _past_advice(bunch: str, day: Day) -> BunchAdvice:
    return replace(BunchAdvice.of(bunch, day), blind="No photo of this day was usable." if day.min is None else "")
