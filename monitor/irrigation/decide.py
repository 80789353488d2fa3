"""Makes a day's state, once, from the estimate, the stage and the soil. `explain` then puts it into words."""

import math
from dataclasses import dataclass
from enum import Enum
from statistics import median

from monitor.irrigation.estimate import Belief
from monitor.irrigation.observations import WEEK_DAWNS, Dawn, dips, growths
from monitor.irrigation.plan import Standing, StressBand
from monitor.irrigation.plant_memory import LEARNING_DAWNS, PlantMemory
from monitor.irrigation.settings import Settings
from monitor.irrigation.soil import SoilFinding
from monitor.irrigation.stages import Doubt, Stage
from monitor.irrigation.verdict import Cause, State

# Stress on a usual day. Table grapes are watered at -0.8 MPa, which is about 1.7 (Myburgh and Howell 2022), and a
# vine that passes this limit is there within a day or two.
THIRSTY_STRESS = 1.25
_WILTING = 1.2  # times that limit, for a call in the afternoon, which has no dawn to bear it out
# Chances of thirst. They were chosen on simulated vines, to call nine droughts in ten in time and hardly any wet day.
_CALLS_AT_ONCE = 0.97
_CALLS_AFTER_WATCH = 0.9  # and in the afternoon
_CALLS_AFTER_A_WEEK = 0.75  # of `watch`, which neither heat nor damp nor a knock outlasts
_CALL_STANDS = 0.5
_MORE_LIKELY_THAN_NOT = 0.5
_WORTH_A_LOOK = 0.45
_NOT_RULED_OUT = 0.05  # the top of the stated interval
_STEM_WORTH_A_LOOK = 0.7  # while it grows; from real firs
# Changes of size, in usual dips. They are assumed, and were tried on simulated vines.
_SLIGHT = 0.15  # more than the noise of a dawn
_NOTABLE = 0.3  # more than damp air moves a berry by
_CLEAR = 0.5  # about as much as a new lamp does
_STILL_GROWS = 0.25  # a day, in a stem; from real firs and trunks
_DEEP_DIPS = 1.15  # times the usual ones. Ripe berries' are a fraction of those (Greenspan and others)


class Situation(Enum):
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
    ON_PLAN = "on plan", State.OK
    WETTER_THAN_PLAN = "wetter than plan", State.OK
    MAY_BE_THIRSTY = "may be thirsty", State.WATCH
    MAY_HAVE_MOVED = "may have moved", State.WATCH
    DEEP_DIP = "deep dip", State.WATCH, Cause.DEEP_DIP
    BEHIND_CONTROL = "behind control", State.WATCH
    BEGAN_ON_DRY_SOIL = "began on dry soil", State.WATCH
    NEVER_WATERED = "never watered", State.WATCH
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


_CALLED = (Situation.SOIL_WETTED, Situation.THIRSTY_ON_WET_SOIL, Situation.THIRST_OR_SHRIVEL, Situation.RECOVERING)


@dataclass(frozen=True)
class Findings:
    """All that a day's state rests on."""

    settings: Settings
    stage: Stage
    doubt: Doubt | None  # whether the berries have begun to ripen unseen
    unread: Situation | None  # why there is no dawn to go by
    plant: PlantMemory  # at dawn
    later: Belief | None  # by the afternoon, once that has been seen
    soil: SoilFinding  # at dawn
    later_soil: SoilFinding
    before: Situation  # of the last day that had a dawn
    dawns_watched: int  # in a row, until then
    demand: float | None  # yesterday's, as the air or a control showed it
    band: StressBand | None = None  # of the plan, while one applies
    first_stress: float = 1.0  # of the state that was learned as watered, as a pressure chamber shows it

    @property
    def thirsty_stress(self) -> float:
        """Under a plan, thirst is what lies above its band."""
        return self.band.high if self.band else THIRSTY_STRESS

    @property
    def dawn(self) -> Dawn:
        return self.plant.week[-1]

    @property
    def dip_scale(self) -> float:
        """A usual dip, unless the instrument errs by more."""
        return max(self.plant.dip, self.settings.slow_error)

    @property
    def was_thirsty(self) -> bool:
        return self.before.state == State.IRRIGATE or self.before in _CALLED

    @property
    def is_growing_stem(self) -> bool:
        """A stem grows in flushes, so slower growth proves little until it has stopped, or turned into loss."""
        if self.settings.berries or self.was_thirsty or self.dawn.has_turned:
            return False
        return median(growths(self.plant.week) or [0]) > _STILL_GROWS * self.plant.dip

    def chance_of_thirst(self, belief: Belief | None, times: float = 1.0, *, or_of_heat: bool = False) -> float:
        """That the stress is past so many `times` its limit."""
        # A stem that is not known to have been watered may have been dormant in the week that was learned from.
        if belief is None or not (self.plant.known_watered or self.settings.berries):
            return 0.0
        return belief.chance_above(times * self.thirsty_stress, or_in_heat=or_of_heat)

    @property
    def lost_size_overnight(self) -> bool:
        """Clearly, and with no plan that asks for it."""
        return self.settings.berries and not self.band and (self.dawn.growth or 0) < -_CLEAR * self.dip_scale

    @property
    def rebounded(self) -> bool:
        """After a noted watering. Young berries grow a little even when thirsty, so that much is no rebound."""
        if self.unread or not (self.dawn.watered or self.before == Situation.WATERED_IN_VAIN):
            return False
        thirsty_growth = max([0.0, *growths(self.plant.week[-2:-1])])
        was_due = self.was_thirsty or self.before.state == State.WATCH
        return was_due and (self.dawn.change or 0) > thirsty_growth + _SLIGHT * self.dip_scale


def decide(found: Findings) -> Situation:
    """The state at dawn, unless the day since then is clearly worse."""
    if found.stage.resting:
        return Situation.RESTING
    if found.unread == Situation.BEFORE_DAWN:
        return Situation.BEFORE_DAWN
    if found.stage.ripening:
        deficit = found.plant.deficit
        shrivels = not found.unread and deficit.beyond_worst_night > _NOTABLE * found.dip_scale
        return Situation.SHRIVEL if shrivels else Situation.RIPENING
    situation = found.unread or _at_dawn(found)
    if situation.state == State.IRRIGATE:
        return situation
    if found.later_soil.past_threshold and not found.band:
        return Situation.PAST_THRESHOLD if found.soil.past_threshold else Situation.PASSED_THRESHOLD_TODAY
    if found.later and found.plant.known_watered and situation not in _CALLED:
        if _is_wilting(found):
            return Situation.THIRSTY_ON_WET_SOIL if found.later_soil.has_stayed_wet else Situation.WILTING
        if situation.state == State.OK and _is_worth_a_look(found, found.later):
            return Situation.DEEP_DIP
    return situation


def _at_dawn(found: Findings) -> Situation:
    plant, dawn = found.plant, found.dawn
    if plant.belief is None:
        return Situation.LEARNING
    chance = found.chance_of_thirst(plant.belief)
    if chance > _needed_chance(found):
        return _when_thirsty(found, Situation.THIRSTY)
    if (chance > _CALL_STANDS or not plant.known_watered) and _keeps_shrinking(found):
        return _when_thirsty(found, Situation.SHRINKING)
    if _is_worth_a_look(found, plant.belief):
        return Situation.RECOVERING if found.rebounded else Situation.MAY_BE_THIRSTY
    is_unplanned_loss = plant.deficit.size > _NOTABLE * found.dip_scale and not found.band
    if dawn.hidden_loss or (dawn.loss_may_be_movement and is_unplanned_loss):
        return Situation.MAY_HAVE_MOVED
    if chance > _NOT_RULED_OUT and found.lost_size_overnight:  # more often a knock, but not to be called well
        return Situation.MAY_BE_THIRSTY
    if plant.share_of_control is not None and not found.band:
        return Situation.BEHIND_CONTROL
    if not plant.known_watered:
        return Situation.BEGAN_ON_DRY_SOIL if dawn.soil_is_dry else Situation.NOT_GROWING
    if dawn.growth is None:
        return Situation.NOT_COMPARABLE
    if found.doubt:
        return Situation.MAY_BE_RIPE
    if found.band:
        is_in_band = plant.belief.chance_above(found.band.low) > _MORE_LIKELY_THAN_NOT
        return Situation.ON_PLAN if is_in_band else Situation.WETTER_THAN_PLAN
    return Situation.NEVER_WATERED if found.first_stress > 1 else Situation.WATERED


def standing_of(situation: Situation, found: Findings) -> Standing | None:
    """Against the plan's band. None without one, and where the berries cannot tell."""
    if found.band and (
        situation.state == State.IRRIGATE or situation in (Situation.MAY_BE_THIRSTY, Situation.DEEP_DIP)
    ):
        return Standing.TOO_DRY
    return {Situation.ON_PLAN: Standing.ON_PLAN, Situation.WETTER_THAN_PLAN: Standing.TOO_WET}.get(situation)


def _needed_chance(found: Findings) -> float:
    """The chance of thirst that a call at dawn needs. It is lower once `watch` has led up to the call."""
    if found.is_growing_stem:
        return math.inf
    if found.was_thirsty and found.before != Situation.WILTING:
        return _CALL_STANDS
    if found.dawns_watched >= WEEK_DAWNS:
        return _CALLS_AFTER_A_WEEK
    was_watched = found.before.state in (State.WATCH, State.IRRIGATE)
    return _CALLS_AFTER_WATCH if was_watched and not _may_be_the_camera(found) else _CALLS_AT_ONCE


def _may_be_the_camera(found: Findings) -> bool:
    """A knock or a loss of focus takes size away in about one night, and leaves the dip and the soil as they were."""
    dipped_as_usual = found.dawn.dip_ratio is not None and found.dawn.dip_ratio < _DEEP_DIPS
    is_one_nights_loss = found.plant.deficit.beyond_worst_night < _NOTABLE * found.dip_scale
    return found.settings.berries and dipped_as_usual and is_one_nights_loss and not found.soil.drier_than_ever


def _is_wilting(found: Findings) -> bool:
    may_be_ripe = found.stage.faded or found.stage.resumed
    if may_be_ripe or found.is_growing_stem:
        return False
    # What was too uncertain at dawn is not called in the afternoon, unless the day has added to it.
    needed = max(_CALLS_AFTER_WATCH, found.chance_of_thirst(found.plant.belief))
    return found.chance_of_thirst(found.later, _WILTING) > min(needed, _CALLS_AT_ONCE)


def _is_worth_a_look(found: Findings, belief: Belief) -> bool:
    """Without the air or a control, berries' deep dips may be heat or thirst, so they are never `ok`."""
    chance = found.chance_of_thirst(belief, or_of_heat=found.settings.berries and not found.band)
    return chance > (_STEM_WORTH_A_LOOK if found.is_growing_stem else _WORTH_A_LOOK)


def _when_thirsty(found: Findings, situation: Situation) -> Situation:
    dawn = found.dawn
    if found.rebounded or (dawn.watered and dawn.change is None):  # a rebound may have gone into a move
        return Situation.RECOVERING
    was_due = found.was_thirsty or found.plant.deficit.size + min(dawn.change or 0, 0) > _NOTABLE * found.dip_scale
    in_vain = found.before == Situation.WATERED_IN_VAIN or (dawn.watered and (was_due or found.soil.drier_than_ever))
    if found.soil.has_stayed_wet:
        return Situation.THIRSTY_ON_WET_SOIL
    if found.soil.wetted and (dawn.watered or not dawn.had_shots):  # a timer wets the probe every day
        return Situation.SOIL_WETTED
    # Ripe berries hardly dip, so deep dips show that these still follow the vine's water.
    still_dips = min(dips(found.plant.week[-2:]), default=0) > _DEEP_DIPS * found.stage.usual_dip
    if found.doubt and not still_dips and found.before.state != State.IRRIGATE:
        return Situation.THIRST_OR_SHRIVEL
    return Situation.WATERED_IN_VAIN if in_vain else situation


def _keeps_shrinking(found: Findings) -> bool:
    """An error of the instrument is soon over, and so is drying off after rain. Thirst goes on night after night."""
    falls = [growth for growth in growths(found.plant.week[-LEARNING_DAWNS:]) if growth < 0]
    least_falls = LEARNING_DAWNS - (2 if found.was_thirsty else found.plant.known_watered)
    is_large = found.plant.deficit.beyond_worst_night > _CLEAR * found.dip_scale
    return (
        len(falls) >= least_falls
        and is_large
        and (found.was_thirsty or found.plant.follows_the_days)
        and not found.dawn.loss_may_be_movement
    )
