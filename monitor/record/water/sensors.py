"""Stores readings of the air and the soil, and says which of them hold for a bunch."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import Any

import numpy as np
from sqlalchemy import bindparam, delete, exists, select
from sqlalchemy.dialects.sqlite import insert

from monitor import sensor_quality
from monitor.errors import InputError
from monitor.irrigation.soil import Probe, SoilLevel
from monitor.readings import NoteKind, Readings, vapour_pressure_deficit_kpa
from monitor.record.snapshot import Bunch, Snapshot, writing
from monitor.sensor_quality import AIR, FRESH_S, JUDGED_BY_S, OK, SOIL, Quantity, believed, preferring
from monitor.sensor_units import Sign, is_surely_kpa, suction_kpa
from monitor.store.database import Store
from monitor.store.subject_tables import Kind
from monitor.store.tables import BEGINNING, END
from monitor.store.water_tables import EVERY_ZONE as EVERY_ZONE
from monitor.store.water_tables import SensorRow

Row = dict[str, Any]
NO_UNIT = "no unit"
_JUDGED_BY = timedelta(seconds=JUDGED_BY_S)
# The advice asks these many times, and building a query takes longer than running it.
_OF_ZONE = SensorRow.zone_id == bindparam("zone_id")
_WITHIN = _OF_ZONE, SensorRow.time >= bindparam("start"), SensorRow.time < bindparam("end")
_ROWS = select(SensorRow.__table__).where(*_WITHIN).order_by(SensorRow.time)
_READINGS = _ROWS.with_only_columns(SensorRow.time, *(getattr(SensorRow, quantity) for quantity in Quantity))
_HAS_SOIL = select(exists().where(_OF_ZONE, SensorRow.soil_kpa.is_not(None) | SensorRow.soil_water_pct.is_not(None)))


def record_reading(
    store: Store, zone: str, time: datetime, values: Mapping[Quantity, float], sign: Sign | None, *, has_unit: bool
) -> None:
    """Stores a live reading. Suction has the sign that the probe gave it. One that may be in MPa or bar is not used."""
    with writing(store) as snapshot:
        zone_id, time = _live_zone_id(snapshot, zone), time.replace(microsecond=0)
        row: Row = {str(quantity): value for quantity, value in values.items()}
        if (sent_kpa := values.get(Quantity.SUCTION)) is not None:
            sent = np.array([*_sent_lately(snapshot, zone_id, time), sent_kpa])
            is_kpa = has_unit or is_surely_kpa(sent, was_in_doubt=is_unit_in_doubt(snapshot, zone_id, time))
            row |= {"sent_kpa": sent_kpa, "soil_kpa": float(suction_kpa(sent, sign)[-1]) if is_kpa else None}
        snapshot.session.merge(SensorRow(zone_id=zone_id, time=time, **row))


def repeat_reading(store: Store, zone: str, time: datetime, quantity: Quantity) -> None:
    """Stores the last reading again, unless it is stale. For a probe that is alive, and has sent no change."""
    with writing(store) as snapshot:
        zone_id, time = _live_zone_id(snapshot, zone), time.replace(microsecond=0)
        recent = as_read(snapshot, zone_id, time - timedelta(seconds=FRESH_S), time + timedelta(seconds=1))[quantity]
        if len(recent) and not is_unit_in_doubt(snapshot, zone_id, time):
            snapshot.session.merge(SensorRow(zone_id=zone_id, time=time, **{quantity.value: float(recent.values[-1])}))


def is_unit_in_doubt(snapshot: Snapshot, zone_id: str, at: datetime) -> bool:
    """Whether the last that a live probe sent was a suction which may be in MPa or bar."""
    of_soil = SensorRow.sent_kpa.is_not(None) | SensorRow.soil_water_pct.is_not(None)
    lately = SensorRow.zone_id == zone_id, SensorRow.time.between(at - _JUDGED_BY, at)
    newest_first = select(SensorRow.__table__).where(*lately, of_soil).order_by(SensorRow.time.desc())
    last = snapshot.session.execute(newest_first.limit(1)).first()
    return last is not None and last.sent_kpa is not None and last.soil_kpa is None


def _live_zone_id(snapshot: Snapshot, zone: str) -> str:
    """The zone may have been renamed since the daemon started."""
    if (zone_id := zone and snapshot.zone_id(zone)) is None:
        raise InputError(f"The stored settings have no zone named {zone}.")
    return zone_id


def _sent_lately(snapshot: Snapshot, zone_id: str, end: datetime) -> list[float]:
    """The suctions that the probe sent lately, with their own signs.

    They go back to before it last worked, so that no fault lasts long enough to pass for its usual sign.
    """
    sent = SensorRow.zone_id == zone_id, SensorRow.time < end, SensorRow.sent_kpa.is_not(None)
    working = select(SensorRow.time).where(*sent, SensorRow.soil_kpa >= 0).order_by(SensorRow.time.desc()).limit(1)
    start = (snapshot.session.scalar(working) or end) - _JUDGED_BY
    values = select(SensorRow.sent_kpa).where(*sent, SensorRow.time >= start).order_by(SensorRow.time)
    return [value for value in snapshot.session.scalars(values) if value is not None]


def store_readings(
    snapshot: Snapshot, zone_id: str, readings: Mapping[Quantity, Readings], *, undo: bool = False
) -> int:
    """Writes only what differs, and returns how many readings that is. With `undo` it takes these readings out."""
    session, count = snapshot.session, 0
    for quantity, new in readings.items():
        start, end = _time(new.times_s[0]), _time(new.times_s[-1] + 1)
        stored = as_read(snapshot, zone_id, start, end)[quantity]
        known = dict(zip(stored.times_s, stored.values, strict=True))
        rows: list[Row] = []
        for time_s, value in zip(new.times_s, new.values, strict=True):
            is_stored = known.get(time_s) == value
            if undo and is_stored:
                rows.append({"zone_id": zone_id, "time": _time(time_s), quantity.value: None})
            elif not undo and not is_stored:
                rows.append({"zone_id": zone_id, "time": _time(time_s), quantity.value: float(value)})
        if rows:
            adding = insert(SensorRow)
            replacing = adding.on_conflict_do_update(["zone_id", "time"], set_={quantity: adding.excluded[quantity]})
            session.connection().execute(replacing, rows)
        count += len(rows)
    if undo:
        session.execute(delete(SensorRow).filter_by(zone_id=zone_id, **dict.fromkeys(map(str, Quantity))))
    return count


def as_read(snapshot: Snapshot, zone_id: str, start: datetime, end: datetime) -> dict[Quantity, Readings]:
    rows = snapshot.session.execute(_READINGS, {"zone_id": zone_id, "start": start, "end": end})
    table = np.array([(time.timestamp(), *values) for time, *values in rows], float).reshape(-1, 1 + len(Quantity))
    return {
        quantity: Readings(table[:, 0], values)[np.isfinite(values)]
        for quantity, values in zip(Quantity, table[:, 1:].T, strict=True)
    }


def believed_readings(snapshot: Snapshot, zone_id: str, start: datetime, end: datetime) -> dict[Quantity, Readings]:
    read = as_read(snapshot, zone_id, start - _JUDGED_BY, end)
    return {quantity: believed(quantity, one).between(start.timestamp(), np.inf) for quantity, one in read.items()}


def air_of(snapshot: Snapshot, bunch: Bunch, start: datetime, end: datetime = END) -> tuple[Readings, Readings]:
    """Humidity and VPD. The house's sensor stands in while the zone's own gives nothing."""
    earlier = start - timedelta(days=1)  # what was read just before decides which sensor stands at the start
    sources = [believed_readings(snapshot, zone_id, earlier, end) for zone_id in _sources(snapshot, bunch)]
    humidity = reduce(preferring, (one[Quantity.HUMIDITY] for one in sources))
    vpd = reduce(preferring, (sensor_quality.vpd_kpa(*(one[quantity] for quantity in AIR)) for one in sources))
    return humidity.between(start.timestamp(), np.inf), vpd.between(start.timestamp(), np.inf)


def probe_of(snapshot: Snapshot, bunch: Bunch, start: datetime, end: datetime = END) -> Probe:
    read = believed_readings(snapshot, soil_source(snapshot, bunch), start, end)
    return Probe({quantity: read[quantity] for quantity in SOIL}, threshold_of(snapshot, bunch))


def soil_source(snapshot: Snapshot, bunch: Bunch) -> str:
    """The id under which the bunch's probe is stored. A threshold fits one probe, so no other stands in for it."""
    soil, sources = snapshot.setup.zone_of(bunch.name).soil, _sources(snapshot, bunch)
    if soil and soil.topic:
        return sources[0]
    return next((one for one in sources[:-1] if has_soil(snapshot, one)), EVERY_ZONE)


def has_soil(snapshot: Snapshot, zone_id: str) -> bool:
    return bool(snapshot.session.scalar(_HAS_SOIL, {"zone_id": zone_id}))


def threshold_of(snapshot: Snapshot, bunch: Bunch) -> SoilLevel | None:
    """The soil's dry threshold: the configured one, or else the last that the grower accepted for this probe."""
    sources = _sources(snapshot, bunch)
    accepted = [note for note in snapshot.notes if note.kind == NoteKind.CALIBRATED and note.subject_id in sources]
    if accepted and (probe := soil_source(snapshot, bunch)) != EVERY_ZONE:
        accepted = [note for note in accepted if note.subject_id in (sources[0], probe)]
    for given in (snapshot.setup.zone_of(bunch.name).soil, *reversed(accepted)):
        if given and given.dry_kpa:
            return SoilLevel(Quantity.SUCTION, abs(given.dry_kpa))
        if given and given.dry_water_pct:
            return SoilLevel(Quantity.SOIL_WATER, given.dry_water_pct)
    return None


def sensor_zones(snapshot: Snapshot) -> list[str]:
    """The ids under which readings are stored."""
    return sorted(snapshot.distinct(SensorRow.zone_id), key=lambda one: one and snapshot.subjects.name_of(one))


def sensor_rows(snapshot: Snapshot) -> Iterator[Row]:
    """Every reading as it was read. `quality` names those of a row that are not believed."""
    for zone_id in sensor_zones(snapshot):
        read, faults = as_read(snapshot, zone_id, BEGINNING, END), dict[float, list[str]]()
        for quantity, readings in read.items():
            qualities = sensor_quality.qualities(quantity, readings)
            for time_s, quality in zip(readings.times_s[qualities != OK], qualities[qualities != OK], strict=True):
                faults.setdefault(time_s, []).append(f"{quantity} {quality}")
        for row in _rows(snapshot, zone_id, BEGINNING, END):
            if row["sent_kpa"] is not None and row["soil_kpa"] is None:
                faults.setdefault(row["time"].timestamp(), []).append(f"{Quantity.SUCTION} {NO_UNIT}")
            yield row | {"quality": ", ".join(faults.get(row["time"].timestamp(), [OK]))}


def possible_rows(snapshot: Snapshot, start: datetime, end: datetime) -> Iterator[Row]:
    """The period's rows without the impossible readings. Stuck ones stay, as one reading alone cannot show that."""
    for zone_id in sensor_zones(snapshot):
        for row in _rows(snapshot, zone_id, start, end):
            kept = {
                one: row[one] for one in Quantity if row[one] is not None and sensor_quality.is_possible(one, row[one])
            }
            if kept:
                yield row | dict.fromkeys(Quantity) | kept


def climate(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Row]:
    """The air of the whole house."""
    return (row for row in _rows(snapshot, EVERY_ZONE, start, end) if row["vpd_kpa"] is not None)


def _rows(snapshot: Snapshot, zone_id: str, start: datetime, end: datetime) -> Iterator[Row]:
    zone = zone_id and snapshot.subjects.name_of(zone_id)
    for row in snapshot.session.execute(_ROWS, {"zone_id": zone_id, "start": start, "end": end}).mappings():
        known = all(row[one] is not None and sensor_quality.is_possible(one, row[one]) for one in AIR)
        vpd = vapour_pressure_deficit_kpa(row["temperature_c"], np.minimum(row["humidity_pct"], 100)) if known else None
        yield {**row, "zone": zone, "vpd_kpa": None if vpd is None else float(vpd)}


def _sources(snapshot: Snapshot, bunch: Bunch) -> list[str]:
    """The ids whose readings may serve the bunch, the best first. Its zones that no longer exist are among them."""
    subjects = snapshot.subjects
    bunch_id, in_use = subjects.id_of(Kind.BUNCH, bunch.name), subjects.present_zoning.values()
    former = [one for one in reversed(subjects.zones_of(bunch_id or "")) if one not in in_use]
    parents = subjects.by_id[bunch_id].drawn_from if bunch_id else []
    zone_id = subjects.present_zoning.get(bunch_id or "")
    camera_id = subjects.id_of(Kind.CAMERA, bunch.camera)
    return [*filter(None, (zone_id, *former, *parents, camera_id)), EVERY_ZONE]


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
