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
    """The released `deficit` column, and what shrivel is measured by."""

    height: float = 0.0  # size less peak; above zero while the skin is swollen
    worst_night: float = 0.0  # the largest fall in it, which may have been a knock

    @property
    def size(self) -> float:
        return max(0.0, -self.height)

    @property
    def beyond_worst_night(self) -> float:
        return self.size - self.worst_night

    def after(self, dawn: Dawn, pace: float) -> "Deficit":
        """A wet dawn raises the peak only by the growth that was to be expected."""
        change = dawn.change or 0.0
        if (height := self.height + change) < 0:
            left = min(height / self.height, 1) if self.height < 0 else 0  # of the loss so far
            return Deficit(height, max(left * self.worst_night, min(-change, -height)))
        return Deficit(max(height - dawn.days * max(pace, 0), 0.0) if dawn.wet else 0.0)


@dataclass(frozen=True)
class Course:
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


def pass_night(course: Course, dawn: Dawn | None, around: HalfDay, settings: Settings) -> Course:
    """The course with one more night. `around` is what the air, the soil and the diary say of that night."""
    if dawn is None:
        return _take(course, around, ends_at_dawn=True)
    if not settings.berries and _is_frozen(course, dawn):
        return Course(after_frost=True)
    step = _suspected_step(course, dawn, settings)
    dawn = _compared_with_week(course, dawn, settings, has_step=bool(step))
    change = dawn.change_at_worst
    # A vine that leaps every few days gets too little each time, so only the week's first leap shows a full soil.
    is_refilled = dawn.has_leapt and not any(earlier.has_leapt for earlier in course.week)
    # Berries that pass their peak again after a loss have probably had water, although nobody noted it.
    has_passed_peak = settings.berries and change > course.deficit.size > _SLIGHT_LOSS * course.dip
    night = replace(
        around,
        size=course.size + change,
        noise=(dawn.noise or 0.0) / 2,
        watered=around.watered or has_passed_peak,
        refilled=is_refilled,
        has_run_out=dawn.has_turned,
        wet=dawn.wet,
        comparable=dawn.change is not None,
        step=step,
        has_gap=dawn.has_gap,
    )
    course = replace(
        course,
        dawns=course.dawns + 1,
        week=(*course.week, dawn)[-WEEK_DAWNS:],
        growths=(*course.growths, *growths([dawn]))[-2 * WEEK_DAWNS :],
        size=course.size + change,
        deficit=course.deficit.after(dawn, pace(course.week)),
    )
    return _learn_if_due(_take(course, night, ends_at_dawn=True), settings)


def _compared_with_week(course: Course, dawn: Dawn, settings: Settings, *, has_step: bool) -> Dawn:
    """The dawn with the fields that depend on the days before it."""
    day = course.half_days[-1][1] if course.half_days else HalfDay()
    if course.belief and dawn.dip is not None and abs(day.step) < _KNOCKED * max(dawn.dip, course.dip):
        demand = day.demand[0] if day.demand else 1
        dawn = replace(dawn, dip_ratio=dawn.dip / course.belief.dip_when_watered(demand))
    dawn = replace(dawn, is_smooth=dawn.days == 1 and not (has_step or day.step or dawn.has_gap))
    had_lost_for_nights = course.deficit.beyond_worst_night > _CLEAR_LOSS * course.dip
    return replace(
        dawn,
        has_turned=_has_turned(course, dawn, max(course.dip, settings.slow_error)),
        has_leapt=had_lost_for_nights and dawn.change_at_worst > _MADE_UP * course.deficit.size,
    )


def _learn_if_due(course: Course, settings: Settings) -> Course:
    """Learns from the first week, and again from a later one if only that proves to be well watered."""
    has_enough = course.dawns > LEARNING_DAWNS and len(growths(course.week)) >= _LEAST_GROWTHS
    if course.known_watered or not has_enough or settings.cycle_only:
        return course
    known_watered = _was_watered(course) and (settings.berries or course.follows_the_days)
    if known_watered or course.belief is None:
        return replace(course, belief=_learn(course, settings), known_watered=known_watered)
    return course


def pass_day(course: Course, afternoon: Afternoon | None, around: HalfDay, settings: Settings) -> Course:
    if afternoon:
        size = course.size + afternoon.change
        around = replace(
            around,
            size=size,
            noise=afternoon.noise,
            progress=afternoon.progress,
            step=_notable(course, afternoon.step),
            has_gap=afternoon.has_gap,
            has_run_out=settings.berries and _late_fall(course, afternoon) > _LATE_FALL,
        )
    return _take(course, around, ends_at_dawn=False)


def doubt_reference(course: Course, settings: Settings) -> Course:
    """For a plant that has been watered in vain for a week, but holds its size and dips as it used to.

    Its loss may be lasting, or may have been the instrument's. So it is compared with this week from now on, which has
    yet to prove a watered one.
    """
    ratios = [dawn.dip_ratio for dawn in course.week if dawn.dip_ratio is not None]
    is_steady = abs(sum(growths(course.week))) < _CLEAR_LOSS * course.dip
    if not (is_steady and ratios and _USUAL_DIPS[0] < median(ratios) < _USUAL_DIPS[1]):
        return course
    return replace(course, belief=_learn(course, settings), known_watered=False, had_enough=False, deficit=Deficit())


def _has_turned(course: Course, dawn: Dawn, scale: float) -> bool:
    """Slow errors of the instrument are too small to turn steady growth into loss overnight. A swelling could."""
    before = course.week[-PACE_DAWNS:]
    if not course.known_watered or len(known := growths(before)) < PACE_DAWNS - 1 or any(one.wet for one in before):
        return False
    is_steady = min(known) > _BRISK_GROWTH * scale and max(known) - min(known) < _BRISK_GROWTH * scale
    return is_steady and dawn.is_smooth and (dawn.growth or 0) < -_CLEAR_LOSS * scale


def _late_fall(course: Course, afternoon: Afternoon) -> float:
    """By how many usual dips the afternoon lies lower than its morning foretold.

    Heat deepens the morning as much as the afternoon. A pot that runs dry has a usual morning, and then keeps falling.
    """
    mornings = [dawn.morning_dip for dawn in course.week if dawn.morning_dip is not None]
    if not (course.belief and afternoon.morning) or len(mornings) < _LEAST_GROWTHS:
        return 0.0
    if (weeks_dip := median(dips(course.week))) <= 0:
        return 0.0
    growth, usual_dip = pace(course.week), max(weeks_dip, course.belief.dip_when_watered(1))  # the week may be dull
    usual_morning = median(mornings) * usual_dip / weeks_dip
    heat = max(afternoon.morning.dip(growth) - usual_morning, 0) / max(usual_morning, _LEAST_MORNING * usual_dip)
    knock = max(-afternoon.step, 0)
    return (afternoon.dip(growth) - knock - afternoon.noise) / usual_dip - 1 - heat


def _suspected_step(course: Course, dawn: Dawn, settings: Settings) -> float:
    if not settings.berries and (dawn.night_change or 0) < -_FROST * course.dip:
        return dawn.night_change or 0.0
    if dawn.loss_may_be_movement:
        return dawn.change or 0.0
    # Berries may shift once, but not day after day.
    if dawn.hidden_loss and not (course.week and course.week[-1].hidden_loss):
        return -dawn.hidden_loss
    return _notable(course, dawn.step)


def _notable(course: Course, step: float) -> float:
    """A passing cloud makes small steps too."""
    return step if abs(step) > _LEAST_STEP * course.dip else 0.0


def _take(course: Course, seen: HalfDay, *, ends_at_dawn: bool) -> Course:
    seen = replace(seen, unsteadiness=course.unsteadiness)
    belief = course.belief and (through_night if ends_at_dawn else through_day)(course.belief, seen)
    return replace(course, belief=belief, half_days=(*course.half_days, (ends_at_dawn, seen))[1 - 2 * WEEK_DAWNS :])


def _learn(course: Course, settings: Settings) -> Belief | None:
    """Starts from the week's medians, and goes through that week as one of a watered plant."""
    growth, noise = median(growths(course.week)), course.week[-1].noise or 0.0
    seen_dip = median(dips(course.week) or [abs(growth)])  # readings may be too sparse to show one
    dip = max(seen_dip - DIP_FROM_GROWTH * max(growth, 0), seen_dip / 2, noise, abs(growth) / 10)
    if dip <= 0:
        return None
    belief = Belief.watered(BERRY if settings.berries else STEM, settings.slow_error, max(growth, 0), dip)
    anchored = False
    for ends_at_dawn, seen in course.half_days:
        step = through_night if ends_at_dawn else through_day
        belief = step(belief, replace(seen, comparable=anchored and seen.comparable), taken_as_watered=True)
        anchored = anchored or seen.size is not None
    return belief


def _was_watered(course: Course) -> bool:
    """Steady growth shows that, and so does a watering that changes nothing. A probe or a control may deny it."""
    week, dip = course.week, max(median(dips(course.week) or [0.0]), 0.0)
    if course.share_of_control is not None or 2 * sum(dawn.soil_is_dry for dawn in week) > len(week):
        return False
    if course.after_frost:  # the winter has filled the soil, so it is enough that the size holds
        return sum(growths(week)) > -dip and max(map(abs, growths(week))) < dip
    if course.had_enough or (week[-2].watered and abs(sum(growths(week[-2:]))) < _NO_RESPONSE * dip):
        return True
    return min(fmean(growths(week)), median(growths(week))) > max(STEADY_GROWTH * dip, (week[-1].noise or 0) / 2)


def _is_frozen(course: Course, dawn: Dawn) -> bool:
    """Frost draws water out of the bark. What was learned before the winter is then no longer true."""
    if not course.belief or (dawn.night_change or 0) > -_FROST * course.dip:
        return False
    if median(growths(course.week) or [0]) > _BRISK_GROWTH * course.dip:
        return False  # it is summer, and the bark has dried off after rain
    before = any((earlier.night_change or 0) < -_FROST * course.dip for earlier in course.week)
    return before or (dawn.night_change or 0) < -_HARD_FROST * course.dip
