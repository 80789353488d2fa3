"""A zone's water at a glance, for `status`, the page and a controller."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from monitor.irrigation.soil import Level
from monitor.irrigation.thresholds import Proposal
from monitor.irrigation.waterings import Outcome, Suggestion
from monitor.irrigation.zones import ADVICE_LASTS, ZoneAdvice
from monitor.readings import NoteKind
from monitor.record.berries.series import control_of
from monitor.record.fruit.standing import zone_width_mm
from monitor.record.snapshot import Snapshot
from monitor.record.water.sensors import has_soil, probe_of, soil_source
from monitor.record.water.waterings import next_amount, notes_of, open_proposal, outcomes_of, zone_days

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class ZoneWater:
    zone: str
    soil: list[Level]  # now
    threshold: Level | None
    proposal: Proposal | None  # while there is no threshold
    last: Outcome | None
    suggestion: Suggestion | None


def water_of(snapshot: Snapshot, zone: str, now: datetime) -> ZoneWater:
    probe = probe_of(snapshot, snapshot.zones[zone][0], now - 3 * _DAY, now + _DAY)
    watered = _last_watering(snapshot, zone)
    last = outcomes_of(snapshot, zone, watered - 2 * _DAY)[-1] if watered else None
    soil, proposal = probe.levels(now.timestamp()), open_proposal(snapshot, zone)
    return ZoneWater(zone, soil, probe.threshold, proposal, last, next_amount(snapshot, zone, now))


def can_check_first_week(snapshot: Snapshot, zone: str) -> bool:
    """Whether a control or a probe would show that the week that the advice learned from was dry."""
    bunch = snapshot.zones[zone][0]
    return control_of(snapshot, bunch) is not None or has_soil(snapshot, soil_source(snapshot, bunch))


def numbers_of(snapshot: Snapshot, advice: ZoneAdvice, now: datetime) -> dict[str, float | datetime | None]:
    """Deficit and growth are those of the most urgent bunch, and None once its dawn is too old to advise."""
    days = zone_days(snapshot, advice.zone, (now - 2 * _DAY).date())
    day = next((day for day in reversed(days) if abs(now - day.dawn) <= ADVICE_LASTS), None)
    suggestion = next_amount(snapshot, advice.zone, now)
    return {
        "stress": advice.stress.median if advice.stress else None,
        "deficit_pct": day.deficit if day else None,
        "growth_pct": day.growth if day else None,
        "width_mm": zone_width_mm(snapshot, advice.zone, now),
        "last_watering": _last_watering(snapshot, advice.zone),
        "next_minutes": suggestion.amount if suggestion and suggestion.unit == "minutes" else None,
    }


def _last_watering(snapshot: Snapshot, zone: str) -> datetime | None:
    return max((note.time for note in notes_of(snapshot, zone, NoteKind.WATERED)), default=None)
