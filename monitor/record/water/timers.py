"""A zone's timer as it was set through time, and which of its waterings were that timer's shots."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby

from sqlalchemy import select

from monitor.config.advice import ZoneSettings
from monitor.irrigation.dose import LARGEST_STEP
from monitor.irrigation.timers import Timer, Timers
from monitor.readings import Note, NoteKind
from monitor.record.setup import Setup
from monitor.record.snapshot import Snapshot, once_per_snapshot
from monitor.record.water.notes import as_note, notes_of
from monitor.store.advice_tables import NoteRow
from monitor.store.tables import SetupRow

_RAN_BEFORE = timedelta(days=7)  # chosen: a timer is taken to have run so long before the grower described it
_SLIP_NOTICED_WITHIN = timedelta(days=1)  # chosen: a first description that is changed so soon may be a typing error


@dataclass(frozen=True)
class DayOfShots:
    """A timer's shots of one calendar day, added up."""

    time: datetime  # of the first
    minutes: float | None
    litres: float | None


def settings_of(snapshot: Snapshot, zone: str) -> ZoneSettings | None:
    """None for a bunch that no zone lists."""
    return next((one for one in snapshot.setup.zones if one.name == zone), None)


def timers_of(snapshot: Snapshot, zone: str) -> Timers:
    """The zone's timer through time. The rig's first settings also hold for photos from before them."""
    if (settings := settings_of(snapshot, zone)) is None:
        return Timers()
    setups, changes = _setups(snapshot), list[tuple[datetime, Timer | None]]()
    for since, setup in setups:
        same_name = [one for one in setup.zones if one.name == zone]
        same_bunches = [one for one in setup.zones if set(one.bunches) & set(settings.bunches)]
        zone_then = next(iter(same_name + same_bunches), None)
        timer = zone_then.timer.build() if zone_then and zone_then.timer else None
        if timer != (changes[-1][1] if changes else None):
            changes.append((since, timer))
    while changes and _began_with_a_slip(changes):
        del changes[0]
    periods = [(since.timestamp(), timer) for since, timer in changes]
    if changes:
        since, first = changes[0]
        if since == setups[0][0]:
            periods[0] = (-math.inf, first)
        elif first and not first.reports:
            first_day = snapshot.date_of(since - _RAN_BEFORE)
            periods[0] = (snapshot.midnight_of(first_day).timestamp(), first)
    return Timers(tuple(periods), takes_requests=settings.watering is not None)


def _began_with_a_slip(changes: list[tuple[datetime, Timer | None]]) -> bool:
    """Whether the first description was soon taken back, or changed by more than any advice would ask."""
    (since, first), *later = changes
    if first is None:
        return True
    if not later or later[0][0] - since > _SLIP_NOTICED_WITHIN:
        return False
    second = later[0][1]
    return second is None or not 1 / LARGEST_STEP <= second.daily_minutes / first.daily_minutes <= LARGEST_STEP


@once_per_snapshot
def routine_ids(snapshot: Snapshot, zone: str) -> set[int]:
    """The ids of the notes that are shots of the zone's timer."""
    rows = notes_of(snapshot, zone, NoteKind.WATERED)
    routine = timers_of(snapshot, zone).routine(map(as_note, rows), snapshot.timezone())
    return {row.id for row in rows if as_note(row) in routine} if routine else set()


def extra_waterings(snapshot: Snapshot, zone: str) -> list[NoteRow]:
    """The waterings that are no routine shots, and so may be an answer to thirst."""
    routine = routine_ids(snapshot, zone)
    return [note for note in notes_of(snapshot, zone, NoteKind.WATERED) if note.id not in routine]


def shots_of(snapshot: Snapshot, zone: str, start: datetime, end: datetime) -> list[Note]:
    """The timer's shots in the period: those it reported, or if it reports none, those it is set to give."""
    notes = runs_of(snapshot, zone)
    return timers_of(snapshot, zone).shots(notes, start.timestamp(), end.timestamp(), snapshot.timezone())


def runs_of(snapshot: Snapshot, zone: str) -> list[Note]:
    """Each time that the valve is known to have run, with or without water."""
    return [as_note(row) for kind in (NoteKind.WATERED, NoteKind.NO_FLOW) for row in notes_of(snapshot, zone, kind)]


def by_day(snapshot: Snapshot, shots: Iterable[Note]) -> Iterator[DayOfShots]:
    """Adds up each day's shots, which must be in time order."""
    timezone = snapshot.timezone()

    def date_of(shot: Note) -> date:
        return datetime.fromtimestamp(shot.time_s, timezone).date()

    for _, group in groupby(shots, date_of):
        own = list(group)
        minutes, litres = sum(shot.minutes or 0 for shot in own), sum(shot.litres or 0 for shot in own)
        yield DayOfShots(datetime.fromtimestamp(own[0].time_s, timezone), minutes or None, litres or None)


def diary_entries(snapshot: Snapshot) -> list[list[NoteRow]]:
    """The diary in time order. An entry is one note, or all the shots that one timer reported on one day."""
    routine = {number for zone in snapshot.zones for number in routine_ids(snapshot, zone)}
    entries: dict[object, list[NoteRow]] = {}
    for note in snapshot.notes:
        key = (note.subject_id, snapshot.date_of(note.time)) if note.id in routine else note.id
        entries.setdefault(key, []).append(note)
    return list(entries.values())


@once_per_snapshot
def _setups(snapshot: Snapshot) -> list[tuple[datetime, Setup]]:
    rows = snapshot.session.scalars(select(SetupRow).order_by(SetupRow.id))
    # Only settings with a timer are worth reading, and a rig may have had hundreds.
    return [(row.since, Setup.model_validate_json(row.setup) if '"timer"' in row.setup else Setup()) for row in rows]
