"""A zone's timer, and its planned deficit."""

import re
from datetime import time
from itertools import pairwise
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator

from monitor.config.base import BadSettingError, Section
from monitor.config.water import Minutes
from monitor.config.winter import DayOfYear
from monitor.errors import InputError
from monitor.irrigation.plan import MILD, Part, StemBand, StressBand
from monitor.irrigation.timers import Timer

MOST_SHOTS = 24
MOST_PARTS = 12
LEAST_MINUTES_APART = 60  # so that a report belongs to one shot
_DAY_MINUTES = 24 * 60


def _clock_time(typed: object) -> object:
    if not isinstance(typed, str):
        return typed
    found = re.fullmatch(r"([01]?\d|2[0-3])[:.]([0-5]\d)", typed.strip())
    if not found:
        raise ValueError("write each time of day with hours and minutes, such as 07:30")
    return time(int(found[1]), int(found[2]))


ClockTime = Annotated[time, BeforeValidator(_clock_time), PlainSerializer(lambda at: f"{at:%H:%M}", when_used="json")]


class TimerSettings(Section):
    at: tuple[ClockTime, ...] = Field(min_length=1, max_length=MOST_SHOTS)
    """When each [shot](timer.md#describing-the-timer) begins, such as `["07:00", "13:00"]`. At least an hour apart."""
    daily_minutes: Minutes
    """What the timer is set to give in a day, over all its shots."""
    litres_per_minute: float | None = Field(default=None, gt=0, le=100_000)
    """The zone's flow, so that totals are given in litres too."""
    reports: bool = False
    """Whether a controller [reports](controller.md#reporting-a-watering) each shot. Only reported shots then count."""
    min_daily_minutes: Minutes | None = None
    """The floor of the advised total."""
    max_daily_minutes: Minutes | None = None
    """Its ceiling. With both limits and `reports`, the [controller gets the total](controller.md#a-daily-total)."""

    def build(self) -> Timer:
        limits = self.min_daily_minutes, self.max_daily_minutes
        return Timer(self.at, self.daily_minutes, self.reports, *limits, self.litres_per_minute)

    @model_validator(mode="after")
    def _limits_hold_the_total(self) -> Self:
        if (self.max_daily_minutes or self.daily_minutes) < self.daily_minutes:
            raise BadSettingError("the ceiling is less than the timer's own total", "max_daily_minutes")
        if (self.min_daily_minutes or 0) > self.daily_minutes:
            raise BadSettingError("the floor is more than the timer's own total", "min_daily_minutes")
        return self

    @model_validator(mode="after")
    def _shots_are_apart(self) -> Self:
        starts = sorted(60 * one.hour + one.minute for one in self.at)
        least_gap = min(later - earlier for earlier, later in pairwise([*starts, starts[0] + _DAY_MINUTES]))
        if least_gap < LEAST_MINUTES_APART:
            raise BadSettingError("the shots must begin at least an hour apart", "at")
        key = "max_daily_minutes" if self.max_daily_minutes else "daily_minutes"
        if getattr(self, key) / len(starts) > least_gap:
            raise BadSettingError("at that total, a shot would still run when the next one begins", key)
        return self


class PlanPart(Section):
    model_config = ConfigDict(serialize_by_alias=True)

    start: DayOfYear | None = Field(default=None, alias="from")
    """Its first day, such as `20 June`. Without one, it begins as soon as the watered vine has been learned."""
    stress: tuple[float, float] | None = None
    """The band of stress, such as `[1.4, 2.2]`. It lies between 1 and 3, and is at least 0.2 wide."""
    stem_mpa: tuple[float, float] | None = None
    """Or a band [in megapascals](hand-readings.md#a-plan-in-megapascals), such as `[-1.2, -0.9]`."""

    def build(self) -> Part:
        if self.stem_mpa:
            return Part(StemBand(*sorted(-abs(end) for end in self.stem_mpa)), self.start)
        assert self.stress
        return Part(StressBand(*self.stress), self.start)

    @model_validator(mode="after")
    def _is_a_band(self) -> Self:
        if (self.stress is None) == (self.stem_mpa is None):
            raise BadSettingError("give either `stress` or `stem_mpa`", "stress")
        try:
            self.build()
        except InputError as error:
            key = "stress" if self.stress else "stem_mpa"
            raise BadSettingError(str(error).rstrip("."), key) from error
        return self


def _with_preset(typed: object) -> object:
    if isinstance(typed, str) and typed != "mild":
        raise ValueError("write `mild`, or a list such as `- {from: 20 June, stress: [1.4, 2.2]}`")
    return [{"stress": (MILD.low, MILD.high)}] if typed == "mild" else typed


def _with_distinct_starts(parts: tuple[PlanPart, ...]) -> tuple[PlanPart, ...]:
    if len({part.start for part in parts}) < len(parts):
        raise ValueError("two parts of the plan begin on the same day")
    return parts


PlanSettings = Annotated[
    tuple[PlanPart, ...],
    Field(max_length=MOST_PARTS),
    BeforeValidator(_with_preset),
    AfterValidator(_with_distinct_starts),
]
