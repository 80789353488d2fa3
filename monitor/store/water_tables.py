"""The facts of the air and the soil, and of what a controller was asked to do."""

import datetime as dt

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped, mapped_column

from monitor.store.subject_tables import PRESENT_ZONING, name_of
from monitor.store.tables import Base

EVERY_ZONE = ""


class SensorRow(Base):
    """A zone's air and soil at one time, as they were read, believable or not."""

    __tablename__ = "sensors"
    __table_args__ = (
        Index("ix_sensors_soil", "zone_id", sqlite_where=text("soil_kpa IS NOT NULL OR soil_water_pct IS NOT NULL")),
    )

    zone_id: Mapped[str] = mapped_column(primary_key=True)  # or that of a bunch or camera, or `EVERY_ZONE`
    time: Mapped[dt.datetime] = mapped_column(primary_key=True)
    temperature_c: Mapped[float | None]
    humidity_pct: Mapped[float | None]
    soil_water_pct: Mapped[float | None]
    soil_kpa: Mapped[float | None]  # suction. It is negative only where the probe gave the wrong sign
    # A live probe's reading with its own sign, by which the next ones are judged. Without `soil_kpa` it has no unit.
    sent_kpa: Mapped[float | None]


class RequestRow(Base):
    """A request for water. The key is what keeps a zone to one a day."""

    __tablename__ = "requests"

    zone_id: Mapped[str] = mapped_column(primary_key=True)
    zoning: Mapped[int] = mapped_column(default=PRESENT_ZONING)
    zone: Mapped[str] = name_of(zone_id)
    date: Mapped[dt.date] = mapped_column(primary_key=True)
    id: Mapped[str]
    dawn: Mapped[dt.datetime]
    minutes: Mapped[float]
    issued: Mapped[dt.datetime]
    expires: Mapped[dt.datetime]
    sent: Mapped[dt.datetime | None]
    sent_to: Mapped[str | None]  # the zone's name at that time, which is in the topic
    answered: Mapped[dt.datetime | None]
