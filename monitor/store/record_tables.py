"""The tables that are derived from the facts. They have no migrations: other code drops them and derives them again."""

import datetime as dt

from sqlalchemy import Connection, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from monitor.store.code_version import code_version
from monitor.store.staleness import create_marking_triggers, drop_marking_triggers
from monitor.store.tables import Base
from monitor.store.triggers import count_changes

PREFIX = "record_"


class Derived(DeclarativeBase):
    metadata = MetaData(naming_convention=Base.metadata.naming_convention)
    type_annotation_map = Base.type_annotation_map


class DoubtRow(Derived):
    """A photo whose time is not believed."""

    __tablename__ = "record_doubts"

    photo_id: Mapped[int] = mapped_column(primary_key=True)
    camera: Mapped[str] = mapped_column(index=True)
    time: Mapped[dt.datetime]


class TrackedRow(Derived):
    """One photo, judged against those before it."""

    __tablename__ = "record_photos"
    __table_args__ = (Index(None, "camera", "time"), Index(None, "camera", "view_began"))

    photo_id: Mapped[int] = mapped_column(primary_key=True)
    camera: Mapped[str]
    time: Mapped[dt.datetime]
    quality: Mapped[str]
    reference: Mapped[str | None]
    mm_per_px: Mapped[float | None]  # by the scale that the photo was measured with
    view_began: Mapped[dt.datetime | None]  # on a photo that shows another view than the one before
    unrecognised: Mapped[bool]  # the next photo decides whether that view has come to stay
    berries: Mapped[str]  # JSON: each outline's bunch, quality and number


class BunchRow(Derived):
    """One bunch in one photo: a `BunchReading` and a `GaugeReading`."""

    __tablename__ = "record_bunches"
    __table_args__ = (Index(None, "camera", "bunch", "time"), Index(None, "camera", "time"))

    photo_id: Mapped[int] = mapped_column(primary_key=True)
    bunch: Mapped[str] = mapped_column(primary_key=True)
    camera: Mapped[str]
    time: Mapped[dt.datetime] = mapped_column(index=True)
    berries: Mapped[int]
    index_pct: Mapped[float | None]  # None when the photo is flagged
    noise_pct: Mapped[float | None]
    segment: Mapped[int]
    quality: Mapped[str]
    spacing_pct: Mapped[float | None]
    light_bias_pct: Mapped[float | None]
    correction_pct: Mapped[float | None]
    coloured: Mapped[float | None]
    blur_px: Mapped[float | None]
    light_change: Mapped[float | None]
    note: Mapped[str] = mapped_column(default="")
    width_px: Mapped[float | None]
    length_px: Mapped[float | None]
    volume_px3: Mapped[float | None]
    unscaled_pct: Mapped[float | None]


class NumberRow(Derived):
    """The number under which the grower knows one of the tracker's identities."""

    __tablename__ = "record_numbers"
    __table_args__ = (Index(None, "camera", "number"),)

    camera: Mapped[str] = mapped_column(primary_key=True)
    identity: Mapped[int] = mapped_column(primary_key=True)
    first_seen: Mapped[dt.datetime] = mapped_column(primary_key=True)  # under this number
    number: Mapped[int]


class DayRow(Derived):
    __tablename__ = "record_days"

    camera: Mapped[str] = mapped_column(primary_key=True)
    bunch: Mapped[str] = mapped_column(primary_key=True)
    date: Mapped[dt.date] = mapped_column(primary_key=True)
    day: Mapped[str]  # a `Day`, as JSON


class PastAlertRow(Derived):
    """An alert that would have been raised, had the rig been watching. It pages nobody."""

    __tablename__ = "record_alerts"

    zone: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[dt.datetime]
    kind: Mapped[str]
    reason: Mapped[str]
    bunch: Mapped[str | None]


class MarksRow(Derived):
    """The grower's marks of a bud photo, as read from its label file."""

    __tablename__ = "record_marks"

    photo_id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[dt.datetime]
    version: Mapped[str]  # of the file
    marks: Mapped[str | None]  # JSON: the fields of each `BudMark`; None if the file cannot be read


class VineCountRow(Derived):
    """A vine's count after an hour in which it was photographed."""

    __tablename__ = "record_vines"

    vine: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[dt.datetime] = mapped_column(primary_key=True)  # the hour's start
    buds: Mapped[int | None]
    views: Mapped[int]
    counted_views: Mapped[int]
    complete: Mapped[bool]  # every view has a current count
    note: Mapped[str]
    marked_views: Mapped[int] = mapped_column(default=0)  # whose count is the grower's
    keep: Mapped[int | None]
    to_prune: Mapped[int | None]


class ChainRow(Derived):
    """One part of the record for one camera, bunch or vine. Only a chain that has a row is marked as stale."""

    __tablename__ = "record_chains"
    __table_args__ = (UniqueConstraint("part", "name", "bunch"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    part: Mapped[str]
    name: Mapped[str]
    bunch: Mapped[str]
    through: Mapped[dt.datetime | None]  # the newest photo that it has read
    control: Mapped[str | None]  # the bunch whose days it has read


class StaleRow(Derived):
    """Something that a chain is derived from has changed, between these times. See `staleness.py`."""

    __tablename__ = "record_stale"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    chain_id: Mapped[int] = mapped_column(index=True)
    since: Mapped[dt.datetime]
    until: Mapped[dt.datetime]
    # A note or an excluded period marks every bunch, and these say which it was given for.
    subject_id: Mapped[str | None]
    zoning: Mapped[int | None]
    note_kind: Mapped[str | None]


class CheckpointRow(Derived):
    """The tracker's latest state in one week."""

    __tablename__ = "record_checkpoints"

    camera: Mapped[str] = mapped_column(primary_key=True)
    week: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[dt.datetime]
    state: Mapped[str]


def is_current(connection: Connection) -> bool:
    return bool(connection.exec_driver_sql("PRAGMA user_version").scalar() == code_version())


def empty_record(connection: Connection) -> None:
    """Replaces the record's tables with empty ones. The next update derives all of it again."""
    run = connection.exec_driver_sql
    drop_marking_triggers(connection)
    for table in run(f"SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '{PREFIX}*'").scalars().all():
        run(f'DROP TABLE "{table}"')
    Derived.metadata.create_all(connection)
    create_marking_triggers(connection)
    for row in (DoubtRow, TrackedRow, BunchRow, PastAlertRow, MarksRow, VineCountRow):
        count_changes(connection, row.__tablename__)
    count_changes(connection, DayRow.__tablename__, "json_extract({row}.day, '$.dawn')")
    run("UPDATE changes SET revision = revision + 1")
    run(f"PRAGMA user_version = {code_version()}")
