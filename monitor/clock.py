"""The time, whether to believe it, and whether it is dark."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Protocol

from astral import Observer, sun

from monitor.config.site import Site
from monitor.config.upkeep import Schedule

EARLIEST_BELIEVABLE = datetime(2025, 1, 1, tzinfo=UTC)  # before this program was written
DARK_BELOW_ELEVATION_DEG = 5.0  # under glass and leaves, a sun this low gives too little light
CLOCK_REMEDY = (
    "Connect the rig to a network or fit a battery clock. If the time is right, set `schedule.trust_clock` in the "
    "configuration file."
)


class Clock(Protocol):
    def now(self) -> datetime: ...

    def is_set(self) -> bool | None:
        """Whether the time is known to be right; None where that cannot be asked."""

    def uptime_s(self) -> float:
        """Since the machine started. Setting the time does not move it."""


@dataclass(frozen=True)
class SystemClock:
    trusted: bool = False
    timesync_folder: Path = Path("/run/systemd/timesync")
    battery_clock: Path = Path("/sys/class/rtc/rtc0/since_epoch")

    def now(self) -> datetime:
        return datetime.now(UTC)

    def is_set(self) -> bool | None:
        if self.trusted or (self.timesync_folder / "synchronized").exists():
            return True
        # With neither network nor battery, a Pi carries on from the time at which it lost power.
        return False if self.timesync_folder.exists() and not self._battery_clock_agrees() else None

    def uptime_s(self) -> float:
        return time.monotonic()

    def _battery_clock_agrees(self) -> bool:
        try:
            return abs(int(self.battery_clock.read_text()) - time.time()) < 120
        except OSError:
            return False


def clock_problem(clock: Clock, newest_photo: datetime | None) -> str | None:
    now = clock.now()
    if now < EARLIEST_BELIEVABLE:
        return f"The clock says {now:%Y-%m-%d}, so no photos are taken. Set the time."
    if clock.is_set() is False:
        return f"The clock has not been set, so new photos are left out of the index. {CLOCK_REMEDY}"
    if newest_photo and now < newest_photo:
        return f"The clock is behind the newest photo, so new photos may be left out of the index. {CLOCK_REMEDY}"
    return None


def solar_noon(moment: datetime, site: Site, timezone: tzinfo) -> datetime:
    """The one nearest to `moment`. Without a position it is 12:00 of standard time."""
    local = moment.astimezone(timezone)
    if site.position is None:
        noon = local.replace(hour=12, minute=0, second=0, microsecond=0) + (local.dst() or timedelta())
        return noon.astimezone(UTC)
    days = (local.date() + timedelta(days=days) for days in (-1, 0, 1))
    return min((sun.noon(Observer(*site.position), day) for day in days), key=lambda noon: abs(noon - moment))


def is_dark(moment: datetime, site: Site, schedule: Schedule, timezone: tzinfo) -> bool:
    if site.position:
        return sun.elevation(Observer(*site.position), moment) < DARK_BELOW_ELEVATION_DEG
    local = moment.astimezone(timezone)
    hours_into_dark = (local.hour + local.minute / 60 - schedule.dark_from_hour) % 24
    return hours_into_dark < (schedule.dark_until_hour - schedule.dark_from_hour) % 24


def span_in_words(span: timedelta) -> str:
    """In whole units, of which there are at least two."""
    for unit, length in (("days", timedelta(days=1)), ("hours", timedelta(hours=1))):
        if span >= 2 * length:
            return f"{span // length} {unit}"
    return f"{span // timedelta(minutes=1)} minutes"
