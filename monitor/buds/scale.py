"""Finds the magnification at which a photo's buds have the size that the model learnt.

There are two kinds of evidence: the magnification at which the wood stops looking far away, and how sure and how large
the buds are that the scanner finds. A step is a quarter of an octave of magnification, and step 0 is the trained scale.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.buds.classifier.model import BudModel
from monitor.buds.matching import distances_px
from monitor.buds.scanning import ScaledPhoto

STEPS_PER_OCTAVE = 4
LOWEST_STEP = -8  # for buds of four times the trained size
HIGHEST_STEP = 4  # and of half of it
FAR_BELOW_STEPS = 3.3  # wood begins to look far at 0.56 times the trained size
WOOD_PROBES = (-12, -8, -4, 0, 2)  # the steps at which the wood may be judged
AGREEING_STEPS = 2  # the scanner finds buds of 0.7 to 1.4 times the trained size
SURE_LOG_ODDS = 3.0  # a score of 0.95
RIVAL_LEAD = 1.5  # a bud with this many times the log odds at another step is of that step's size
SIZE_PULL = 2  # a bud measures about halfway between its own size and the one that the scanner looks for
SAME_SIZE_OCTAVES = 0.5  # between the diameters of one bud as found at two steps
MOST_WORKING_PX = 36e6  # what fits in 2 GB
_REFINEMENTS = 3


class ScaleSearch:
    """One photo at any step. Each step is scanned only when it is asked for, and only once."""

    def __init__(self, rgb: NDArray[np.uint8], model: BudModel) -> None:
        self._rgb, self._model = rgb, model
        self._scaled: dict[int, ScaledPhoto] = {}
        room_octaves = np.log2(MOST_WORKING_PX / (rgb.shape[0] * rgb.shape[1] * model.scale**2)) / 2
        self.highest_step = int(np.clip(room_octaves * STEPS_PER_OCTAVE, 0, HIGHEST_STEP))

    def at(self, step: int) -> ScaledPhoto:
        if step not in self._scaled:
            self._scaled[step] = ScaledPhoto(self._rgb, self._model, 2 ** (step / STEPS_PER_OCTAVE))
        return self._scaled[step]

    def wood_step(self) -> float:
        """The step at which the wood has its trained look, or an infinite one if that lies beyond the probes.

        It walks along the probes until `farness` changes its sign, and interpolates between the last two.
        """
        at = WOOD_PROBES.index(-STEPS_PER_OCTAVE)
        is_far = self.at(WOOD_PROBES[at]).farness > 0
        way = 1 if is_far else -1
        while 0 <= at + way < len(WOOD_PROBES):
            here, there = WOOD_PROBES[at], WOOD_PROBES[at + way]
            near, beyond = self.at(here).farness, self.at(there).farness
            if (beyond > 0) != is_far:
                return here + (there - here) * near / (near - beyond) + FAR_BELOW_STEPS
            at += way
        return way * np.inf

    def best_step(self, wood_step: float) -> int:
        """Starts from the wood's step, and goes where the buds are surest and of the right size."""
        first = self._nearest_allowed(wood_step)
        start = 0 if abs(first) <= 1 else first
        best = self._refined(start)
        if not self.is_sure(best) or abs(best - wood_step) > AGREEING_STEPS:
            others = [self._refined(step) for step in (0, -STEPS_PER_OCTAVE)]
            best = max([best, *filter(self.is_sure, others)], key=self._evidence)
        return best if self._is_supported(best, wood_step) else start

    def is_settled(self, step: int, wood_step: float) -> bool:
        """Whether the wood or sure buds support the step, and no sure bud is of quite another size."""
        if not self._is_supported(step, wood_step):
            return False
        found = self.at(step).buds
        for other in (one for one in self._scaled if abs(one - step) >= STEPS_PER_OCTAVE and one >= LOWEST_STEP):
            rivals = self.at(other).buds
            overlap = distances_px(rivals, found) < rivals[:, 2:3] / 2
            log_odds_here = (overlap * found[:, 3]).max(1, initial=0)
            alike = np.abs(np.log2(rivals[:, 2:3] / found[:, 2])) <= SAME_SIZE_OCTAVES
            unfound = ~(overlap & alike).any(1)  # a bud between two steps' sizes shows at both
            surer_there = rivals[:, 3] >= np.maximum(SURE_LOG_ODDS, RIVAL_LEAD * log_odds_here)
            if (unfound & surer_there).any():
                return False
        return True

    def _is_supported(self, step: int, wood_step: float) -> bool:
        return abs(step - wood_step) <= AGREEING_STEPS or self.is_sure(step)

    def _refined(self, step: int) -> int:
        """Moves to the step that the found buds' size suggests, for as long as that adds to the evidence."""
        for _ in range(_REFINEMENTS):
            if not self._evidence(step):
                break
            buds = self.at(step).buds
            octaves = np.average(np.log2(self._model.bud_px / buds[:, 2]), weights=buds[:, 3] ** 2)
            asked = self._nearest_allowed(step + SIZE_PULL * (octaves * STEPS_PER_OCTAVE - step))
            if abs(asked - step) <= 1 or self._evidence(asked) <= self._evidence(step):
                break
            step = asked
        return step

    def _evidence(self, step: int) -> float:
        """The sum of the buds' squared log odds. Squared, so that one whole bud outweighs several parts of one."""
        return float(np.square(self.at(step).buds[:, 3]).sum())

    def is_sure(self, step: int) -> bool:
        return bool((self.at(step).buds[:, 3] >= SURE_LOG_ODDS).any())

    def _nearest_allowed(self, step: float) -> int:
        return round(float(np.clip(step, LOWEST_STEP, self.highest_step)))
