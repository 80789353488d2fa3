"""A planned deficit: the band of stress that the grower wants in each part of the season."""

import calendar
import math
import re
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from monitor.errors import InputError

# About -1.35 MPa. Beyond it the stomata are shut, and berries no longer tell one stress from another.
HIGHEST_STRESS = 3.0
NARROWEST_BAND = 0.2  # the estimate is no finer
_NARROWEST_MPA = 0.1
_WETTEST_MPA = -0.3  # a watered vine
_DRIEST_MPA = -1.6  # one whose stomata are shut
_PART_LASTS_DAYS = 180  # at most, so that last year's final part does not reach into this season


class Standing(StrEnum):
    TOO_WET = "too wet"
    ON_PLAN = "on plan"
    TOO_DRY = "too dry"


@dataclass(frozen=True)
class StemBand:
    """Of the midday stem water potential on a usual day. Both figures are negative."""

    driest_mpa: float
    wettest_mpa: float

    def __post_init__(self) -> None:
        is_wide = self.wettest_mpa - self.driest_mpa >= _NARROWEST_MPA - 1e-9
        if not (is_wide and self.driest_mpa >= _DRIEST_MPA and self.wettest_mpa <= _WETTEST_MPA):
            raise InputError(
                f"A band of stem water potential lies between {_DRIEST_MPA} and {_WETTEST_MPA} MPa and is at least "
                f"{_NARROWEST_MPA} wide, such as -1.2 to -0.9."
            )

    def __str__(self) -> str:
        return f"{self.driest_mpa:g} to {self.wettest_mpa:g} MPa"


@dataclass(frozen=True)
class StressBand:
    """`low` and `high` are for deciding. What is drawn or written is `shown`."""

    low: float
    high: float
    first_stress: float = 1.0  # of the state that was learned as watered, of which `low` and `high` are multiples
    stem: StemBand | None = None  # that it stands for

    def __post_init__(self) -> None:
        if not 1 <= self.low <= self.high - NARROWEST_BAND + 1e-9 or self.high > HIGHEST_STRESS:
            raise InputError(
                f"A band of stress lies between 1 and {HIGHEST_STRESS:g}, begins with its lower figure and is at least "
                f"{NARROWEST_BAND:g} wide, such as 1.4 to 2.2."
            )

    @property
    def middle(self) -> float:
        return math.sqrt(self.low * self.high)

    def __str__(self) -> str:
        stress = " to ".join(f"{round(end, 2):g}" for end in self.shown)
        return f"{stress} (for {self.stem})" if self.stem else stress

    @property
    def shown(self) -> tuple[float, float]:
        """As multiples of a vine that is truly watered."""
        return self.low * self.first_stress, self.high * self.first_stress


def nearest_band(low: float, high: float, first_stress: float, stem: StemBand | None = None) -> StressBand | None:
    """The nearest that the estimate can hold a vine to. None if all of it is wetter than the vine has been seen."""
    if high <= 1:
        return None
    low = round(min(max(low, 1), HIGHEST_STRESS - NARROWEST_BAND), 2)
    return StressBand(low, round(min(max(high, low + NARROWEST_BAND), HIGHEST_STRESS), 2), first_stress, stem)


MILD = StressBand(1.3, 1.8)  # about -0.6 to -0.8 MPa. No real vine has checked it


@dataclass(frozen=True)
class Part:
    band: StressBand | StemBand
    start: tuple[int, int] | None = None  # month and day. Without it, as soon as the watered vine has been learned


Plan = tuple[Part, ...]


def band_on(plan: Plan, today: date) -> StressBand | StemBand | None:
    """That of the part that began last."""
    ages = [(_days_since(part.start, today), part.band) for part in plan]
    begun = [(days, band) for days, band in ages if days <= _PART_LASTS_DAYS]
    return min(begun, key=lambda one: one[0])[1] if begun else None


def plan_of(stress: str | tuple[float, float] | None) -> Plan:
    """One band for the whole season, from `mild`, `1.4-2.2` or a pair of numbers."""
    if stress is None:
        return ()
    if isinstance(stress, str) and stress.strip().casefold() == "mild":
        return (Part(MILD),)
    try:
        ends = re.split("-|\N{EN DASH}| to ", stress.replace(",", ".")) if isinstance(stress, str) else stress
        low, high = map(float, ends)
    except (TypeError, ValueError):
        raise InputError("Give the band of stress as two numbers, such as 1.4-2.2, or as `mild`.") from None
    return (Part(StressBand(low, high)),)


def _days_since(start: tuple[int, int] | None, today: date) -> int:
    if start is None:
        return _PART_LASTS_DAYS
    month, day = start
    year = today.year - (start > (today.month, today.day))
    return (today - date(year, month, min(day, calendar.monthrange(year, month)[1]))).days
