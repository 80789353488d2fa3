"""The berry paper's comparisons, on rendered scenes that no network was trained on.

With the `train` extra, three small edge networks are trained alike (a few minutes, kept in the user's cache folder),
so that the side outputs and the Dice loss are each compared at equal cost.
"""

import sys
from functools import partial
from importlib.util import find_spec

import cv2
import numpy as np
from platformdirs import user_cache_path

from models.ellipses import area_px2
from models.networks import Network
from models.patches import crop, crop_frame, edge_map, network_input
from models.synthetic.camera import CameraLook, develop
from models.synthetic.random_scenes import random_lighting, random_scene
from models.synthetic.render import render
from models.training.examples import rendered_example
from monitor.measure.edges import MAP_PX, edge_maps, thin
from monitor.measure.pipeline import rough_ellipses
from monitor.measure.rim import refine
from tests.benchmarks.photo_figures import networks
from tests.benchmarks.scorecard import Scorecard, Target

LIGHTS = ("side", "back", "front")
SCENES_PER_LIGHT = 12
THRESHOLDS = np.linspace(0.1, 0.9, 9)
TOLERANCE_PX = 1.5
SMALL_WIDTH, SMALL_STEPS, SMALL_SCENES = 8, 600, 200
CARD = Scorecard({"error of area against the best other fit": Target("at most", 1, ".2f", noise=0.03)})


def scenes(light):
    """Examples, each with the berries that are at least half in view."""
    for index in range(SCENES_PER_LIGHT):
        rng = np.random.default_rng([777, index])
        exposure = render(random_scene(rng, 640, 100), random_lighting(rng, light))
        example = rendered_example(exposure, develop(exposure.light, exposure.berry_level, CameraLook(), rng))
        chosen = np.flatnonzero(example.owned.mean(1) >= 0.5)
        if len(chosen):
            yield example, chosen


def small_network(name, improved, dice_share):
    import torch

    from models.training.export import export
    from models.training.hed import Hed, hed_loss
    from models.training.hed_batches import hed_batches
    from models.training.loop import TrainingPlan, fit
    from models.training.renders import Renders
    from models.training.stream import Sources

    folder, report = user_cache_path("vinepulse") / "benchmark-edges" / name, partial(print, file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    renders = Renders(folder.parent / "scenes", SMALL_SCENES, 0)
    renders.fill([], report)
    torch.manual_seed(0)
    hed, batches = Hed(SMALL_WIDTH, improved), partial(hed_batches, Sources(renders, []))
    fit(
        hed,
        lambda batch: hed_loss(hed, *batch, dice_share),
        batches,
        TrainingPlan(SMALL_STEPS, 0.005, 0),
        folder / "edges.pt",
        report,
    )
    return Network(export(hed, "edges", [torch.rand(2, 3, side, side) for side in (64, 48)], folder), "edges")


def pyramid_maps(rgb, boxes, hed):
    """The paper's way: the mean of the network's answers at two sizes."""
    smaller = [cv2.resize(crop(rgb, box, MAP_PX), (48, 48), interpolation=cv2.INTER_AREA) for box in boxes]
    coarse = np.stack([cv2.resize(answer[0], (MAP_PX, MAP_PX)) for answer in hed(network_input(smaller))])
    return (coarse + edge_maps(rgb, boxes, hed)) / 2


def hed_lines(hed, maps_of, rgb, boxes):
    """Thin edges (thresholds, N, MAP_PX, MAP_PX)."""
    points = thin(maps_of(rgb, boxes, hed), least_strength=THRESHOLDS[0])
    strength = np.zeros((len(boxes), MAP_PX * MAP_PX))
    np.put_along_axis(strength, points.pixels, points.strength, axis=1)
    return strength.reshape(-1, MAP_PX, MAP_PX) > THRESHOLDS[:, None, None, None]


def canny_lines(rgb, boxes):
    crops = [cv2.GaussianBlur(crop(rgb, box, MAP_PX), (0, 0), 1) for box in boxes]
    return np.array([[cv2.Canny(image, 150 * level, 300 * level) > 0 for image in crops] for level in THRESHOLDS])


def hits(lines, truth):
    """Per threshold: drawn pixels near the truth, drawn pixels, true pixels near a drawn one, true pixels."""
    reach = np.ones((2 * int(TOLERANCE_PX) + 1,) * 2, np.uint8)

    def near(pixels):
        return cv2.dilate(pixels.reshape(-1, MAP_PX).astype(np.uint8), reach).reshape(pixels.shape) > 0

    return [[(drawn & near(truth)).sum(), drawn.sum(), (truth & near(drawn)).sum(), truth.sum()] for drawn in lines]


def scores(counts):
    """Dice (equation 6, the F-measure), recall (7) and redundancy (8)."""
    precision, recall = counts[..., 0] / np.maximum(counts[..., 1], 1), counts[..., 2] / counts[..., 3]
    return 2 * precision * recall / (precision + recall + 1e-9), recall, 1 - precision


def compare_edges(by_light):
    methods = {"Canny": canny_lines}
    if find_spec("torch"):
        plain, no_dice, whole = (
            small_network(*kind) for kind in (("plain", False, 0), ("no-dice", True, 0), ("whole", True, 0.6))
        )
        for name, hed in (("small plain HED", plain), ("small improved, no Dice", no_dice), ("small improved", whole)):
            methods[name] = partial(hed_lines, hed, pyramid_maps)
    else:
        CARD.skip("the small networks need the train extra.")
    methods["shipped, with the pyramid"] = partial(hed_lines, networks().edges, pyramid_maps)
    methods["shipped"] = partial(hed_lines, networks().edges, edge_maps)
    print(f"{'Edges (rendered)':<26}  ODS   OIS  " + "".join(f"  {light + ': D, R, A':<18}" for light in LIGHTS))
    for name, lines_of in methods.items():
        counts = {
            light: np.array(
                [
                    hits(lines_of(example.rgb, example.boxes[chosen]), true_lines(example, chosen))
                    for example, chosen in found
                ]
            )
            for light, found in by_light.items()
        }
        every = np.concatenate(list(counts.values()))
        overall = scores(every.sum(0))[0]
        ois = scores(every[np.arange(len(every)), scores(every)[0].argmax(1)].sum(0))[0]
        per_light = (
            "  {:.2f} {:.2f} {:.2f}    ".format(*scores(counts[light].sum(0)[overall.argmax()])) for light in LIGHTS
        )
        print(f"{name:<26} {overall.max():.3f} {ois:.3f} " + "".join(per_light))


def true_lines(example, chosen):
    return np.array([edge_map(example.outlines[i][example.owned[i]], example.boxes[i], MAP_PX) > 0.6 for i in chosen])


def plain_least_squares(rgb, boxes):
    """One fit through all of a box's edge pixels."""
    points, (origin, steps_px) = thin(edge_maps(rgb, boxes, networks().edges)), crop_frame(boxes, MAP_PX)
    ellipses = np.full((len(boxes), 5), np.nan)
    for index in np.flatnonzero((points.strength > 0).sum(1) > 5):
        in_photo = origin[index] + points.xy[index][points.strength[index] > 0] * steps_px[index]
        centre, axes, _ = cv2.fitEllipse(in_photo.astype(np.float32))
        ellipses[index] = (*centre, max(axes), min(axes), 0)
    return ellipses


def compare_fits(examples):
    fits, truth = {"plain least squares": [], "RANSAC and growth": [], "with the rim pass": []}, []
    for example, chosen in examples:
        rough, fitness = rough_ellipses(example.rgb, example.boxes[chosen], networks().edges, seed=0)
        chosen, rough = chosen[fitness > 0], rough[fitness > 0]
        fits["plain least squares"].append(plain_least_squares(example.rgb, example.boxes[chosen]))
        fits["RANSAC and growth"].append(rough)
        refined, origins = refine(example.rgb, rough, networks().rim)
        order, best = np.argsort(refined.evidence), np.full_like(rough, np.nan)
        best[origins[order]] = refined.ellipses[order]
        fits["with the rim pass"].append(best)
        truth.append(example.ellipses[chosen])
    truth = np.concatenate(truth)
    print(f"Fits to {len(truth)} berries at least half in view (rendered): mean error of major axis, of area")
    errors = {}
    for name, ellipses in fits.items():
        ellipses = np.concatenate(ellipses)
        axis, area = (
            np.nanmean(abs(ratio - 1)) for ratio in (ellipses[:, 2] / truth[:, 2], area_px2(ellipses) / area_px2(truth))
        )
        print(f"  {name:<24} {axis:.2%}  {area:.2%}")
        errors[name] = area
    CARD.score("error of area against the best other fit", errors.pop("with the rim pass") / min(errors.values()))


if __name__ == "__main__":
    by_light = {light: list(scenes(light)) for light in LIGHTS}
    compare_edges(by_light)
    compare_fits([scene for found in by_light.values() for scene in found])
    CARD.finish()
