"""Stores readings of the air and the soil, and says which of them hold for a bunch."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.dialects.sqlite import insert

from monitor import sensor_quality
from monitor.irrigation.soil import Level, Probe
from monitor.readings import NoteKind, Readings, vapour_pressure_deficit_kpa
from monitor.record import chains
from monitor.record.snapshot import Bunch, Snapshot
from monitor.sensor_quality import AIR, JUDGED_BY_S, OK, SOIL, Quantity, believed, preferring
from monitor.store.database import Store
from monitor.store.tables import BEGINNING, END
from monitor.store.water_tables import EVERY_ZONE as EVERY_ZONE
from monitor.store.water_tables import SensorRow

Row = dict[str, Any]
_JUDGED_BY = timedelta(seconds=JUDGED_BY_S)


def record_reading(store: Store, zone: str, time: datetime, values: Mapping[str, float]) -> None:
    """Of a live sensor. The next photo has the open days read again."""
    with store.writing() as session:
        session.merge(SensorRow(zone=zone, time=time.replace(microsecond=0), **values))


def store_readings(snapshot: Snapshot, zone: str, readings: Mapping[Quantity, Readings], *, undo: bool = False) -> int:
    """Writes only what differs, and returns how many readings that is. With `undo` it takes these readings out."""
    session, count = snapshot.session, 0
    for quantity, new in readings.items():
        start, end = _time(new.times_s[0]), _time(new.times_s[-1] + 1)
        stored = as_read(snapshot, zone, start, end)[quantity]
        known = dict(zip(stored.times_s, stored.values, strict=True))
        rows = [
            {"zone": zone, "time": _time(time_s), quantity.value: None if undo else float(value)}
            for time_s, value in zip(new.times_s, new.values, strict=True)
            if (known.get(time_s) == value) == undo
        ]
        if rows:
            adding = insert(SensorRow)
            replacing = adding.on_conflict_do_update(["zone", "time"], set_={quantity: adding.excluded[quantity]})
            session.connection().execute(replacing, rows)
            for bunch in snapshot.bunches:
                chains.mark_stale(session, chains.of_days(bunch.camera, bunch.name), start)
        count += len(rows)
    if undo:
        session.execute(delete(SensorRow).filter_by(zone=zone, **dict.fromkeys(map(str, Quantity))))
    return count


def as_read(snapshot: Snapshot, zone: str, start: datetime, end: datetime) -> dict[Quantity, Readings]:
    columns = select(SensorRow.time, *(getattr(SensorRow, quantity) for quantity in Quantity))
    rows = snapshot.session.execute(columns.where(*_within(zone, start, end)).order_by(SensorRow.time))
    table = np.array([(time.timestamp(), *values) for time, *values in rows], float).reshape(-1, 1 + len(Quantity))
    return {
        quantity: Readings(table[:, 0], values)[np.isfinite(values)]
        for quantity, values in zip(Quantity, table[:, 1:].T, strict=True)
    }


def believed_readings(snapshot: Snapshot, zone: str, start: datetime, end: datetime) -> dict[Quantity, Readings]:
    read = as_read(snapshot, zone, start - _JUDGED_BY, end)
    return {quantity: believed(quantity, one).between(start.timestamp(), np.inf) for quantity, one in read.items()}


def air_of(snapshot: Snapshot, bunch: Bunch, start: datetime, end: datetime = END) -> tuple[Readings, Readings]:
    """Humidity and VPD. The house's sensor stands in while the zone's own gives nothing."""
    sources = [believed_readings(snapshot, zone, start - _JUDGED_BY, end) for zone in _sources(snapshot, bunch)]
    humidity = reduce(preferring, (one[Quantity.HUMIDITY] for one in sources))
    vpd = reduce(preferring, (sensor_quality.vpd_kpa(*(one[quantity] for quantity in AIR)) for one in sources))
    return humidity.between(start.timestamp(), np.inf), vpd.between(start.timestamp(), np.inf)


def probe_of(snapshot: Snapshot, bunch: Bunch, start: datetime, end: datetime = END) -> Probe:
    read = believed_readings(snapshot, soil_source(snapshot, bunch), start, end)
    return Probe({quantity: read[quantity] for quantity in SOIL}, threshold_of(snapshot, bunch))


def soil_source(snapshot: Snapshot, bunch: Bunch) -> str:
    """A threshold fits one probe, so no other ever stands in for a zone's own."""
    zone = snapshot.setup.zone_of(bunch.name)
    if zone.soil and zone.soil.topic:
        return zone.name
    return next((name for name in _sources(snapshot, bunch)[:-1] if has_soil(snapshot, name)), EVERY_ZONE)


def has_soil(snapshot: Snapshot, zone: str) -> bool:
    soil = SensorRow.soil_kpa.is_not(None) | SensorRow.soil_water_pct.is_not(None)
    return snapshot.session.scalar(select(SensorRow.time).filter_by(zone=zone).where(soil).limit(1)) is not None


def threshold_of(snapshot: Snapshot, bunch: Bunch) -> Level | None:
    """The configuration's, or else the last that the grower accepted."""
    accepted = [note for note in snapshot.notes_about(snapshot.names_of(bunch)) if note.kind == NoteKind.CALIBRATED]
    for given in (snapshot.setup.zone_of(bunch.name).soil, *reversed(accepted)):
        if given and given.dry_kpa:
            return Level(Quantity.SUCTION, abs(given.dry_kpa))
        if given and given.dry_water_pct:
            return Level(Quantity.SOIL_WATER, given.dry_water_pct)
    return None


def sensor_zones(snapshot: Snapshot) -> list[str]:
    """The names under which readings are stored."""
    return list(snapshot.distinct(SensorRow.zone))


def sensor_rows(snapshot: Snapshot) -> Iterator[Row]:
    """Every reading as it was read. `quality` names those of a row that are not believed."""
    for zone in sensor_zones(snapshot):
        read, faults = as_read(snapshot, zone, BEGINNING, END), dict[float, list[str]]()
        for quantity, readings in read.items():
            qualities = sensor_quality.qualities(quantity, readings)
            for time_s, quality in zip(readings.times_s[qualities != OK], qualities[qualities != OK], strict=True):
                faults.setdefault(time_s, []).append(f"{quantity} {quality}")
        for row in _rows(snapshot, zone, BEGINNING, END):
            yield row | {"quality": ", ".join(faults.get(row["time"].timestamp(), [OK]))}


def possible_rows(snapshot: Snapshot, start: datetime, end: datetime) -> Iterator[Row]:
    """Without the readings that are impossible. Unlike stuck ones, those are known by themselves."""
    for zone in sensor_zones(snapshot):
        for row in _rows(snapshot, zone, start, end):
            kept = {
                one: row[one] for one in Quantity if row[one] is not None and sensor_quality.is_possible(one, row[one])
            }
            if kept:
                yield row | dict.fromkeys(Quantity) | kept


def climate(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Row]:
    """The air of the whole house."""
    return (row for row in _rows(snapshot, EVERY_ZONE, start, end) if row["vpd_kpa"] is not None)


def _rows(snapshot: Snapshot, zone: str, start: datetime, end: datetime) -> Iterator[Row]:
    own = select(SensorRow.__table__).where(*_within(zone, start, end)).order_by(SensorRow.time)
    for row in snapshot.session.execute(own).mappings():
        known = all(row[one] is not None and sensor_quality.is_possible(one, row[one]) for one in AIR)
        vpd = vapour_pressure_deficit_kpa(row["temperature_c"], np.minimum(row["humidity_pct"], 100)) if known else None
        yield {**row, "vpd_kpa": None if vpd is None else float(vpd)}


def _within(zone: str, start: datetime, end: datetime) -> tuple[ColumnElement[bool], ...]:
    return SensorRow.zone == zone, SensorRow.time >= start, SensorRow.time < end


def _sources(snapshot: Snapshot, bunch: Bunch) -> list[str]:
    """A bunch that was a zone of its own keeps its readings when it joins another."""
    return list(dict.fromkeys([snapshot.zone_of(bunch), bunch.name, bunch.camera, EVERY_ZONE]))


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
