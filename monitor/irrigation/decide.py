"""Makes a day's state, once, from the estimate, the stage and the soil. `explain` then puts its ground into words."""

import math
from dataclasses import dataclass
from enum import Enum
from statistics import median

from monitor.irrigation.course import LEARNING_DAWNS, Course
from monitor.irrigation.estimate import Belief
from monitor.irrigation.observations import Dawn, dips, growths
from monitor.irrigation.settings import Settings
from monitor.irrigation.soil import WET, SoilFinding
from monitor.irrigation.stages import Doubt, Stage
from monitor.irrigation.verdict import Cause, State
from monitor.readings import DAY_S

# Stress on a usual day. Table grapes are watered at -0.8 MPa, which is about 1.7 (Myburgh and Howell 2022), and a
# vine that passes this limit is there within a day or two.
THIRSTY_STRESS = 1.25
WILTING_STRESS = 1.8
_WILTING_BEYOND_HEAT = 3.0
# Chances of being past those. These and the limits below were set on simulated vines, with real stems in view.
_BEYOND_DOUBT = 0.98
_VERY_SURE = 0.9
_SURE = 0.83
_LIKELY = 0.66
_MORE_LIKELY_THAN_NOT = 0.5
_WORTH_A_LOOK = 0.45
_PLAUSIBLE = 0.35
_AGAIN_WITHIN_S = 12 * DAY_S  # after thirst beyond doubt, since that water may have wetted only the top of the soil
# In dips.
_SLIGHT = 0.15  # a change that is more than noise
_NOTABLE = 0.3
_CLEAR = 0.5
_STILL_GROWS = 0.25  # a day
_GOES_ON = 0.05  # a loss without its worst night
_YOUNG = 1.0  # growth a day
_BEYOND_ERROR = 0.85  # a loss that a knock or a loss of focus seldom makes
# Dips, over a watered plant's. The longer they last, the less they need to be.
_DEEP_DIPS = 1.15
_DEEP_DIP_DAYS = 2
_LASTING_DIPS = 1.1
_LASTING_DAYS = 4
_LONGER_THAN_HEAT_DAYS = 6
_DAMP_DIP = 0.55  # after such a day the skin dries off, which looks like a loss
_UNEXPLAINED_DIPS = 1.28


class Ground(Enum):
    """Why a day has its state."""

    RESTING = "resting", State.UNKNOWN, Cause.RESTING
    BEFORE_DAWN = "before dawn", State.UNKNOWN, Cause.BEFORE_DAWN
    NO_DAWN = "no dawn", State.UNKNOWN, Cause.NO_DAWN
    NO_CYCLE = "no cycle", State.UNKNOWN, Cause.NO_DAWN
    NOT_COMPARABLE = "not comparable", State.UNKNOWN
    NOT_GROWING = "not growing", State.UNKNOWN, Cause.NOT_GROWING
    MAY_BE_RIPE = "may be ripe", State.UNKNOWN, Cause.ASK_VERAISON
    LEARNING = "learning", State.LEARNING
    RIPENING = "ripening", State.RIPENING
    WATERED = "watered", State.OK
    TOLERATED = "tolerated", State.OK
    MAY_BE_THIRSTY = "may be thirsty", State.WATCH
    MAY_HAVE_MOVED = "may have moved", State.WATCH
    DEEP_DIP = "deep dip", State.WATCH, Cause.DEEP_DIP
    BEHIND_CONTROL = "behind control", State.WATCH
    BEGAN_ON_DRY_SOIL = "began on dry soil", State.WATCH
    RECOVERING = "recovering", State.WATCH
    SOIL_WETTED = "soil wetted", State.WATCH
    THIRSTY_ON_WET_SOIL = "thirsty on wet soil", State.WATCH, Cause.WET_SOIL
    THIRST_OR_SHRIVEL = "thirst or shrivel", State.WATCH, Cause.ASK_VERAISON
    SHRIVEL = "shrivel", State.WATCH, Cause.SHRIVEL
    THIRSTY = "thirsty", State.IRRIGATE
    SHRINKING = "shrinking", State.IRRIGATE
    WATERED_IN_VAIN = "watered in vain", State.IRRIGATE, Cause.NO_REBOUND
    WILTING = "wilting", State.IRRIGATE, Cause.DEEP_DIP
    PAST_THRESHOLD = "past threshold", State.IRRIGATE
    PASSED_THRESHOLD_TODAY = "passed threshold today", State.IRRIGATE, Cause.DEEP_DIP

    def __init__(self, _: str, state: State, cause: Cause = Cause.PLAIN) -> None:
        self.state, self.cause = state, cause


_CALLED = (Ground.SOIL_WETTED, Ground.THIRSTY_ON_WET_SOIL, Ground.THIRST_OR_SHRIVEL, Ground.RECOVERING)


@dataclass(frozen=True)
class Findings:
    """All that a day's state rests on."""

    settings: Settings
    stage: Stage
    doubt: Doubt | None  # whether the berries have begun to ripen unseen
    unread: Ground | None  # why there is no dawn to go by
    course: Course  # at dawn
    later: Belief | None  # by the afternoon, once that has been seen
    soil: SoilFinding  # at dawn
    later_soil: SoilFinding
    before: Ground  # of the last day that had a dawn
    called_s: float  # the last dawn at which thirst was beyond doubt
    demand: float | None  # yesterday's, as the air or a control showed it

    @property
    def dawn(self) -> Dawn:
        return self.course.week[-1]

    @property
    def scale(self) -> float:
        """A usual dip, unless the instrument errs by more."""
        return max(self.course.dip, self.settings.slow_error)

    @property
    def was_thirsty(self) -> bool:
        return self.before.state == State.IRRIGATE or self.before in _CALLED

    @property
    def is_young(self) -> bool:
        belief = self.course.belief
        return self.settings.berries and belief is not None and belief.watered_growth > _YOUNG * belief.watered_dip

    @property
    def is_beyond_doubt(self) -> bool:
        belief = self.course.belief
        return self.course.known_watered and belief is not None and belief.chance_above(THIRSTY_STRESS) > _BEYOND_DOUBT

    @property
    def rebounded(self) -> bool:
        """After a noted watering. Young berries grow a little even when thirsty, so that much is no rebound."""
        if self.unread or not (self.dawn.watered or self.before == Ground.WATERED_IN_VAIN):
            return False
        thirsty_growth = max([0.0, *growths(self.course.week[-2:-1])])
        was_due = self.was_thirsty or self.before.state == State.WATCH
        return was_due and (self.dawn.change or 0) > thirsty_growth + _SLIGHT * self.scale


def decide(found: Findings) -> Ground:
    """The state at dawn, unless the day since then is clearly worse."""
    if found.stage.resting:
        return Ground.RESTING
    if found.unread == Ground.BEFORE_DAWN:
        return Ground.BEFORE_DAWN
    if found.stage.ripening:
        deficit = found.course.deficit
        shrivels = not found.unread and deficit.beyond_worst_night > _NOTABLE * found.scale
        return Ground.SHRIVEL if shrivels else Ground.RIPENING
    ground = found.unread or _at_dawn(found)
    if ground.state == State.IRRIGATE or found.settings.tolerated_deficit:
        return ground
    if found.later_soil.past_threshold:
        return Ground.PAST_THRESHOLD if found.soil.past_threshold else Ground.PASSED_THRESHOLD_TODAY
    if found.later and found.course.known_watered and ground not in _CALLED:
        if _is_wilting(found, found.later):
            return Ground.THIRSTY_ON_WET_SOIL if found.later_soil.state == WET else Ground.WILTING
        if ground.state == State.OK and found.later.chance_above(THIRSTY_STRESS) > _worth_a_look(found):
            return Ground.DEEP_DIP
    return ground


def _at_dawn(found: Findings) -> Ground:
    course, dawn, tolerated = found.course, found.dawn, found.settings.tolerated_deficit
    if course.belief is None:
        return Ground.LEARNING
    chance = course.belief.chance_above(THIRSTY_STRESS)
    excess = course.deficit.size - tolerated
    if not (course.known_watered or found.settings.berries):
        chance = 0.0  # a stem may have been dormant in the week that the estimate learned from
    if not tolerated or excess > _CLEAR * found.scale:
        if chance > _needed_chance(found):
            return _when_thirsty(found, Ground.THIRSTY)
        if not course.known_watered and _keeps_shrinking(found):
            return _when_thirsty(found, Ground.SHRINKING)
    if tolerated and excess > _NOTABLE * found.scale:
        return Ground.MAY_BE_THIRSTY
    if not tolerated and chance > _worth_a_look(found):
        return Ground.RECOVERING if found.rebounded else Ground.MAY_BE_THIRSTY
    if dawn.hidden_loss or (dawn.loss_may_be_movement and excess > _NOTABLE * found.scale):
        return Ground.MAY_HAVE_MOVED
    if not tolerated and (_dips_unexplained(found) or _has_clearly_shrunk(found)):
        return Ground.MAY_BE_THIRSTY
    if not tolerated and course.share_of_control is not None:
        return Ground.BEHIND_CONTROL
    if not course.known_watered:
        return Ground.BEGAN_ON_DRY_SOIL if dawn.soil_is_dry else Ground.NOT_GROWING
    if dawn.growth is None:
        return Ground.NOT_COMPARABLE
    if found.doubt:
        return Ground.MAY_BE_RIPE
    return Ground.TOLERATED if tolerated and chance > _WORTH_A_LOOK else Ground.WATERED


def _needed_chance(found: Findings) -> float:
    """How sure the estimate must be before it calls for water.

    A knock, a cold spell or heat can each mimic a part of thirst. So the estimate needs the less certainty, the more
    parts the last days show.
    """
    course, dawn = found.course, found.dawn
    if dawn.time_s - found.called_s < _AGAIN_WITHIN_S:
        return _PLAUSIBLE if found.was_thirsty else _MORE_LIKELY_THAN_NOT
    if any(one.has_turned for one in course.week[-2:]) or (found.was_thirsty and found.before != Ground.WILTING):
        return _MORE_LIKELY_THAN_NOT
    if found.soil.drier_than_ever and course.deficit.size > _NOTABLE * found.scale:
        return _PLAUSIBLE  # no knock dries the soil
    if _is_growing_stem(found):
        return math.inf

    may_be_heat = _may_be_heat(found)
    is_drying_off = found.demand is None and any(
        (one.dip_ratio or 1) < _DAMP_DIP for one in course.week[-_LONGER_THAN_HEAT_DAYS:]
    )
    if course.dip_ratio(_LONGER_THAN_HEAT_DAYS if may_be_heat else _LASTING_DAYS) > _LASTING_DIPS:
        return _LIKELY
    if course.dip_ratio(_DEEP_DIP_DAYS) > _DEEP_DIPS and not dawn.loss_may_be_movement:
        if not may_be_heat:
            return _LIKELY
        if not is_drying_off:
            return _VERY_SURE
    # An error of the instrument is bounded, and small beside the growth of young berries.
    has_dipped = not may_be_heat and course.dip_ratio(1 if found.is_young else _DEEP_DIP_DAYS) > 1
    return _SURE if has_dipped or course.deficit.size > _BEYOND_ERROR * found.scale else math.inf


def _may_be_heat(found: Findings) -> bool:
    """Whether berries have only their dips to show, in weather that is not known."""
    deficit = found.course.deficit
    keeps_losing = deficit.beyond_worst_night > _GOES_ON * found.scale and deficit.size > found.course.unsteadiness
    return found.settings.berries and found.demand is None and not (keeps_losing or found.is_young)


def _worth_a_look(found: Findings) -> float:
    holds_its_size = found.course.deficit.size < _SLIGHT * found.scale and not found.was_thirsty
    return _LIKELY if _is_growing_stem(found) or (holds_its_size and _may_be_heat(found)) else _WORTH_A_LOOK


def _is_growing_stem(found: Findings) -> bool:
    """A stem grows in flushes, so slower growth proves little until it has stopped."""
    return not found.settings.berries and median(growths(found.course.week) or [0]) > _STILL_GROWS * found.course.dip


def _is_wilting(found: Findings, later: Belief) -> bool:
    if found.stage.faded or found.stage.resumed:  # the berries may be ripe
        return False
    if found.demand is not None:
        return later.chance_above(WILTING_STRESS) > _LIKELY
    # Without the weather, great heat looks the same, unless brisk growth has stopped as well.
    return later.chance_above(WILTING_STRESS if found.is_young else _WILTING_BEYOND_HEAT) > _SURE


def _when_thirsty(found: Findings, ground: Ground) -> Ground:
    dawn = found.dawn
    if found.rebounded or (dawn.watered and dawn.change is None):  # a rebound may have gone into a move
        return Ground.RECOVERING
    was_due = found.was_thirsty or found.course.deficit.size + min(dawn.change or 0, 0) > _NOTABLE * found.scale
    in_vain = found.before == Ground.WATERED_IN_VAIN or (dawn.watered and (was_due or found.soil.drier_than_ever))
    if found.soil.state == WET:
        return Ground.SOIL_WETTED if found.soil.wetted and not in_vain else Ground.THIRSTY_ON_WET_SOIL
    # Ripe berries hardly dip, so deep dips show that these still follow the vine's water.
    still_dips = min(dips(found.course.week[-_DEEP_DIP_DAYS:]), default=0) > _DEEP_DIPS * found.stage.usual_dip
    if found.doubt and not still_dips and found.before.state != State.IRRIGATE:
        return Ground.THIRST_OR_SHRIVEL
    return Ground.WATERED_IN_VAIN if in_vain else ground


def _dips_unexplained(found: Findings) -> bool:
    """Berries that hardly grow, or whose weather is known, have little else to show."""
    tells = found.demand is not None or (found.dawn.growth or 0) < _NOTABLE * found.course.dip
    return found.settings.berries and tells and found.course.dip_ratio(_DEEP_DIP_DAYS) > _UNEXPLAINED_DIPS


def _has_clearly_shrunk(found: Findings) -> bool:
    """Whatever the estimate makes of it, that is worth a look."""
    shrunk = min(-(found.dawn.change or 0), found.course.deficit.size)
    return found.settings.berries and found.dawn.is_smooth and shrunk > _CLEAR * found.scale


def _keeps_shrinking(found: Findings) -> bool:
    """With no watered week to go by, only an unbroken fall tells thirst from drying off after rain."""
    falls = [growth for growth in growths(found.course.week[-LEARNING_DAWNS:]) if growth < 0]
    least_falls = LEARNING_DAWNS - 2 * found.was_thirsty
    is_large = found.course.deficit.beyond_worst_night > _CLEAR * found.scale
    return (
        len(falls) >= least_falls
        and is_large
        and (found.was_thirsty or found.course.follows_the_days)
        and not found.dawn.loss_may_be_movement
    )
