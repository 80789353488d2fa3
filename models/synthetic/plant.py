"""A vine that obeys physics: weather draws water from the soil through the stem, and the berries follow the stem.

There are two families of equations, and neither is the one that the advice assumes. The traits are
plausible for grapes, but fitted to no real vine. A tension is a water potential without its sign, in MPa.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.ellipses import Floats
from models.synthetic.weather import Weather

FIELD_CAPACITY_MPA = 0.007
_DRIEST_SOIL_MPA = 2.2
_HIGHEST_TENSION_MPA = 3.0
_DEMAND_HOURS = 8.5  # a usual day uses as much water as this many hours of its noon
_AREA_PCT_PER_VOLUME = 100 * 2 / 3  # 100 ln(area) for each ln(volume)
_RIPE_COUPLING = 0.2  # ripe berries hardly follow the stem
_HALVINGS = 11  # find the stem's tension to 0.002 MPa


@dataclass(frozen=True)
class Traits:
    store_days: float = 8.0  # of use that the soil holds; a pot holds about one
    soil_n: float = 1.35  # van Genuchten's n
    usual_tension_mpa: float = 0.45  # of the watered stem at noon on a usual day
    air_share: float = 0.5  # of the demand, which comes from dry air and not from the sun
    canopy_growth: float = 0.25  # by this share the demand rises in 40 days
    rhizosphere: float = 2.0  # rise of the resistance to flow for each MPa in the soil
    closing_mpa: float = 1.2  # the stomata are half closed
    lag_h: float = 2.0  # of the berries behind the stem
    modulus_mpa: float = 15.0  # of the berry's volume
    stiffening: float = 0.0  # by this share the modulus rises in 40 days
    growth_stops_mpa: float = 0.7
    first_growth: float = 0.16  # of the volume, in a day without any tension
    lag_phase_day: float = 35.0  # by when growth has faded
    lag_phase_growth: float = 0.005
    first_day: float = 0.0  # the berries' age when the record begins
    veraison_day: float = math.inf


class Plant(ABC):
    """Lives an hour at a time, so that it can be watered by a timer or by the advice."""

    def __init__(self, traits: Traits, weather: Weather) -> None:
        self.traits = traits
        self.hour = 0
        self.water = 1.0  # as a share of what the soil holds at field capacity
        self.tension_mpa = self.watered_tension_mpa = FIELD_CAPACITY_MPA  # of the stem, and of a watered twin's
        self.used_days = self.drained_days = 0.0  # water, in usual days' use
        self._grown = 0.0  # ln(volume)
        self._berry_mpa = FIELD_CAPACITY_MPA
        self._demand: list[float] = weather.demand(traits.air_share).tolist()
        self._warmth: list[float] = np.clip((weather.temperature_c - 8) / 16, 0, 1.15).tolist()
        self._vpd_kpa: list[float] = weather.vpd_kpa.tolist()

    def irrigate(self, days_of_use: float) -> None:
        self.water += days_of_use / self.traits.store_days
        self.drained_days += max(self.water - 1, 0) * self.traits.store_days
        self.water = min(self.water, 1.0)

    def live(self, hours: int, give: Callable[[int, int], float]) -> Floats:
        """Each hour's size, stem tension and watered twin's tension, as rows. `give(day, hour)` is in days of use."""
        lived = []
        for _ in range(hours):
            self.irrigate(give(*divmod(self.hour, 24)))
            self.pass_hour()
            lived.append((self.size_pct, self.tension_mpa, self.watered_tension_mpa))
        return np.array(lived)

    def pass_hour(self) -> None:
        traits = self.traits
        demand = self._demand[self.hour] * (1 + traits.canopy_growth * min(self.hour / 24 / 40, 1))
        self.tension_mpa = self._stem_tension_mpa(self.soil_mpa, demand)
        self.watered_tension_mpa = self._stem_tension_mpa(FIELD_CAPACITY_MPA, demand)
        used_days = demand * self._opening(self.tension_mpa) / _DEMAND_HOURS
        if self.soil_mpa < _DRIEST_SOIL_MPA:
            self.used_days += used_days
            self.water = max(self.water - used_days / traits.store_days, 0)
        coupling = 1 - (1 - _RIPE_COUPLING) * min(max(self._age_days - traits.veraison_day, 0) / 4, 1)
        self._berry_mpa += (coupling * self._pull_mpa() - self._berry_mpa) * (1 - math.exp(-1 / traits.lag_h))
        self._grown += self._potential_growth() * self._warmth[self.hour] * self._turgid_share() / 24
        self.hour += 1

    @property
    def size_pct(self) -> float:
        """100 ln(area) of a berry."""
        modulus_mpa = self.traits.modulus_mpa * (1 + self.traits.stiffening * min(self._age_days / 40, 1))
        return _AREA_PCT_PER_VOLUME * (self._grown - self._strain_mpa() / modulus_mpa)

    @property
    def _age_days(self) -> float:
        return self.traits.first_day + self.hour / 24

    def _potential_growth(self) -> float:
        traits, ripe_days = self.traits, self._age_days - self.traits.veraison_day
        if ripe_days > 0:
            return 0.03 * math.exp(-ripe_days / 15)
        return traits.lag_phase_growth + traits.first_growth * self._youth(self._age_days / traits.lag_phase_day)

    def _stem_tension_mpa(self, soil_mpa: float, demand: float) -> float:
        """Stem = soil + flow x resistance, where the stomata throttle the flow as the tension rises."""
        pull_mpa = demand * self.traits.usual_tension_mpa * (1 + self.traits.rhizosphere * soil_mpa)
        low, high = soil_mpa, min(soil_mpa + pull_mpa, _HIGHEST_TENSION_MPA)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if soil_mpa + pull_mpa * self._opening(middle) > middle else (low, middle)
        return low

    @property
    @abstractmethod
    def soil_mpa(self) -> float: ...

    @abstractmethod
    def _opening(self, tension_mpa: float) -> float:
        """Of the stomata, from 0 to 1."""

    @abstractmethod
    def _pull_mpa(self) -> float:
        """The tension that the berry tends to."""

    @abstractmethod
    def _strain_mpa(self) -> float:
        """The berry's elastic loss of volume, times its modulus."""

    @abstractmethod
    def _turgid_share(self) -> float:
        """Of the potential growth."""

    @abstractmethod
    def _youth(self, age: float) -> float:
        """The share of the first growth that is left. The lag phase begins at an `age` of 1."""


class LockhartPlant(Plant):
    """Van Genuchten's soil, stomata that close around a threshold, and Lockhart's growth in linearly elastic walls."""

    @property
    def soil_mpa(self) -> float:
        n, air_entry_mpa = self.traits.soil_n, 0.004

        def saturation(tension_mpa: float) -> float:
            return math.pow(1 + math.pow(tension_mpa / air_entry_mpa, n), 1 / n - 1)

        driest = saturation(_DRIEST_SOIL_MPA + 0.01)
        left = driest + self.water * (saturation(FIELD_CAPACITY_MPA) - driest)
        return air_entry_mpa * math.pow(math.pow(left, n / (1 - n)) - 1, 1 / n)

    def _opening(self, tension_mpa: float) -> float:
        return 1 / (1 + math.pow(tension_mpa / self.traits.closing_mpa, 5))

    def _pull_mpa(self) -> float:
        return self.tension_mpa

    def _strain_mpa(self) -> float:
        return self._berry_mpa

    def _turgid_share(self) -> float:
        return max(1 - self._berry_mpa / self.traits.growth_stops_mpa, 0)

    def _youth(self, age: float) -> float:
        return math.exp(-2.8 * age**2)


class AdjustingPlant(Plant):
    """An exponential soil, stomata that close early and gradually, and berries that bend the textbook.

    They lose water through the skin, their walls soften as turgor falls, their growth tails off without a threshold,
    and they adjust osmotically to a long drought.
    """

    _adjusted_mpa = 0.0

    @property
    def soil_mpa(self) -> float:
        dried = math.pow(1 - self.water, self.traits.soil_n)
        return FIELD_CAPACITY_MPA * math.pow((_DRIEST_SOIL_MPA + 0.01) / FIELD_CAPACITY_MPA, dried)

    def pass_hour(self) -> None:
        super().pass_hour()
        self._adjusted_mpa += (0.3 * (self.tension_mpa - self.watered_tension_mpa) - self._adjusted_mpa) / (6 * 24)

    def _opening(self, tension_mpa: float) -> float:
        return 1.08 * math.exp(-0.7 * (tension_mpa / self.traits.closing_mpa) ** 2)

    def _pull_mpa(self) -> float:
        return self.tension_mpa + 0.03 * self._vpd_kpa[self.hour]

    def _strain_mpa(self) -> float:
        return self._berry_mpa * (0.85 + 0.3 * self._berry_mpa) - self._adjusted_mpa / 2

    def _turgid_share(self) -> float:
        tension = (self._berry_mpa - self._adjusted_mpa) / self.traits.growth_stops_mpa
        return 1 / (1 + math.exp(5 * (tension - 0.55)))

    def _youth(self, age: float) -> float:
        return 1 / (1 + math.exp(7 * (age - 0.55)))


FAMILIES: tuple[type[Plant], ...] = (LockhartPlant, AdjustingPlant)
