"""Follows one series through its season: learns what it does when watered, and feeds the estimate from then on.

Sizes alone give only a ratio to the watered state, so the first week is taken as well watered. Only changes of size
are added up, so when sizes stop being comparable, as after a move, all that is known is simply carried on.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import fmean, median

from monitor.irrigation.estimate import BERRY, STEM, Belief, HalfDay, through_day, through_night
from monitor.irrigation.observations import PACE_DAWNS, WEEK_DAWNS, Afternoon, Dawn, dips, growths, pace
from monitor.irrigation.physiology import DIP_FROM_GROWTH
from monitor.irrigation.settings import Settings

LEARNING_DAWNS = 6
# The limits below were chosen on simulated vines, and those for frost on a real spruce. A dip is a usual day's.
STEADY_GROWTH = 0.15  # dips a day: a record that grows less may have been thirsty from its start
_LEAST_GROWTHS = 4  # to learn from
_NO_RESPONSE = 0.5  # dips, in the two days after a watering
_BEHIND_CONTROL = 0.7  # of the control's growth
_LEAST_STEP = 0.35  # dips
_BRISK_GROWTH = 0.4  # dips a day
_SLIGHT_LOSS = 0.1  # dips
_CLEAR_LOSS = 0.3  # dips
_LATE_FALL = 0.35  # usual dips, beyond what the morning foretold
_LEAST_MORNING = 0.3  # of a usual dip: a slow berry shows less by then, which is lost in the noise
_MADE_UP = 0.8  # of a loss
_USUAL_DIPS = (0.75, 1.15)  # of a watered plant's
_KNOCKED = 0.5  # a step of this share of a dip leaves its depth unknown
_REGULAR_WITHIN = 2.0  # times the usual dip, either way
_FROST = 1.0  # dips lost in a night. Thirst shrinks a stem by day, and frost by night
_HARD_FROST = 3.0


@dataclass(frozen=True)
class Deficit:
    """How far the size before dawn is below its peak. It is the `deficit` column, and it measures shrivel."""

    height: float = 0.0  # size less peak; above zero while the skin is swollen
    worst_night: float = 0.0  # the largest fall in it, which may have been a knock

    @property
    def size(self) -> float:
        return max(0.0, -self.height)

    @property
    def beyond_worst_night(self) -> float:
        return self.size - self.worst_night

    def after(self, dawn: Dawn, pace: float) -> "Deficit":
        """The deficit at the next dawn. A wet dawn raises the peak only by the growth that was to be expected."""
        change = dawn.change or 0.0
        if (height := self.height + change) < 0:
            left = min(height / self.height, 1) if self.height < 0 else 0  # of the loss so far
            return Deficit(height, max(left * self.worst_night, min(-change, -height)))
        return Deficit(max(height - dawn.days * max(pace, 0), 0.0) if dawn.wet else 0.0)


@dataclass(frozen=True)
class PlantMemory:
    """What has been seen of one plant this season, and the estimate that rests on it."""

    dawns: int = 0
    week: tuple[Dawn, ...] = ()
    half_days: tuple[tuple[bool, HalfDay], ...] = ()  # of about that week, and whether each ends at a dawn
    growths: tuple[float, ...] = ()  # of the last fortnight
    size: float = 0.0  # at the last dawn
    belief: Belief | None = None  # None while learning
    known_watered: bool = False  # the week that it learned from bore that out
    after_frost: bool = False
    had_enough: bool = False  # a generous watering changed nothing
    deficit: Deficit = field(default_factory=Deficit)

    @property
    def dip(self) -> float:
        """Of a usual day, when watered."""
        return self.belief.watered_dip if self.belief else max(median(dips(self.week) or [0.0]), 0.0)

    @property
    def follows_the_days(self) -> bool:
        """Whether it dips day after day, as a plant in leaf does. A dormant stem swells and shrinks at any hour."""
        if not (seen := dips(self.week)):
            return self.week[-1].noise is None  # the readings are too sparse to tell
        usual = median(seen)
        regular = [dip for dip in seen if usual / _REGULAR_WITHIN < dip < usual * _REGULAR_WITHIN]
        refills = all((dawn.night_change or 0) > -_FROST * usual for dawn in self.week)
        return refills and len(regular) >= max(len(seen) - 1, _LEAST_GROWTHS)

    @property
    def unsteadiness(self) -> float:
        """By how much growth usually differs from day to day, as in rain or when water comes every few days."""
        return median([abs(later - earlier) for earlier, later in pairwise(self.growths[:-1])] or [0.0])

    @property
    def share_of_control(self) -> float | None:
        """The week's growth as a share of the control's, where it is clearly less."""
        pairs = [(dawn.growth, dawn.control_growth) for dawn in self.week]
        known = [(own, theirs) for own, theirs in pairs if own is not None and theirs is not None]
        if len(known) < _LEAST_GROWTHS:
            return None
        own, theirs = (median(side) for side in zip(*known, strict=True))
        is_behind = theirs > 0 and own < min(_BEHIND_CONTROL * theirs, theirs - STEADY_GROWTH * self.dip)
        return max(own, 0) / theirs if is_behind else None


def pass_night(plant: PlantMemory, dawn: Dawn | None, around: HalfDay, settings: Settings) -> PlantMemory:
    """The memory with one more night. `around` is what the air, the soil and the diary say of that night."""
    if dawn is None:
        return _take(plant, around, ends_at_dawn=True)
    if not settings.berries and _is_frozen(plant, dawn):
        return PlantMemory(after_frost=True)
    step = _suspected_step(plant, dawn, settings)
    dawn = _compared_with_week(plant, dawn, settings, has_step=bool(step))
    change = dawn.change_at_worst
    # A vine that leaps every few days gets too little each time, so only the week's first leap shows a full soil.
    is_refilled = dawn.has_leapt and not any(earlier.has_leapt for earlier in plant.week)
    # Berries that pass their peak again after a loss have probably had water, although nobody noted it.
    # Under a plan or on a timer they do so with the weather, and the water is known.
    may_be_unnoted = settings.berries and not settings.plan and not dawn.had_shots
    has_passed_peak = may_be_unnoted and change > plant.deficit.size > _SLIGHT_LOSS * plant.dip
    night = replace(
        around,
        size=plant.size + change,
        noise=(dawn.noise or 0.0) / 2,
        watered=around.watered or has_passed_peak,
        refilled=is_refilled,
        has_run_out=dawn.has_turned,
        wet=dawn.wet,
        comparable=dawn.change is not None,
        step=step,
        has_gap=dawn.has_gap,
    )
    plant = replace(
        plant,
        dawns=plant.dawns + 1,
        week=(*plant.week, dawn)[-WEEK_DAWNS:],
        growths=(*plant.growths, *growths([dawn]))[-2 * WEEK_DAWNS :],
        size=plant.size + change,
        deficit=plant.deficit.after(dawn, pace(plant.week)),
    )
    return _learn_if_due(_take(plant, night, ends_at_dawn=True), settings)


def _compared_with_week(plant: PlantMemory, dawn: Dawn, settings: Settings, *, has_step: bool) -> Dawn:
    """The dawn with the fields that depend on the days before it."""
    day = plant.half_days[-1][1] if plant.half_days else HalfDay()
    if plant.belief and dawn.dip is not None and abs(day.step) < _KNOCKED * max(dawn.dip, plant.dip):
        demand = day.demand[0] if day.demand else 1
        dawn = replace(dawn, dip_ratio=dawn.dip / plant.belief.dip_when_watered(demand))
    dawn = replace(dawn, is_smooth=dawn.days == 1 and not (has_step or day.step or dawn.has_gap))
    had_lost_for_nights = plant.deficit.beyond_worst_night > _CLEAR_LOSS * plant.dip
    return replace(
        dawn,
        has_turned=_has_turned(plant, dawn, max(plant.dip, settings.slow_error)),
        has_leapt=had_lost_for_nights and dawn.change_at_worst > _MADE_UP * plant.deficit.size,
    )


def _learn_if_due(plant: PlantMemory, settings: Settings) -> PlantMemory:
    """Learns from the first week, and again from a later one if only that proves to be well watered."""
    has_enough = plant.dawns > LEARNING_DAWNS and len(growths(plant.week)) >= _LEAST_GROWTHS
    if plant.known_watered or not has_enough or settings.cycle_only:
        return plant
    known_watered = _was_watered(plant) and (settings.berries or plant.follows_the_days)
    if known_watered or plant.belief is None:
        return replace(plant, belief=_learn(plant, settings), known_watered=known_watered)
    return plant


def pass_day(plant: PlantMemory, afternoon: Afternoon | None, around: HalfDay, settings: Settings) -> PlantMemory:
    if afternoon:
        size = plant.size + afternoon.change
        around = replace(
            around,
            size=size,
            noise=afternoon.noise,
            progress=afternoon.progress,
            step=_notable(plant, afternoon.step),
            has_gap=afternoon.has_gap,
            has_run_out=settings.berries and _late_fall(plant, afternoon) > _LATE_FALL,
        )
    return _take(plant, around, ends_at_dawn=False)


def doubt_reference(plant: PlantMemory, settings: Settings) -> PlantMemory:
    """Learns afresh a plant that has been watered in vain for a week, but holds its size and dips as it used to.

    Its loss may be lasting, or may have been the instrument's. So it is compared with this week from now on, which has
    yet to prove a watered one.
    """
    ratios = [dawn.dip_ratio for dawn in plant.week if dawn.dip_ratio is not None]
    is_steady = abs(sum(growths(plant.week))) < _CLEAR_LOSS * plant.dip
    if not (is_steady and ratios and _USUAL_DIPS[0] < median(ratios) < _USUAL_DIPS[1]):
        return plant
    return replace(plant, belief=_learn(plant, settings), known_watered=False, had_enough=False, deficit=Deficit())


def _has_turned(plant: PlantMemory, dawn: Dawn, dip_scale: float) -> bool:
    """Whether brisk, steady growth has turned into loss overnight, which no slow error of the instrument does."""
    before = plant.week[-PACE_DAWNS:]
    if not plant.known_watered or len(known := growths(before)) < PACE_DAWNS - 1 or any(one.wet for one in before):
        return False
    is_steady = min(known) > _BRISK_GROWTH * dip_scale and max(known) - min(known) < _BRISK_GROWTH * dip_scale
    return is_steady and dawn.is_smooth and (dawn.growth or 0) < -_CLEAR_LOSS * dip_scale


def _late_fall(plant: PlantMemory, afternoon: Afternoon) -> float:
    """By how many usual dips the afternoon lies lower than its morning foretold.

    Heat deepens the morning as much as the afternoon. A pot that runs dry has a usual morning, and then keeps falling.
    """
    mornings = [dawn.morning_dip for dawn in plant.week if dawn.morning_dip is not None]
    if not (plant.belief and afternoon.morning) or len(mornings) < _LEAST_GROWTHS:
        return 0.0
    if (weeks_dip := median(dips(plant.week))) <= 0:
        return 0.0
    growth, usual_dip = pace(plant.week), max(weeks_dip, plant.belief.dip_when_watered(1))  # the week may be dull
    usual_morning = median(mornings) * usual_dip / weeks_dip
    heat = max(afternoon.morning.dip(growth) - usual_morning, 0) / max(usual_morning, _LEAST_MORNING * usual_dip)
    knock = max(-afternoon.step, 0)
    return (afternoon.dip(growth) - knock - afternoon.noise) / usual_dip - 1 - heat


def _suspected_step(plant: PlantMemory, dawn: Dawn, settings: Settings) -> float:
    """The part of the night's change that may be frost, a knock or movement."""
    if not settings.berries and (dawn.night_change or 0) < -_FROST * plant.dip:
        return dawn.night_change or 0.0
    if dawn.loss_may_be_movement:
        return dawn.change or 0.0
    # Berries may shift once, but not day after day.
    if dawn.hidden_loss and not (plant.week and plant.week[-1].hidden_loss):
        return -dawn.hidden_loss
    return _notable(plant, dawn.step)


def _notable(plant: PlantMemory, step: float) -> float:
    """The step, or 0 if it is as small as those that a passing cloud makes."""
    return step if abs(step) > _LEAST_STEP * plant.dip else 0.0


def _take(plant: PlantMemory, seen: HalfDay, *, ends_at_dawn: bool) -> PlantMemory:
    """Takes half a day into the estimate, and remembers it in case the week is learned from."""
    seen = replace(seen, unsteadiness=plant.unsteadiness)
    belief = plant.belief and (through_night if ends_at_dawn else through_day)(plant.belief, seen)
    return replace(plant, belief=belief, half_days=(*plant.half_days, (ends_at_dawn, seen))[1 - 2 * WEEK_DAWNS :])


def _learn(plant: PlantMemory, settings: Settings) -> Belief | None:
    """Starts from the week's medians, and goes through that week as one of a watered plant."""
    growth, noise = median(growths(plant.week)), plant.week[-1].noise or 0.0
    seen_dip = median(dips(plant.week) or [abs(growth)])  # readings may be too sparse to show one
    dip = max(seen_dip - DIP_FROM_GROWTH * max(growth, 0), seen_dip / 2, noise, abs(growth) / 10)
    if dip <= 0:
        return None
    belief = Belief.watered(BERRY if settings.berries else STEM, settings.slow_error, max(growth, 0), dip)
    anchored = False
    for ends_at_dawn, seen in plant.half_days:
        step = through_night if ends_at_dawn else through_day
        belief = step(belief, replace(seen, comparable=anchored and seen.comparable), taken_as_watered=True)
        anchored = anchored or seen.size is not None
    return belief


def _was_watered(plant: PlantMemory) -> bool:
    """Whether the last week was well watered.

    Steady growth shows that, and so does a watering that changes nothing. A probe or a control may deny it.
    """
    week, dip = plant.week, max(median(dips(plant.week) or [0.0]), 0.0)
    if plant.share_of_control is not None or 2 * sum(dawn.soil_is_dry for dawn in week) > len(week):
        return False
    if plant.after_frost:  # the winter has filled the soil, so it is enough that the size holds
        return sum(growths(week)) > -dip and max(map(abs, growths(week))) < dip
    if plant.had_enough or (week[-2].watered and abs(sum(growths(week[-2:]))) < _NO_RESPONSE * dip):
        return True
    return min(fmean(growths(week)), median(growths(week))) > max(STEADY_GROWTH * dip, (week[-1].noise or 0) / 2)


def _is_frozen(plant: PlantMemory, dawn: Dawn) -> bool:
    """Whether frost has drawn water out of the bark. What was learned before the winter is then no longer true."""
    if not plant.belief or (dawn.night_change or 0) > -_FROST * plant.dip:
        return False
    if median(growths(plant.week) or [0]) > _BRISK_GROWTH * plant.dip:
        return False  # it is summer, and the bark has dried off after rain
    before = any((earlier.night_change or 0) < -_FROST * plant.dip for earlier in plant.week)
    return before or (dawn.night_change or 0) < -_HARD_FROST * plant.dip
