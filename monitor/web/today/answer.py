"""The answer at the top of the first page. Only advice from a sound rig is shown in green."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from monitor.irrigation.verdict import State
from monitor.irrigation.zones import THIRSTY, ZoneAdvice
from monitor.record.berries.advice import advice_now
from monitor.record.health.problems import problems_now
from monitor.record.snapshot import Bunch, Snapshot
from monitor.web.report.summary import listed

_LAST_SEEN = {State.IRRIGATE: "thirsty", State.WATCH: "getting thirsty"}
# The most urgent first: the headline when all zones agree, and when only some do.
_HEADLINES: dict[str, tuple[str, str]] = {
    State.IRRIGATE: ("Water {}", "Water {}"),
    "thirsty": ("Check {}: last seen thirsty",) * 2,
    State.WATCH: ("Keep an eye on {}", "Keep an eye on {}"),
    "getting thirsty": ("Check {}: last seen getting thirsty",) * 2,
    State.UNKNOWN: ("No current advice", "No current advice for {}"),
    State.LEARNING: ("Still learning the vine", "Still learning {}"),
    State.OK: ("No water needed", "No water needed for {}"),
    State.RIPENING: ("Ripening: berry size no longer shows thirst", ""),
}
_OK_BESIDE_A_TIMER = ("No extra water needed", "No extra water needed for {}")
_OK_WITH_A_RAISED_TOTAL = ("Give more water than yesterday", "Give more water than yesterday to {}")


@dataclass(frozen=True)
class Answer:
    tone: State
    headline: str
    zones: Sequence[ZoneAdvice]
    bunches: Mapping[str, Sequence[Bunch]]  # by zone, the most urgent first
    former: Sequence[Bunch]  # on record only, while cameras watch others
    problems: Sequence[str]
    unwatched_thirst: Sequence[ZoneAdvice]  # of the zones that are on record only


def answer_now(snapshot: Snapshot, now: datetime) -> Answer:
    zones = sorted(advice_now(snapshot, now), key=lambda zone: (zone.resting, list(_HEADLINES).index(_case(zone))))
    bunches = {
        zone.zone: [bunch for one in zone.bunches for bunch in snapshot.zones[zone.zone] if bunch.name == one.bunch]
        for zone in zones
    }
    watched = [zone for zone in zones if zone.live] or zones
    unwatched = [zone for zone in zones if zone not in watched]
    problems = problems_now(snapshot, now)
    tone, headline = _headline(watched, problems)
    return Answer(
        tone=tone,
        headline=headline,
        zones=watched,
        bunches=bunches,
        former=[bunch for zone in unwatched for bunch in bunches[zone.zone]],
        problems=problems,
        unwatched_thirst=[zone for zone in unwatched if (zone.last_thirst or zone.state) in THIRSTY],
    )


def _case(zone: ZoneAdvice) -> str:
    """The zone's key in `_HEADLINES`."""
    return _LAST_SEEN[zone.last_thirst] if zone.last_thirst else zone.state


def _headline(zones: Sequence[ZoneAdvice], problems: Sequence[str]) -> tuple[State, str]:
    active = [zone for zone in zones if not zone.resting]
    if not active:
        return State.UNKNOWN, "The vines are resting" if zones else "No photos yet"
    first = active[0]
    names = [zone.zone for zone in active if _case(zone) == _case(first)]
    has_timer = any(zone.dose and zone.dose.daily for zone in active)
    for_all, for_some = _OK_BESIDE_A_TIMER if has_timer and _case(first) == State.OK else _HEADLINES[_case(first)]
    raised = [zone.zone for zone in active if zone.dose and zone.dose.asks_for_more]
    if _case(first) == State.OK and raised:
        names, (for_all, for_some) = raised, _OK_WITH_A_RAISED_TOTAL
    headline = (for_some if len(names) < len(active) else for_all).format(listed(names, "zones"))
    if first.state == State.OK and problems:
        return State.UNKNOWN, f"{headline}, but check the rig"
    return first.last_thirst or first.state, headline
