"""Prints the WEIGHTS for `monitor/measure/uncertainty.py`, fitted on renders that no benchmark uses."""

import numpy as np
from scipy.optimize import minimize

from models.ellipses import area_px2
from models.synthetic.camera import CameraLook, develop, random_look
from models.synthetic.noise import log_uniform
from models.synthetic.random_scenes import hard_light, random_lighting, random_scene
from models.synthetic.render import render
from models.synthetic.staged_scenes import staged_scene
from monitor.measure import trust
from monitor.measure.berries import OK
from monitor.measure.candidates import find_candidates
from monitor.measure.pipeline import fitted_outlines
from monitor.measure.uncertainty import WEIGHTS, signs_of_error
from tests.benchmarks.photo_figures import networks

SCENES = 112
SHARE_WITHIN_TWICE = 0.94
# Each kind of scene, with the range of its berries' width in pixels.
KINDS = [
    ("usual", 30, 160),
    ("usual", 60, 130),
    ("usual", 60, 130),
    ("faint edges", 60, 130),
    ("shadows", 22, 50),
    ("long", 60, 110),
    ("card", 40, 110),
    ("fruit set", 24, 60),
]


def photo(number):
    rng, (kind, *widths_px) = np.random.default_rng([55, number]), KINDS[number % len(KINDS)]
    berry_px = log_uniform(rng, *widths_px)
    side_px = int(min(7 * berry_px, 640))
    if kind in ("card", "fruit set"):
        scene = staged_scene(rng, side_px, berry_px, kind)
    else:
        scene = random_scene(rng, side_px, berry_px, kind=kind)
    exposure = render(scene, hard_light(rng) if kind == "shadows" else random_lighting(rng))
    look = random_look(rng) if number // len(KINDS) % 2 else CameraLook()
    return develop(exposure.light, exposure.berry_level, look, rng), exposure.ellipses


def signs_and_errors(rgb, true_ellipses):
    """Of the outlines that lie on a berry, and that nothing but their uncertainty speaks against."""
    fits, scores, fitness = fitted_outlines(rgb, *find_candidates(rgb, networks().detector), networks(), 0)
    quality = trust.reasons(rgb, fits, scores, fitness, trust.skin_samples(rgb, fits.ellipses))
    is_sound = quality == OK
    is_sound &= trust.distinct(fits, fits.evidence + 20 * scores + 20 * is_sound)
    apart = np.linalg.norm(fits.ellipses[:, None, :2] - true_ellipses[:, :2], axis=2) / true_ellipses[:, 3]
    errors_pct = 100 * np.log(area_px2(fits.ellipses) / area_px2(true_ellipses[apart.argmin(1)]))
    return np.column_stack([signs_of_error(fits, scores), errors_pct])[is_sound & (apart.min(1) < 0.25)]


def main():
    photos = (photo(number) for number in range(SCENES))
    table = np.vstack([signs_and_errors(rgb, ellipses) for rgb, ellipses in photos if len(ellipses)])
    signs, log_half_errors = table[:, :-1], np.log(np.abs(table[:, -1]) / 2 + 1e-3)

    def smooth_quantile_loss(weights):
        misses = log_half_errors - signs @ weights
        return np.mean(SHARE_WITHIN_TWICE * misses + 0.1 * np.logaddexp(0, -misses / 0.1))

    weights = minimize(smooth_quantile_loss, np.zeros(len(WEIGHTS))).x
    print(f"From {len(table)} berries:")
    for name, weight in zip(WEIGHTS, weights, strict=True):
        print(f'    "{name}": {weight:.3g},')


if __name__ == "__main__":
    main()
