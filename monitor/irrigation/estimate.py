"""Estimates a plant's water status from its size, with a Bayesian filter over the model in `physiology`.

    size = grown + swelling - dip x tension

The filter takes two steps a day, to the afternoon and to the next dawn. It keeps a probability for each level of soil
and weather, and under each a Gaussian over the quantities below, in which the size is linear. Every step tries each
way in which the soil may have changed, together with each of a few rare events, and merges what ends at the same
levels (a generalised pseudo-Bayesian filter). Nothing is drawn at random, and the unit of size does not matter.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from monitor.irrigation import physiology
from monitor.irrigation.physiology import DEMAND, SOIL, STRESS, TENSION, USUAL_STRESS
from monitor.readings import Floats

_GROWN = 0  # the size at full turgor, with all the instrument's lasting errors
_SWELLING = 1  # of skin or bark in damp air, which passes
_GROWTH = 2  # in a usual day, if watered
_DIP = 3  # the elastic shrinkage on a usual day, if watered
_DAMP = 4  # the swelling that half a day without any demand adds
_CREEP = 5  # of the instrument in half a day, as while it loses focus
_QUANTITIES = 6

# None of the constants in this file was measured. They began as plausible values, and were then fitted together to
# simulated vines, mishaps and painted curves; those of STEM were fitted to real trees. See docs/validation.md.

# Standard deviations. Those of change are for half a day.
_GROWTH_CHANGE_AT_BREAK = 0.4  # of the growth
_GROWTH_CHANGE_IN_DIPS = 0.007
_DIP_CHANGE_IN_GROWTH = 0.0095  # the share of growth that falls in the daytime is not known well
_SLOWING_NOISE = 0.21  # of the growth that tension prevents, since plants differ in that
_AFTERNOON_NOISE = 0.085  # of the dip
_SCORCHING_NOISE = 0.42  # instead, on the hottest days, whose level stands for all beyond it
_THIRSTY_DIP_NOISE = 0.22  # of what dry soil adds to the dip or takes from it
_BETWEEN_LEVELS = 0.11  # of the soil's tension
_LEAST_SWELLING = 0.029  # of the dip
_SWELLING_PER_UNSTEADINESS = 0.45
_USUAL_UNSTEADINESS = 0.25  # of the growth: weather alone makes that
_GAP_HIDES = 2.5  # a gap in the readings may hide a knock, so a step is this much larger
_STEP_OF_ERROR = 0.8  # of the instrument's slow error
_CREEP_OF_ERROR = 0.3  # of the same
_FASTER_UNSEEN = 1.4  # growth before the record began, against the fastest in it
_ANY_SIZE = 100  # dips
_NEW_LAMP = 0.5  # of the dip
_WETTING = 0.7  # of the dip

_CREEP_KEPT = 0.51  # after half a day, so that a creep is over in two days and stays small
_LONGEST_HEAT_DAYS = 4.9  # beyond these, heat that no sensor shows soon stops being an explanation
_UNEXPLAINED_HEAT = 1.4  # times the demand that the air shows, or that of a usual day
_HEAT_REMEMBERED = 0.92  # of those days, a day later

# Chances for half a day.
_STEP_CHANCE = 0.0061
_GAP_STEP_CHANCE = 0.05
_CREEP_CHANCE = 0.0024
_SUSPECTED_STEP_CHANCE = 0.4
_WETTING_CHANCE = 0.031
_WET_DAWN_CHANCE = 0.4
_GROWTH_SPURTS_CHANCE = 0.0013
_DEMAND_MISREAD_CHANCE = 0.03
_NEGLIGIBLE_SOIL = 1e-6
_NEGLIGIBLE_EVENT = 2e-5  # together with its soil. Leaving those out saves much of the time
_IMPOSSIBLE = 1e-100
_WILDEST_MISFIT = 18  # standard deviations: beyond it, all that does not fit is equally wrong

_LEVEL_SPREAD = 0.04  # in ln(stress)
_LOW_TAILS = np.linspace(0.005, 0.095, 10)  # the chance that may be left below an interval
_STRESS_VALUES = np.exp(np.linspace(np.log(0.8), np.log(40), 400))
_STRESS_SPREAD = 0.008 + 0.25 * np.log(STRESS) ** 0.7  # in ln(stress): plants differ from the model
_STRESS_BELOW = ndtr(np.log(_STRESS_VALUES[:, None] / STRESS.ravel()) / _STRESS_SPREAD.ravel())


@dataclass(frozen=True)
class Organ:
    dries: float  # how readily its soil does, against a vine's under glass
    runs_out: float  # the chance that the water has run out, once the size falls as if it had
    fading: float  # logistic growth: the share that is lost in half a day, once it is slow
    growth_change: float  # its standard deviation in half a day, as a share of the growth
    flushes: float  # times that, at most, while it grows by several dips a day, which a stem never does for long
    stalls: float  # the chance in half a day that growth falls off, by cold or as the lag phase begins
    dip_rise: float  # in half a day, as the canopy grows
    dip_change: float  # its standard deviation in half a day, as a share of the dip
    new_lamp: float  # the chance in half a day that the night's readings shift for good, and the day's do not
    growth_noise: float  # its standard deviation from one half day to the next, as warmth comes and goes
    step: float  # in dips: a knock that the readings do not show
    creep: float  # in dips in half a day: an error that comes on slowly, as a loss of focus does
    keeps_swelling: float  # the share that is left after half a usual day. Hot air dries it off sooner
    shrivel: float  # the share of the shrinkage on dry soil that may become lasting in half a day
    swells: float  # in dips: the most that damp air moves it in half a day, as a standard deviation
    dull_swelling: float  # in dips: what half a day without any demand adds to that
    damp: float  # in dips, before anything is learned


BERRY = Organ(
    dries=1,
    runs_out=0.5,
    fading=0.054,
    growth_change=0.048,
    flushes=1,
    stalls=0.029,
    dip_rise=0.0014,
    dip_change=0.01,
    new_lamp=0.0006,
    growth_noise=0.05,
    step=0.71,
    creep=0.27,
    keeps_swelling=0.48,
    shrivel=0.036,
    swells=0.12,
    dull_swelling=0.33,
    damp=0.036,
)
STEM = Organ(
    dries=0.55,
    runs_out=0.3,
    fading=0.0023,
    growth_change=0.044,
    flushes=4.1,
    stalls=0.0014,
    dip_rise=0,
    dip_change=0.016,
    new_lamp=0,
    growth_noise=0.16,
    step=0.24,
    creep=0.099,
    keeps_swelling=0.75,
    shrivel=0.0084,
    swells=0.97,
    dull_swelling=0.37,
    damp=0.21,
)


@dataclass(frozen=True)
class HalfDay:
    """What was seen at the end of half a day. Amounts are in the series' unit."""

    size: float | None = None  # less movement
    noise: float = 0.0  # of the size
    progress: float = 1.0  # how much of the time to the deepest dip had passed at the reading
    demand: tuple[float, float] | None = None  # as the air or a control shows it, and the error of its logarithm
    watered: bool = False
    refilled: bool = False  # it has made up for several nights' loss in one, which only water does
    has_run_out: bool = False  # it has fallen as it does when the soil's water runs out
    wet: bool = False
    comparable: bool = True  # with the sizes before
    step: float = 0.0  # a change that looks like a knock, or that movement would explain as well
    has_gap: bool = False
    unsteadiness: float = 0.0  # by how much growth has lately differed from one day to the next
    readiness_to_dry: float = 1.0


@dataclass(frozen=True)
class Stress:
    """Midday tension as a multiple of a watered plant's in the same weather, with a 90 % interval."""

    median: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.median:.1f} ({self.low:.1f} to {self.high:.1f})"


@dataclass(frozen=True)
class Belief:
    organ: Organ
    slow_error: float  # by how much the instrument's zero may shift unseen
    chances: Floats  # (soil, demand)
    means: Floats  # (soil, demand, quantity)
    covariances: Floats  # (soil, demand, quantity, quantity)
    fastest_growth: float
    shown_demand: float = 1.0  # of the last day, as the air or a control showed it
    hot_days: float = 0.0  # for how long the sizes have been put down to heat

    @classmethod
    def watered(cls, organ: Organ, slow_error: float, growth: float, dip: float) -> "Belief":
        """From a rough `growth` and `dip`. The first size may be anything."""
        chances = np.zeros(TENSION.shape)
        chances[0] = physiology.DEMAND_SHARES
        damp = organ.damp * dip
        means = np.array([0, 0, growth, dip, damp, 0])
        spreads = np.array([0, 0.1 * dip, 0.3 * growth + 0.1 * dip, 0.3 * dip, damp, 0])
        shape = (*TENSION.shape, 1)
        covariances = np.tile(np.diag(spreads**2), (*shape, 1))
        return cls(organ, slow_error, chances, np.tile(means, shape), covariances, growth)

    @property
    def watered_growth(self) -> float:
        return float(np.sum(self.chances * self.means[..., _GROWTH]))

    @property
    def watered_dip(self) -> float:
        return float(np.sum(self.chances * self.means[..., _DIP]))

    @property
    def demand(self) -> float:
        return float(self.chances.sum(0) @ DEMAND)

    def dip_when_watered(self, demand: float) -> float:
        """How far the afternoon would lie below the line from dawn to dawn."""
        return demand * (self.watered_dip + physiology.DIP_FROM_GROWTH * self.watered_growth)

    def chance_above(self, usual_stress: float, *, or_in_heat: bool = False) -> float:
        """Each soil stands for a range of tensions, so one near the limit counts in part.

        With `or_in_heat`, great heat that only the sizes suggest counts too.
        """
        above = ndtr(np.log(USUAL_STRESS / usual_stress) / _LEVEL_SPREAD)[:, None]
        in_heat = or_in_heat & np.greater(DEMAND, _UNEXPLAINED_HEAT * max(self.shown_demand, 1))
        return float(np.sum(self.chances * np.maximum(above, in_heat)))

    def stress(self) -> Stress:
        """The interval is the narrowest that holds 90 %, since a wet soil's chances all lie at the lower end."""
        below = _STRESS_BELOW @ self.chances.ravel()
        lows, highs = (np.interp(shares, below, _STRESS_VALUES) for shares in (_LOW_TAILS, _LOW_TAILS + 0.9))
        narrowest = np.argmin(highs / lows)
        median = np.interp(0.5, below, _STRESS_VALUES)
        return Stress(*np.round([median, lows[narrowest], highs[narrowest]], 2).tolist())


def through_day(belief: Belief, seen: HalfDay, *, taken_as_watered: bool = False) -> Belief:
    """From dawn to the afternoon, or to the latest reading before it."""
    belief = _with_new_weather(belief, seen.demand)
    depth = np.sin(np.pi / 2 * seen.progress) ** 2
    pull = TENSION - SOIL[:, None]
    noises = np.append(np.full(len(DEMAND) - 1, _AFTERNOON_NOISE), _SCORCHING_NOISE)
    error = (noises + (1 - depth) / 3) * np.maximum(pull, 1)
    error = np.hypot(error, _THIRSTY_DIP_NOISE * np.abs(pull - pull[0]))
    return _step(belief, seen, physiology.GROWTH_BY_DAY, depth * pull, error, taken_as_watered)


def through_night(belief: Belief, seen: HalfDay, *, taken_as_watered: bool = False) -> Belief:
    """From the afternoon to the hours before the next dawn."""
    nothing = np.zeros(TENSION.shape)
    return _step(belief, seen, physiology.GROWTH_BY_NIGHT, nothing, nothing, taken_as_watered)


def _at_least_as_believed(belief: Belief, error: Floats) -> Floats:
    """The model is rougher for dry soil. That alone must not count as evidence that a dry plant has been watered."""
    return np.asarray(np.maximum(error, belief.chances.sum(1) @ error))


def _with_new_weather(belief: Belief, shown: tuple[float, float] | None) -> Belief:
    changes = physiology.DEMAND_CHANGES
    hot_days = _HEAT_REMEMBERED * belief.hot_days + float(belief.chances[:, physiology.IS_HOT].sum())
    if shown:
        demand, error = shown
        # The error is larger on dull days, and the levels are further apart.
        misfit = np.log((DEMAND + 0.3) / (demand + 0.3)) / error
        changes = changes * (np.exp(-0.5 * misfit**2) + _DEMAND_MISREAD_CHANCE * error * (DEMAND < 2))
    else:
        changes = changes * np.where(physiology.IS_HOT, 1 / (1 + (hot_days / _LONGEST_HEAT_DAYS) ** 6), 1)
    weights = (belief.chances[:, :, None] * changes).swapaxes(1, 2)  # (soil, new demand, old demand)
    means, covariances = _merge(weights, belief.means.swapaxes(1, 2)[:, None], belief.covariances)
    belief = replace(belief, shown_demand=shown[0] if shown else 1.0, hot_days=hot_days)
    return replace(belief, chances=weights.sum(2) / weights.sum(), means=means, covariances=covariances)


def _step(belief: Belief, seen: HalfDay, growth: Floats, pull: Floats, error: Floats, taken_as_watered: bool) -> Belief:
    """The belief half a day later.

    `growth` is the share of a day's growth that the step adds. `pull` is the tension above the soil's at the reading,
    and `error` that of the model there, in dips. All three are by (soil, demand).
    """
    sources = _sources(belief, seen)
    changes = physiology.soil_changes(watered=seen.watered, readiness_to_dry=belief.organ.dries * seen.readiness_to_dry)
    changes = physiology.refilled(changes) if seen.refilled else changes
    changes = physiology.run_out(changes, belief.organ.runs_out) if seen.has_run_out else changes
    changes = np.eye(len(SOIL)) if taken_as_watered else changes
    weights = sources.chances[:, None] * changes[sources.soils].T  # (demand, new soil, source)

    dip, dryness = belief.watered_dip, _at_least_as_believed(belief, SOIL[:, None])
    slowing_noise = _SLOWING_NOISE * (growth[0] - growth) * np.sqrt(growth / growth[0])
    growth_noise = belief.watered_growth * np.hypot(belief.organ.growth_noise * growth, slowing_noise)
    grown_variance = (growth_noise**2 + (belief.organ.shrivel * dip * dryness) ** 2).T
    swelling_kept = belief.organ.keeps_swelling**DEMAND

    if seen.size is None:
        means, covariances = _merge(weights, sources.means[:, None], sources.covariances)
    else:
        slopes = np.ones((*TENSION.shape, _QUANTITIES))  # of the size against each quantity
        slopes[..., _SWELLING] = swelling_kept
        slopes[..., _CREEP] = seen.progress
        slopes[..., _GROWTH] = seen.progress * growth
        slopes[..., _DIP] = -(SOIL[:, None] + pull)
        slopes[..., _DAMP] = seen.progress * (1 - DEMAND)
        noise_variance = (seen.noise**2 + dip**2 * (error**2 + (_BETWEEN_LEVELS * dryness) ** 2)).T
        weights, means, covariances = _observe(
            sources, weights, seen.size, slopes.swapaxes(0, 1), noise_variance, grown_variance
        )
    covariances[..., _GROWN, _GROWN] += grown_variance

    grow = np.tile(np.eye(_QUANTITIES), (*TENSION.shape, 1, 1))
    grow[..., _GROWN, _GROWTH] = growth
    grow[..., _GROWN, _CREEP] = 1
    grow[..., _SWELLING, _SWELLING] = swelling_kept
    grow[..., _SWELLING, _DAMP] = 1 - DEMAND
    means = (grow @ means.swapaxes(0, 1)[..., None])[..., 0]
    covariances = grow @ covariances.swapaxes(0, 1) @ grow.swapaxes(2, 3)
    covariances[..., _SWELLING, _SWELLING] += (belief.organ.dull_swelling * dip * np.maximum(1 - DEMAND, 0) ** 2) ** 2
    for quantity, least in ((_GROWTH, 0), (_DIP, dip / 3), (_DAMP, 0)):
        means[..., quantity] = np.maximum(means[..., quantity], least)
    chances, fastest = weights.sum(2).T / weights.sum(), max(belief.fastest_growth, belief.watered_growth)
    return replace(belief, chances=chances, means=means, covariances=covariances, fastest_growth=fastest)


@dataclass(frozen=True)
class _Sources:
    """Each soil that is still possible, half a day older, under each event."""

    soils: NDArray[np.intp]  # (source,)
    chances: Floats  # (demand, source)
    means: Floats  # (demand, quantity, source)
    covariances: Floats  # (demand, source, quantity, quantity)


class _Event(NamedTuple):
    """Multiplies a quantity by a factor and shifts it by an uncertain amount. Several quantities shift together."""

    chance: float
    quantity: int | tuple[int, ...] = _GROWN
    factor: float = 1.0
    shift: float = 0.0
    spread: float = 0.0


def _events(belief: Belief, seen: HalfDay) -> list[_Event]:
    organ, growth, dip = belief.organ, belief.watered_growth, belief.watered_dip
    step = max(organ.step * dip * (_GAP_HIDES if seen.has_gap else 1), _STEP_OF_ERROR * belief.slow_error)
    wetting = _WETTING * max(dip, belief.slow_error)
    # A berry that grows by several dips a day is far from its lag phase.
    stalls = organ.stalls * (dip / max(growth, dip)) ** 2
    rare = [
        _Event(_GAP_STEP_CHANCE if seen.has_gap else _STEP_CHANCE, _GROWN, spread=step),
        _Event(_SUSPECTED_STEP_CHANCE * bool(seen.step), _GROWN, shift=0.8 * seen.step, spread=0.35 * abs(seen.step)),
        _Event(_CREEP_CHANCE, _CREEP, spread=max(organ.creep * dip, _CREEP_OF_ERROR * belief.slow_error)),
        _Event(_WET_DAWN_CHANCE if seen.wet else _WETTING_CHANCE, _SWELLING, shift=wetting, spread=0.7 * wetting),
        _Event(stalls, _GROWTH, factor=0.35, spread=0.25 * growth),
        _Event(_GROWTH_SPURTS_CHANCE, _GROWTH, shift=0.4 * (dip + growth), spread=0.3 * (dip + growth)),
        _Event(organ.new_lamp, (_GROWN, _DIP), spread=_NEW_LAMP * dip),
    ]
    return [*rare, _Event(float(np.prod([1 - event.chance for event in rare])))]


def _sources(belief: Belief, seen: HalfDay) -> _Sources:
    organ, growth, dip = belief.organ, belief.watered_growth, belief.watered_dip
    fading = organ.fading * (1 - growth / (_FASTER_UNSEEN * max(belief.fastest_growth, growth) or 1))
    kept = np.array([1, 1, 1 - fading, 1 + organ.dip_rise, 1, _CREEP_KEPT])
    unexplained = seen.unsteadiness - _USUAL_UNSTEADINESS * growth
    flush = min(max(growth / dip, 1), organ.flushes)
    drift = np.zeros(_QUANTITIES)
    drift[_GROWN] = 0 if seen.comparable else _ANY_SIZE * dip
    drift[_SWELLING] = np.clip(_SWELLING_PER_UNSTEADINESS * unexplained, _LEAST_SWELLING * dip, organ.swells * dip)
    drift[_GROWTH] = np.hypot(organ.growth_change * flush * growth, _GROWTH_CHANGE_IN_DIPS * dip)
    if not seen.comparable:  # other berries may be in view, or the sensor may sit elsewhere
        drift[_GROWTH] += _GROWTH_CHANGE_AT_BREAK * growth
    drift[_DIP] = np.hypot(organ.dip_change * dip, _DIP_CHANGE_IN_GROWTH * growth)
    drift[_DAMP] = organ.dip_change * organ.damp * dip

    events = _events(belief, seen)
    factors, shifts, spreads = (np.tile(usual, (len(events), 1)) for usual in (kept, 0 * kept, 0 * kept))
    for row, event in enumerate(events):
        factors[row, event.quantity] *= event.factor
        shifts[row, event.quantity] = event.shift
        spreads[row, event.quantity] = event.spread

    chances = np.array([event.chance for event in events])
    negligible = [_NEGLIGIBLE_EVENT] * (len(events) - 1) + [_NEGLIGIBLE_SOIL * chances[-1]]
    soils, rows = np.nonzero(np.outer(belief.chances.sum(1), chances) > negligible)
    means = belief.means[soils].swapaxes(0, 1) * factors[rows] + shifts[rows]
    covariances = belief.covariances[soils].swapaxes(0, 1) * (factors[:, None] * factors[:, :, None])[rows]
    covariances += (np.diag(drift**2) + spreads[:, None] * spreads[:, :, None])[rows]
    return _Sources(soils, belief.chances[soils].T * chances[rows], means.swapaxes(1, 2).copy(), covariances)


def _observe(
    sources: _Sources, weights: Floats, size: float, slopes: Floats, noise_variance: Floats, grown_variance: Floats
) -> tuple[Floats, Floats, Floats]:
    """Kalman's update for each way from a source to a new soil. Gives their new weights, and their merged Gaussians.

    The arrays begin with (demand, new soil). `grown_variance` is added to the grown size before it is read.
    """
    columns = sources.covariances.transpose(0, 2, 3, 1).reshape(len(DEMAND), _QUANTITIES, -1)
    links = (slopes @ columns).reshape(*slopes.shape, -1)  # the covariance of the size with each quantity
    links[:, :, _GROWN] += grown_variance[..., None]
    spreads = np.sqrt((slopes[:, :, None] @ links)[:, :, 0] + noise_variance[..., None])
    misfits = (size - slopes @ sources.means) / spreads
    weights = weights * np.exp(-0.5 * np.minimum(misfits**2, _WILDEST_MISFIT**2)) / spreads
    weights /= weights.sum()
    gains = links / spreads[:, :, None]
    means, covariances = _merge(weights, sources.means[:, None] + gains * misfits[:, :, None], sources.covariances)
    return weights, means, covariances - (gains * _shares(weights)[:, :, None]) @ gains.swapaxes(2, 3)


def _merge(weights: Floats, means: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """One Gaussian for each mixture, with the same mean and covariance.

    `weights` are (a, b, part), `means` (a, b, quantity, part) and `covariances` (a, part, quantity, quantity).
    """
    shares = _shares(weights)
    mean = means @ shares[..., None]
    apart = means - mean
    between = (apart * shares[:, :, None]) @ apart.swapaxes(2, 3)
    within = shares @ covariances.reshape(*covariances.shape[:2], -1)
    return mean[..., 0], between + within.reshape(between.shape)


def _shares(weights: Floats) -> Floats:
    """A mixture that cannot happen still needs some Gaussian."""
    floored = weights + _IMPOSSIBLE
    return np.asarray(floored / floored.sum(-1, keepdims=True))
