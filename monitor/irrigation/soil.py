"""What a soil probe says: the advice after veraison, and the threshold that the berries propose for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import median

import numpy as np

from monitor.irrigation.cycle import PREDAWN_S
from monitor.irrigation.days import Day
from monitor.irrigation.rule import CHECK_VALVE
from monitor.irrigation.verdict import Cause, State, Verdict
from monitor.readings import DAY_S, Readings
from monitor.sensor_quality import SOIL, Quantity, day_until

DRYING, WET = "drying", "wet"
# A change that is more than a probe's own wander: at least so much, and this share of the reading.
_CLEAR = {Quantity.SUCTION: (2.0, 0.25), Quantity.SOIL_WATER: (1.0, 0.06)}
_BACK = 0.4  # of a clear change: so far the soil must come back, so that a reading on the threshold does not flap
_RESTS_ON_PROBE = "The berries are ripening, so this advice rests on the soil probe."


@dataclass(frozen=True)
class Level:
    """A reading of a soil probe, or a threshold for one."""

    quantity: Quantity
    value: float

    def drier_by(self, value: float) -> float:
        """How much drier than this level the soil is at `value`, in clear changes."""
        least, share = _CLEAR[self.quantity]
        sign = 1 if self.quantity == Quantity.SUCTION else -1
        return sign * (value - self.value) / max(least, share * self.value)

    def __str__(self) -> str:
        return self.quantity.shown(self.value)


@dataclass(frozen=True)
class Probe:
    readings: Mapping[Quantity, Readings] = field(default_factory=dict)  # those that are believed
    threshold: Level | None = None

    def day_until(self, quantity: Quantity, at_s: float) -> Readings:
        return day_until(self.readings.get(quantity, Readings()), at_s)

    def levels(self, at_s: float) -> list[Level]:
        """Those that are fresh, the one that has a threshold first."""
        order = sorted(SOIL, key=lambda one: self.threshold is None or one != self.threshold.quantity)
        return [Level(one, float(day.values[-1])) for one in order if len(day := self.day_until(one, at_s))]


def judge_soil(probe: Probe, at_s: float, dawn_s: float, waterings_s: Iterable[float]) -> Verdict | None:
    """For a ripening bunch, at or after a dawn. None without a threshold."""
    if (threshold := probe.threshold) is None:
        return None
    if not len(day := probe.day_until(threshold.quantity, at_s)):
        reason = f"The berries are ripening, and the soil probe has given no usable `{threshold.quantity}` lately."
        return Verdict(State.UNKNOWN, f"{reason} Check the probe, and judge water by the leaves.", Cause.NO_PROBE)
    beyond = np.array([threshold.drier_by(value) for value in day.values])
    decisive = beyond[(beyond >= 0) | (beyond < -_BACK)]
    soil = f"The soil is at {threshold.quantity.shown(day.values[-1])}"
    if not len(decisive) or decisive[-1] < 0:
        return Verdict(State.OK, f"{soil}, wetter than its threshold of {threshold}. {_RESTS_ON_PROBE}", Cause.PROBE)
    how = "and has passed" if beyond[-1] >= 0 else "hardly wetter than when it passed"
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
    return all(Level(quantity, before).drier_by(value) > -1 for before, value in zip(driest, values, strict=True))


@dataclass(frozen=True)
class Proposal:
    threshold: Level
    dates: tuple[date, ...]  # of the dawns that it rests on

    def __str__(self) -> str:
        dates = ", ".join(map(str, self.dates))
        return f"The berries first showed thirst at {self.threshold} (on {dates})."


def propose_threshold(days: Sequence[Day]) -> Proposal | None:
    """The median over the dry spells that came to `irrigate`, of the reading at the first dawn of each."""
    onsets: list[Day] = []
    onset = None
    for day in days:
        if day.ripe or day.soil != DRYING:
            onset = onset if day.state == State.UNKNOWN else None
        elif day.cause != Cause.DEEP_DIP:  # whose dawn was still well
            onset = onset or day
            onsets += [onset] if day.state == State.IRRIGATE and onset not in onsets else []
    for quantity in SOIL:
        if known := [day for day in onsets if getattr(day, quantity) is not None]:
            value = round(median(getattr(day, quantity) for day in known), 1)
            return Proposal(Level(quantity, value), tuple(day.date for day in known))
    return None
