"""Puts the reason for a day's state into a grower's words. Nothing here changes the state."""

from monitor.irrigation.calibration import WATERED_MPA
from monitor.irrigation.decide import Findings, Situation, standing_of
from monitor.irrigation.plan import Standing
from monitor.irrigation.plant_memory import LEARNING_DAWNS, STEADY_GROWTH
from monitor.irrigation.soil import DRYING, WET, SoilFinding
from monitor.irrigation.stages import ASK_AFTER_DAYS, Doubt
from monitor.irrigation.verdict import CHECK_VALVE, Cause, State, amount

# Only departures beyond these are worth a word.
_DEEPER_DIP = 1.25
_SLOWER_GROWTH = 0.8
_HOT_DEMAND = 1.3

_CHECK_SOIL = "Check the soil."
_DIPS_TODAY = "It is dipping further today than a watered vine would."
_FIXED = {
    Situation.BEFORE_DAWN: "The record has not reached this day's dawn.",
    Situation.NO_DAWN: "There is no usable reading in the hours before dawn, so nothing can be said.",
    Situation.NO_CYCLE: (
        "The size shows no daily cycle, so nothing can be said. Check that the picture or sensor is not frozen."
    ),
    Situation.NOT_COMPARABLE: "This dawn cannot be compared with the last ones. Sizes are compared from today on.",
    Situation.NOT_GROWING: (
        "It has not grown steadily since the record began, so it may be thirsty, resting or in the lag phase. "
        "Water it and note that in the diary: the response will tell."
    ),
    Situation.MAY_HAVE_MOVED: (
        "The berries' spacing changed, so the bunch may have moved, and that cannot be told from thirst. "
        "Check the soil, the mount and the tie on the stalk."
    ),
    Situation.BEGAN_ON_DRY_SOIL: (
        "The soil has been dry since the record began, so there is no watered week to compare with. "
        "Water the vine well for a week, or check the probe."
    ),
}
_DOUBTS = {
    Doubt.GROWTH_RESUMED: "Growth has resumed after the lag phase",
    Doubt.OLD_RECORD: f"The record is over {ASK_AFTER_DAYS} days old",
    Doubt.DIPS_FADED: "The daytime dips have faded",
}


def explain(situation: Situation, found: Findings) -> str:
    sentences = [_FIXED.get(situation) or _finding(situation, found)]
    if standing_of(situation, found) == Standing.TOO_DRY:
        verb = "is" if situation.state == State.IRRIGATE else "may be"
        sentences.insert(0, f"It {verb} too dry for the plan, above a stress of {found.thirsty_stress:g}.")
    if situation.state in (State.WATCH, State.IRRIGATE) and situation != Situation.SHRIVEL:
        sentences.append(_on_soil(situation, found))
    if found.doubt and (situation.cause == Cause.ASK_VERAISON or situation.state in (State.WATCH, State.IRRIGATE)):
        sentences.append(
            f"{_DOUBTS[found.doubt]}, so ripening may have begun. Are the berries softening? "
            "Answer with `vinepulse note veraison` or `vinepulse note green`."
        )
    return " ".join(filter(None, sentences))


def explain_watering(situation: Situation, found: Findings) -> str:
    """What became of a watering that was noted since the last dawn."""
    if found.unread or found.stage.ended_s:
        return ""
    if found.rebounded:
        return f"Rebounded by {amount(found.dawn.change or 0, found.settings.unit)} after the watering."
    if found.dawn.watered and situation.state == found.before.state == State.OK:
        return "The watering found no deficit to make up."
    return ""


def _finding(situation: Situation, found: Findings) -> str:
    plant, unit = found.plant, found.settings.unit
    below = f"{amount(plant.deficit.size, unit)} below its peak before dawn"
    match situation:
        case Situation.RESTING:
            return f"Noted as {found.stage.resting}: no advice until the next season."
        case Situation.RIPENING:
            return (
                f"Ripening, {found.stage.ripening}. "
                "Berry size no longer shows thirst: judge water by the soil and leaves."
            )
        case Situation.SHRIVEL:
            return (
                f"The ripening berries are {amount(plant.deficit.size, unit)} below their peak size. "
                "Look for shrivel, sunburn or a dying stalk; water may not bring them back."
            )
        case Situation.LEARNING:
            on_time = plant.dawns <= LEARNING_DAWNS
            progress = f"day {plant.dawns} of {LEARNING_DAWNS}" if on_time else "too many dawns were missed"
            return f"Learning what is normal: {progress}. Keep the vine watered."
        case Situation.WATERED:
            return _all_is_well(found)
        case Situation.ON_PLAN:
            return f"Is on plan, within a stress of {found.band}."
        case Situation.WETTER_THAN_PLAN:
            return f"Is too wet for the plan: its stress is under the band of {found.band}."
        case Situation.BEHIND_CONTROL:
            share = plant.share_of_control or 0
            return f"Has grown only {share:.0%} as fast as the well-watered control this week. {_CHECK_SOIL}"
        case Situation.NEVER_WATERED:
            return (
                "The berries grow as they always have, but the pressure readings show a thirsty vine, at about "
                f"{-WATERED_MPA * found.first_stress:.1f} MPa on a usual day. Water it well, then read it again."
            )
        case Situation.MAY_BE_THIRSTY:
            return f"It may be thirsty. {_signs(found)}{_CHECK_SOIL}"
        case Situation.DEEP_DIP:
            return f"{_DIPS_TODAY} Check the soil; the next dawn will show whether the night makes it up."
        case Situation.WILTING:
            return f"It is thirsty now. {_DIPS_TODAY} {_on_yesterdays_dip(found)}Water it."
        case Situation.PAST_THRESHOLD | Situation.PASSED_THRESHOLD_TODAY:
            return f"The soil has passed its threshold of {found.later_soil.threshold}. Water it."
        case Situation.RECOVERING:
            return f"Recovering, but still {below}." if plant.deficit.size else "Recovering from thirst."
        case Situation.THIRST_OR_SHRIVEL:
            return f"{_signs(found)}That is thirst or shrivel. {_CHECK_SOIL}"
        case Situation.SOIL_WETTED | Situation.THIRSTY_ON_WET_SOIL:
            return f"It is thirsty. {_signs(found)}".strip()
        case Situation.SHRINKING:
            return f"It is thirsty. It has lost size night after night, and is {below}. Water it."
        case Situation.THIRSTY:
            return f"It is thirsty. {_signs(found)}Water it."
        case Situation.WATERED_IN_VAIN:
            return f"It is thirsty. {_signs(found)}Water it. No rebound after the watering. {CHECK_VALVE}"
        case _:
            return ""


def _all_is_well(found: Findings) -> str:
    growth, noise, unit = found.dawn.growth or 0, found.dawn.noise or 0, found.settings.unit
    if growth < -max(noise, STEADY_GROWTH * found.dip_scale):
        loss = amount(-growth, unit)
        return f"It shows no thirst. The size is {loss} less than a day ago, as after a knock or damp air."
    return f"Recovered overnight: {f'{amount(growth, unit)} larger than a day ago' if growth > noise else 'steady'}."


def _signs(found: Findings) -> str:
    """What the last day showed, as a sentence and a space."""
    belief, dawn, unit = found.plant.belief, found.dawn, found.settings.unit
    if belief is None:
        return ""
    signs = [deep_dip] if (deep_dip := _deep_dip(found)) else []
    grows = belief.watered_growth > STEADY_GROWTH * found.dip_scale
    if grows and dawn.growth is not None and dawn.growth < _SLOWER_GROWTH * belief.watered_growth:
        share = dawn.growth / belief.watered_growth
        signs.append(f"grew {share:.0%} as fast as a watered vine would" if share >= 0.01 else "has stopped growing")
    if found.plant.deficit.size > STEADY_GROWTH * found.dip_scale:
        signs.append(f"is {amount(found.plant.deficit.size, unit)} below its peak before dawn")
    return f"It {', and '.join(signs)}. " if signs else "The dips and growth of the last days suggest that. "


def _deep_dip(found: Findings) -> str:
    depth = 0 if found.unread else found.dawn.dip_ratio or 0
    against = "this weather explains" if found.demand else "usual"
    return f"dipped {depth:.1f} times as far as {against}" if depth > _DEEPER_DIP else ""


def _on_yesterdays_dip(found: Findings) -> str:
    return f"Yesterday it {deep_dip}. " if (deep_dip := _deep_dip(found)) else ""


def _on_soil(situation: Situation, found: Findings) -> str:
    soil: SoilFinding = found.later_soil if situation.cause == Cause.DEEP_DIP else found.soil
    soil = soil if soil.level else found.later_soil
    is_hot = (found.demand or 0) > _HOT_DEMAND
    heat = "The air was hot and dry." if is_hot else ""
    if soil.level is None:
        return heat
    # The reason is read all day, beside the probe's present reading.
    level = f"{soil.level} {'at' if soil == found.soil else 'after'} dawn"
    if situation == Situation.SOIL_WETTED:
        return f"The soil has been wetted and was at {level}, so wait for the next dawn."
    if soil.has_stayed_wet and is_hot:
        return f"The cause is hot, dry air on wet soil ({level}). Shade or vent."
    if situation == Situation.THIRSTY_ON_WET_SOIL:
        return (
            f"This is thirst on wet soil ({level}). "
            "That points to salt, sick roots or a probe in the wrong place, and more water may harm."
        )
    if soil.state == DRYING:
        against = f", against {soil.usual} when the vine did well" if soil.usual else ""
        return f"The cause is drying soil: it was at {level}{against}. {heat}".strip()
    return f"The soil was {'wet, ' * (soil.state == WET)}at {level}. {heat}".strip()
