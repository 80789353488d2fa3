"""The run of whole local days that a chart or a report covers."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from monitor.errors import InputError

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    timezone: ZoneInfo

    @classmethod
    def ending(cls, last: date, day_count: int, timezone: ZoneInfo) -> Self:
        return cls(last - (day_count - 1) * DAY, last, timezone)

    @classmethod
    def between(cls, first: date | None, last: date | None, timezone: ZoneInfo) -> Self:
        """The period of those days. An end that is not given lies beyond any photo."""
        return cls(first or date(1901, 1, 1), last or date(2199, 1, 1), timezone)

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time(), self.timezone)

    @property
    def end(self) -> datetime:
        return datetime.combine(self.last + DAY, time(), self.timezone)

    @property
    def dates(self) -> list[date]:
        return [self.first + offset * DAY for offset in range((self.last - self.first).days + 1)]


def read_date(text: str) -> date:
    try:
        if 1900 < (day := date.fromisoformat(text.strip())).year < 2200:
            return day
    except ValueError:
        pass
    raise InputError(f"'{text[:40]}' is not a date. Write it like 2026-07-14.")
