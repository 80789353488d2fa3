"""A summer's hourly weather at random, with dull days and heatwaves. Hours are solar time, from a midnight."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from models.ellipses import Floats

_USUAL_SUN, _USUAL_VPD_KPA = 0.85, 1.8  # at noon on a usual day


@dataclass(frozen=True)
class Weather:
    sun: Floats  # as a share of a clear noon's
    temperature_c: Floats
    humidity_pct: Floats

    @property
    def vpd_kpa(self) -> Floats:
        return _saturation_kpa(self.temperature_c) * (1 - self.humidity_pct / 100)

    def demand(self, air_share: float) -> Floats:
        """How hard each hour draws water, against a usual noon. `air_share` of that comes from dry air, not sun."""
        sun = self.sun / _USUAL_SUN
        open_stomata = 0.08 + 0.92 * np.minimum(3 * sun, 1)
        return np.asarray((1 - air_share) * sun + air_share * open_stomata * (self.vpd_kpa / _USUAL_VPD_KPA) ** 0.8)


def draw_weather(
    rng: np.random.Generator, days: int, day_length_h: float, heatwaves: tuple[range, ...] = ()
) -> Weather:
    hours = np.arange(24 * days)
    day, hour = np.divmod(hours, 24)
    cloud = wander(rng, days, 1.0, memory=1.2) + rng.uniform(-0.9, 0.1)
    clearness = 1 - 0.75 / (1 + np.exp(-2.2 * (cloud - 1)))
    mean_c = rng.uniform(20, 26) + wander(rng, days, 2.2, memory=3) + 4 * (clearness - 0.85)
    dew_below_c = np.maximum(rng.uniform(0.5, 4) + wander(rng, days, 1.2, memory=2), 0.2)  # the night's lowest
    for heatwave in heatwaves:
        clearness[heatwave] = 1
        mean_c[heatwave] += rng.uniform(4, 7)
        dew_below_c[heatwave] += 2
    swing_c = rng.uniform(9, 14) * clearness

    def smooth(daily: Floats) -> Floats:
        return np.asarray(np.interp(hours, 24 * np.arange(days) + 14, daily))

    height = np.sin(np.pi * np.clip((hour - 12) / day_length_h + 0.5, 0, 1))
    passing_clouds = np.exp(wander(rng, len(hours), 1.0, memory=2) * (0.04 + 0.4 * (1 - clearness[day])))
    sun = np.minimum(height**1.2 * clearness[day] * passing_clouds, 1.05)
    temperature_c = smooth(mean_c) + smooth(swing_c) / 2 * np.cos(2 * np.pi * (hour - 15) / 24)
    dew_point_c = smooth(mean_c - swing_c / 2 - dew_below_c)
    return Weather(sun, temperature_c, 100 * _saturation_kpa(dew_point_c) / _saturation_kpa(temperature_c))


def wander(rng: np.random.Generator, count: int, sd: float, memory: float) -> Floats:
    """Noise that lasts for about `memory` steps."""
    kept = np.exp(-1 / memory)
    new_parts = np.sqrt(1 - kept**2) * rng.normal(size=count)
    # Not by scipy.signal, which would be a quarter of what the daemon and its camera's process take to start.
    return np.asarray(sd * np.fromiter(accumulate(new_parts, lambda last, new: kept * last + new), float))


def _saturation_kpa(temperature_c: Floats) -> Floats:
    """Tetens' equation."""
    return np.asarray(0.6108 * np.exp(17.27 * temperature_c / (temperature_c + 237.3)))
