"""A painted size curve, for tests of the record and the page, which need round figures and no plant."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from tests.fakes.rigs import START

DAY = timedelta(days=1)
_DIP_PCT = 2.0
_LOSS_PCT_PER_DRY_DAY = 1.6
_REBOUND_DAYS = 0.25


@dataclass(frozen=True)
class PaintedSeason:
    """A bunch's size through watering and one dry spell, in 100 ln(area). Days count from `start`."""

    start: datetime
    growth_pct_per_day: float
    dry_from_day: float = math.inf
    dry_until_day: float = math.inf
    first_size_pct: float = -15.0

    @property
    def dry_from(self):
        return self.start + self.dry_from_day * DAY

    @property
    def dry_until(self):
        return self.start + self.dry_until_day * DAY

    def size_pct(self, time):
        day = (time - self.start) / DAY
        dry_days = max(min(day, self.dry_until_day) - self.dry_from_day, 0)
        deficit = _LOSS_PCT_PER_DRY_DAY * dry_days * math.exp(-max(day - self.dry_until_day, 0) / _REBOUND_DAYS)
        # Shrinks from sunrise to 15 h and refills by midnight; a thirsty vine dips deeper.
        dip = math.sin(math.pi * max(day % 1 * 24 - 6, 0) / 18) ** 2 * (_DIP_PCT + deficit / 3)
        return self.first_size_pct + self.growth_pct_per_day * (day - dry_days) - deficit - dip


DRY_FORTNIGHT = PaintedSeason(START, growth_pct_per_day=1.5, dry_from_day=8.25, dry_until_day=11.4)
