"""Single berries against their exact areas, in unseen scenes of every kind that the renderer draws."""

import numpy as np

from models.synthetic.camera import CameraLook, develop
from models.synthetic.random_scenes import hard_light, random_lighting, random_scene
from models.synthetic.render import render
from models.synthetic.staged_scenes import staged_scene
from tests.benchmarks.photo_figures import errors_pct, measure, share_within_twice_sd
from tests.benchmarks.scorecard import Scorecard, Target, show

# name: scenes, how one is made, and its light
SETS = {
    "Bunches among leaves, berries of 100 px": (24, lambda rng: random_scene(rng, 640, 100), random_lighting),
    "Long berries of 100 px": (10, lambda rng: random_scene(rng, 640, 100, kind="long"), random_lighting),
    "Before a card, 100 px": (8, lambda rng: staged_scene(rng, 640, 100, "card"), random_lighting),
    "Berries of 32 px under hard shadows": (10, lambda rng: random_scene(rng, 320, 32, kind="shadows"), hard_light),
}
CARD = Scorecard(
    {
        "errors within twice area_sd_pct": Target("at least", 0.9, ".1%", noise=0.01),
        "trusted, yet a quarter too large or small": Target("at most", 0, "d", noise=1),
        "trusted, yet a quarter off, in 1,000": Target("at most", 2, ".1f", noise=1.2),
        "errors within twice area_sd_pct, at the least": Target("at least", 0.9, ".1%", noise=0.015),
        "errors within twice area_sd_pct, at the most": Target("at most", 0.98, ".1%", noise=0.015),
        "median error over median area_sd_pct, at the least": Target("at least", 0.2, ".2f", noise=0.03),
    }
)


def photos(name):
    count, scene_of, lighting_of = SETS[name]
    for index in range(count):
        rng = np.random.default_rng([777, index])
        exposure = render(scene_of(rng), lighting_of(rng))
        yield develop(exposure.light, exposure.berry_level, CameraLook(), rng), exposure.ellipses, exposure.in_view


def judge_stated_error(errors, sds):
    """A stated error is of use only if it is small for good outlines and large for bad ones."""
    print("All trusted berries above, in quarters by their area_sd_pct (rendered)")
    CARD.score("trusted, yet a quarter off, in 1,000", 1000 * np.mean(np.abs(errors) > 25), detail=f"of {len(errors)}")
    shares, ratios = [], []
    for number, quarter in enumerate(np.array_split(np.argsort(sds), 4), 1):
        error_pct, sd_pct = np.median(np.abs(errors[quarter])), np.median(sds[quarter])
        shares.append(share_within_twice_sd(errors[quarter], sds[quarter]))
        ratios.append(error_pct / sd_pct)
        show(
            f"quarter {number}", f"stated {sd_pct:.2f} %, median error {error_pct:.2f} %, {shares[-1]:.1%} within twice"
        )
    CARD.score("errors within twice area_sd_pct, at the least", min(shares))
    CARD.score("errors within twice area_sd_pct, at the most", max(shares))
    CARD.score("median error over median area_sd_pct, at the least", min(ratios))


def main():
    of_trusted = []
    for name in SETS:
        print(f"{name} (rendered)")
        rows = [
            (*errors_pct(measure(rgb).berries, ellipses), in_view.mean(1)) for rgb, ellipses, in_view in photos(name)
        ]
        errors, sds, visible = np.concatenate(rows, axis=1)
        trusted, sizes = np.isfinite(errors), np.abs(errors[np.isfinite(errors)])
        show(f"trusted, of {(visible >= 0.5).sum()} at least half in view", f"{trusted[visible >= 0.5].mean():.1%}")
        show(f"area error of all {len(sizes)} trusted", f"mean {sizes.mean():.2f} %, median {np.median(sizes):.2f} %")
        CARD.score("errors within twice area_sd_pct", share_within_twice_sd(errors, sds), name.lower())
        CARD.score("trusted, yet a quarter too large or small", (sizes > 25).sum(), name.lower())
        of_trusted.append([errors[trusted], sds[trusted]])
    judge_stated_error(*np.hstack(of_trusted))


if __name__ == "__main__":
    main()
    CARD.finish()
