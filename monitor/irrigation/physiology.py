"""What the estimate assumes about a plant: how soil and weather set its tension, and how tension slows its growth.

A tension is a water potential without its sign. Its unit here is the midday tension of this same plant, well watered,
on a usual day. That is about 0.45 MPa in a vine, but sizes alone cannot tell. Soil and weather each take one of a few
levels, so the tables below are indexed by (soil, demand). The values are plausible for grapes and were adjusted on
simulated vines. None was fitted to real berries.
"""

from functools import cache

import numpy as np

from monitor.readings import Floats

# The soil's tension, which is the plant's before dawn. It rises ever faster as the soil dries, and so do the steps.
_LEVELS = 0.12 * np.expm1(0.27 * np.arange(15))
_PARCHED = 10  # from this level on, it no longer matters how the soil got there
# A soil is a level, and whether it is drying fast, as when no water comes, or slowly, as on a short ration.
_SOILS = [(level, False) for level in range(len(_LEVELS))] + [(level, True) for level in range(1, _PARCHED)]
SOIL = _LEVELS[[level for level, _ in _SOILS]]
# How hard the weather draws water, against a usual day, and the share of days on which it does so.
DEMAND = np.array([0.2, 0.55, 0.8, 1.0, 1.25, 1.6, 2.2])
DEMAND_SHARES = np.array([0.05, 0.12, 0.24, 0.38, 0.18, 0.017, 0.013])
USUAL_DEMAND = DEMAND.tolist().index(1.0)
IS_HOT = DEMAND > 1.5

_RHIZOSPHERE = 2.1  # dry soil conducts less: the rise in resistance for each unit of its tension
_STOMATA_HALF_CLOSED = 2.5  # about 1.1 MPa
_GROWTH_STOPS = 1.3  # about 0.6 MPa
_GROWTH_FADES_OVER = 0.15  # of tension, since berries of one bunch differ
_DAY_SHARE = 11 / 24  # from before dawn to the afternoon
# The berry's mean tension above the soil's, as a share of that at midday.
_PULL_BY_DAY = 0.5
_PULL_BY_NIGHT = 0.25
_COOL_WHEN_DULL = 0.15  # of the growth is lost on a day without any demand

_WEATHER_CHANGE = 0.35  # of demand, from one day to the next
_WEATHER_BREAKS = 0.15  # the chance that a day has nothing to do with the one before
_HEAT_LASTS = 0.24  # the chance that a hot day is one of a heatwave, and so is followed by its like

# Chances for half a day that the soil moves by one level, or by more.
_BEGINS_SLOWLY = 0.013
_BEGINS_FAST = 0.0013
_FASTER_STILL = 0.47  # times that, for each further level
_DRIES_SLOWLY = 0.21
_EASES = 0.04  # a short ration is enough in dull weather
_THIRSTY_LEVEL = 5  # from here on a plant uses less, and a short ration may match that
_SHORT_DRIES = 0.085
_SHORT_EASES = 0.038
_TURNS_FAST = 0.01
_DRIES_FAST = {0: 0.3, 1: 0.43, 2: 0.18, 3: 0.05}  # by the number of levels; the rest turns slow
_DRIES_AT_ONCE = 0.00016  # to each of the driest levels, as a pot does
_POT_DRIES_TO = 7  # at least
_RUNS_OUT_BY_LEVELS = range(4, 12)  # each as likely
_WATERED_IN_TIME = 0.034  # without a note, as by a timer
_WATERED_WHEN_THIRSTY = 0.018  # without a note
_WATERED_AS_NOTED = 0.7  # the rest never reaches the roots
_WETS_BY_LEVELS = 2  # at least
_REFILLED_AS_SEEN = 0.98
_REFILLED = 0.5  # the share of waterings that wet the soil fully


def _midday_tension() -> Floats:
    """Stem = soil + flow x resistance, where the stomata throttle the flow as the tension rises."""
    soil = SOIL[:, None]
    pull = DEMAND * (1 + _RHIZOSPHERE * soil)
    tension = soil + pull
    for _ in range(60):
        tension += 0.2 * (soil + pull / (1 + (tension / _STOMATA_HALF_CLOSED) ** 5) - tension)
    return np.asarray(tension)


TENSION = _midday_tension()
STRESS = TENSION / TENSION[0]  # against a watered plant in the same weather
USUAL_STRESS = STRESS[:, USUAL_DEMAND]  # what each soil would mean on a usual day


def _turgid_share(pull_share: float) -> Floats:
    """Lockhart's equation: growth falls in step with turgor, and stops at a threshold."""
    tension = SOIL[:, None] + pull_share * (TENSION - SOIL[:, None])
    warmth = 1 - _COOL_WHEN_DULL * np.maximum(1 - DEMAND, 0)
    return np.asarray(warmth * np.logaddexp(0, (_GROWTH_STOPS - tension) / _GROWTH_FADES_OVER))


def _growth_shares() -> tuple[Floats, Floats]:
    by_day, by_night = _DAY_SHARE * _turgid_share(_PULL_BY_DAY), (1 - _DAY_SHARE) * _turgid_share(_PULL_BY_NIGHT)
    watered = (by_day + by_night)[0, USUAL_DEMAND]
    return by_day / watered, by_night / watered


# As shares of what the watered plant grows in a usual day.
GROWTH_BY_DAY, GROWTH_BY_NIGHT = _growth_shares()
DIP_FROM_GROWTH = float(_DAY_SHARE - GROWTH_BY_DAY[0, USUAL_DEMAND])  # growing less by day looks like a dip


def _demand_changes() -> Floats:
    near = DEMAND_SHARES**0.75 * np.exp(-0.5 * (np.subtract.outer(DEMAND, DEMAND) / _WEATHER_CHANGE) ** 2)
    changes = (1 - _WEATHER_BREAKS) * near / near.sum(1, keepdims=True) + _WEATHER_BREAKS * DEMAND_SHARES
    lasts = np.where(IS_HOT, _HEAT_LASTS, 0)
    return np.asarray((1 - lasts[:, None]) * changes + np.diag(lasts))


DEMAND_CHANGES = _demand_changes()  # the chance of each demand (column) after each (row)


@cache
def soil_changes(*, watered: bool, readiness_to_dry: float) -> Floats:
    """The chance of each soil (column) half a day after each (row). A probe gives a `readiness_to_dry` other than 1."""
    rows = []
    for level, is_fast in _SOILS:
        unnoted = _WATERED_WHEN_THIRSTY if level >= _THIRSTY_LEVEL else _WATERED_IN_TIME
        water = _WATERED_AS_NOTED if watered else unnoted / readiness_to_dry
        rows.append((1 - water) * _left_alone(level, is_fast, readiness_to_dry) + water * _watered(level))
    return np.array(rows)


def refilled(changes: Floats) -> Floats:
    """The same chances, once the size has shown that the soil is all but surely wet again."""
    return np.asarray((1 - _REFILLED_AS_SEEN) * changes + _REFILLED_AS_SEEN * (SOIL == 0))


def run_out(changes: Floats, chance: float) -> Floats:
    """The same chances, once the size has fallen as it does when the soil's water runs out."""
    falls = np.zeros(changes.shape)
    for row, (level, _) in enumerate(_SOILS):
        for steps in _RUNS_OUT_BY_LEVELS:
            falls[row, _index(level + steps, is_fast=True)] += 1 / len(_RUNS_OUT_BY_LEVELS)
    return np.asarray((1 - chance) * changes + chance * falls)


def _moves(level: int, is_fast: bool) -> tuple[dict[int, float], dict[int, float]]:
    """The chance of each number of levels by which a soil moves, to dry slowly from then on, and to dry fast."""
    if is_fast:
        return {}, _DRIES_FAST
    if level == 0:
        return {1: _BEGINS_SLOWLY}, {steps: _BEGINS_FAST * _FASTER_STILL ** (steps - 1) for steps in range(1, 6)}
    slow = {-1: _SHORT_EASES, 1: _SHORT_DRIES} if level >= _THIRSTY_LEVEL else {-1: _EASES, 1: _DRIES_SLOWLY}
    return slow, {1: _TURNS_FAST, 2: _TURNS_FAST / 2}


def _left_alone(level: int, is_fast: bool, readiness_to_dry: float) -> Floats:
    chances = np.zeros(len(_SOILS))
    slow, fast = _moves(level, is_fast)
    for moves, to_fast in ((slow, False), (fast, True)):
        begins = level == 0 or (to_fast and not is_fast)
        for steps, chance in moves.items():
            chances[_index(level + steps, to_fast)] += chance * (readiness_to_dry if begins else 1)
    for dry_level in range(max(level + 1, _POT_DRIES_TO), len(_LEVELS)):
        chances[_index(dry_level, is_fast=True)] += _DRIES_AT_ONCE * (1 if is_fast else readiness_to_dry)
    chances[_index(level, is_fast=False)] += 1 - chances.sum()
    return chances


def _watered(level: int) -> Floats:
    chances, partly_wet = np.zeros(len(_SOILS)), range(1, level - _WETS_BY_LEVELS + 1)
    for wetter in partly_wet:
        for is_fast in (False, True):
            chances[_index(wetter, is_fast)] += (1 - _REFILLED) / (2 * len(partly_wet))
    chances[0] = 1 - chances.sum()
    return chances


def _index(level: int, is_fast: bool) -> int:
    return _SOILS.index((min(level, len(_LEVELS) - 1), is_fast and level < _PARCHED))
