"""A bunch's curve and days, as every outlet and the daily rule read them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Integer, cast, func, select

from monitor.irrigation.day import Day
from monitor.irrigation.days import as_control
from monitor.irrigation.seasons import season_starts_s
from monitor.irrigation.settings import Settings, camera_settings
from monitor.measure.berries import OK
from monitor.readings import Floats, Note, Readings, Series
from monitor.record.snapshot import EXCLUDED, Bunch, Snapshot
from monitor.record.water.notes import as_note
from monitor.record.water.sensors import air_of
from monitor.record.water.timers import timers_of
from monitor.store.record_tables import BunchRow, DayRow
from monitor.store.tables import BEGINNING, END
from monitor.values import load

Row = dict[str, Any]
_FOGGED = "fogged"


def readings(snapshot: Snapshot, *conditions: ColumnElement[bool], newest_first: bool = False) -> Iterator[Row]:
    """Rows of `BunchRow`, with the grower's exclusions in their `quality`."""
    order = (BunchRow.time.desc(),) if newest_first else (BunchRow.time, BunchRow.camera, BunchRow.bunch)
    with snapshot.streaming(select(BunchRow.__table__).where(*conditions).order_by(*order)) as rows:
        for row in map(dict, rows.mappings()):
            excluded = snapshot.is_excluded(Bunch(row["camera"], row["bunch"]), row["time"])
            yield row | {"quality": EXCLUDED} if excluded else row


def readings_of(
    snapshot: Snapshot, bunch: Bunch, start: datetime = BEGINNING, end: datetime = END, *, newest_first: bool = False
) -> Iterator[Row]:
    own = (BunchRow.camera == bunch.camera, BunchRow.bunch == bunch.name, BunchRow.time >= start, BunchRow.time < end)
    return readings(snapshot, *own, newest_first=newest_first)


def day_settings(snapshot: Snapshot, bunch: Bunch) -> Settings:
    zone = snapshot.setup.zone_of(bunch.name)
    settings = camera_settings(snapshot.timezone(bunch.camera), snapshot.setup.site.position)
    settings = replace(settings, plan=tuple(part.build() for part in zone.plan), timers=timers_of(snapshot, zone.name))
    return replace(settings, lasts_days=zone.watering.lasts_days) if zone.watering else settings


def control_of(snapshot: Snapshot, bunch: Bunch) -> Bunch | None:
    """The well-watered bunch that it is compared with."""
    name = snapshot.setup.zone_of(bunch.name).reference
    return next((one for one in (*sorted(snapshot.live_bunches), *snapshot.bunches) if one.name == name), None)


def season_starts(snapshot: Snapshot, *bunches: Bunch) -> list[datetime]:
    """When each season begins, oldest first. Several bunches count as one, with the notes that they all share."""
    first, last = (cast(func.strftime("%s", end(BunchRow.time)), Integer) for end in (func.min, func.max))
    of_each_day = (
        select(first, last).select_from(BunchRow).where(BunchRow.quality == OK).group_by(func.date(BunchRow.time))
    )
    days = [tuple(row) for bunch in bunches for row in snapshot.session.execute(of_each_day.filter_by(**bunch.key))]
    notes = set.intersection(*(set(_notes(snapshot, bunch)) for bunch in bunches))
    return [datetime.fromtimestamp(start_s, UTC) for start_s in season_starts_s(np.unique(days), notes)]


def load_series(snapshot: Snapshot, bunch: Bunch, since: datetime = BEGINNING, end: datetime = END) -> Series:
    rows = list(readings_of(snapshot, bunch, since, end))
    times_s, quality = _seconds(rows), np.array([row["quality"] for row in rows], str)
    used = (quality == OK) & np.isfinite(_column(rows, "index_pct"))

    def usable(name: str) -> Readings:
        return Readings.tidy(times_s[used], _column(rows, name)[used])

    (humidity_pct, vpd_kpa), control = air_of(snapshot, bunch, since, end), control_of(snapshot, bunch)
    return Series(
        sizes=usable("index_pct"),
        noise=usable("noise_pct"),
        flagged_s=times_s[~used],
        fogged_s=times_s[quality == _FOGGED],
        breaks_s=times_s[1:][np.diff(_column(rows, "segment")) != 0],
        coloured=usable("coloured"),
        humidity_pct=humidity_pct,
        vpd_kpa=vpd_kpa,
        spacing_pct=usable("spacing_pct"),
        blur_px=usable("blur_px"),
        light_change=usable("light_change"),
        control=as_control(load_days(snapshot, control, since.date(), end.date())) if control else None,
        notes=_notes(snapshot, bunch),
    )


def load_days(snapshot: Snapshot, bunch: Bunch, first: date = date.min, last: date = date.max) -> list[Day]:
    rows = select(DayRow.day).filter_by(**bunch.key).where(DayRow.date.between(first, last)).order_by(DayRow.date)
    return [load(Day, text) for text in snapshot.session.scalars(rows)]


def latest_days(snapshot: Snapshot, bunch: Bunch, count: int) -> Iterator[Day]:
    """Newest first."""
    rows = select(DayRow.day).filter_by(**bunch.key).order_by(DayRow.date.desc()).limit(count)
    return (load(Day, text) for text in snapshot.session.scalars(rows).all())


def _notes(snapshot: Snapshot, bunch: Bunch) -> tuple[Note, ...]:
    return tuple(map(as_note, snapshot.notes_for(bunch)))


def _seconds(rows: Sequence[Row]) -> Floats:
    return np.array([row["time"].timestamp() for row in rows], float)


def _column(rows: Sequence[Row], name: str) -> Floats:
    """None becomes NaN."""
    return np.array([row[name] for row in rows], float)
