"""Turns the bunches' days into one advice for their zone, and decides when the grower is told."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from monitor.irrigation.day import Day
from monitor.irrigation.dose import DoseReason
from monitor.irrigation.dose_words import Dose, largest_dose, with_dose
from monitor.irrigation.estimate import Stress
from monitor.irrigation.plan import Standing, StressBand
from monitor.irrigation.verdict import CHECK_VALVE, Cause, State

# A dawn's verdict lasts until the next dawn, with a few hours for that dawn's photos to be measured.
ADVICE_LASTS = timedelta(hours=28)
THIRSTY = (State.IRRIGATE, State.WATCH)
_WATCH_AGAIN_AFTER = timedelta(days=2)
_UNJUDGED_TOO_LONG = timedelta(days=2)
SAME_DAWN = timedelta(hours=16)  # dawns that are no further apart are one, as those of two bunches of a zone
# A bunch that cannot be judged outranks one that is ok: it may be the thirsty one.
_URGENCY = (State.IRRIGATE, State.WATCH, State.UNKNOWN, State.OK, State.LEARNING, State.RIPENING)
_QUESTIONS = frozenset({Cause.ASK_VERAISON, Cause.NOT_GROWING})


class AlertKind(StrEnum):
    WATCH = "watch"
    IRRIGATE = "irrigate"
    REMINDER = "reminder"
    REBOUND = "rebound"
    VALVE = "valve"
    WET_SOIL = "wet-soil"
    RECOVERED = "recovered"
    RIPENING = "ripening"
    QUESTION = "question"
    GENEROUS = "generous"
    UNKNOWN = "unknown"
    BLIND = "blind"
    CLEARED = "cleared"


@dataclass(frozen=True)
class BunchAdvice:
    bunch: str
    state: State
    reason: str
    cause: Cause
    as_of: datetime | None = None  # the dawn that it rests on
    rebound: bool = False
    blind: str = ""  # why the berries have not been seen for too long
    valid_until: datetime | None = None  # unless a new photo comes
    measured: datetime | None = None  # the last usable photo
    watered: datetime | None = None  # since the dawn, so the verdict cannot know yet
    last_thirst: State | None = None  # where it is now unknown, and was thirsty when last judged
    out_of_date: bool = False  # thirst that stands only because no photo has said otherwise
    ripe: bool = False
    stress: Stress | None = None
    stem_mpa: float | None = None  # at midday, once pressure readings have calibrated it
    band: StressBand | None = None  # of the plan
    standing: Standing | None = None
    dose: Dose | None = None

    @classmethod
    def of(cls, bunch: str, day: Day) -> "BunchAdvice":
        known = day.stress is not None and day.state != State.UNKNOWN
        stress = Stress(day.stress or 0, day.stress_low or 0, day.stress_high or 0) if known else None
        return cls(
            bunch=bunch,
            state=day.state,
            reason=day.reason,
            cause=day.cause,
            as_of=day.dawn,
            rebound=bool(day.rebound),
            ripe=day.ripe,
            stress=stress,
            stem_mpa=day.stem_mpa if known else None,
            band=day.band,
            standing=day.standing,
            dose=day.dose,
        )


@dataclass(frozen=True)
class ZoneAdvice:
    zone: str
    state: State
    reason: str
    as_of: datetime | None
    bunches: tuple[BunchAdvice, ...]  # the most urgent first
    live: bool = False  # a camera watches it
    snoozed_until: datetime | None = None

    @property
    def cause(self) -> Cause:
        return self.bunches[0].cause

    @property
    def last_thirst(self) -> State | None:
        return self.bunches[0].last_thirst

    @property
    def stress(self) -> Stress | None:
        """Of the most urgent bunch."""
        return self.bunches[0].stress

    @property
    def stem_mpa(self) -> float | None:
        return self.bunches[0].stem_mpa if self.stress else None

    @property
    def dose(self) -> Dose | None:
        return largest_dose(one.dose for one in self.bunches)

    @property
    def resting(self) -> bool:
        return self.cause == Cause.RESTING

    @property
    def valid_until(self) -> datetime | None:
        """One thirsty bunch is enough for thirst, but all being well needs every bunch."""
        deciding = self.bunches[:1] if self.state in THIRSTY else self.bunches
        return min((one.valid_until for one in deciding if one.valid_until), default=None)

    @property
    def measured(self) -> datetime | None:
        """Of the bunch that has gone longest without a usable photo."""
        return min((one.measured for one in self.bunches if one.measured), default=None)


@dataclass(frozen=True)
class Alert:
    time: datetime
    zone: str
    kind: str
    reason: str
    bunch: str | None = None  # whose chart shows the evidence


@dataclass(frozen=True)
class AlertHistory:
    """What the grower has heard about a zone."""

    thirsty: bool = False
    dawn: datetime | None = None  # of the last word on thirst
    rebound_dawn: datetime | None = None
    worried_at: datetime | None = None  # when the zone was last `watch` or `irrigate`
    ripening: bool = False
    asked: tuple[Cause, ...] = ()
    unjudged_since: datetime | None = None
    blind: tuple[str, ...] = ()
    valve: bool = False  # it has been said that a watering did not help
    by_probe: bool = False  # it has been said that the probe now advises
    generous: bool = False  # the generous watering has been asked for


def advise_zone(zone: str, bunches: Sequence[BunchAdvice]) -> ZoneAdvice:
    ranked = sorted(bunches, key=lambda one: (urgency(one), one.bunch))
    first = ranked[0]
    reason = with_dose(_about(zone, first, first.reason), largest_dose(one.dose for one in ranked))
    return ZoneAdvice(zone, first.state, reason, first.as_of, tuple(ranked))


def after_watering(advice: BunchAdvice, *, is_noted: bool = True) -> BunchAdvice:
    """Turns `irrigate` into `watch`. Until a dawn shows the result, a controller must not water again."""
    if advice.state != State.IRRIGATE:
        return advice
    earlier = f" The watering before did not help. {CHECK_VALVE}" if advice.cause == Cause.NO_REBOUND else ""
    water = "has been watered" if is_noted else "water has since reached its soil probe"
    reason = f"Was thirsty and {water}. Wait for the next dawn, which will show the result.{earlier}"
    return replace(advice, state=State.WATCH, reason=reason)


def urgency(advice: BunchAdvice) -> tuple[bool, int, int, bool]:
    """The most urgent sorts first."""
    last_judged = advice.last_thirst or advice.state
    states = _URGENCY.index(advice.state), _URGENCY.index(last_judged)
    return advice.cause == Cause.RESTING, *states, advice.cause != Cause.NO_REBOUND


def supports(day: Day, kind: str) -> bool:
    """Whether an alert of this kind can rest on the day."""
    rests_on_soil = day.ripe and day.cause != Cause.PLAIN
    match kind:
        case AlertKind.IRRIGATE | AlertKind.REMINDER | AlertKind.VALVE | AlertKind.RECOVERED if rests_on_soil:
            return True  # the soil may pass its threshold at any hour
        case AlertKind.WET_SOIL:
            return day.cause == Cause.WET_SOIL
        case AlertKind.IRRIGATE | AlertKind.REMINDER:
            return day.state == State.IRRIGATE
        case AlertKind.VALVE:
            return day.cause == Cause.NO_REBOUND
        case AlertKind.WATCH:
            return day.state in THIRSTY
        case AlertKind.REBOUND:
            return bool(day.rebound)
        case AlertKind.RECOVERED:
            return day.state == State.OK or day.cause == Cause.ASK_VERAISON
        case AlertKind.RIPENING:
            return day.ripe
        case AlertKind.QUESTION:
            return day.cause in _QUESTIONS
    return True


def _about(zone: str, advice: BunchAdvice, text: str) -> str:
    return text if advice.bunch == zone else f"Bunch {advice.bunch}: {text}"


def raise_alerts(
    sent: AlertHistory, advice: ZoneAdvice, now: datetime, *, snoozed: bool = False
) -> tuple[AlertHistory, list[Alert]]:
    """The alerts that the advice calls for. Only news gives one, so this may be called at any time."""
    active = [one for one in advice.bunches if one.cause != Cause.RESTING]
    if not active:
        return AlertHistory(), []
    knows_of_ripening = sent.ripening or sent.by_probe
    sent, kind = _on_water(sent, advice, now, snoozed)
    dose = advice.dose
    news = [(kind, active[0], with_dose(active[0].reason, dose))] if kind else []
    if dose and dose.daily:
        is_asking = dose.daily.why == DoseReason.GENEROUS
        if is_asking and not sent.generous:
            news.append((AlertKind.GENEROUS, active[0], dose.advice))
        sent = replace(sent, generous=is_asking)
    if advice.cause == Cause.PROBE and not knows_of_ripening:
        news.insert(0, (AlertKind.RIPENING, active[0], active[0].reason))
    for one in active:
        if one.blind and one.bunch not in sent.blind:
            news.append((AlertKind.BLIND, one, f"I cannot see the berries. {one.blind}"))
        elif not one.blind and one.bunch in sent.blind:
            news.append((AlertKind.CLEARED, one, "The berries can be seen again."))
        if one.cause in _QUESTIONS and one.cause not in sent.asked:
            news.append((AlertKind.QUESTION, one, one.reason))
            sent = replace(sent, asked=(*sent.asked, one.cause))

    unjudged = next((one for one in active if one.cause == Cause.NO_DAWN and not one.blind), None)
    since = (sent.unjudged_since or now) if unjudged else None
    if unjudged and since and now - since >= _UNJUDGED_TOO_LONG and Cause.NO_DAWN not in sent.asked:
        reason = f"There has been no advice for days. {unjudged.reason} Check the lamp, and the lens for dew."
        news.append((AlertKind.UNKNOWN, unjudged, reason))
        sent = replace(sent, asked=(*sent.asked, Cause.NO_DAWN))
    sent = replace(
        sent,
        asked=() if advice.state in (State.OK, State.RIPENING) else sent.asked,
        unjudged_since=since,
        by_probe=advice.cause == Cause.PROBE
        or (sent.by_probe and advice.state not in (State.LEARNING, State.RIPENING)),
        blind=tuple(one.bunch for one in active if one.blind),
    )
    return sent, [Alert(now, advice.zone, kind, _about(advice.zone, one, text), one.bunch) for kind, one, text in news]


def _on_water(
    sent: AlertHistory, advice: ZoneAdvice, now: datetime, snoozed: bool
) -> tuple[AlertHistory, AlertKind | None]:
    def is_new(dawn: datetime | None) -> bool:
        return dawn is None or advice.as_of is None or advice.as_of - dawn > SAME_DAWN

    # A snooze holds back reminders, but not the news that the water did not arrive.
    if advice.cause == Cause.NO_REBOUND and (not sent.valve or (is_new(sent.dawn) and not snoozed)):
        return replace(sent, thirsty=True, dawn=advice.as_of, worried_at=now, valve=True), AlertKind.VALVE
    # It would have been `irrigate`, and the probe may be wrong, so it is said as often.
    if advice.cause == Cause.WET_SOIL and (not sent.thirsty or (is_new(sent.dawn) and not snoozed)):
        return replace(sent, thirsty=True, dawn=advice.as_of, worried_at=now), AlertKind.WET_SOIL
    if advice.cause != Cause.NO_REBOUND and advice.state != State.UNKNOWN:
        sent = replace(sent, valve=False)
    match advice.state:
        case State.IRRIGATE if not sent.thirsty or (is_new(sent.dawn) and not snoozed):
            kind = AlertKind.REMINDER if sent.thirsty else AlertKind.IRRIGATE
            return replace(sent, thirsty=True, dawn=advice.as_of, worried_at=now), kind
        case State.WATCH if sent.thirsty and advice.bunches[0].rebound and is_new(sent.rebound_dawn):
            return replace(sent, rebound_dawn=advice.as_of, worried_at=now), AlertKind.REBOUND
        case State.WATCH if not sent.thirsty and (not sent.worried_at or now - sent.worried_at > _WATCH_AGAIN_AFTER):
            return replace(sent, worried_at=now), AlertKind.WATCH
        case State.WATCH | State.IRRIGATE:
            # To the hour, so that frequent calls do not wear out a memory card.
            return replace(sent, worried_at=now.replace(minute=0, second=0, microsecond=0)), None
        case State.OK | State.LEARNING:
            recovered = sent.thirsty and advice.state == State.OK
            return replace(sent, thirsty=False, ripening=False), AlertKind.RECOVERED if recovered else None
        case State.RIPENING:
            return replace(sent, thirsty=False, ripening=True), None if sent.ripening else AlertKind.RIPENING
        case _ if sent.thirsty and advice.bunches[0].cause == Cause.ASK_VERAISON:
            return replace(sent, thirsty=False), AlertKind.RECOVERED
        case _:
            return sent, None
