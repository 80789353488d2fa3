"""The facts about photos, and the settings. Every change to a table of facts needs a revision in `migrations/`."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, Index, MetaData, TypeDecorator, UniqueConstraint, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

# Every stored time lies between these.
BEGINNING = datetime(1900, 1, 1, tzinfo=UTC)
END = datetime(2200, 1, 1, tzinfo=UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """An aware time, kept as UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        if value.tzinfo is None:
            raise ValueError(f"{value} has no time zone")
        return value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    # SQLite can only alter a constraint that has a name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {datetime: UtcDateTime, dict[str, Any]: JSON}


class ClockState(StrEnum):
    SET = "set"
    UNSET = "unset"
    UNKNOWN = "unknown"  # the machine cannot tell


class PhotoRow(Base):
    """One photo. The row outlives the file."""

    __tablename__ = "photos"
    __table_args__ = (
        UniqueConstraint("camera", "time", "sha256"),
        Index(None, "camera", "sha256"),
        Index("ix_photos_unmeasured", "camera", sqlite_where=text("model IS NULL")),
        Index(None, "time"),
        {"sqlite_autoincrement": True},  # an address or a cached picture must never come to mean another photo
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    camera: Mapped[str]
    time: Mapped[datetime]
    name: Mapped[str]  # the file name that the user knows it by
    sha256: Mapped[str]
    path: Mapped[str | None]  # inside the archive; None once the file is gone
    size_bytes: Mapped[int] = mapped_column(default=0)
    lamp_on: Mapped[bool | None]
    camera_metadata: Mapped[dict[str, Any]] = mapped_column(default=dict)
    clock: Mapped[str | None]  # the `ClockState` of the rig, if its clock gave the time
    timezone: Mapped[str | None]  # in which the time was read, if the file stated no offset

    # Read from the pixels; None until then. With the berries, enough to make the series again without the file.
    model: Mapped[str | None]
    measured_quality: Mapped[str | None]
    cues: Mapped[str | None]
    former: Mapped[str | None]  # the previous model's measurement, on photos that bridge a change of model
    scale: Mapped[str | None]  # "ball" or "marker", if `cues` holds a sighting of one
    scale_mm: Mapped[float | None]  # the size that it was then said to have


IN_TIME_ORDER = (PhotoRow.time, PhotoRow.name, PhotoRow.sha256)


class BerryRow(Base):
    """One berry in one photo."""

    __tablename__ = "berries"

    photo_id: Mapped[int] = mapped_column(ForeignKey("photos.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # in the photo's `Berries`
    berry: Mapped[int | None]  # the number under which it was first shown, so that a new record keeps it
    x_px: Mapped[float]
    y_px: Mapped[float]
    major_px: Mapped[float]
    minor_px: Mapped[float]
    angle_deg: Mapped[float]
    area_sd_pct: Mapped[float | None]
    visible: Mapped[float]
    red: Mapped[int]
    green: Mapped[int]
    blue: Mapped[int]
    quality: Mapped[str]  # from this photo alone


class DaylightRow(Base):
    """A photo compared with a shot without the lamp, which is not kept. The fields are those of a `DaylightMap`."""

    __tablename__ = "daylight"

    photo_id: Mapped[int] = mapped_column(ForeignKey("photos.id", ondelete="CASCADE"), primary_key=True)
    width_px: Mapped[int]
    height_px: Mapped[int]
    cells_pct: Mapped[list[list[int | None]]] = mapped_column(JSON)
    is_exact: Mapped[bool]


class GapRow(Base):
    """A slot in which a camera gave no photo."""

    __tablename__ = "gaps"

    camera: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[datetime] = mapped_column(primary_key=True)
    reason: Mapped[str]
    minutes: Mapped[int | None]  # how long the slot was


class ReceiptRow(Base):
    """A file of a watched folder that has been taken."""

    __tablename__ = "receipts"

    camera: Mapped[str] = mapped_column(primary_key=True)
    receipt: Mapped[str] = mapped_column(primary_key=True)


class CameraRow(Base):
    __tablename__ = "cameras"

    camera: Mapped[str] = mapped_column(primary_key=True)
    timezone: Mapped[str | None]  # in which its days begin, unless the site has one


class SetupRow(Base):
    """The settings of the whole rig that bear on the record, from when they were first seen."""

    __tablename__ = "setups"

    id: Mapped[int] = mapped_column(primary_key=True)
    since: Mapped[datetime]
    setup: Mapped[str]  # a `Setup`, as JSON


class ViewSettingRow(Base):
    """A camera's regions or its scale, and the photos that they are for."""

    __tablename__ = "view_settings"

    id: Mapped[int] = mapped_column(primary_key=True)
    camera: Mapped[str]
    kind: Mapped[str]  # "regions" or "scale"
    value: Mapped[str]  # JSON
    after: Mapped[datetime]  # the time of the camera's newest photo when it was entered
    starts: Mapped[datetime | None]  # the start of the view that it is for; None until that is found
    settled: Mapped[bool]  # False while the next photo may yet show that it was meant for a new view
