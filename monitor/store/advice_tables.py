"""The facts around the advice: the diary, exclusions, problems, alerts and their delivery."""

import datetime as dt

from sqlalchemy.orm import Mapped, mapped_column

from monitor.store.subject_tables import PRESENT_ZONING, name_of
from monitor.store.tables import Base


class ZoneRow(Base):
    """What the grower has been told about a zone whose alerts the daemon raises."""

    __tablename__ = "zones"

    zone_id: Mapped[str] = mapped_column(primary_key=True)
    watched_since: Mapped[dt.datetime]  # by the daemon; earlier alerts are reconstructed and page nobody
    told: Mapped[str]  # an `AlertHistory`, as JSON
    snoozed_until: Mapped[dt.datetime | None]


class AlertRow(Base):
    """An alert that was raised as it happened, to be delivered."""

    __tablename__ = "alerts"
    __table_args__ = ({"sqlite_autoincrement": True},)  # cursors rely on an id never being used twice

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[dt.datetime]
    zone: Mapped[str]
    kind: Mapped[str]
    reason: Mapped[str]
    bunch: Mapped[str | None]


class CursorRow(Base):
    """The last row that an outside service has taken."""

    __tablename__ = "cursors"

    service: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]


class PendingAlertRow(Base):
    """An alert that a cursor has passed, and that its recipient has not taken yet."""

    __tablename__ = "pending_alerts"

    cursor: Mapped[str] = mapped_column(primary_key=True)
    alert_id: Mapped[int] = mapped_column(primary_key=True)
    since: Mapped[dt.datetime]
    tries: Mapped[int] = mapped_column(default=0)
    refusals: Mapped[int] = mapped_column(default=0)  # rounds in which it failed while another alert was taken
    failed_at: Mapped[dt.datetime | None]
    cause: Mapped[str] = mapped_column(default="")


class OutageRow(Base):
    """An outside service that failed the last time it was fed."""

    __tablename__ = "outages"

    service: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[dt.datetime]


class ProblemRow(Base):
    """Something that is wrong with the rig now."""

    __tablename__ = "problems"

    kind: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[str]
    since: Mapped[dt.datetime]
    lasted_s: Mapped[float | None]  # by the machine's uptime, for a problem whose age must not depend on the clock
    uptime_s: Mapped[float | None]  # when `lasted_s` was brought up to date


class NoteRow(Base):
    __tablename__ = "diary"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[dt.datetime]
    subject_id: Mapped[str | None] = mapped_column()  # a zone, camera or bunch; None for all of them
    zoning: Mapped[int] = mapped_column(default=PRESENT_ZONING)
    subject: Mapped[str | None] = name_of(subject_id)
    kind: Mapped[str]
    text: Mapped[str]
    minutes: Mapped[float | None]
    litres: Mapped[float | None]
    report: Mapped[str | None]  # on a controller's watering: its id or its time, or empty if it gave neither
    dry_kpa: Mapped[float | None]  # the threshold that the grower accepted
    dry_water_pct: Mapped[float | None]
    stem_mpa: Mapped[float | None]  # these three are the columns of `ByHand`
    leaf_mpa: Mapped[float | None]
    calliper_mm: Mapped[float | None]
    rig_mm: Mapped[float | None]  # the rig's width when the calliper's was entered, which a new scale must not change


class DiaryGapRow(Base):
    """A loss or a restore after which notes may be missing."""

    __tablename__ = "diary_gaps"

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[dt.datetime]
    checked_by: Mapped[int | None]  # the grower's note that the diary is whole again; removing it opens the gap again


class ExclusionRow(Base):
    """Something that the grower has left out. Removing the row undoes it.

    It is a period, or else a berry, a photo or a berry in one photo, and then `subject` is the camera.
    """

    __tablename__ = "exclusions"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    subject_id: Mapped[str | None] = mapped_column()
    zoning: Mapped[int] = mapped_column(default=PRESENT_ZONING)
    subject: Mapped[str | None] = name_of(subject_id)
    berry: Mapped[int | None]
    start: Mapped[dt.datetime | None]
    end: Mapped[dt.datetime | None]
    photo_id: Mapped[int | None]
    reason: Mapped[str | None]
