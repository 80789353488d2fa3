"""Merges the votes of overlapping windows into one located bud each."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from models.ellipses import Floats
from monitor.buds.classifier.vocabulary import Singles

VOTING_MARGIN = -0.6  # windows a little short of the SVM's boundary still help to place a bud
FEWEST_VOTES = 3  # windows, to make a bud
SCORED_VOTES = 5  # the best windows, whose mean margin is the bud's
SAME_BUD = 0.4  # diameters; a window whose centre is this near votes for the bud
TOO_NEAR = 0.75  # diameters; a window this near to a bud cannot vote for another


def merge_votes(windows: Floats, margins: Singles) -> Floats:
    """(N, 4): x, y, diameter and the mean margin of the best windows, best first. Lone windows are dropped."""
    voting = np.flatnonzero(margins > VOTING_MARGIN)
    voting = voting[np.argsort(-margins[voting])]
    windows, votes = windows[voting], margins[voting] - VOTING_MARGIN
    tree, unused, buds = KDTree(windows[:, :2]), np.ones(len(windows), bool), []

    def near(circle: Floats, diameters: float) -> NDArray[np.intp]:
        rows = np.array(tree.query_ball_point(circle[:2], diameters * circle[2], return_sorted=True), int)
        return np.compress(unused[rows], rows)

    for seed in range(len(windows)):
        if not unused[seed]:
            continue
        bud, members = windows[seed], near(windows[seed], SAME_BUD)
        for _ in range(2):  # drift to the middle of the votes
            bud = np.average(windows[members], axis=0, weights=votes[members] ** 2)
            members = np.union1d(near(bud, SAME_BUD), seed)
        if len(members) >= FEWEST_VOTES:
            buds.append([*bud, votes[members[:SCORED_VOTES]].sum() / SCORED_VOTES + VOTING_MARGIN])
            unused[near(bud, TOO_NEAR)] = False
        unused[seed] = False
    merged = np.reshape(buds, (-1, 4))
    return merged[np.argsort(-merged[:, 3])]
