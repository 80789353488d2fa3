"""Derives each bunch's days from its curve, the diary and the settings."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import delete, select

from monitor.irrigation.causes import WellDays, weigh_day
from monitor.irrigation.dawns import Memory, midnight_s
from monitor.irrigation.days import read_day_by_day
from monitor.irrigation.settings import Settings
from monitor.readings import NEW_SEASON_AFTER_S, NoteKind
from monitor.record import chains
from monitor.record.berries.alerts import reconstruct_alerts
from monitor.record.berries.series import control_of, day_settings, load_series, readings_of
from monitor.record.snapshot import Bunch, Snapshot, reading, writing
from monitor.record.water.sensors import probe_of, soil_source, threshold_of
from monitor.store.advice_tables import ZoneRow
from monitor.store.database import Store
from monitor.store.record_tables import CheckpointRow, DayRow, PastAlertRow
from monitor.store.tables import BEGINNING, END
from monitor.values import dump, load

_OPEN_DAYS = 2  # today and yesterday, whose verdicts a new photo may still change
_LOOK_BACK = timedelta(days=4)
_REACHES = timedelta(days=45), timedelta(days=400)  # a change to the past mostly fades within the first
_NOTES_REACH = timedelta(seconds=NEW_SEASON_AFTER_S)  # a season's first day takes notes from before it
# These say nothing of the season, so they do not reach on.
_OF_THE_MOMENT = NoteKind.WATERED, NoteKind.SPRAYED, NoteKind.THINNED, NoteKind.REPAIRED, NoteKind.OTHER


@dataclass(frozen=True)
class _Place:
    date: date
    memory: Memory
    well: WellDays


def bunches_to_read(snapshot: Snapshot) -> list[Bunch]:
    """Controls come first, as others are compared with their days."""
    return sorted(snapshot.bunches, key=lambda bunch: control_of(snapshot, bunch) is not None)


def read_bunch(store: Store, bunch: Bunch) -> None:
    with reading(store) as snapshot:
        session, basis = snapshot.session, _basis(snapshot, bunch)
        if not (change := chains.find_change(session, chains.of_days(bunch.camera, bunch.name), basis)):
            return
        checkpoint = chains.checkpoint_before(session, change.chain, change.since - timedelta(days=1))
        start, since = (load(_Place, checkpoint.state), checkpoint.time) if checkpoint else (None, BEGINNING)
        through = next((row["time"] for row in readings_of(snapshot, bunch, newest_first=True)), None)
        ends = [change.until + reach for reach in _REACHES if through and through - change.until > reach]
        for end in (*ends, END):
            days, closed, until = _read(snapshot, bunch, change, start, since, end)
            if until < end - _LOOK_BACK:
                break
    with writing(store) as snapshot:
        session = snapshot.session
        within = (
            DayRow.camera == bunch.camera,
            DayRow.bunch == bunch.name,
            DayRow.date > (start.date if start else date.min),
            DayRow.date <= (max(days) if until < END else date.max),
        )
        rows = (bunch.key | {"date": day, "day": text} for day, text in days.items())
        changed = chains.replace_rows(session, DayRow, within, rows) or change.since == BEGINNING
        chains.save_checkpoints(session, change.chain, since, until, ((at, dump(one)) for at, one in closed))
        for other in snapshot.bunches:
            if control_of(snapshot, other) == bunch:
                chains.mark_stale(session, chains.of_days(other.camera, other.name), since)
        if changed and not _is_watched_by(snapshot, bunch, since - _LOOK_BACK):
            reconstruct_alerts(snapshot, snapshot.zone_of(bunch))
        chains.finish(session, change, basis, through)


def _read(
    snapshot: Snapshot, bunch: Bunch, change: chains.Change, start: _Place | None, since: datetime, end: datetime
) -> tuple[dict[date, str], Collection[tuple[datetime, _Place]], datetime]:
    """From the readings before `end`: the days, each week's last place, and the time after which all is as before."""
    series, settings = load_series(snapshot, bunch, since - _LOOK_BACK, end), day_settings(snapshot, bunch)
    probe, well = probe_of(snapshot, bunch, since - _LOOK_BACK, end), start.well if start else WellDays()
    days, closed, open_days = {}, {}, deque[_Place]()
    for step in read_day_by_day(series, settings, (start.date, start.memory) if start else None):
        well, day = weigh_day(well, step.day, series, probe)
        days[day.date] = dump(day)
        open_days.append(_Place(day.date, step.memory, well))
        if len(open_days) > _OPEN_DAYS:
            place = open_days.popleft()
            time = _end_of(place.date, settings)
            closed[chains.week_of(time)] = time, place
            if time - _LOOK_BACK > change.until and _is_as_before(snapshot, change.chain, time, place):
                return days, closed.values(), time
    return days, closed.values(), END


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
    for note in snapshot.notes_about(snapshot.names_of(bunch)):
        reach = timedelta() if note.kind in _OF_THE_MOMENT else _NOTES_REACH
        basis[f"{note.id} {note.kind} at {note.time}"] = note.time, note.time + reach
    return basis | {f"without {start} to {end}": (start, end) for start, end in snapshot.excluded_periods(bunch)}


def _is_watched_by(snapshot: Snapshot, bunch: Bunch, time: datetime) -> bool:
    """Then the alerts of later days are raised as they happen, and the reconstructed ones stay as they are."""
    watched = snapshot.session.get(ZoneRow, snapshot.zone_of(bunch))
    return watched is not None and watched.watched_since < time and bunch in snapshot.live_bunches


def _end_of(day: date, settings: Settings) -> datetime:
    return datetime.fromtimestamp(midnight_s(day + timedelta(1), settings.timezone), UTC)


def _is_as_before(snapshot: Snapshot, chain: str, time: datetime, place: _Place) -> bool:
    """Then so are all the days after it."""
    if chains.week_of(time) == chains.week_of(time + timedelta(days=1)):
        return False  # only a week's last day has a checkpoint
    state = snapshot.session.scalar(select(CheckpointRow.state).filter_by(chain=chain, time=time))
    return state is not None and state == dump(place)
