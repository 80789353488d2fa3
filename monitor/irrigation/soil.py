"""What a soil probe says: whether the soil is wet or drying, and the advice after veraison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.irrigation.cycle import PREDAWN_S
from monitor.irrigation.verdict import CHECK_VALVE, Cause, State, Verdict
from monitor.readings import DAY_S, Readings
from monitor.sensor_quality import SOIL, Quantity, day_until, rests_at_an_end

DRYING, WET = "drying", "wet"
# A change that is more than a probe's own wander: at least so much, and this share of the reading.
_CLEAR = {Quantity.SUCTION: (2.0, 0.25), Quantity.SOIL_WATER: (1.0, 0.06)}
_BACK = 0.4  # of a clear change: so far the soil must come back, so that a reading on the threshold does not flap
_SURELY_WET_KPA = 10
_FIELD_CAPACITY_KPA = 33  # of a loam
_DRY_KPA = 50
_SATURATED_KPA = 3
_SATURATED_PCT = 45  # of water: the pores of a mineral soil hold little more
_WATERLOGGED_S = 3 * DAY_S
_WET_AFTER_WATERING_S = 2 * DAY_S  # soil drains to field capacity in about this time
_TENSION_PER_CHANGE = 1.35  # the soil's tension rises by about this factor with each clear fall in its water content
_FAR_FROM_THRESHOLD = 2  # clear changes
_LEAST_WELL_DAYS = 3
_WETTER_DAYS_PCT = 25  # the well days include those on which the soil was already drying
_RESTS_ON_PROBE = "The berries are ripening, so this advice rests on the soil probe."


@dataclass(frozen=True)
class SoilLevel:
    """A reading of a soil probe, or a threshold for one."""

    quantity: Quantity
    value: float

    def drier_by(self, value: float) -> float:
        """How much drier than this level the soil is at `value`, in clear changes."""
        least, share = _CLEAR[self.quantity]
        sign = 1 if self.quantity == Quantity.SUCTION else -1
        return sign * (value - self.value) / max(least, share * self.value)

    @property
    def is_saturated(self) -> bool:
        return self.value <= _SATURATED_KPA if self.quantity == Quantity.SUCTION else self.value >= _SATURATED_PCT

    def __str__(self) -> str:
        return self.quantity.shown(self.value)


@dataclass(frozen=True)
class Probe:
    readings: Mapping[Quantity, Readings] = field(default_factory=dict)  # those that are believed
    threshold: SoilLevel | None = None

    def day_until(self, quantity: Quantity, at_s: float) -> Readings:
        return day_until(self.readings.get(quantity, Readings()), at_s)

    def levels(self, at_s: float) -> list[SoilLevel]:
        """Those that are fresh, the one that has a threshold first."""
        order = sorted(SOIL, key=lambda one: self.threshold is None or one != self.threshold.quantity)
        return [SoilLevel(one, float(day.values[-1])) for one in order if len(day := self.day_until(one, at_s))]

    def is_wetted(self, since_s: float, at_s: float) -> bool:
        """Whether the soil is clearly wetter than at some time since then, so that water must have come."""
        for level in self.levels(at_s)[:1]:
            earlier = self.readings[level.quantity].between(since_s, at_s).values
            return any(SoilLevel(level.quantity, value).drier_by(level.value) < -1 for value in earlier)
        return False

    def was_reached(self, watered_s: float, at_s: float) -> bool | None:
        """Whether a watering had come to the probe by then. None if it gave no reading, or could not get wetter."""
        for level in self.levels(at_s)[:1]:
            if not _stayed_dry(self, level.quantity, watered_s, at_s):
                return True
            return None if level.is_saturated or _state_of(level, None, None) == WET else False
        return None

    def is_waterlogged(self, at_s: float) -> bool:
        """Whether the soil has had no air in it for days."""
        for level in self.levels(at_s)[:1]:
            lately = self.readings[level.quantity].between(at_s - _WATERLOGGED_S, at_s + 1)
            is_long = len(lately) > 0 and lately.times_s[0] < at_s - _WATERLOGGED_S + DAY_S / 2
            return bool(is_long and all(SoilLevel(level.quantity, value).is_saturated for value in lately.values))
        return False


def judge_soil(probe: Probe, at_s: float, dawn_s: float, waterings_s: Sequence[float]) -> Verdict | None:
    """For a ripening bunch, at or after a dawn. None without a threshold."""
    if (threshold := probe.threshold) is None:
        return None
    if not len(day := probe.day_until(threshold.quantity, at_s)):
        reason = f"The berries are ripening, and the soil probe has given no usable {threshold.quantity.words} lately."
        return Verdict(State.UNKNOWN, f"{reason} Check the probe, and judge water by the leaves.", Cause.NO_PROBE)
    soil = f"The soil is at {threshold.quantity.shown(day.values[-1])}"
    if not _has_passed(threshold, day):
        was_watered = any(0 <= at_s - time_s < _WET_AFTER_WATERING_S for time_s in waterings_s)
        if not was_watered and rests_at_an_end(probe.readings[threshold.quantity].between(-np.inf, at_s + 1)):
            reason = (
                f"{soil}, the end of the probe's scale, and that has not changed at all for a day or more. Either the "
                "soil is soaked or the probe has failed. Feel the soil, and water it only if it is dry."
            )
            return Verdict(State.WATCH, f"{reason} {_RESTS_ON_PROBE}", Cause.PROBE)
        return Verdict(State.OK, f"{soil}, wetter than its threshold of {threshold}. {_RESTS_ON_PROBE}", Cause.PROBE)
    how = "and has passed" if threshold.drier_by(day.values[-1]) >= 0 else "hardly wetter than when it passed"
    reason = f"{soil}, {how} its threshold of {threshold}. Water it. {_RESTS_ON_PROBE}"
    judged = [time_s for time_s in waterings_s if -DAY_S <= time_s - (dawn_s - PREDAWN_S) < 0]
    if judged and _stayed_dry(probe, threshold.quantity, min(judged), at_s):
        reason = f"{reason} The watering did not reach the probe. {CHECK_VALVE}"
        return Verdict(State.IRRIGATE, reason, Cause.NO_REBOUND)
    return Verdict(State.IRRIGATE, reason, Cause.PROBE)


def _stayed_dry(probe: Probe, quantity: Quantity, watered_s: float, at_s: float) -> bool:
    """A watering may be noted some hours after it ran, and take as long to reach the probe."""
    values = probe.readings[quantity].between(watered_s - 2 * PREDAWN_S, at_s + 1).values
    driest = (np.maximum if quantity == Quantity.SUCTION else np.minimum).accumulate(values)
    return all(SoilLevel(quantity, before).drier_by(value) > -1 for before, value in zip(driest, values, strict=True))


def with_shrivel(by_berries: Verdict, by_soil: Verdict | None) -> Verdict:
    """For a ripening bunch. Wet soil does not make all well with berries that shrivel."""
    if by_soil is None or (by_berries.cause == Cause.SHRIVEL and by_soil.state != State.IRRIGATE):
        return by_berries
    return by_soil


@dataclass(frozen=True)
class SoilFinding:
    """What the probe says at one time. Without a fresh reading it says nothing."""

    level: SoilLevel | None = None
    usual: SoilLevel | None = None  # when the vine did well
    threshold: SoilLevel | None = None
    state: str = ""  # drying or wet, where the reading can tell
    wetted: bool = False  # it is wet, and was not at some time in the last day
    drier_than_ever: bool = False  # than on any recent day on which the vine did well
    past_threshold: bool = False

    @property
    def has_stayed_wet(self) -> bool:
        return self.state == WET and not self.wetted

    @property
    def is_dry(self) -> bool:
        """Too dry for any vine to be well watered."""
        by_suction = self.level is not None and self.level.quantity == Quantity.SUCTION and self.level.value > _DRY_KPA
        return self.past_threshold or (by_suction and self.threshold is None)

    @property
    def share_of_thirst(self) -> float | None:
        """The soil's tension as a share of that at which thirst begins. Water content tells only with a threshold."""
        if self.level and self.level.quantity == Quantity.SUCTION:
            return self.level.value / (self.threshold.value if self.threshold else _DRY_KPA)
        return (
            _TENSION_PER_CHANGE ** self.threshold.drier_by(self.level.value) if self.level and self.threshold else None
        )


def find_soil(probe: Probe, at_s: float, well: Sequence[SoilLevel]) -> SoilFinding:
    """Probes and soils differ too much for fixed limits, so wet means as wet as at the `well` dawns."""
    if (level := next(iter(probe.levels(at_s)), None)) is None:
        return SoilFinding()
    quantity, day = level.quantity, probe.day_until(level.quantity, at_s)
    threshold = probe.threshold if probe.threshold and probe.threshold.quantity == quantity else None
    known, usual = [one for one in well if one.quantity == quantity], None
    if len(known) >= _LEAST_WELL_DAYS:
        wetter_pct = _WETTER_DAYS_PCT if quantity == Quantity.SUCTION else 100 - _WETTER_DAYS_PCT
        usual = SoilLevel(quantity, float(np.percentile([one.value for one in known], wetter_pct)))
    state = _state_of(level, usual, threshold)
    driest = day.values.max() if quantity == Quantity.SUCTION else day.values.min()
    clearly_drier = usual is not None and usual.drier_by(level.value) > 1
    return SoilFinding(
        level,
        usual,
        threshold,
        state,
        wetted=state == WET and _state_of(SoilLevel(quantity, float(driest)), usual, threshold) != WET,
        drier_than_ever=clearly_drier and all(one.drier_by(level.value) > 0 for one in known),
        past_threshold=threshold is not None and _has_passed(threshold, day),
    )


def _has_passed(threshold: SoilLevel, day: Readings) -> bool:
    beyond = np.array([threshold.drier_by(value) for value in day.values])
    decisive = beyond[(beyond >= 0) | (beyond < -_BACK)]
    return bool(len(decisive) and decisive[-1] >= 0)


def _state_of(level: SoilLevel, usual: SoilLevel | None, threshold: SoilLevel | None) -> str:
    suction_kpa = level.value if level.quantity == Quantity.SUCTION else None
    if (threshold and threshold.drier_by(level.value) >= 0) or (usual and usual.drier_by(level.value) > 1):
        return DRYING
    if threshold and threshold.drier_by(level.value) < -_FAR_FROM_THRESHOLD:
        return WET
    if suction_kpa is not None and suction_kpa > _FIELD_CAPACITY_KPA:
        return DRYING
    return WET if usual or (not threshold and suction_kpa is not None and suction_kpa < _SURELY_WET_KPA) else ""
