"""The plant of `physiology`, for many guesses at once at the traits that it takes as fixed. The units are its own.

The ranges are plausible for grapes, and were adjusted on simulated vines. None was fitted to a real one.
"""

from typing import NamedTuple

import numpy as np

from monitor.readings import Floats

# In what vines differ. Each range holds about 95 % of them.
_TRAIT_RANGES = {
    "steepness": (2.8, 5.5),  # of the soil's tension against its shortfall: van Genuchten's curves, from clay to sand
    "rhizosphere": (0.35, 2.0),  # the rise in resistance for each unit of the soil's tension
    "closing": (2.1, 4.2),  # the tension at which the stomata are half closed
    "growth_stops": (1.1, 2.8),
    "fading": (0.11, 0.3),  # the share of the growth that is lost in a day, once it is slow
    "lag_growth": (0.015, 0.15),  # as a share of the fastest
    "canopy": (0.997, 1.011),  # the use and the dip, against the day before
    "dawn_shrinkage": (0.8, 1.7),  # against the dip, which the berries' lag and the sun on the lens make smaller
}
_TRAIT_LOGS = np.log(list(_TRAIT_RANGES.values()))


class GuessedTraits(NamedTuple):
    steepness: Floats
    rhizosphere: Floats
    closing: Floats
    growth_stops: Floats
    fading: Floats
    lag_growth: Floats
    canopy: Floats
    dawn_shrinkage: Floats

    @classmethod
    def from_scores(cls, scores: Floats) -> "GuessedTraits":
        """`scores` are (guess, trait), in standard deviations."""
        return cls(*np.exp(_TRAIT_LOGS.mean(1) + scores * np.ptp(_TRAIT_LOGS, axis=1) / 4).T)

    def stem(self, soil: Floats | float, demand: Floats | float) -> tuple[Floats, Floats]:
        """The stem's tension, and how far the stomata are open. Solved by Newton's method."""
        pull = demand * (1 + self.rhizosphere * soil)
        tension = np.minimum(soil + pull, soil + self.closing)
        for _ in range(3):
            closed = np.square(np.square(tension / self.closing))
            opening = 1 / (1 + closed)
            tension = tension - (tension - soil - pull * opening) / (1 + 4 * pull * opening**2 * closed / tension)
        return tension, opening

    def turgid_share(self, tension: Floats) -> Floats:
        """Lockhart's equation, with its corner rounded since the berries of a bunch differ."""
        return np.asarray(np.logaddexp(0, 8 * (1 - tension / self.growth_stops)) / 8)
