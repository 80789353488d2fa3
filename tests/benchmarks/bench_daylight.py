"""The share of daylight on rendered bunches, through simulated cameras with tone curves of their own."""

import cv2
import numpy as np

from models.synthetic.camera import develop, random_look
from models.synthetic.render import render
from models.synthetic.vine import SimulatedVine, _lighting
from monitor.measure.daylight import OUTSHINES_ABOVE_PCT, map_daylight
from tests.benchmarks.scorecard import Scorecard, Target, show

BUNCHES = 4
CAMERAS_PER_BUNCH = 10
SHARES_PCT = (10, 30, 70, 90)
CARD = Scorecard(
    {
        "median error in points": Target("at most", 5, ".1f", noise=1),
        "largest error in points": Target("at most", None, ".0f", noise=3),
        "put on the wrong side of 50 %": Target("at most", 0.05, ".1%", noise=0.02),
    }
)


def lights_on(seed):
    """The lamp's light and the midday sun's, each with a mean of 1 on the clear berries, and those berries."""
    scene = SimulatedVine(seed)._scene
    lamp, sun = render(scene, _lighting(0, lamp_on=True)), render(scene, _lighting(12, lamp_on=False))
    clear, skin = lamp.ellipses[lamp.in_view.mean(axis=1) > 0.7], np.zeros(lamp.light.shape[:2], np.uint8)
    for x_px, y_px, _, minor_px, _ in clear:
        cv2.circle(skin, (round(x_px), round(y_px)), round(minor_px / 2), 1, cv2.FILLED)
    return *(one.light / one.light[skin > 0, 1].mean() for one in (lamp, sun)), clear


def main():
    rng, pairs = np.random.default_rng(0), {"manual exposure": [], "automatic exposure, reported": []}
    unreported = []
    for seed in range(BUNCHES):
        lamp, sun, berries = lights_on(seed)
        for look in (random_look(rng) for _ in range(CAMERAS_PER_BUNCH)):
            for true_pct in SHARES_PCT:
                share = true_pct / 100
                lit = develop(share * sun + (1 - share) * lamp, 1, look, rng)
                for case, exposure in zip(pairs, (1, 1 / share), strict=True):
                    unlit = develop(share * sun, 1 / exposure, look, rng)
                    pairs[case].append((true_pct, map_daylight(lit, unlit, 1, exposure).share_at(*berries.T[:2])))
                unreported.append(map_daylight(lit, unlit, None, None).share_at(*berries.T[:2]))
    for case, own in pairs.items():
        true_pct, found_pct = np.transpose([(true, one.daylight_pct) for true, one in own if one and one.is_exact])
        errors = np.abs(found_pct - true_pct)
        wrong = (found_pct > OUTSHINES_ABOVE_PCT) != (true_pct > OUTSHINES_ABOVE_PCT)
        CARD.score("median error in points", np.median(errors), case, f"{len(errors)} of {len(own)} give a share")
        CARD.score("largest error in points", errors.max(), case)
        CARD.score("put on the wrong side of 50 %", wrong.mean(), case)
    claims = sum(bool(one) and one.figure != "not known" for one in unreported)
    show("pairs that give a figure, automatic exposure, not reported", f"{claims} of {len(unreported)}")
    CARD.finish()


if __name__ == "__main__":
    main()
