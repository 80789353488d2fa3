"""Does the measured area follow the true one, and nothing else? Under other lights, and under a known zoom."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd

from models.synthetic.bunch import grow_bunch
from models.synthetic.camera import CameraLook, develop
from models.synthetic.props import Canvas
from models.synthetic.random_scenes import LIGHT_ANGLES_DEG, random_lighting
from models.synthetic.render import render
from models.synthetic.scene import Scene
from models.synthetic.vine import TABLE_GRAPE
from models.training.label_files import read_rgb
from monitor.measure.berries import OK
from tests.benchmarks.photo_figures import areas_at, errors_pct, measure, nearest_trusted, share_within_twice_sd
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.data_sets import SHARED_DATA

ZOOM_TRIALS = 6
BLUR_SHARES_OF_RADIUS = (0.01, 0.02, 0.03, 0.04, 0.05)
LIGHTS = ("front", "left", "right", "back", "overcast", "lamp")
CARD = Scorecard(
    {
        "trusted": Target("at least", 0.9, ".1%", noise=0.012),
        "mean area error (%)": Target("at most", 0.8, ".2f", noise=0.03),
        "range over the lights (%)": Target("at most", 0.12, ".3f", noise=0.03),
        "error of a 1 % shrink (%)": Target("at most", 0.1, ".2f", noise=0.02),
        "errors within twice area_sd_pct": Target("at least", 0.9, ".1%", noise=0.012),
        "photos measured": Target("at least", 21, "d"),
        "hourly noise (%)": Target("at most", 0.2, ".2f", noise=0.02),
        "step between lamp and day (%)": Target("at most", 1.3, ".2f", noise=0.1),
        "worst shift by a blur that passes as sharp (%)": Target("at most", 0.3, ".2f", noise=0.05),
        "bunch, worst trial (%)": Target("at most", 0.05, ".3f", noise=0.01),
        "median berry (%)": Target("at most", 0.1, ".3f", noise=0.005),
    }
)


def report_bunch(case, photos, shrunk, ellipses, visible):
    """`photos` show one bunch under several lights, the lamp last; `shrunk` is that one with areas 1 % smaller."""
    ellipses = ellipses[visible >= 0.5]
    errors, sds = np.stack([errors_pct(measure(rgb).berries, ellipses) for rgb in [*photos, shrunk]], axis=1)
    lit = errors[:-1]
    CARD.score("trusted", np.isfinite(lit).mean(), case, f"of {len(ellipses)} berries at least half in view")
    CARD.score("mean area error (%)", np.nanmean(np.abs(lit)), case)
    # Any light can serve as the one to pair with; the worst choice is reported.
    light_range = max(np.ptp(np.nanmedian(lit - base, axis=1)) for base in lit)
    CARD.score("range over the lights (%)", light_range, case, "of the median paired change")
    against_own_median = np.ptp(
        np.nanmedian(lit - np.ma.median(np.ma.masked_invalid(lit), axis=0).filled(np.nan), axis=1)
    )
    show("the same, each berry against its own median over the lights", f"{against_own_median:.2f} %")
    shrink_pct = np.nanmedian(errors[-2] - errors[-1])
    CARD.score("error of a 1 % shrink (%)", abs(shrink_pct - 1), case, f"read as {shrink_pct:.2f} %")
    CARD.score("errors within twice area_sd_pct", share_within_twice_sd(lit, sds[:-1]), case)


def path_traced():
    print("path-traced/ (rendered by another program; never trained on)")
    folder = SHARED_DATA / "path-traced"
    truth = pd.read_csv(folder / "truth.csv")
    photos = [read_rgb(folder / f"{light}.jpg") for light in LIGHTS]
    report_bunch(
        "path-traced",
        photos,
        read_rgb(folder / "lamp-shrunk.jpg"),
        truth.iloc[:, :5].to_numpy(),
        truth.visible.to_numpy(),
    )


def oblong_mixed_bunch():
    print("Oblong, mixed-colour bunch (rendered by the training renderer; an unseen scene)")
    rng = np.random.default_rng(2024)
    variety = replace(TABLE_GRAPE, colours=("green", "yellow", "red", "black"), elongation=1.4, gap=1.0)
    fruit = grow_bunch(rng, variety, 70, 130, np.array([600, 700]))
    stalks, leaves = Canvas(rng, 1200, 1400, 130), Canvas(rng, 1200, 1400, 130)
    stalks.stalks(fruit, 0.5)
    leaves.card()
    for _ in range(50):
        leaves.leaf()
    scene = Scene(fruit, [stalks.layer(-60, 0.5)], leaves.layer(-500, 3), leaves.sky_gaps(0.5))
    lightings = [random_lighting(rng, kind) for kind in [*sorted(set(LIGHT_ANGLES_DEG) - {"lamp"}), "side", "lamp"]]
    smaller = [replace(one, ellipse=one.ellipse * (1, 1, 0.99**0.5, 0.99**0.5, 1)) for one in fruit]
    exposures = [render(scene, lighting) for lighting in lightings] + [
        render(replace(scene, fruit=smaller), lightings[-1])
    ]
    *photos, shrunk = (develop(one.light, one.berry_level, CameraLook(berry_level=0.2), rng) for one in exposures)
    report_bunch("oblong", photos, shrunk, exposures[0].ellipses, exposures[0].in_view.mean(1))


def day_and_night():
    print("berry-day-night/ (real)")
    sizes, is_dark = [], []
    for path in sorted((SHARED_DATA / "berry-day-night").glob("*.jpg")):
        rgb = read_rgb(path)
        berries = measure(rgb).berries
        found = nearest_trusted(berries, np.array([rgb.shape[1::-1]]) / 2, np.array([len(rgb)]))[0]
        sizes.append(100 * np.log(np.append(berries.area_px2, np.nan)[found]))
        is_dark.append(rgb.mean() < 60)
    changes, switches = np.diff(sizes), np.flatnonzero(np.diff(is_dark))
    dusk, dawn = (changes[at] - np.nanmean(changes[[at - 2, at - 1, at + 1, at + 2]]) for at in switches)
    changes[switches] = np.nan
    CARD.score("photos measured", np.isfinite(sizes).sum(), detail=f"of {len(sizes)}")
    CARD.score("step between lamp and day (%)", abs(dusk - dawn) / 2, detail="its true size is unknown")
    CARD.score("hourly noise (%)", np.sqrt(np.nanmean(np.diff(changes) ** 2) / 6))


def known_zoom():
    """A real photo is shifted, turned, darkened and zoomed."""
    print(f"timelapse-hourly/, first photo (real), changed {ZOOM_TRIALS} ways and saved as JPEG again")
    rgb = read_rgb(min((SHARED_DATA / "timelapse-hourly").glob("*.jpg")))
    before = measure(rgb).berries
    before = before[before.trusted]
    size_px, rng = rgb.shape[1::-1], np.random.default_rng(0)
    errors = []
    for zoom, exposure in zip(
        np.linspace(1, 1.01, ZOOM_TRIALS), rng.permutation(np.linspace(0.6, 1, ZOOM_TRIALS)), strict=True
    ):
        move = cv2.getRotationMatrix2D(np.divide(size_px, 2), rng.uniform(-2, 2), zoom)
        move[:, 2] += rng.uniform(-12, 12, 2)
        moved = cv2.warpAffine(rgb, move, size_px, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        darkened = cv2.convertScaleAbs(moved[..., ::-1], alpha=exposure)
        saved = cv2.imdecode(cv2.imencode(".jpg", darkened, [cv2.IMWRITE_JPEG_QUALITY, 92])[1], cv2.IMREAD_COLOR_RGB)
        centres = np.column_stack([before.x_px, before.y_px, np.ones(len(before))]) @ move.T
        errors.append(
            100 * np.log(areas_at(measure(saved).berries, centres, before.minor_px) / before.area_px2 / zoom**2)
        )
    CARD.score(
        "bunch, worst trial (%)", np.abs(np.nanmedian(errors, axis=1)).max(), detail="by the median paired change"
    )
    show("the same, mean of the trials", f"{np.abs(np.nanmedian(errors, axis=1)).mean():.3f} %")
    CARD.score("median berry (%)", np.nanmedian(np.abs(errors)), detail=f"of {len(before)}")


def blurred(rgb, sigma_px, in_light):
    """A lens blurs light, and a digital zoom the coded values. The two move an edge differently."""
    gamma = 2.2 if in_light else 1
    spread = cv2.GaussianBlur((rgb / np.float32(255)) ** gamma, (0, 0), sigma_px) ** (1 / gamma)
    saved = cv2.imencode(".jpg", np.rint(255 * spread[..., ::-1]).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
    return cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)


def defocus():
    print("A real and a path-traced photo, blurred more and more until they are refused")
    photos = {
        "timelapse-hourly (real)": min((SHARED_DATA / "timelapse-hourly").glob("*.jpg")),
        "path-traced, by lamp": SHARED_DATA / "path-traced" / "lamp.jpg",
        "path-traced, overcast": SHARED_DATA / "path-traced" / "overcast.jpg",
    }
    for name, path in photos.items():
        rgb = read_rgb(path)
        sharp = measure(rgb).berries
        sharp = sharp[sharp.trusted]
        for in_light in (True, False):
            shifts_pct = []
            for share in BLUR_SHARES_OF_RADIUS:
                found = measure(blurred(rgb, share * np.median(sharp.minor_px) / 2, in_light))
                if found.quality != OK:
                    break
                areas_px2 = areas_at(found.berries, sharp.ellipses[:, :2], sharp.minor_px)
                shifts_pct.append(100 * np.nanmedian(np.log(areas_px2 / sharp.area_px2)))
            case = f"{name}, {'in light' if in_light else 'in coded values'}"
            passed = ", ".join(f"{shift:+.2f}" for shift in shifts_pct)
            CARD.score("worst shift by a blur that passes as sharp (%)", np.abs(shifts_pct).max(), case, passed)


if __name__ == "__main__":
    path_traced()
    oblong_mixed_bunch()
    day_and_night()
    known_zoom()
    defocus()
    CARD.finish()
