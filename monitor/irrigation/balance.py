"""The water balance of a zone's root space, which learns the vine's use and the soil's store from the vine's response.

    shortfall = shortfall + use x weather - water given,    and what does not fit drains away
    soil tension = a power of (shortfall / store)

From the soil on, the plant is that of `physiology`, and tensions are in its unit. Over weeks, berry size alone cannot
tell a slowly drying soil from a growing canopy or the lag phase. The water can: only a dry vine answers to more of it.

This is a particle filter. Many guesses at the vine live through the same waterings and weather, and those that would
have grown and dipped as the real one did are kept. Its random numbers are seeded by the day, so a replay gives the
same answer. Water is in the unit of the waterings, and sizes are in that of the series.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from monitor.irrigation.traits import GuessedTraits
from monitor.readings import HOUR_S, Floats
from monitor.values import take_rows

_GUESSES = 2000
_STORE_TENSION = 0.13  # of the soil once the store is used up, which is a stress of about 1.25
_DRIEST_TENSION = 5.0
_STORE_DAYS = (0.35, 1.0, 12.0)  # of use before thirst: a small pot, a large one, and deep soil
_POTS = 0.4  # of all zones
_FASTER_UNSEEN = 1.15  # growth before the record began, against the fastest in it
_WEATHER_LASTS = 0.5  # the share of a day's departure from the usual that the next day keeps
_TRAITS_LAST = 0.985  # the same for a guess's traits, which change so that the guesses do not all become one
_COOL_WHEN_DULL = 0.25  # of the growth is lost on a day without any demand
# Standard deviations for one day, as shares.
_USE_CHANGE = 0.012
_USE_ERROR = 0.05
_STORE_CHANGE = 0.025
_WEATHER_CHANGE = 0.2
_AIR_ERROR = 0.1
_GROWTH_CHANGE = 0.08
_GROWTH_ERROR = 0.13
_DIP_CHANGE = 0.015
_DIP_ERROR = 0.08
_SHRINKAGE_ERROR = 0.25  # of the change in size that the soil's tension makes
_DRY_ERROR = 0.3  # of the tension of very dry soil, where the model is rough
_LEAST_ERROR = 0.05  # of a dip
_NOISE_OF_THIS_DAWN = 0.5  # of the variance of a growth; the rest is that of the dawn before
_PROBE_ERROR = 0.45  # in ln(tension)
# Rare events: the chance of each in a day, and its size.
_USE_JUMPS = 0.02  # as after pruning, or when a dripper clogs
_USE_JUMP = 0.35  # in ln(use)
_STORE_JUMP = 0.5  # in ln(store), so that a wrong start can be left behind
_DULL_DAYS = 0.08
_DULL_DAY = 0.5  # of the demand is missing
_FAIR_DAY = 1.06  # times the usual demand, which makes up for those
_WATER_IS_LOST = 0.005  # as when a valve sticks
_MISREAD = 0.03  # as after a knock
_MISREADING = 4.0  # times the usual error


class _Part(NamedTuple):
    """The day is lived in parts, because a pot can dry between two shots."""

    end_h: float  # after dawn
    hours: float
    pull: float  # of the weather, against midday's


_PARTS = (_Part(3, 3, 0.3), _Part(6, 3, 0.85), _Part(9, 3, 1.0), _Part(13, 4, 0.55), _Part(np.inf, 11, 0.04))
_MIDDAY = _PARTS[2]
_PULL_HOURS = sum(part.hours * part.pull for part in _PARTS)


@dataclass(frozen=True)
class WaterDay:
    """From one dawn to the next."""

    waterings: tuple[tuple[float, float | None], ...] = ()  # seconds after the first dawn, and the amount if known
    by_timer: float = 0.0  # of that water
    demand: float | None = None  # against a usual day, as the air or a control showed it
    growth: float | None = None
    dip: float | None = None
    noise: float = 0.0  # of both
    soil_share: float | None = None  # a probe's tension at the end, as a share of that at which thirst begins

    @property
    def given(self) -> float:
        return sum(amount or 0 for _, amount in self.waterings)


@dataclass(frozen=True)
class Balance:
    """Each array has one row for each guess."""

    use: Floats  # on a usual day, when watered
    store: Floats  # what the vine can draw from full soil before it is thirsty
    shortfall: Floats  # what the soil lacks to be full
    trait_scores: Floats  # (guess, trait), in standard deviations
    demand: Floats  # yesterday's
    stress: Floats  # at yesterday's midday
    misread: Floats  # by how much the last dawn's size was too large, which takes as much from the next growth
    # When watered, on a usual day. Each guess follows these two with a Kalman filter. They are NaN until first seen.
    growth: Floats
    growth_variance: Floats
    fastest_growth: Floats
    dip: Floats
    dip_variance: Floats

    @classmethod
    def around(cls, use: float, spread: float) -> "Balance":
        """From a rough daily `use`, whose logarithm may be wrong by `spread`."""
        rng = np.random.default_rng(0)
        uses = use * rng.lognormal(0, spread, _GUESSES)
        stores = uses * np.exp(np.interp(rng.random(_GUESSES), (0, _POTS, 1), np.log(_STORE_DAYS)))
        # A vine that has had less than it uses may have been short for a while.
        shortfalls = stores * np.where(uses > use, 1.3, 0.3) * rng.random(_GUESSES) ** 4
        scores, usual = rng.normal(size=(_GUESSES, len(GuessedTraits._fields))), np.ones(_GUESSES)
        return cls(uses, stores, shortfalls, scores, usual, usual, np.zeros(_GUESSES), *np.full((5, _GUESSES), np.nan))

    @property
    def use_spread(self) -> float:
        return float(np.std(np.log(self.use)))

    @property
    def outlook(self) -> float:
        """The demand that is expected of the coming day."""
        return float(np.median(self.demand) ** _WEATHER_LASTS)

    @property
    def usual_stress(self) -> Floats:
        """What the soil would mean on a usual day."""
        traits = self.traits
        soil = _soil_tension(self.shortfall / self.store, traits.steepness)
        return np.asarray(traits.stem(soil, 1.0)[0] / traits.stem(0.0, 1.0)[0])

    @property
    def growth_share(self) -> float:
        """How fast the watered berries grow, against their fastest."""
        return float(np.median(self.growth / self.fastest_growth))

    @property
    def traits(self) -> GuessedTraits:
        return GuessedTraits.from_scores(self.trait_scores)

    def held_at(self, stress: float) -> tuple[Floats, Floats]:
        """The shortfall that means this stress on a usual day, and the day's use then."""
        traits = self.traits
        watered, open_when_watered = traits.stem(0.0, 1.0)
        tension = stress * watered
        opening = 1 / (1 + (tension / traits.closing) ** 4)
        soil = np.maximum((tension - opening) / (1 + traits.rhizosphere * opening), 0)
        use = self.use * (0.3 + 0.7 * opening / open_when_watered)  # the stomata close less in the morning and evening
        return self.store * (soil / _STORE_TENSION) ** (1 / traits.steepness), use

    def after(self, day: WaterDay, seed: int) -> "Balance":
        """A watering without an amount is taken to fill the soil."""
        rng = np.random.default_rng(seed)
        older = self._a_day_older(day.demand, rng)
        lived, response = older._lived(day, rng)
        lived, fit = lived._learned(day, response)
        if day.soil_share is not None:
            # A probe tells little about soil that is far wetter than its threshold.
            misfit = np.log((response.soil / _STORE_TENSION + 0.15) / (day.soil_share + 0.05)) / _PROBE_ERROR
            fit = fit * _likelihood(misfit)[0]
        marks = (np.arange(_GUESSES) + rng.random()) / _GUESSES  # systematic resampling
        return take_rows(lived, np.minimum(np.searchsorted(np.cumsum(fit / fit.sum()), marks), _GUESSES - 1))

    def _a_day_older(self, shown_demand: float | None, rng: np.random.Generator) -> "Balance":
        def changed(share: Floats | float) -> Floats:
            return np.asarray(np.exp(share * rng.normal(size=_GUESSES)))

        def happens(chance: float) -> Floats:
            return (rng.random(_GUESSES) < chance).astype(float)

        if shown_demand is None:
            demand = (
                self.demand**_WEATHER_LASTS * changed(_WEATHER_CHANGE) * (_FAIR_DAY - _DULL_DAY * happens(_DULL_DAYS))
            )
        else:
            demand = shown_demand * changed(_AIR_ERROR)
        jumps = happens(_USE_JUMPS)
        traits, roots = self.traits, changed(_STORE_CHANGE + _STORE_JUMP * jumps)
        fading = traits.fading * (1 - self.growth / (_FASTER_UNSEEN * self.fastest_growth))
        growth = self.growth - fading * np.maximum(self.growth - traits.lag_growth * self.fastest_growth, 0)
        new_scores = rng.normal(0, np.sqrt(1 - _TRAITS_LAST**2), self.trait_scores.shape)
        return replace(
            self,
            use=self.use * traits.canopy * changed(_USE_CHANGE + _USE_JUMP * jumps),
            store=self.store * roots,
            shortfall=self.shortfall * roots,
            trait_scores=_TRAITS_LAST * self.trait_scores + new_scores,
            demand=demand,
            growth=growth,
            growth_variance=(1 - fading) ** 2 * self.growth_variance
            + (_GROWTH_CHANGE * growth) ** 2
            + (_DIP_CHANGE * self.dip) ** 2,
            dip=self.dip * traits.canopy,
            dip_variance=self.dip_variance + (_DIP_CHANGE * self.dip) ** 2,
        )

    def _lived(self, day: WaterDay, rng: np.random.Generator) -> tuple["Balance", "_Response"]:
        traits, shortfall = self.traits, self.shortfall

        def soil_at(shortfall: Floats) -> Floats:
            return _soil_tension(shortfall / self.store, traits.steepness)

        arrives = rng.random(_GUESSES) > _WATER_IS_LOST
        watered, open_when_watered = traits.stem(0.0, 1.0)
        hourly_use = self.use * rng.lognormal(0, _USE_ERROR, _GUESSES) / (_PULL_HOURS * open_when_watered)
        first_soil, start_s = soil_at(shortfall), -np.inf
        grown, grown_when_watered = np.zeros((2, _GUESSES))
        for part in _PARTS:
            end_s, demand = part.end_h * HOUR_S, self.demand * part.pull
            amounts = (
                np.inf if amount is None else amount for at_s, amount in day.waterings if start_s <= at_s < end_s
            )
            given, start_s = np.where(arrives, sum(amounts), 0), end_s
            thirst = part.hours * demand * hourly_use
            soil = soil_at(np.maximum(shortfall + (thirst - given) / 2, 0))
            tension, opening = traits.stem(soil, demand)
            # Half of a shot's water is used before the rest could drain.
            shortfall = np.maximum(shortfall + thirst * opening / 2 - given, 0) + thirst * opening / 2
            grown += part.hours * traits.turgid_share(tension)
            grown_when_watered += part.hours * traits.turgid_share(watered * part.pull)
            if part is _MIDDAY:
                midday, stress = tension, tension / traits.stem(0.0, demand)[0]
        last_soil = soil_at(shortfall)
        dawn_soil = (first_soil + last_soil) / 2
        warmth = 1 - _COOL_WHEN_DULL * np.maximum(1 - self.demand, 0)
        response = _Response(
            growth=warmth * grown / grown_when_watered,
            dip=(midday - dawn_soil) / watered,
            shrinkage=traits.dawn_shrinkage * (last_soil - first_soil),
            soil=last_soil,
            roughness=np.hypot(
                _SHRINKAGE_ERROR * (last_soil - first_soil), _DRY_ERROR * dawn_soil**2 / (1 + dawn_soil)
            ),
        )
        return replace(self, shortfall=shortfall, stress=stress), response

    def _learned(self, day: WaterDay, response: "_Response") -> tuple["Balance", Floats]:
        """With what the day's dip and growth teach each guess, and how well it foresaw them."""
        if day.growth is None or day.dip is None:
            return replace(self, misread=np.zeros(_GUESSES)), np.ones(_GUESSES)
        if np.isnan(self.dip[0]):
            return self._first_seen(day.growth, day.dip, day.noise, response), np.ones(_GUESSES)
        noise = np.hypot(day.noise, self.dip * np.hypot(_LEAST_ERROR, response.roughness))
        dip_error = np.hypot(noise, _DIP_ERROR * self.dip * response.dip)
        dip, dip_variance, dip_fit = _kalman(self.dip, self.dip_variance, response.dip, day.dip, dip_error)
        grown = day.growth + dip * response.shrinkage + self.misread
        growth_error = np.hypot(noise, _GROWTH_ERROR * self.growth * np.sqrt(response.growth))
        growth, growth_variance, growth_fit = _kalman(
            self.growth, self.growth_variance, response.growth, grown, growth_error
        )
        unexplained = np.clip(grown - growth * response.growth, -2 * growth_error, 2 * growth_error)
        learned = replace(
            self,
            misread=_NOISE_OF_THIS_DAWN * unexplained * (day.noise / growth_error) ** 2,
            growth=np.maximum(growth, 0),
            growth_variance=growth_variance,
            fastest_growth=np.maximum(self.fastest_growth, growth),
            dip=np.maximum(dip, 0.8 * self.dip),
            dip_variance=dip_variance,
        )
        return learned, dip_fit * growth_fit

    def _first_seen(self, growth: float, dip: float, noise: float, response: "_Response") -> "Balance":
        if max(dip, noise, abs(growth)) == 0:
            return self
        watered_dip = max(dip, noise, abs(growth) / 10) / np.maximum(response.dip, 0.5)
        grown = np.maximum(growth + watered_dip * response.shrinkage, _LEAST_ERROR * watered_dip)
        watered_growth = grown / np.maximum(response.growth, 0.2)
        return replace(
            self,
            growth=watered_growth,
            growth_variance=(0.2 * watered_growth) ** 2 + (0.2 * watered_dip) ** 2,
            fastest_growth=watered_growth,
            dip=watered_dip,
            dip_variance=(0.2 * watered_dip) ** 2 + noise**2,
        )


class _Response(NamedTuple):
    """What each guess expects of a day."""

    growth: Floats  # as a share of the watered growth
    dip: Floats  # in watered dips
    shrinkage: Floats  # from dawn to dawn, in watered dips
    soil: Floats  # its tension at the end
    roughness: Floats  # by how many watered dips the model may err, which it does most on dry soil


def _soil_tension(used_share: Floats, steepness: Floats) -> Floats:
    return np.asarray(np.minimum(_STORE_TENSION * used_share**steepness, _DRIEST_TENSION))


def _kalman(mean: Floats, variance: Floats, slope: Floats, seen: float | Floats, error: Floats) -> tuple[Floats, ...]:
    """The new mean and variance of a quantity of which `slope` times was seen, and the likelihood of that."""
    spread = np.sqrt(slope**2 * variance + error**2)
    misfit = (seen - slope * mean) / spread
    likelihood, is_sound = _likelihood(misfit)
    gain = slope * variance / spread
    # A misreading moves the mean less, and leaves it the less certain in case it was real.
    moved = gain * misfit * (is_sound + (1 - is_sound) / _MISREADING**2)
    return mean + moved, variance - (2 * is_sound - 1) * gain**2, likelihood / spread


def _likelihood(misfit: Floats) -> tuple[Floats, Floats]:
    """And the chance that the reading was sound."""
    sound, misread = np.exp(-0.5 * misfit**2), _MISREAD / _MISREADING / (1 + (misfit / _MISREADING) ** 2)
    return sound + misread, sound / (sound + misread)
