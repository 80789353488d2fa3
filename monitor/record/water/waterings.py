"""A zone's waterings and what came of them, the next amount, and the threshold that its berries propose."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from monitor.irrigation import waterings
from monitor.irrigation.days import Day
from monitor.irrigation.thresholds import Proposal, propose_threshold
from monitor.irrigation.verdict import Cause
from monitor.irrigation.waterings import Limits, Outcome, Suggestion, Watering
from monitor.irrigation.zones import BunchAdvice, urgency
from monitor.readings import NoteKind
from monitor.record.berries.series import Row, latest_days, load_days
from monitor.record.snapshot import Snapshot
from monitor.record.water.sensors import has_soil, soil_source, threshold_of
from monitor.store.advice_tables import NoteRow
from monitor.store.tables import BEGINNING, END

_LEARNED_FROM = timedelta(days=60)  # since a vine drinks more as it grows
_LASTS_AT_MOST = timedelta(days=60)
_PROPOSED_FROM = timedelta(days=300)  # before the last day on record: one season


def notes_of(snapshot: Snapshot, zone: str, kind: NoteKind) -> list[NoteRow]:
    """Those that were given for the zone, or for any bunch that it holds now."""
    zone_id, bunches = snapshot.zone_id(zone), snapshot.zones.get(zone, [])

    def is_for_zone(note: NoteRow) -> bool:
        for_a_bunch = (snapshot.is_about(bunch, note.subject_id, note.zoning) for bunch in bunches)
        return note.subject_id in (None, zone_id) or any(for_a_bunch)

    return [note for note in snapshot.notes if note.kind == kind and is_for_zone(note)]


def zone_days(snapshot: Snapshot, zone: str, first: date = date.min, last: date = date.max) -> list[Day]:
    """For each date, the day of the most urgent bunch."""
    dates = defaultdict(list)
    for bunch in snapshot.zones.get(zone, []):
        for day in load_days(snapshot, bunch, first, last):
            if day.cause != Cause.BEFORE_DAWN:
                dates[day.date].append(day)
    return [min(days, key=lambda day: urgency(BunchAdvice.of(zone, day))) for _, days in sorted(dates.items())]


def outcomes_of(snapshot: Snapshot, zone: str, start: datetime = BEGINNING, end: datetime = END) -> list[Outcome]:
    before, after = start - timedelta(days=2), end + _LASTS_AT_MOST
    notes = [note for note in notes_of(snapshot, zone, NoteKind.WATERED) if before <= note.time < after]
    if not any(start <= note.time < end for note in notes):
        return []
    days = zone_days(snapshot, zone, notes[0].time.date() - timedelta(days=2), after.date())
    found = waterings.outcomes([Watering(note.time, note.minutes, note.litres) for note in notes], days)
    return [one for one in found if start <= one.time < end]


def watering_rows(snapshot: Snapshot) -> Iterator[Row]:
    return (vars(one) | {"zone": zone} for zone in snapshot.zones for one in outcomes_of(snapshot, zone))


def next_amount(snapshot: Snapshot, zone: str, now: datetime) -> Suggestion | None:
    """For a zone whose record has ended, it is as of the last watering."""
    limits, given = None, next((one.watering for one in snapshot.setup.zones if one.name == zone), None)
    if given:
        least, most = given.min_minutes or given.minutes / 2, given.max_minutes or given.minutes
        limits = Limits(given.minutes, least, most, given.lasts_days)
    if snapshot.live_bunches.isdisjoint(snapshot.zones.get(zone, [])):
        now = max((note.time for note in notes_of(snapshot, zone, NoteKind.WATERED)), default=now)
    return waterings.suggest(outcomes_of(snapshot, zone, now - _LEARNED_FROM), limits)


def waterings_in_vain(snapshot: Snapshot, zone: str, now: datetime) -> list[Outcome]:
    since = now - _PROPOSED_FROM
    if not (past := outcomes_of(snapshot, zone, since)):
        return []
    notes = [note for kind in (NoteKind.REPAIRED, NoteKind.NEW_SEASON) for note in notes_of(snapshot, zone, kind)]
    last = max((one.time for one in past if one.result == waterings.Result.REBOUND), default=past[0].time)
    days = zone_days(snapshot, zone, last.date())
    return waterings.in_vain(past, days, max((note.time for note in notes), default=None))


def proposal_for(snapshot: Snapshot, zone: str) -> Proposal | None:
    last = max((day.date for one in snapshot.zones[zone] for day in latest_days(snapshot, one, 1)), default=None)
    return propose_threshold(zone_days(snapshot, zone, last - _PROPOSED_FROM)) if last else None


def open_proposal(snapshot: Snapshot, zone: str) -> Proposal | None:
    """For a zone that has no threshold yet."""
    bunch = snapshot.zones[zone][0]
    wanted = threshold_of(snapshot, bunch) is None and has_soil(snapshot, soil_source(snapshot, bunch))
    return proposal_for(snapshot, zone) if wanted else None
