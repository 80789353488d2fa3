"""Time and memory of the bud survey on a 12 MP photo, against SIFT alone and against SIFT for each window."""

import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from monitor.buds.classifier.model import BudModel
from monitor.buds.classifier.windows import CELL_PX, WordCounts
from monitor.buds.survey import survey_photo
from monitor.measure.photos import read_photo
from tests.benchmarks.scorecard import Target

WIDTH_PX, HEIGHT_PX = 4000, 3000
SAMPLED_WINDOWS = 400
TARGETS = {
    "times as long as SIFT on the photo": Target("at most", 1.5, ".2f", noise=0.2),
    "times as fast as SIFT on each window": Target("at least", 50, ".0f", noise=12),
    "peak memory in MB": Target("at most", 2000, ".0f", noise=60),
}


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_megabytes(photo, model):
    """Run in a fresh process. Its own high-water mark, since `ru_maxrss` is inherited."""
    survey_photo(read_photo(photo), BudModel.load(model))
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def per_window_seconds(grey, model):
    """SIFT alone on each of the scanner's windows, from a random sample of them."""
    cells = np.zeros((*(int(side * model.scale) // CELL_PX for side in grey.shape), 1), np.uint8)
    windows = WordCounts(cells, model.vocabularies).windows(model.sides_px) / model.scale
    sample, sift = np.random.default_rng(0).choice(windows, SAMPLED_WINDOWS), cv2.SIFT.create()
    patches = [cv2.getRectSubPix(grey, (int(side),) * 2, (x, y)) for x, y, side in sample]
    spent = seconds(lambda: [sift.detectAndCompute(patch, None) for patch in patches])
    return len(windows), spent * len(windows) / SAMPLED_WINDOWS


def large_photo(photos):
    """Nine photos, side by side."""
    rows = [np.hstack(photos[first : first + 3]) for first in (0, 3, 6)]
    return np.ascontiguousarray(np.vstack(rows)[:HEIGHT_PX, :WIDTH_PX])


def score_speed(card, rgb, model):
    assert survey_photo(rgb, model).count, "a refusal would be quick, and no measure of speed"
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    jobs = (lambda: cv2.SIFT.create().detectAndCompute(grey, None), lambda: survey_photo(rgb, model))
    sift, survey = map(statistics.median, zip(*([seconds(job) for job in jobs] for _ in range(3)), strict=True))
    windows, naive = per_window_seconds(grey, model)
    card.score("times as long as SIFT on the photo", survey / sift, detail=f"{survey:.1f} s against {sift:.1f} s")
    card.score("times as fast as SIFT on each window", naive / survey, detail=f"{windows} windows in {naive:.0f} s")
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
        files = Path(folder) / "photo.jpg", Path(folder) / "model.npz"
        cv2.imwrite(str(files[0]), rgb[..., ::-1])
        files[1].write_bytes(model.to_bytes())
        card.score("peak memory in MB", pool.apply(peak_megabytes, files))
