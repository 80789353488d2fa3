"""How much water to give: a daily total for a timer, and the amount for one watering of a thirsty vine.

Both come from one water balance. It can learn the vine's use only from a sign of thirst, so until there has been one,
the total falls a little each day. The constants were set on simulated vines.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import fmean, median

import numpy as np

from monitor.irrigation.balance import Balance, WaterDay
from monitor.irrigation.plan import StressBand

LARGEST_STEP = 2.0  # a total is at most this many times yesterday's, and at least yesterday's divided by it
GENEROUS_DAYS = 2
_NOT_WORTH_A_RUN = 0.1  # of the usual total
_WITHOUT_CEILING = 6.0  # times the starting total
_WEEK_DAYS = 7
_USUAL_WEATHER_DAYS = 21
_FIRST_DAYS = 2  # are seen before anything is changed

# Spreads of ln(use).
_FIRST_SPREAD = 0.6
_SPREAD_AFTER_RESPONSE = 0.25
_LEARNED_SPREAD = 0.1
_USE_AFTER_RESPONSE = 0.8  # of the generous total
_WATERING_LASTS_DAYS = 4  # by hand, at a first guess

# Shares of the total that are saved in a day.
_LITTLE_LESS = 0.05
_LITTLE_LESS_WHILE_GROWING = 0.0125  # young berries lose size to a thirst that is too slight to see
_LITTLE_LESS_FAR_DOWN = 0.02  # few timers give over twice the use
_FAST_GROWTH = 0.55  # of the fastest
_FAR_DOWN = 0.55  # of the starting total

# Chances that a figure is enough. Thirst costs more than a little drainage does.
_ENOUGH = 0.7
_ENOUGH_ON_PLAN = 0.42  # the balance sooner takes a wet vine for a dry one than the reverse
_ENOUGH_AT_THE_LEAST = 0.2
_ENOUGH_AFTER_THIRST = 0.35

_SLIGHT_STRESS = 1.12  # the first sign of thirst
_SLIGHT_STRESS_CHANCE = 0.5  # by the water balance, from which on more is given
_SLIGHT_STRESS_CHANCE_WHEN_WELL = 0.55  # the same while the estimate says that all is well
_HOT_OUTLOOK = 1.12
_MORE = 1.15  # times the usual total, at least, at a sign of thirst
_MOST_FOR_A_REFILL = 2.0
_RISE_WHEN_THIRSTY = 1.1  # of the usual total, for each day at `irrigate`
_FIRST_RISE = 1.2  # at most, on the first two days of a sign
_WELL_BELOW = 0.72  # of the starting total
_REFILLED_A_DAY = 0.7  # of the shortfall
_NIGHT_SHORTFALL = 0.25  # of a day's use: any soil lacks that much by dawn
_STEERED_A_DAY = 0.4  # of the way to the middle of a band
_STRESS_AT_WATERING = 1.5  # at which a vine is usually watered by hand or on request
_FOLLOWED_WITHIN = 0.25  # of the advice
_UNCHANGED_WITHIN = 0.002
_CHANGE_BEYOND = 0.02  # of the total: advice that differs by less asks for no change
_HABIT_DAYS = 5

# The generous watering.
_ASKS_UNTIL_DAY = 10  # of a vine that grows steadily
_GENEROUS_TAKEN = 1.5  # times the total before
_BRISK_GROWTH = 2.5  # dips a day: thirst would have slowed it, and deepened the dips
_SLOWED = 0.6  # of the fastest growth
_RESPONSE = 0.25  # of the growth before
_RESPONSE_IN_DIPS = 0.3


class DoseReason(StrEnum):
    """Why a total is what it is."""

    LEARNING = "learning"
    GENEROUS = "generous"  # to see whether the vine responds
    RESPONDED = "responded"
    NO_RESPONSE = "no response"
    LESS = "less"
    MORE = "more"
    USE = "use"
    UNSURE = "unsure"
    HEAT = "heat"
    WET_SOIL = "wet soil"
    PLAN = "plan"
    WEATHER = "weather"  # after veraison, without a probe


@dataclass(frozen=True)
class VineAtDawn:
    """What is known of the vine at the dawn of the dose."""

    is_learning: bool = False
    known_watered: bool = True  # it has had a week that looked well watered
    is_thirsty: bool = False
    may_be_thirsty: bool = False
    is_surely_well: bool = True  # the advice is `ok`, on a narrow estimate or on a probe
    soil_is_wet: bool = False
    is_ripe: bool = False
    is_blind: bool = False  # neither the berries nor a probe show the vine's water any more
    band: StressBand | None = None
    least: float = 0.0  # the grower's limits
    most: float | None = None


@dataclass(frozen=True)
class Total:
    amount: float
    why: DoseReason
    is_limited: bool = False  # by the grower's floor or ceiling


@dataclass(frozen=True)
class TimerMemory:
    """What is remembered of a zone while it is on a timer."""

    start: float  # its first total
    usual: float  # the total for a usual day, without any refill
    days: int = 0
    saved: float = 0.0  # against the first total
    advised: tuple[Total, ...] = ()  # on the last two days
    generous_days: int = 0  # that have been given
    generous_outcome: DoseReason | None = None  # how the generous watering ended


@dataclass(frozen=True)
class DoseState:
    """What is remembered from one dawn to the next."""

    days: int = 0
    week: tuple[WaterDay, ...] = ()
    balance: Balance | None = None  # once a watering with an amount has been seen
    on_timer: TimerMemory | None = None
    outlooks: tuple[float, ...] = ()  # the balance's, of the last weeks


def pass_day(dosing: DoseState, day: WaterDay, timer_total: float | None) -> DoseState:
    """Takes in one more day. `timer_total` is what the zone's timer gives in a day, or None if it has no timer."""
    days, week, balance = dosing.days + 1, (*dosing.week, day)[-_WEEK_DAYS:], dosing.balance
    if balance:
        balance = balance.after(day, seed=days)
    elif len(week) >= _FIRST_DAYS and (largest := max(one.given for one in week)):
        balance = Balance.around(timer_total or largest / _WATERING_LASTS_DAYS, _FIRST_SPREAD)
        first = next(number for number, one in enumerate(week) if one.given)
        for seed, one in enumerate(week[first:], days + 1 + first - len(week)):
            balance = balance.after(one, seed)
    on_timer = None
    if timer_total is not None and (dosing.on_timer or timer_total):
        on_timer = _timer_after_day(dosing.on_timer or TimerMemory(timer_total, timer_total), week)
    outlooks = (*dosing.outlooks, balance.outlook)[-_USUAL_WEATHER_DAYS:] if balance else ()
    return DoseState(days, week, balance, on_timer, outlooks)


def daily_total(dosing: DoseState, vine: VineAtDawn) -> tuple[DoseState, Total]:
    """Today's total for a zone on a timer. After `DoseReason.RESPONDED`, the vine is learned anew."""
    assert dosing.on_timer
    on_timer, wanted = _generous_total(dosing, dosing.on_timer, vine) or _steered(dosing, dosing.on_timer, vine)
    if wanted.why == DoseReason.RESPONDED:  # the balance was learned from a vine that was too thirsty to tell much
        dosing = replace(dosing, balance=Balance.around(_USE_AFTER_RESPONSE * on_timer.usual, _SPREAD_AFTER_RESPONSE))
    given = dosing.week[-1].by_timer
    # A valve that stuck open, or a slip in the log, must not hold the total up.
    meant = min(given, max([LARGEST_STEP * on_timer.usual, *(one.amount for one in on_timer.advised[-1:])]))
    # After a pause under a plan, or a missed shot, it may go straight back to the usual total.
    stepped = min(max(wanted.amount, meant / LARGEST_STEP), max(meant * LARGEST_STEP, on_timer.usual))
    stepped = stepped if stepped > _NOT_WORTH_A_RUN * on_timer.usual else 0.0
    most = vine.most or _WITHOUT_CEILING * on_timer.start
    allowed = min(max(stepped, vine.least), most)
    total = Total(allowed, wanted.why, is_limited=allowed != stepped and allowed in (vine.least, vine.most))
    usual = min(max(on_timer.usual, vine.least), most)
    return replace(dosing, on_timer=replace(on_timer, usual=usual, advised=(*on_timer.advised, total)[-2:])), total


def one_watering(balance: Balance, lasts_days: float, band: StressBand | None) -> float:
    """For a thirsty vine: what lasts that long, or what the soil can take if that is less."""
    before, use = balance.held_at(band.high if band else _STRESS_AT_WATERING)
    after = balance.held_at(band.low)[0] if band else 0
    return float(np.median(np.minimum(before - after, lasts_days * (use if band else balance.use))))


def _timer_after_day(on_timer: TimerMemory, week: tuple[WaterDay, ...]) -> TimerMemory:
    """With the day that has ended. Where the advice was not followed, it starts again from what the timer gives."""
    *earlier, day = week
    before = earlier[-1].by_timer if earlier else 0
    is_near = any(abs(day.by_timer - one.amount) <= _FOLLOWED_WITHIN * one.amount for one in on_timer.advised)
    is_unchanged = abs(day.by_timer - before) <= _UNCHANGED_WITHIN * before
    was_to_change = any(abs(one.amount - before) > _CHANGE_BEYOND * before for one in on_timer.advised[-1:])
    usual = on_timer.usual
    if not is_near or (is_unchanged and was_to_change):
        usual = median([one.by_timer for one in week[-_HABIT_DAYS:] if one.by_timer] or [usual])
    was_asked = any(one.why == DoseReason.GENEROUS for one in on_timer.advised) and not on_timer.generous_outcome
    is_generous = bool(on_timer.generous_days) or (was_asked and day.given > _GENEROUS_TAKEN * on_timer.usual)
    return replace(
        on_timer,
        usual=on_timer.usual if is_generous else usual,
        days=on_timer.days + 1,
        saved=on_timer.saved + on_timer.start - max(day.given, day.by_timer),
        generous_days=on_timer.generous_days + is_generous,
    )


def _generous_total(dosing: DoseState, on_timer: TimerMemory, vine: VineAtDawn) -> tuple[TimerMemory, Total] | None:
    """The total while a generous watering is asked for or judged, and otherwise None.

    Berries show only a change, so a vine that was short from the start shows it only by its response to more.
    """
    generous = LARGEST_STEP * on_timer.usual
    if on_timer.generous_days >= GENEROUS_DAYS:
        before, after = dosing.week[:-GENEROUS_DAYS], dosing.week[-GENEROUS_DAYS:]
        outcome, usual = DoseReason.NO_RESPONSE, on_timer.usual
        if _has_responded(before, after):
            outcome, usual = DoseReason.RESPONDED, min(max(day.given for day in after), generous)
        return replace(on_timer, usual=usual, generous_days=0, generous_outcome=outcome), Total(usual, outcome)
    if on_timer.generous_days or _is_worth_watering_generously(dosing, on_timer, vine):
        return replace(on_timer, generous_outcome=None), Total(generous, DoseReason.GENEROUS)
    return None


def _is_worth_watering_generously(dosing: DoseState, on_timer: TimerMemory, vine: VineAtDawn) -> bool:
    seen = [(day.growth, day.dip) for day in dosing.week if day.growth is not None and day.dip is not None]
    has_had_enough = on_timer.generous_outcome == DoseReason.NO_RESPONSE
    if vine.soil_is_wet or vine.is_ripe or has_had_enough or len(seen) < _FIRST_DAYS:
        return False
    if not (vine.is_learning or vine.known_watered):
        return True
    if on_timer.generous_outcome or dosing.days > _ASKS_UNTIL_DAY or vine.is_thirsty:
        return False
    is_brisk = all(growth > _BRISK_GROWTH * dip for growth, dip in seen[:_FIRST_DAYS])
    has_slowed = seen[-1][0] < _SLOWED * max(growth for growth, _ in seen)
    is_asking = any(one.why == DoseReason.GENEROUS for one in on_timer.advised[-1:])
    return is_asking or (vine.is_learning and (has_slowed or not is_brisk))


def _has_responded(before: tuple[WaterDay, ...], after: tuple[WaterDay, ...]) -> bool:
    earlier, later = ([day.growth for day in days if day.growth is not None] for days in (before, after))
    if not (earlier and later):
        return False
    dip = median([day.dip for day in (*before, *after) if day.dip is not None] or [0.0])
    growth = min(earlier[-1], median(earlier[-3:]))
    return fmean(later) > growth + max(_RESPONSE * growth, _RESPONSE_IN_DIPS * dip)


def _steered(dosing: DoseState, on_timer: TimerMemory, vine: VineAtDawn) -> tuple[TimerMemory, Total]:
    if dosing.balance is None:
        return on_timer, Total(on_timer.usual, DoseReason.LEARNING if vine.is_learning else DoseReason.UNSURE)
    if vine.band:
        amount = _on_plan(dosing.balance, vine.band)
        if vine.is_thirsty:
            amount = max(amount, _RISE_WHEN_THIRSTY * dosing.week[-1].by_timer)
        return replace(on_timer, usual=float(np.quantile(dosing.balance.use, _ENOUGH))), Total(amount, DoseReason.PLAN)
    has_weather = dosing.week[-1].demand is not None or not vine.is_ripe
    relative_demand = dosing.outlooks[-1] / median(dosing.outlooks) if has_weather else 1.0
    usual, total = _from_balance(dosing.balance, on_timer, vine, relative_demand)
    return replace(on_timer, usual=usual), total


def _on_plan(balance: Balance, band: StressBand) -> float:
    shortfall, use = balance.held_at(band.middle)
    needs = balance.outlook * use + _STEERED_A_DAY * (balance.shortfall - shortfall)
    return max(float(np.quantile(needs, _ENOUGH_ON_PLAN)), 0)


def _from_balance(
    balance: Balance, on_timer: TimerMemory, vine: VineAtDawn, relative_demand: float
) -> tuple[float, Total]:
    """The usual total from now on, and today's. `relative_demand` is today's against that of the last weeks."""

    def use(chance: float) -> float:
        return float(np.quantile(balance.use, chance))

    if vine.is_blind:
        return on_timer.usual, Total(relative_demand * on_timer.usual, DoseReason.WEATHER)
    least_usual = min(use(_ENOUGH_AT_THE_LEAST), _RISE_WHEN_THIRSTY * on_timer.usual)
    usual = on_timer.usual if vine.is_learning else max(on_timer.usual, least_usual)
    refill = _REFILLED_A_DAY * np.maximum(balance.shortfall - _NIGHT_SHORTFALL * balance.use, 0)
    need = float(np.quantile(balance.outlook * balance.use + refill, _ENOUGH))
    held = max(relative_demand, 1) * usual
    chance_needed = _SLIGHT_STRESS_CHANCE_WHEN_WELL if vine.is_surely_well else _SLIGHT_STRESS_CHANCE
    if vine.is_thirsty or vine.may_be_thirsty or np.mean(balance.stress > _SLIGHT_STRESS) > chance_needed:
        if vine.soil_is_wet:
            return usual, Total(relative_demand * usual, DoseReason.WET_SOIL)
        most = _MOST_FOR_A_REFILL * max(usual, use(0.5))
        raised = max(usual * _RISE_WHEN_THIRSTY if vine.is_thirsty else usual, use(_ENOUGH_AFTER_THIRST))
        if not all(one.why == DoseReason.MORE for one in on_timer.advised):
            # At first it only goes back to what the vine did well on, since the sign may be false.
            most = on_timer.start if usual < _WELL_BELOW * on_timer.start else most
            raised = min(raised, _FIRST_RISE * usual)
        return raised, Total(max(min(need, relative_demand * most), _MORE * held), DoseReason.MORE)
    if vine.is_learning:
        return usual, Total(held, DoseReason.LEARNING)
    if relative_demand > _HOT_OUTLOOK:
        return usual, Total(held, DoseReason.HEAT)
    if not vine.is_surely_well:
        return usual, Total(held, DoseReason.UNSURE)
    if balance.use_spread < _LEARNED_SPREAD:
        return use(_ENOUGH), Total(need, DoseReason.USE)
    saving = _LITTLE_LESS if usual > _FAR_DOWN * on_timer.start else _LITTLE_LESS_FAR_DOWN
    if balance.growth_share > _FAST_GROWTH and not vine.is_ripe:
        saving = _LITTLE_LESS_WHILE_GROWING
    return (1 - saving) * usual, Total(relative_demand * (1 - saving) * usual, DoseReason.LESS)
