"""How far each berry's area may be off.

The fit's own estimate holds only if the outline is the right one. Most large errors are a shadow, a stalk or a
neighbour that was taken for the edge, and the fit shows signs of that. How much each sign widens the error was fitted
on renders, so that about 95 % of errors lie within twice the result. After a change of weights, fit it again with
`python -m tests.benchmarks.fit_uncertainty`.
"""

import numpy as np

from models.ellipses import Floats
from monitor.measure.rim_fit import RayFit

MOST_ODD_SIZE = 3
MOST_ODD_SHAPE = 4
# The logarithm of the area's standard deviation in per cent is the sum of each sign times its weight.
WEIGHTS = {
    "constant": 2.65,
    "log of the fit's own estimate": 0.286,
    "evidence": -0.0368,
    "odd size": 0.376,
    "odd shape": 0.195,
    "doubt of the detector": 1.72,
}


def signs_of_error(fits: RayFit, scores: Floats) -> Floats:
    """(N, signs), in the order of WEIGHTS. The misfit is not among them: real berries are bumpier than rendered."""
    return np.column_stack(
        [
            np.ones(len(scores)),
            np.log(fits.formal_sd_pct),
            fits.evidence,
            np.minimum(np.abs(fits.odd_size), MOST_ODD_SIZE),
            np.minimum(fits.odd_shape, MOST_ODD_SHAPE),
            1 - scores,
        ]
    )


def area_sd_pct(fits: RayFit, scores: Floats) -> Floats:
    """`scores` are the detector's."""
    return np.minimum(np.exp(signs_of_error(fits, scores) @ list(WEIGHTS.values())), 100)
