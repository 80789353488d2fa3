"""Sets each watering beside what the next dawn made of it, and gives the amount of the next one."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from statistics import median

from monitor.irrigation.cycle import PREDAWN_S
from monitor.irrigation.day import Day
from monitor.irrigation.dose_words import MINUTES, Dose, rounded
from monitor.irrigation.response import Response, Result
from monitor.irrigation.verdict import Cause, State, amount

IN_VAIN_AT_MOST = 2
LEAST_WATERINGS = 3  # that have shown their result, before the learned amount is used
_LAST_WATERINGS = 6  # whose median limits that amount
_LARGEST_STEP = 1.5  # from the amounts that were tried
_DAY = timedelta(days=1)
_JUDGED_WITHIN = 2 * _DAY


@dataclass(frozen=True)
class Watering:
    time: datetime
    minutes: float | None = None
    litres: float | None = None

    @property
    def amount(self) -> str:
        sizes = ((self.minutes, "min"), (self.litres, "l"))
        return ", ".join(f"{round(size, 1):g} {unit}" for size, unit in sizes if size is not None)


@dataclass(frozen=True)
class WateringOutcome(Watering):
    """Of all the waterings that one dawn judges, added up. `time` is that of the first."""

    result: Result = Result.AWAITED
    dawn: datetime | None = None
    rebound_pct: float | None = None  # the berries' change by that dawn; None once they are ripe
    lasted_days: float | None = None
    thirst_returned: bool = False  # or else it lasted until the next watering, or the last dawn that could be judged
    arrived: bool | None = None  # at the roots, as the probe or a rebound shows

    def as_of(self, now: datetime) -> "WateringOutcome":
        """No dawn is awaited for ever, as when the photos have stopped."""
        is_overdue = self.result == Result.AWAITED and now - self.time > _JUDGED_WITHIN
        return replace(self, result=Result.UNKNOWN) if is_overdue else self

    @property
    def verdict(self) -> str:
        if self.result in (Result.AWAITED, Result.UNKNOWN):
            return "no dawn has shown its result yet" if self.result == Result.AWAITED else "its result was not seen"
        if self.result == Result.NO_REBOUND:
            return Response(self.result, self.arrived).words
        rebound = "the soil was wetted" if self.rebound_pct is None else f"rebound of {amount(self.rebound_pct, ' %')}"
        lasted = f"lasted {'' if self.thirst_returned else 'at least '}{self.lasted_days:.1f} days"
        return f"{rebound if self.result == Result.REBOUND else 'the vine was not thirsty'}, {lasted}"


def outcomes(waterings: Sequence[Watering], days: Sequence[Day]) -> list[WateringOutcome]:
    """Both are in time order. A dawn cannot judge a watering during its own hours."""
    starts = [day.dawn - timedelta(seconds=PREDAWN_S) for day in days]

    def judging(watering: Watering) -> tuple[int, int]:
        """The day's place, and a count that keeps apart the waterings of a time without days."""
        place = bisect_right(starts, watering.time)
        if not starts:
            return place, watering.time.toordinal()
        return place, (watering.time - starts[min(place, len(starts) - 1)]) // _DAY

    groups = [(place, list(own)) for (place, _), own in groupby(waterings, judging)]
    ends = [place for place, _ in groups[1:]] + [len(days)]
    return [_outcome(own, days[place:end], place == len(days)) for (place, own), end in zip(groups, ends, strict=False)]


def _outcome(own: Sequence[Watering], after: Sequence[Day], awaited: bool) -> WateringOutcome:
    time = own[0].time
    minutes, litres = (sum(getattr(one, unit) or 0 for one in own) or None for unit in ("minutes", "litres"))
    if not after or after[0].dawn - time > _JUDGED_WITHIN or (response := after[0].response) is None:
        return WateringOutcome(time, minutes, litres, Result.AWAITED if awaited else Result.UNKNOWN)
    day, seen = after[0], [one for one in after if _is_judged(one)]
    change = None if day.ripe else day.growth
    outcome = WateringOutcome(time, minutes, litres, response.result, day.dawn, change, arrived=response.arrived)
    if response.result in (Result.NO_REBOUND, Result.UNKNOWN) or not seen:
        return outcome
    last = next((one for one in seen if one.state == State.IRRIGATE), seen[-1])
    return replace(outcome, lasted_days=(last.dawn - time) / _DAY, thirst_returned=last.state == State.IRRIGATE)


def _is_judged(day: Day) -> bool:
    return day.state not in (State.UNKNOWN, State.RIPENING)


def in_vain(past: Sequence[WateringOutcome], days: Sequence[Day], repaired: datetime | None) -> list[WateringOutcome]:
    """The waterings without a rebound since the vine last did well, or was relieved, or the grower put things right."""
    resets = [day.dawn for day in days if day.state == State.OK or day.cause == Cause.RESTING]
    resets += [one.time for one in past if one.result == Result.REBOUND] + ([repaired] if repaired else [])
    since = max(resets, default=None)
    return [one for one in past if one.result == Result.NO_REBOUND and (since is None or one.time >= since)]


@dataclass(frozen=True)
class Limits:
    """The grower's, in minutes."""

    usual: float
    least: float
    most: float


@dataclass(frozen=True)
class NextWatering:
    amount: float
    unit: str  # minutes or litres
    why: str

    def __str__(self) -> str:
        return f"When you water, give {self.amount:g} {self.unit}: {self.why}."


def next_watering(dose: Dose | None, past: Sequence[WateringOutcome], limits: Limits | None) -> NextWatering | None:
    """The dose's amount for one watering, once enough waterings have borne it out, and within the grower's limits."""
    unit = dose.unit if dose and not limits else MINUTES
    judged = [one for one in past if getattr(one, unit) and one.result not in (Result.AWAITED, Result.UNKNOWN)]
    telling = [getattr(one, unit) for one in judged if one.result == Result.REBOUND or one.thirst_returned]
    in_vain_amount = getattr(judged[-1], unit) if judged and judged[-1].result == Result.NO_REBOUND else 0
    if in_vain_amount and judged[-1].arrived is not False:
        wanted = _LARGEST_STEP * in_vain_amount
        why = f"the last watering, of {in_vain_amount:g} {unit}, brought no rebound. Check the valve first"
    elif dose and dose.one_watering and dose.unit == unit and len(telling) >= LEAST_WATERINGS:
        given = median(telling[-_LAST_WATERINGS:])
        wanted = min(max(dose.one_watering, given / _LARGEST_STEP), given * _LARGEST_STEP)
        why = "as learned from the vine's use and from what its soil can hold"
    elif limits:
        wanted, why = limits.usual, "your own figure, as too few waterings have shown their result"
    else:
        return None
    wanted = rounded(max(wanted, in_vain_amount))
    allowed = min(max(wanted, limits.least), limits.most) if limits else wanted
    if allowed <= in_vain_amount and allowed < wanted:
        why = f"that is your limit, but {in_vain_amount:g} {unit} brought no rebound"
        why += ". Check the valve, then give more by hand"
    elif allowed != wanted:
        why += ", within your limits"
    return NextWatering(allowed, unit, why)
