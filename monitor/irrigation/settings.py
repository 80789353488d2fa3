"""What the advice is told about a series."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from monitor.irrigation.plan import Plan
from monitor.irrigation.timers import Timers

LASTS_DAYS = 4
# A new lamp or a slight loss of focus moved the area of real berries by 0.4 to 1.1 %.
_CAMERA_SLOW_ERROR_PCT = 1.0


@dataclass(frozen=True)
class Settings:
    timezone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))  # in which days begin
    position: tuple[float, float] | None = None  # latitude, longitude
    berries: bool = False  # has a lag phase and ripens, as a stem does not
    plan: Plan = ()
    unit: str = ""  # follows each amount in the reasons
    slow_error: float = 0.0  # by how much the instrument's zero may shift unseen, where that is known
    cycle_only: bool = False  # no advice is wanted, which saves most of the time
    timers: Timers = field(default_factory=Timers)
    lasts_days: float = LASTS_DAYS  # of one watering, in a zone without a timer


def camera_settings(timezone: ZoneInfo, position: tuple[float, float] | None) -> Settings:
    """For a bunch index, which is in per cent of area."""
    return Settings(timezone, position, berries=True, unit=" %", slow_error=_CAMERA_SLOW_ERROR_PCT)
