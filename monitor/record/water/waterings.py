"""A zone's waterings and what came of them, the next amount, and the threshold that its berries propose."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

from monitor.irrigation import waterings
from monitor.irrigation.day import Day
from monitor.irrigation.dose_words import largest_dose
from monitor.irrigation.response import Result
from monitor.irrigation.thresholds import Proposal, propose_threshold
from monitor.irrigation.verdict import Cause
from monitor.irrigation.waterings import Limits, NextWatering, Watering, WateringOutcome
from monitor.irrigation.zones import BunchAdvice, urgency
from monitor.readings import NoteKind
from monitor.record.berries.series import Row, latest_days, load_days
from monitor.record.snapshot import Snapshot
from monitor.record.water.notes import notes_of
from monitor.record.water.sensors import has_soil, soil_source, threshold_of
from monitor.record.water.timers import extra_waterings, settings_of
from monitor.store.tables import BEGINNING, END

_LEARNED_FROM = timedelta(days=60)  # chosen: older waterings are no guide, since a vine drinks more as it grows
_LASTS_AT_MOST = timedelta(days=60)  # chosen: how long after a watering the return of thirst is looked for
_PROPOSED_FROM = timedelta(days=300)  # before the last day on record: one season


def zone_days(snapshot: Snapshot, zone: str, first: date = date.min, last: date = date.max) -> list[Day]:
    """For each date, the day of the most urgent bunch."""
    dates = defaultdict(list)
    for bunch in snapshot.zones.get(zone, []):
        for day in load_days(snapshot, bunch, first, last):
            if day.cause != Cause.BEFORE_DAWN:
                dates[day.date].append(day)
    return [min(days, key=lambda day: urgency(BunchAdvice.of(zone, day))) for _, days in sorted(dates.items())]


def outcomes_of(
    snapshot: Snapshot, zone: str, start: datetime = BEGINNING, end: datetime = END
) -> list[WateringOutcome]:
    """What came of each watering in the period, besides a timer's shots."""
    before, after = start - timedelta(days=2), end + _LASTS_AT_MOST
    notes = [note for note in extra_waterings(snapshot, zone) if before <= note.time < after]
    if not any(start <= note.time < end for note in notes):
        return []
    days = zone_days(snapshot, zone, notes[0].time.date() - timedelta(days=2), after.date())
    found = waterings.outcomes([Watering(note.time, note.minutes, note.litres) for note in notes], days)
    return [one for one in found if start <= one.time < end]


def watering_rows(snapshot: Snapshot) -> Iterator[Row]:
    now = datetime.now(UTC)
    return (vars(one.as_of(now)) | {"zone": zone} for zone in snapshot.zones for one in outcomes_of(snapshot, zone))


def next_amount(snapshot: Snapshot, zone: str, now: datetime) -> NextWatering | None:
    """How much the next watering should give. None for a zone that gets a daily total instead.

    For a zone whose record has ended, it is as of the last watering.
    """
    limits, settings = None, settings_of(snapshot, zone)
    if given := settings and settings.watering:
        limits = Limits(given.minutes, given.min_minutes or given.minutes / 2, given.max_minutes or given.minutes)
    bunches = snapshot.zones.get(zone, [])
    dose = largest_dose(day.dose for bunch in bunches for day in latest_days(snapshot, bunch, 1))
    if dose and dose.daily and not limits:
        return None
    if snapshot.live_bunches.isdisjoint(bunches):
        now = max((note.time for note in extra_waterings(snapshot, zone)), default=now)
    return waterings.next_watering(dose, outcomes_of(snapshot, zone, now - _LEARNED_FROM), limits)


def waterings_in_vain(snapshot: Snapshot, zone: str, now: datetime) -> list[WateringOutcome]:
    """The waterings that brought no rebound, since the vine last did well, a repair or a new season."""
    since = now - _PROPOSED_FROM
    if not (past := outcomes_of(snapshot, zone, since)):
        return []
    notes = [note for kind in (NoteKind.REPAIRED, NoteKind.NEW_SEASON) for note in notes_of(snapshot, zone, kind)]
    last = max((one.time for one in past if one.result == Result.REBOUND), default=past[0].time)
    days = zone_days(snapshot, zone, last.date())
    return waterings.in_vain(past, days, max((note.time for note in notes), default=None))


def proposal_for(snapshot: Snapshot, zone: str) -> Proposal | None:
    last = max((day.date for one in snapshot.zones[zone] for day in latest_days(snapshot, one, 1)), default=None)
    return propose_threshold(zone_days(snapshot, zone, last - _PROPOSED_FROM)) if last else None


def open_proposal(snapshot: Snapshot, zone: str) -> Proposal | None:
    """The proposed threshold, if the zone has a soil probe but no threshold yet."""
    bunch = snapshot.zones[zone][0]
    wanted = threshold_of(snapshot, bunch) is None and has_soil(snapshot, soil_source(snapshot, bunch))
    return proposal_for(snapshot, zone) if wanted else None
