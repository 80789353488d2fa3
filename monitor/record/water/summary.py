"""A zone's water at a glance, for `status`, the page and a controller."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from monitor.irrigation.dose_words import MINUTES, Dose
from monitor.irrigation.soil import SoilLevel
from monitor.irrigation.thresholds import Proposal
from monitor.irrigation.timers import Timer
from monitor.irrigation.waterings import WateringOutcome
from monitor.irrigation.zones import ADVICE_LASTS, ZoneAdvice
from monitor.readings import NoteKind
from monitor.record.berries.series import control_of
from monitor.record.fruit.summary import zone_width_mm
from monitor.record.snapshot import Snapshot
from monitor.record.water.notes import notes_of
from monitor.record.water.sensors import has_soil, probe_of, soil_source
from monitor.record.water.timers import extra_waterings, settings_of
from monitor.record.water.totals import controllers_total, takes_total
from monitor.record.water.waterings import next_amount, open_proposal, outcomes_of, zone_days

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class ZoneWater:
    zone: str
    soil: list[SoilLevel]  # now
    threshold: SoilLevel | None
    proposal: Proposal | None  # while there is no threshold
    last: WateringOutcome | None
    dose: Dose | None  # while the advice is current
    timer: Timer | None
    takes_total: bool
    sentences: list[str]  # on the plan, the timer, the next watering and what has been learned


def water_of(snapshot: Snapshot, advice: ZoneAdvice, now: datetime) -> ZoneWater:
    zone, settings = advice.zone, settings_of(snapshot, advice.zone)
    probe = probe_of(snapshot, snapshot.zones[zone][0], now - 3 * _DAY, now + _DAY)
    watered = max((note.time for note in extra_waterings(snapshot, zone)), default=None)
    timer = settings.timer.build() if settings and settings.timer else None
    sentences = [
        _on_plan(advice) if settings and settings.plan else "",
        _on_timer(timer) if timer else "",
        _on_controller(snapshot, advice),
        str(next_amount(snapshot, zone, now) or ""),
        advice.dose.findings if advice.dose else "",
    ]
    return ZoneWater(
        zone=zone,
        soil=probe.levels(now.timestamp()),
        threshold=probe.threshold,
        proposal=open_proposal(snapshot, zone),
        last=outcomes_of(snapshot, zone, watered - 2 * _DAY)[-1].as_of(now) if watered else None,
        dose=advice.dose,
        timer=timer,
        takes_total=takes_total(snapshot, zone),
        sentences=list(filter(None, sentences)),
    )


def _on_plan(advice: ZoneAdvice) -> str:
    first = advice.bunches[0]
    if first.band:
        standing = f" The vine is {first.standing}." if first.standing else ""
        return f"The plan is a stress of {first.band}.{standing} No real vine has checked a plan."
    if advice.resting:
        return "The plan has ended for this season."
    if first.ripe:
        return "The plan has ended with veraison."
    return (
        "The plan does not apply now. It needs current photos, a watered week to compare with, and its first day. "
        "One in megapascals also needs pressure readings."
    )


def _on_timer(timer: Timer) -> str:
    times = ", ".join(f"{one:%H:%M}" for one in sorted(timer.times))
    limits = (("floor", timer.min_daily_minutes), ("ceiling", timer.max_daily_minutes))
    limited = " and ".join(f"its {name} is {minutes:g}" for name, minutes in limits if minutes)
    setting = f"The timer is set to {timer.daily_minutes:g} minutes a day, at {times}"
    return f"{setting}; {limited}." if limited else f"{setting}."


def _on_controller(snapshot: Snapshot, advice: ZoneAdvice) -> str:
    if not takes_total(snapshot, advice.zone):
        return ""
    if controllers_total(snapshot, advice):
        return "The controller gets today's total."
    return "The controller gets no total now, so the timer runs as you set it."


def can_check_first_week(snapshot: Snapshot, zone: str) -> bool:
    """Whether a control or a probe would show that the week that the advice learned from was dry."""
    bunch = snapshot.zones[zone][0]
    return control_of(snapshot, bunch) is not None or has_soil(snapshot, soil_source(snapshot, bunch))


def published_numbers(snapshot: Snapshot, advice: ZoneAdvice, now: datetime) -> dict[str, float | datetime | None]:
    """The zone's numbers for MQTT.

    Deficit and growth are those of the most urgent bunch, and None once its dawn is too old to advise.
    """
    days = zone_days(snapshot, advice.zone, (now - 2 * _DAY).date())
    day = next((day for day in reversed(days) if abs(now - day.dawn) <= ADVICE_LASTS), None)
    watering, total = next_amount(snapshot, advice.zone, now), controllers_total(snapshot, advice)
    return {
        "stress": advice.stress.median if advice.stress else None,
        "stem_mpa": advice.stem_mpa,
        "deficit_pct": day.deficit if day else None,
        "growth_pct": day.growth if day else None,
        "width_mm": zone_width_mm(snapshot, advice.zone, now),
        "last_watering": _last_watering(snapshot, advice.zone),
        "next_minutes": watering.amount if watering and watering.unit == MINUTES else None,
        "daily_minutes": total.minutes if total else None,
        "daily_valid_until": total.valid_until if total else None,
    }


def _last_watering(snapshot: Snapshot, zone: str) -> datetime | None:
    return max((note.time for note in notes_of(snapshot, zone, NoteKind.WATERED)), default=None)
