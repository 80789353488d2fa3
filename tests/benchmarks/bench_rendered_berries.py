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
        "errors within twice area_sd_pct": Target("at least", 0.95, ".1%", noise=0.01),
        "trusted, yet a quarter too large or small": Target("at most", 0, "d", noise=1),
    }
)


def photos(name):
    count, scene_of, lighting_of = SETS[name]
    for index in range(count):
        rng = np.random.default_rng([777, index])
        exposure = render(scene_of(rng), lighting_of(rng))
        yield develop(exposure.light, exposure.berry_level, CameraLook(), rng), exposure.ellipses, exposure.in_view


def main():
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


if __name__ == "__main__":
    main()
    CARD.finish()
