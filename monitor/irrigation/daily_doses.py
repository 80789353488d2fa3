"""Takes the dose through a season, from one dawn to the next, with what the estimate, the probe and the diary say."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from monitor.irrigation import dose
from monitor.irrigation.balance import Balance, WaterDay
from monitor.irrigation.cycle import PredawnWindow
from monitor.irrigation.decide import Findings, Situation, decide
from monitor.irrigation.dose import DoseReason, DoseState, VineAtDawn
from monitor.irrigation.dose_words import LITRES, MINUTES, DailyTotal, Dose, rounded
from monitor.irrigation.physiology import USUAL_STRESS
from monitor.irrigation.plan import StressBand
from monitor.irrigation.plant_memory import PlantMemory
from monitor.irrigation.soil import Probe
from monitor.irrigation.stages import Doubt
from monitor.irrigation.timers import HABIT_LASTS_S, Timer, shots_between
from monitor.irrigation.verdict import State
from monitor.readings import DAY_S, HOUR_S, Note, NoteKind, Series

_WIDE_INTERVAL = 1.5  # of the stress: its upper end over its lower
_KNOWN_USE_SPREAD = 0.2  # in ln(use)
_UNSEEN_START_S = 6 * HOUR_S  # of a record's first day. If more is missing, so may some of its shots be
_DAYS_BEFORE_HABIT = 3
_UNSTEADY_NOISE = 0.5  # of the unsteadiness of growth that the weather does not explain
_USUAL_UNSTEADINESS = 0.25  # of the growth
# How far the estimate believes the water balance.
_STRESS_ERROR = 0.1  # in ln(stress)
_BALANCE_OVERSTATES = 0.8  # this share of its stress above 1 was real, on simulated vines
_BALANCE_ERRS = 0.03
_EVERY_GUESS = 10  # that many would say the same


@dataclass(frozen=True)
class DoseMemory:
    dosing: DoseState = field(default_factory=DoseState)
    until_s: float | None = None  # the waterings have been counted
    unit: str = ""  # that of the season's first amount
    litres_per_minute: float | None = None  # as last metered
    vine: VineAtDawn = field(default_factory=VineAtDawn)  # the last that was seen


def dose_at_dawn(
    memory: DoseMemory, found: Findings, series: Series, probe: Probe, window: PredawnWindow, latest_s: float
) -> tuple[DoseMemory, Dose | None]:
    """The day's dose, or None until an amount of water is known.

    It rests on no reading after the dawn, so it stays the same all day.
    """
    end_s = min(window.start_s, latest_s + 1)  # a dawn cannot show the result of a watering during its own hours
    if found.stage.resting or found.settings.cycle_only:
        return DoseMemory(), None
    if end_s - DAY_S + _UNSEEN_START_S < np.min(series.sizes.times_s[:1], initial=np.inf):
        return memory, None
    start_s, timer = max(memory.until_s or end_s - DAY_S, end_s - 2 * DAY_S), found.settings.timers.at(end_s)
    noted = [note for note in series.noted(start_s, end_s) if note.kind == NoteKind.WATERED]
    waterings = [*shots_between(series.shots, start_s, end_s), *noted]
    memory = _with_units(replace(memory, until_s=end_s), waterings, timer)
    by_timer = _by_timer(memory, found, series, noted, end_s)
    soil_share = found.soil.share_of_thirst if found.stage.ripening else None
    day = WaterDay(
        tuple((note.time_s - (window.dawn_s - DAY_S), _amount(memory, note)) for note in waterings),
        by_timer or 0.0,
        found.demand,
        soil_share=soil_share,
    )
    timer_total = timer.daily_minutes if timer and by_timer is not None and memory.unit == MINUTES else by_timer
    dosing = dose.pass_day(memory.dosing, _with_sizes(day, found), timer_total)
    vine = memory.vine if found.unread == Situation.BEFORE_DAWN else _vine_at_dawn(found, soil_share)
    # The total is for the coming day, so it keeps to whatever the grower sets during that day.
    coming = found.settings.timers.at(window.start_s + DAY_S)
    if coming:
        vine = replace(vine, least=coming.min_daily_minutes or 0.0, most=coming.max_daily_minutes)
    daily = None
    if dosing.on_timer and (coming or not timer):
        dosing, daily = _daily(dosing, vine)
    memory = replace(memory, dosing=dosing, vine=vine)
    if not memory.unit:
        return memory, None
    today = Dose(memory.unit, memory.litres_per_minute, daily, is_waterlogged=probe.is_waterlogged(window.dawn_s))
    return memory, _with_balance(today, dosing.balance, found) if dosing.balance else today


def taught_by_dose(plant: PlantMemory, memory: DoseMemory, today: Dose | None, band: StressBand | None) -> PlantMemory:
    """What the water has shown goes back into the estimate."""
    why, balance = today.daily.why if today and today.daily else None, memory.dosing.balance
    if why == DoseReason.RESPONDED:  # what was learned was a thirsty vine
        return PlantMemory()
    if why == DoseReason.NO_RESPONSE:
        return replace(plant, had_enough=True)
    if not (band and why and balance and plant.belief):
        return plant
    # Over weeks of steady stress the estimate would come to take it for normal. The water balance does not.
    expected = 1 + _BALANCE_OVERSTATES * (balance.usual_stress[::_EVERY_GUESS] - 1)
    apart = np.log(USUAL_STRESS[:, None] / expected) / _STRESS_ERROR
    chances = plant.belief.chances * (np.exp(-0.5 * apart**2).mean(1, keepdims=True) + _BALANCE_ERRS)
    return replace(plant, belief=replace(plant.belief, chances=chances / chances.sum()))


def _daily(dosing: DoseState, vine: VineAtDawn) -> tuple[DoseState, DailyTotal]:
    dosing, total = dose.daily_total(dosing, vine)
    assert dosing.on_timer
    amount = min(max(rounded(total.amount), vine.least), vine.most or np.inf)
    return dosing, DailyTotal(
        amount,
        total.why,
        yesterday=dosing.week[-1].by_timer,
        start=dosing.on_timer.start,
        saved=dosing.on_timer.saved,
        is_limited=total.is_limited,
        band=vine.band if total.why == DoseReason.PLAN else None,
    )


def _with_balance(today: Dose, balance: Balance, found: Findings) -> Dose:
    if balance.use_spread < _KNOWN_USE_SPREAD:
        today = replace(today, use=float(np.median(balance.use)), store=float(np.median(balance.store)))
    if today.daily:
        return today
    return replace(today, one_watering=dose.one_watering(balance, found.settings.lasts_days, found.band))


def _with_units(memory: DoseMemory, waterings: Sequence[Note], timer: Timer | None) -> DoseMemory:
    first = next((MINUTES if note.minutes else LITRES for note in waterings if note.minutes or note.litres), "")
    metered = [(note.litres, note.minutes) for note in waterings if note.litres and note.minutes]
    flow = sum(litres for litres, _ in metered) / sum(minutes for _, minutes in metered) if metered else None
    flow = flow or (timer and timer.litres_per_minute) or memory.litres_per_minute
    return replace(memory, unit=memory.unit or (MINUTES if timer else first), litres_per_minute=flow)


def _amount(memory: DoseMemory, note: Note) -> float | None:
    flow = memory.litres_per_minute
    if memory.unit == MINUTES:
        return note.minutes or (note.litres / flow if note.litres and flow else None)
    return note.litres or (note.minutes * flow if note.minutes and flow else None)


def _by_timer(memory: DoseMemory, found: Findings, series: Series, noted: Sequence[Note], end_s: float) -> float | None:
    """What the timer gave in the last 24 hours. None for a zone that has no timer, or that takes requests."""
    timers, days = found.settings.timers, memory.dosing.week
    if timers.takes_requests:
        return None
    given = sum(_amount(memory, shot) or 0 for shot in shots_between(series.shots, end_s - DAY_S, end_s))
    if timer := timers.at(end_s):
        is_new = timers.at(end_s - DAY_S) is None and memory.unit == MINUTES
        return timer.daily_minutes if is_new else given
    logged = sum(_amount(memory, note) or 0 for note in noted if note.is_logged)
    if len(days) < _DAYS_BEFORE_HABIT and logged and all(day.by_timer for day in days):
        return given + logged  # a log that has water on each of its first days is a timer's
    was_described = any(timer for _, timer in timers.periods)
    lately_s = end_s - (DAY_S if was_described else HABIT_LASTS_S)
    return given if shots_between(series.shots, lately_s, end_s) else None


def _with_sizes(day: WaterDay, found: Findings) -> WaterDay:
    """Adds the growth and the dip, unless the berries are ripe or the dawn may be off for another reason than water."""
    if found.unread or found.stage.ripening or not found.plant.week:
        return day
    dawn = found.dawn
    if dawn.days > 1 or dawn.loss_may_be_movement or dawn.hidden_loss or dawn.growth is None:
        return day
    unexplained = found.plant.unsteadiness - _USUAL_UNSTEADINESS * abs(dawn.growth)
    noise = max(dawn.noise or 0, 0 if found.settings.berries else _UNSTEADY_NOISE * unexplained)
    return replace(day, growth=dawn.growth, dip=dawn.dip, noise=noise)


def _vine_at_dawn(found: Findings, soil_share: float | None) -> VineAtDawn:
    situation = decide(replace(found, later=None, later_soil=found.soil))
    plant, is_ripe = found.plant, bool(found.stage.ripening)
    vine = VineAtDawn(soil_is_wet=found.soil.has_stayed_wet)
    if is_ripe:
        is_well = soil_share is not None and situation != Situation.SHRIVEL
        thirsty, blind = found.soil.past_threshold, soil_share is None
        return replace(vine, is_ripe=True, is_blind=blind, is_thirsty=thirsty, is_surely_well=is_well)
    stress = plant.belief.stress() if plant.belief else None
    # Deep thirst makes the dips fade as ripening does, so that sign alone must not hold the water back.
    has_only_faded = situation == Situation.THIRST_OR_SHRIVEL and found.doubt == Doubt.DIPS_FADED
    return replace(
        vine,
        is_learning=plant.belief is None,
        known_watered=plant.known_watered and situation != Situation.NEVER_WATERED,
        is_thirsty=situation.state == State.IRRIGATE or found.before == Situation.WILTING,
        may_be_thirsty=situation == Situation.MAY_BE_THIRSTY or has_only_faded,
        is_surely_well=situation.state == State.OK and stress is not None and stress.high < _WIDE_INTERVAL * stress.low,
        band=found.band,
    )
