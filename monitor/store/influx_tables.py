"""The cursor from which InfluxDB is fed. Every change here needs a revision in `migrations/`."""

import datetime as dt

from sqlalchemy.orm import Mapped, mapped_column

from monitor.store.tables import Base


class ChangeRow(Base):
    """How often the rows of one UTC day have changed. Only triggers write here: see `triggers.py`."""

    __tablename__ = "changes"

    day: Mapped[dt.date] = mapped_column(primary_key=True)
    revision: Mapped[int]


class InfluxDayRow(Base):
    """What InfluxDB holds of one UTC day."""

    __tablename__ = "influx_days"

    day: Mapped[dt.date] = mapped_column(primary_key=True)
    revision: Mapped[int | None]  # the `ChangeRow.revision` that was delivered; None if the day must be looked at again
    doubted: Mapped[bool]  # the server may not hold what `points` says
    rejected: Mapped[int] = mapped_column(default=0)
    rejection: Mapped[str | None]  # in the server's words
    points: Mapped[bytes]  # a packed `HeldPoints`


class InfluxLinkRow(Base):
    """The one row that says who this rig is to InfluxDB."""

    __tablename__ = "influx_link"

    id: Mapped[int] = mapped_column(primary_key=True)
    rig: Mapped[str]  # the rig's id. It tags every point, since two rigs may share every other name
    destination: Mapped[str]
    context: Mapped[str]  # a digest of what shapes the points of every day, such as the site's name
    delivered_at: Mapped[dt.datetime | None]  # of the last `delivery` point; a server without it has lost data
