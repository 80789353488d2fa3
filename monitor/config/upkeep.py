"""When photos are taken, and how long they are kept."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from monitor.config.base import Section

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _dividing_the_day(minutes: int) -> int:
    if 24 * 60 % minutes:
        raise ValueError("must divide the day evenly, such as 15, 30, 60 or 120")
    return minutes


SlotMinutes = Annotated[int, Field(ge=1), AfterValidator(_dividing_the_day)]


class Schedule(Section):
    every_minutes: SlotMinutes = 60
    """The length of a slot. It must divide the day."""
    # Wide, because a needless lamp does less harm than a dark photo.
    dark_from_hour: float = Field(default=17, ge=0, le=24)
    """The local hour at which it gets dark, for a site without a position."""
    dark_until_hour: float = Field(default=8, ge=0, le=24)
    """The local hour at which it gets light."""
    trust_clock: bool = False
    """Believe the [clock](rig.md#clock) even if it is not synchronised."""

    @property
    def interval(self) -> timedelta:
        return timedelta(minutes=self.every_minutes)

    def slot_of(self, time: datetime) -> datetime:
        """The start of the slot that holds `time`. Slots are counted in UTC, so daylight saving does not move them."""
        return _EPOCH + (time - _EPOCH) // self.interval * self.interval


class Storage(Section):
    budget_gb: float | None = Field(default=None, gt=0)
    """Above this size, old photos are [thinned](data.md#disk-space)."""
    reserve_gb: float = Field(default=1, ge=0)
    """Below this much free space, old photos are thinned if that makes up for it."""
    keep_all_days: int = Field(default=7, ge=1, le=36_500)
    """Photos this recent are never thinned."""
