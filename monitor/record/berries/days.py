"""Derives each bunch's days from its curve, the diary and the settings."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete

from monitor.irrigation.causes import WellDays, weigh_day
from monitor.irrigation.days import Day, read_season, seasons_s
from monitor.irrigation.seasons import RIPE_AT_MOST_S
from monitor.readings import NoteKind
from monitor.record import chains
from monitor.record.berries.alerts import reconstruct_alerts
from monitor.record.berries.series import control_of, day_settings, load_series, readings_of, season_starts
from monitor.record.snapshot import Bunch, Snapshot, reading, writing
from monitor.record.water.sensors import probe_of, soil_source, threshold_of
from monitor.store.database import Store
from monitor.store.record_tables import DayRow, PastAlertRow
from monitor.store.tables import BEGINNING, END
from monitor.values import dump

_LOOK_BACK = timedelta(days=4)  # a new photo or note may still change the days just before it
_NOTES_REACH = timedelta(seconds=RIPE_AT_MOST_S)  # so long after a note it may begin a season
# These say nothing of the season, so they do not reach on.
_OF_THE_MOMENT = (
    NoteKind.WATERED,
    NoteKind.SPRAYED,
    NoteKind.THINNED,
    NoteKind.REPAIRED,
    NoteKind.OTHER,
    NoteKind.NO_FLOW,
    NoteKind.DIARY_CHECKED,
)


def bunches_to_read(snapshot: Snapshot) -> list[Bunch]:
    """Controls come first, as others are compared with their days."""
    return sorted(snapshot.bunches, key=lambda bunch: control_of(snapshot, bunch) is not None)


def read_bunch(store: Store, bunch: Bunch) -> None:
    """Derives each season that a change has touched, from its first day to its last."""
    with reading(store) as snapshot:
        basis = _basis(snapshot, bunch)
        if not (change := chains.find_change(snapshot.session, chains.of_days(bunch.camera, bunch.name), basis)):
            return
        timezone = snapshot.timezone(bunch.camera)
        seasons = [
            (start_s, end_s)
            for start_s, end_s in seasons_s((start.timestamp() for start in season_starts(snapshot, bunch)), timezone)
            if start_s <= change.until.timestamp() and (change.since - _LOOK_BACK).timestamp() < end_s
        ]
        days = [day for season in seasons for day in _read_season(snapshot, bunch, *season)]
        start, end = _time(seasons[0][0]), _time(seasons[-1][1])
        through = next((row["time"] for row in readings_of(snapshot, bunch, newest_first=True)), None)
    with writing(store) as snapshot:
        session = snapshot.session
        within = (
            DayRow.camera == bunch.camera,
            DayRow.bunch == bunch.name,
            DayRow.date >= start.astimezone(timezone).date(),
            DayRow.date < end.astimezone(timezone).date(),
        )
        rows = (bunch.key | {"date": day.date, "day": dump(day)} for day in days)
        changed = chains.replace_rows(session, DayRow, within, rows) or change.since == BEGINNING
        for other in snapshot.bunches:
            if changed and control_of(snapshot, other) == bunch:
                chains.mark_stale(session, chains.of_days(other.camera, other.name), change.since)
        if changed and not _is_watched_by(snapshot, bunch, change.since - _LOOK_BACK):
            reconstruct_alerts(snapshot, snapshot.zone_of(bunch))
        chains.finish(session, change, basis, through)


def _read_season(snapshot: Snapshot, bunch: Bunch, start_s: float, end_s: float) -> Iterator[Day]:
    first = next(readings_of(snapshot, bunch, _time(start_s), _time(end_s)), None)
    if first is None:
        return
    span = first["time"] - _LOOK_BACK, _time(end_s)
    series, probe, well = load_series(snapshot, bunch, *span), probe_of(snapshot, bunch, *span), WellDays()
    for step in read_season(series, day_settings(snapshot, bunch), start_s, end_s):
        well, day = weigh_day(well, step.day, series, probe)
        yield day


def drop_vanished(store: Store) -> None:
    """The days and past alerts of bunches and zones that the record no longer has."""
    with reading(store) as snapshot:
        cameras = snapshot.distinct(DayRow.camera)
        known = {Bunch(camera, name) for camera in cameras for name in snapshot.distinct(DayRow.bunch, camera=camera)}
        bunches, zones = (
            known - set(snapshot.bunches),
            set(snapshot.distinct(PastAlertRow.zone)) - snapshot.zones.keys(),
        )
    if bunches or zones:
        with writing(store) as snapshot:
            for bunch in bunches:
                snapshot.session.execute(delete(DayRow).filter_by(**bunch.key))
                chains.drop(snapshot.session, chains.of_days(bunch.camera, bunch.name))
            for zone in zones | set(map(snapshot.zone_of, bunches)):
                reconstruct_alerts(snapshot, zone)


def _basis(snapshot: Snapshot, bunch: Bunch) -> chains.Basis:
    zone = snapshot.zones[snapshot.zone_of(bunch)], snapshot.zone_of(bunch), bunch in snapshot.live_bunches
    basis = {f"{day_settings(snapshot, bunch)} in {zone} beside {control_of(snapshot, bunch)}": chains.ALWAYS}
    basis[f"soil of {soil_source(snapshot, bunch)} dry at {threshold_of(snapshot, bunch)!r}"] = chains.ALWAYS
    for note in snapshot.notes_for(bunch):
        reach = timedelta() if note.kind in _OF_THE_MOMENT else _NOTES_REACH
        basis[f"{note.id} {note.kind} at {note.time}"] = note.time, note.time + reach
    return basis | {f"without {start} to {end}": (start, end) for start, end in snapshot.excluded_periods(bunch)}


def _is_watched_by(snapshot: Snapshot, bunch: Bunch, time: datetime) -> bool:
    """Then the alerts of later days are raised as they happen, and the reconstructed ones stay as they are."""
    watched = snapshot.watched(snapshot.zone_of(bunch))
    return watched is not None and watched.watched_since < time and bunch in snapshot.live_bunches


def _time(time_s: float) -> datetime:
    return datetime.fromtimestamp(min(max(time_s, BEGINNING.timestamp()), END.timestamp()), UTC)
