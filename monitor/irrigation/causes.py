"""Weighs the berries' verdict on a day against the soil and the air, and names the cause that they support.

Probes and soils differ too much for fixed limits, so wet means as wet as on the days when this vine did well.
"""

from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from monitor.irrigation.cycle import PREDAWN_S
from monitor.irrigation.days import Day
from monitor.irrigation.rule import CHECK_SOIL, WATERED_IN_VAIN, call_for_water
from monitor.irrigation.soil import DRYING, WET, Level, Probe, judge_soil
from monitor.irrigation.verdict import Cause, State, Verdict
from monitor.readings import DAY_S, HOUR_S, NoteKind, Series
from monitor.sensor_quality import Quantity

_WELL_DAYS, _LEAST_WELL_DAYS = 14, 3
_WETTER_DAYS_PCT = 25  # the well days include those on which the soil was already drying
_FIELD_CAPACITY_KPA, _SURELY_WET_KPA = 33, 10
_FAR_FROM_THRESHOLD = 2  # clear changes
_HOT_KPA, _ALWAYS_HOT_KPA, _HOTTER = 1.5, 3.0, 1.3  # daytime VPD, and that over the usual one
_DAYTIME_S = (2 * HOUR_S, 12 * HOUR_S)  # after dawn
_DIP_AFTER_DAWN_S = 9 * HOUR_S
_NOT_THE_SOIL = "That points to salt, sick roots or a probe in the wrong place, and more water may harm."


@dataclass(frozen=True)
class WellDays:
    """The soil at the last dawns without thirst, and the daytime air before each."""

    soil: tuple[tuple[Level, ...], ...] = ()
    vpd_kpa: tuple[float, ...] = ()

    def usual(self, quantity: Quantity) -> Level | None:
        values = [level.value for levels in self.soil for level in levels if level.quantity == quantity]
        wetter_pct = _WETTER_DAYS_PCT if quantity == Quantity.SUCTION else 100 - _WETTER_DAYS_PCT
        return Level(quantity, float(np.percentile(values, wetter_pct))) if len(values) >= _LEAST_WELL_DAYS else None

    def is_past_all(self, level: Level) -> bool:
        """Whether soil at this level is drier than on each of these days, and clearly drier than usual."""
        usual, known = self.usual(level.quantity), [one for levels in self.soil for one in levels]
        drier = all(one.drier_by(level.value) > 0 for one in known if one.quantity == level.quantity)
        return usual is not None and usual.drier_by(level.value) > 1 and drier


def weigh_day(well: WellDays, day: Day, series: Series, probe: Probe) -> tuple[WellDays, Day]:
    if day.cause == Cause.RESTING:
        return WellDays(), day
    if day.cause == Cause.BEFORE_DAWN:
        return well, day
    dawn_s = day.dawn.timestamp()
    levels = {level.quantity: level for level in probe.levels(dawn_s)}
    values = {quantity: level.value for quantity, level in levels.items()}
    day = replace(day, soil_kpa=values.get(Quantity.SUCTION), soil_water_pct=values.get(Quantity.SOIL_WATER))
    if day.state == State.RIPENING or day.cause == Cause.SHRIVEL:
        waterings_s = [note.time_s for note in series.notes if note.kind == NoteKind.WATERED]
        verdict = with_shrivel(day, judge_soil(probe, dawn_s, dawn_s, waterings_s))
        return well, replace(day, ripe=True, **vars(verdict))
    same_day = day.cause == Cause.DEEP_DIP
    vpd_kpa = series.vpd_kpa.between(*(dawn_s - DAY_S * (not same_day) + after_s for after_s in _DAYTIME_S)).mean()
    if day.state in (State.WATCH, State.IRRIGATE):
        at_s = dawn_s + _DIP_AFTER_DAWN_S
        at_s = at_s if same_day and probe.levels(at_s) else dawn_s
        if day.cause == Cause.DEFICIT and (day.growth or 0) < 0 and any(map(well.is_past_all, probe.levels(at_s)[:1])):
            day = _borne_out_by_soil(day, series)
        return well, _explained(day, well, probe, at_s, _heat(well, vpd_kpa))
    if day.state in (State.OK, State.LEARNING):
        well = WellDays(
            (*well.soil, tuple(levels.values()))[-_WELL_DAYS:] if levels else well.soil,
            well.vpd_kpa if vpd_kpa is None else (*well.vpd_kpa, vpd_kpa)[-_WELL_DAYS:],
        )
    return well, day


def with_shrivel(day: Day, by_soil: Verdict | None) -> Verdict:
    """Wet soil does not make all well with berries that shrivel."""
    if by_soil is None or (day.cause == Cause.SHRIVEL and by_soil.state != State.IRRIGATE):
        return Verdict(day.state, day.reason, day.cause)
    return by_soil


def _borne_out_by_soil(day: Day, series: Series) -> Day:
    """A knock or a new lamp does not dry the soil, so the probe is a second sign, and days earlier than the dips."""
    call = call_for_water(day.deficit or 0, " %", "the soil is drier than on any recent day without thirst")
    remarks, cause = day.reason.partition(CHECK_SOIL)[2], Cause.PLAIN
    judged_until_s = day.dawn.timestamp() - PREDAWN_S
    if any(note.kind == NoteKind.WATERED for note in series.noted(judged_until_s - DAY_S, judged_until_s)):
        remarks, cause = f" {WATERED_IN_VAIN}{remarks}", Cause.NO_REBOUND
    return replace(day, state=State.IRRIGATE, reason=call + remarks, cause=cause)


def _heat(well: WellDays, vpd_kpa: float | None) -> str:
    """In words, if the air drew unusually hard."""
    usual = median(well.vpd_kpa) if len(well.vpd_kpa) >= _LEAST_WELL_DAYS else None
    if vpd_kpa is None or vpd_kpa < (_ALWAYS_HOT_KPA if usual is None else max(_HOT_KPA, _HOTTER * usual)):
        return ""
    return f"a VPD of {vpd_kpa:.1f} kPa by day" + ("" if usual is None else f", against the usual {usual:.1f}")


def _soil_at(level: Level, usual: Level | None, threshold: Level | None) -> str:
    """Nothing, where the reading alone cannot tell."""
    threshold = threshold if threshold and threshold.quantity == level.quantity else None
    suction_kpa = level.value if level.quantity == Quantity.SUCTION else None
    if (threshold and threshold.drier_by(level.value) >= 0) or (usual and usual.drier_by(level.value) > 1):
        return DRYING
    if threshold and threshold.drier_by(level.value) < -_FAR_FROM_THRESHOLD:
        return WET
    if suction_kpa is not None and suction_kpa > _FIELD_CAPACITY_KPA:
        return DRYING
    return WET if usual or (not threshold and suction_kpa is not None and suction_kpa < _SURELY_WET_KPA) else ""


def _explained(day: Day, well: WellDays, probe: Probe, at_s: float, heat: str) -> Day:
    level = next(iter(probe.levels(at_s)), None)
    usual = well.usual(level.quantity) if level else None
    soil = _soil_at(level, usual, probe.threshold) if level else ""
    if level is None or soil != WET:
        against = f", against {usual} when the vine did well" if usual else ""
        said = f"The cause is drying soil: it is at {level}{against}." if soil else f"The soil is at {level}."
        remarks = (day.reason, said if level else "", heat and f"The air was hot and dry, with {heat}.")
        return replace(day, soil=soil, reason=" ".join(filter(None, remarks)))

    earlier = (Level(level.quantity, value) for value in probe.day_until(level.quantity, at_s).values[:1])
    wetted = any(_soil_at(one, usual, probe.threshold) != WET for one in earlier)
    thirst = day.state == State.IRRIGATE
    if wetted and day.cause != Cause.NO_REBOUND:
        said, cause = f"The soil has been wetted and is at {level}, so wait for the next dawn.", Cause.PLAIN
    elif heat:
        said, cause = f"The cause is hot, dry air on wet soil ({level}), with {heat}. Shade or vent.", Cause.WET_SOIL
    elif thirst or (day.deficit and (day.growth or 0) < 0):
        said, cause = f"This is thirst on wet soil ({level}). {_NOT_THE_SOIL}", Cause.WET_SOIL
    else:
        said, cause = f"The soil is wet, at {level}.", day.cause
    if thirst:  # the rule's own words ask for water
        finding = day.reason.partition(" Water it.")[0]
        return replace(day, soil=WET, state=State.WATCH, cause=cause, reason=f"{finding} {said}")
    return replace(day, soil=WET, reason=f"{day.reason} {said}")
