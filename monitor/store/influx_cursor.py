"""Which days are waiting for InfluxDB, and what it holds of the others."""

import json
import zlib
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from monitor.store.database import Store, read_value
from monitor.store.influx_tables import ChangeRow, InfluxDayRow, InfluxLinkRow

Tags = tuple[tuple[str, str], ...]  # sorted


class PointKey(NamedTuple):
    """What identifies a point. Writing to it again replaces the fields that are written, and leaves the others."""

    measurement: str
    time_ns: int
    tags: Tags


# What the server holds of one day: the CRC of each point's line if that is known, and the names of its fields.
HeldPoints = dict[PointKey, tuple[int | None, frozenset[str]]]


def name_rig(store: Store, rig: str) -> None:
    """Gives the rig its id for InfluxDB, unless it has one."""
    with store.writing() as session:
        session.add(session.get(InfluxLinkRow, 1) or InfluxLinkRow(id=1, rig=rig, destination="", context=""))


def last_rig_in(folder: Path) -> str | None:
    """The rig's id, for when the store cannot be opened."""
    return read_value(folder, "SELECT rig FROM influx_link")


def open_link(store: Store, destination: str, context: str, *, retry_rejected: bool) -> None:
    """Makes every day wait again if the server, or the `context` that shapes all points, is another than last time."""
    with store.writing() as session:
        link = session.get_one(InfluxLinkRow, 1)  # made when the rig signed in
        if destination != link.destination:
            resend_all_days(session)
        elif context != link.context:
            session.execute(update(InfluxDayRow).values(revision=None))
        elif retry_rejected:
            session.execute(update(InfluxDayRow).where(InfluxDayRow.rejected > 0).values(revision=None))
        link.destination, link.context = destination, context


def last_delivery(store: Store) -> datetime | None:
    with store.reading() as session:
        return session.scalar(select(InfluxLinkRow.delivered_at))


def note_delivery(store: Store, now: datetime, *, server_lost_points: bool) -> None:
    with store.writing() as session:
        session.execute(update(InfluxLinkRow).values(delivered_at=now))
        if server_lost_points:
            resend_all_days(session)


def resend_all_days(session: Session) -> None:
    """Has every point sent again, as the server may not hold what it was sent."""
    session.execute(update(InfluxDayRow).values(revision=None, doubted=True))


def waiting_days(store: Store) -> dict[date, int]:
    """The days that have changed since they were sent, with their revisions. The newest come first."""
    days = select(ChangeRow.day, ChangeRow.revision).outerjoin(InfluxDayRow, InfluxDayRow.day == ChangeRow.day)
    behind = days.where(InfluxDayRow.revision.is_distinct_from(ChangeRow.revision)).order_by(ChangeRow.day.desc())
    with store.reading() as session:
        return {row.day: row.revision for row in session.execute(behind)}


def rejections(store: Store) -> tuple[int | None, date | None, str | None]:
    """How many points the server has rejected, and the day and reason of the latest."""
    totals = select(func.sum(InfluxDayRow.rejected), func.max(InfluxDayRow.day), InfluxDayRow.rejection)
    with store.reading() as session:
        count, day, reason = session.execute(totals.where(InfluxDayRow.rejected > 0)).one()
    return count, day, reason


def load_holding(store: Store, day: date) -> tuple[HeldPoints, bool]:
    """The day's points as they were last sent, and whether the server may hold something else."""
    with store.reading() as session:
        if (row := session.get(InfluxDayRow, day)) is None:
            return {}, True
    series, field_sets, points = json.loads(zlib.decompress(row.points))
    series = [(measurement, tuple(map(tuple, tags))) for measurement, tags in series]
    field_sets = list(map(frozenset, field_sets))
    held = {}
    for series_number, time_ns, fields_number, crc in points:
        measurement, tags = series[series_number]
        held[PointKey(measurement, time_ns, tags)] = (crc, field_sets[fields_number])
    return held, row.doubted


def save_holding(store: Store, day: date, holding: HeldPoints, revision: int | None, rejected: list[str]) -> None:
    """Stores the day's points as they were sent. Without a revision, the day is doubted and still waits."""
    # Many points share their series and their fields' names, so those are stored once and given by number.
    series: dict[tuple[str, Tags], int] = {}
    field_sets: dict[frozenset[str], int] = {}
    points = []
    for key, (crc, fields) in holding.items():
        series_number = series.setdefault((key.measurement, key.tags), len(series))
        fields_number = field_sets.setdefault(fields, len(field_sets))
        points.append((series_number, key.time_ns, fields_number, crc))
    packed = zlib.compress(json.dumps([list(series), list(map(sorted, field_sets)), points]).encode())
    refusals = {"rejected": len(rejected), "rejection": next(iter(rejected), None)}
    with store.writing() as session:
        session.merge(InfluxDayRow(day=day, revision=revision, doubted=revision is None, points=packed, **refusals))
