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
    """Writing to the same key again replaces the fields that are written, and leaves the others."""

    measurement: str
    time_ns: int
    tags: Tags


# What the server holds of one day: the CRC of each point's line if that is known, and the names of its fields.
HeldPoints = dict[PointKey, tuple[int | None, frozenset[str]]]


def name_rig(store: Store, rig: str) -> None:
    """Unless it has a name."""
    with store.writing() as session:
        session.add(session.get(InfluxLinkRow, 1) or InfluxLinkRow(id=1, rig=rig, destination="", context=""))


def last_rig_in(folder: Path) -> str | None:
    """For when the store cannot be opened."""
    return read_value(folder, "SELECT rig FROM influx_link")


def open_link(store: Store, destination: str, context: str, *, retry_rejected: bool) -> None:
    """Makes every day wait again if the server, or the `context` that shapes all points, is another than last time."""
    with store.writing() as session:
        link = session.get_one(InfluxLinkRow, 1)  # made when the rig signed in
        if destination != link.destination:
            doubt_days(session)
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
            doubt_days(session)


def doubt_days(session: Session) -> None:
    """Every point is sent again."""
    session.execute(update(InfluxDayRow).values(revision=None, doubted=True))


def waiting_days(store: Store) -> dict[date, int]:
    """With their revisions. Newest first, as those are the ones that somebody is looking at."""
    days = select(ChangeRow.day, ChangeRow.revision).outerjoin(InfluxDayRow, InfluxDayRow.day == ChangeRow.day)
    behind = days.where(InfluxDayRow.revision.is_distinct_from(ChangeRow.revision)).order_by(ChangeRow.day.desc())
    with store.reading() as session:
        return {row.day: row.revision for row in session.execute(behind)}


def rejections(store: Store) -> tuple[int | None, date | None, str | None]:
    """How many points, and the day and reason of the latest."""
    totals = select(func.sum(InfluxDayRow.rejected), func.max(InfluxDayRow.day), InfluxDayRow.rejection)
    with store.reading() as session:
        count, day, reason = session.execute(totals.where(InfluxDayRow.rejected > 0)).one()
    return count, day, reason


def load_holding(store: Store, day: date) -> tuple[HeldPoints, bool]:
    """And whether the server may hold something else."""
    with store.reading() as session:
        if (row := session.get(InfluxDayRow, day)) is None:
            return {}, True
    series, shapes, points = json.loads(zlib.decompress(row.points))
    series, shapes = [(name, tuple(map(tuple, tags))) for name, tags in series], list(map(frozenset, shapes))
    return {PointKey(series[n][0], ns, series[n][1]): (crc, shapes[shape]) for n, ns, shape, crc in points}, row.doubted


def save_holding(store: Store, day: date, holding: HeldPoints, revision: int | None, rejected: list[str]) -> None:
    """Without a revision, the day is doubted and still waits."""
    series: dict[tuple[str, Tags], int] = {}
    shapes: dict[frozenset[str], int] = {}
    points = [
        (series.setdefault((name, tags), len(series)), ns, shapes.setdefault(fields, len(shapes)), crc)
        for (name, ns, tags), (crc, fields) in holding.items()
    ]
    packed = zlib.compress(json.dumps([list(series), list(map(sorted, shapes)), points]).encode())
    refusals = {"rejected": len(rejected), "rejection": next(iter(rejected), None)}
    with store.writing() as session:
        session.merge(InfluxDayRow(day=day, revision=revision, doubted=revision is None, points=packed, **refusals))
