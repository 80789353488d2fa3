"""What a simulated camera sees. Only the camera and the demo's report may know the true sizes."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.devices import Conditions
from models.ellipses import Floats
from models.synthetic.canes import CanePhoto, render_canes
from models.synthetic.plant import AdjustingPlant, Traits
from models.synthetic.vine import SimulatedVine
from models.synthetic.weather import draw_weather

DAY = timedelta(days=1)
_DAY_LENGTH_H = 12  # as in the rendered photos
_WATERING_HOUR = 6
_YEAR_DAYS = 367  # with the midnight that ends a leap year
# Berries that are past their first growth, so that a whole year of them still fits the picture.
_SLOW_VINE = Traits(first_growth=0, lag_phase_growth=0.002)


@dataclass(frozen=True)
class SimulatedSeason:
    """A physical vine that is watered each morning, but for one dry spell. Days count from `start`, a midnight."""

    start: datetime
    days: int
    traits: Traits
    dry_from_day: float = math.inf
    dry_until_day: float = math.inf
    first_size_pct: float = -15.0

    @property
    def dry_from(self) -> datetime:
        return self.start + self.dry_from_day * DAY

    @property
    def dry_until(self) -> datetime:
        return self.start + self.dry_until_day * DAY

    def size_pct(self, time: datetime) -> float:
        """The bunch's true size, in 100 ln(area)."""
        sizes_pct = _hourly_sizes_pct(self)
        return float(np.interp(24 * ((time - self.start) / DAY), np.arange(len(sizes_pct)), sizes_pct))


@lru_cache(maxsize=2)
def _hourly_sizes_pct(season: SimulatedSeason) -> Floats:
    def give(day: int, hour: int) -> float:
        is_dry = season.dry_from_day <= day + hour / 24 < season.dry_until_day
        ends_dry_spell = 0 <= 24 * (day - season.dry_until_day) + hour < 1
        return season.traits.store_days * (ends_dry_spell or (hour == _WATERING_HOUR and not is_dry))

    plant = AdjustingPlant(season.traits, draw_weather(np.random.default_rng(0), season.days, _DAY_LENGTH_H))
    sizes_pct = plant.live(24 * season.days, give)[:, 0]
    return np.asarray(season.first_size_pct + sizes_pct - sizes_pct[0])


@dataclass(frozen=True)
class VineScene:
    seed: int
    timezone: tzinfo = UTC
    season: SimulatedSeason | None = None  # None: a watered vine that grows all year

    def __call__(self, conditions: Conditions) -> NDArray[np.uint8]:
        local = conditions.time.astimezone(self.timezone)
        new_year = datetime(local.year, 1, 1, tzinfo=self.timezone)
        season = self.season or SimulatedSeason(new_year, _YEAR_DAYS, _SLOW_VINE)
        photo = SimulatedVine(self.seed).photograph(
            area_ratio=math.exp(season.size_pct(local) / 100),
            solar_hour=local.hour + local.minute / 60,
            lamp_on=bool(conditions.lamp_on),
            shot=round(conditions.time.timestamp() * 1000),
        )
        return photo.rgb


@dataclass(frozen=True)
class CaneScene:
    seed: int
    out_of_focus_from: datetime | None = None

    def photograph(self, time: datetime) -> CanePhoto:
        return render_canes(self.seed, shot=round(time.timestamp()))

    def __call__(self, conditions: Conditions) -> NDArray[np.uint8]:
        rgb = self.photograph(conditions.time).rgb
        if self.out_of_focus_from and conditions.time >= self.out_of_focus_from:
            return np.asarray(cv2.GaussianBlur(rgb, (0, 0), 7), np.uint8)
        return rgb
