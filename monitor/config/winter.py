"""When the rig counts buds instead of measuring berries."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, PlainSerializer, model_validator

from monitor.config.base import BadSettingError, ConfigPath, Section
from monitor.config.upkeep import SlotMinutes

BUDS_FOLDER = "buds"
LONGEST_WINTER = timedelta(days=200)
_LEAP_YEAR = 2000


def _month_and_day(typed: object) -> tuple[int, int]:
    """Reads a day such as `1 December`. The month must be a word, since 01-12 can be read both ways."""
    days, words = (re.findall(pattern, str(typed).lower()) for pattern in (r"\d+", r"[a-z]{3,}"))
    for month, name in enumerate(calendar.month_name):
        if len(days) == len(words) == 1 and name.lower().startswith(words[0]):
            if not 1 <= int(days[0]) <= calendar.monthrange(_LEAP_YEAR, month)[1]:
                raise ValueError(f"{name} has no day {days[0]}")
            return month, int(days[0])
    raise ValueError("write the day and the month's English name, with no year, such as `1 December`")


def _as_typed(day_of_year: tuple[int, int]) -> str:
    return f"{day_of_year[1]} {calendar.month_name[day_of_year[0]]}"


DayOfYear = Annotated[tuple[int, int], BeforeValidator(_month_and_day), PlainSerializer(_as_typed, when_used="json")]


class WinterSettings(Section):
    start: DayOfYear | None = None
    """The first day of the [bud survey](winter.md), with the month's English name, such as `1 December`."""
    end: DayOfYear | None = None
    """Its last day, at most 200 days on."""
    every_minutes: SlotMinutes = 240
    """The length of a slot during the survey. It must divide the day."""
    model: ConfigPath | None = None
    """A bud model other than `buds/model.npz` in the data folder. The page does not train while this is set."""

    def model_path(self, data_folder: Path) -> Path:
        return self.model or data_folder / BUDS_FOLDER / "model.npz"

    def periods(self, first_year: int, last_year: int, timezone: tzinfo | None) -> Iterator[tuple[datetime, datetime]]:
        """The start and end, at midnight, of each winter that starts in those years."""
        if self.start and self.end:
            for year in range(first_year, last_year + 1):
                first, last = in_year(self.start, year), in_year(self.end, year + (self.end < self.start))
                yield datetime.combine(first, time(), timezone), datetime.combine(last + timedelta(1), time(), timezone)

    @model_validator(mode="after")
    def _dates_make_a_winter(self) -> Self:
        if (self.start is None) != (self.end is None):
            raise ValueError("give both `start` and `end`, or neither")
        for start, end in self.periods(_LEAP_YEAR - 1, _LEAP_YEAR, None):
            if end - start > LONGEST_WINTER:
                message = f"this winter would last over {LONGEST_WINTER.days} days; are `start` and `end` swapped?"
                raise BadSettingError(message, "end")
        return self


def in_year(day_of_year: tuple[int, int], year: int) -> date:
    month, day = day_of_year
    return date(year, month, min(day, calendar.monthrange(year, month)[1]))
