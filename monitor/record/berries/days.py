"""Derives each bunch's days from its curve, the diary and the settings."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete

from monitor.irrigation.day import Day
from monitor.irrigation.days import read_season, seasons_s
from monitor.irrigation.seasons import RIPE_AT_MOST_S
from monitor.readings import NEW_SEASON_AFTER_S, NoteKind
from monitor.record import chains
from monitor.record.berries.alerts import reconstruct_alerts
from monitor.record.berries.series import control_of, day_settings, load_series, readings_of, season_starts
from monitor.record.chains import Chain
from monitor.record.snapshot import Bunch, Snapshot, reading, writing
from monitor.record.water.sensors import probe_of
from monitor.store.database import Store
from monitor.store.record_tables import DayRow, PastAlertRow
from monitor.store.staleness import RecordPart
from monitor.store.tables import BEGINNING, END
from monitor.values import dump

_LOOK_BACK = timedelta(days=4)  # a new photo or note may still change the days just before it
_MAY_MOVE_SEASONS_FOR = timedelta(seconds=RIPE_AT_MOST_S + NEW_SEASON_AFTER_S)  # after a change
# These notes cannot move the start of a season.
_OF_THE_MOMENT = (
    NoteKind.WATERED,
    NoteKind.SPRAYED,
    NoteKind.THINNED,
    NoteKind.REPAIRED,
    NoteKind.OTHER,
    NoteKind.NO_FLOW,
    NoteKind.DIARY_CHECKED,
    NoteKind.PRESSURE,
    NoteKind.CALLIPER,
)


def bunches_to_read(snapshot: Snapshot) -> list[Bunch]:
    """Controls come first, as others are compared with their days."""
    return sorted(snapshot.bunches, key=lambda bunch: control_of(snapshot, bunch) is not None)


def read_bunch(store: Store, bunch: Bunch) -> None:
    """Derives each season that a change has touched, from its first day to its last."""
    if not (change := chains.find_change(store, Chain(RecordPart.DAYS, bunch.camera, bunch.name))):
        return
    with reading(store) as snapshot:
        spans = [span for mark in change.marks if (span := _span(snapshot, bunch, mark))]
        through = next((row["time"] for row in readings_of(snapshot, bunch, newest_first=True)), None)
        control = snapshot.setup.zone_of(bunch.name).reference
    if spans:
        _read_seasons(store, bunch, min(since for since, _ in spans), max(until for _, until in spans))
    with store.writing() as session:
        chains.finish(session, change, through, control)


def _span(snapshot: Snapshot, bunch: Bunch, mark: chains.StaleMark) -> tuple[datetime, datetime] | None:
    """The time in which a change may alter the bunch's days; None if it was about another bunch."""
    if mark.note_kind == NoteKind.CALIBRATED:  # a soil threshold holds for all days, and may be another zone's
        return BEGINNING, END
    if not snapshot.is_about(bunch, mark.subject_id, mark.zoning or 0):
        return None
    return mark.since, mark.until + (timedelta() if mark.note_kind in _OF_THE_MOMENT else _MAY_MOVE_SEASONS_FOR)


def _read_seasons(store: Store, bunch: Bunch, since: datetime, until: datetime) -> None:
    with reading(store) as snapshot:
        timezone = snapshot.timezone(bunch.camera)
        seasons = [
            (start_s, end_s)
            for start_s, end_s in seasons_s((start.timestamp() for start in season_starts(snapshot, bunch)), timezone)
            if start_s <= until.timestamp() and (since - _LOOK_BACK).timestamp() < end_s
        ]
        days = [day for season in seasons for day in _read_season(snapshot, bunch, *season)]
        start, end = _time(seasons[0][0]), _time(seasons[-1][1])
    with writing(store) as snapshot:
        session = snapshot.session
        chains.require_own_record(session)
        within = (
            DayRow.camera == bunch.camera,
            DayRow.bunch == bunch.name,
            DayRow.date >= start.astimezone(timezone).date(),
            DayRow.date < end.astimezone(timezone).date(),
        )
        rows = (bunch.key | {"date": day.date, "day": dump(day)} for day in days)
        changed = chains.replace_rows(session, DayRow, within, rows) or since == BEGINNING
        if changed and not _is_watched_by(snapshot, bunch, since - _LOOK_BACK):
            reconstruct_alerts(snapshot, snapshot.zone_of(bunch))


def _read_season(snapshot: Snapshot, bunch: Bunch, start_s: float, end_s: float) -> Iterator[Day]:
    first = next(readings_of(snapshot, bunch, _time(start_s), _time(end_s)), None)
    if first is None:
        return
    span = first["time"] - _LOOK_BACK, _time(end_s)
    series, probe = load_series(snapshot, bunch, *span), probe_of(snapshot, bunch, *span)
    for step in read_season(series, day_settings(snapshot, bunch), probe, start_s, end_s):
        yield step.day


def drop_vanished(store: Store) -> None:
    """Deletes the days and past alerts of bunches and zones that the record no longer has."""
    with reading(store) as snapshot:
        cameras = snapshot.distinct(DayRow.camera)
        known = {Bunch(camera, name) for camera in cameras for name in snapshot.distinct(DayRow.bunch, camera=camera)}
        bunches = known - set(snapshot.bunches)
        zones = set(snapshot.distinct(PastAlertRow.zone)) - snapshot.zones.keys()
    if bunches or zones:
        with writing(store) as snapshot:
            for bunch in bunches:
                snapshot.session.execute(delete(DayRow).filter_by(**bunch.key))
                chains.drop(snapshot.session, Chain(RecordPart.DAYS, bunch.camera, bunch.name))
            for zone in zones | set(map(snapshot.zone_of, bunches)):
                reconstruct_alerts(snapshot, zone)


def _is_watched_by(snapshot: Snapshot, bunch: Bunch, time: datetime) -> bool:
    """Whether the daemon watched the bunch by then. Later alerts are raised as they happen, and not reconstructed."""
    watched = snapshot.watched(snapshot.zone_of(bunch))
    return watched is not None and watched.watched_since < time and bunch in snapshot.live_bunches


def _time(time_s: float) -> datetime:
    return datetime.fromtimestamp(min(max(time_s, BEGINNING.timestamp()), END.timestamp()), UTC)
