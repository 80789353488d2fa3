"""Time and memory for one more 8 MP photo. The comparison with SAM needs the `train` extra."""

import resource
import time
from importlib.util import find_spec

import cv2
import numpy as np

from monitor.measure.photos import read_photo
from tests.benchmarks.photo_figures import measure
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.data_sets import SHARED_DATA

CARD = Scorecard(
    {
        "times as long as decoding it": Target("at most", 5, ".1f", noise=1),
        "peak memory in MB": Target("at most", 700, ".0f", noise=35),
        "times as fast as SAM 2.1 tiny": Target("at least", 5, ".1f", noise=6),
    }
)


def median_seconds(work, photos):
    """The first photo only warms up."""
    seconds = []
    for photo in photos:
        started = time.perf_counter()
        work(photo)
        seconds.append(time.perf_counter() - started)
    return np.median(seconds[1:])


def sam_seconds(photos):
    """SAM 2.1 tiny at its own input size, handed the boxes, with its masks left small: a lower bound."""
    import torch
    from transformers import Sam2Model

    from models.training.sam_labels import SAM_NAME

    sam, berries = Sam2Model.from_pretrained(SAM_NAME).eval(), measure(read_photo(photos[0])).berries
    centres = np.column_stack([berries.x_px, berries.y_px])[berries.trusted]
    reach = berries.major_px[berries.trusted, None] / 2

    def segment(photo):
        rgb = read_photo(photo)
        boxes = np.hstack([centres - reach, centres + reach]) * 1024 / np.tile(rgb.shape[1::-1], 2)
        pixels = torch.from_numpy(cv2.resize(rgb, (1024, 1024)) / 64 - 1.8).float().permute(2, 0, 1)[None]
        with torch.inference_mode():
            sam(pixel_values=pixels, input_boxes=torch.from_numpy(boxes).float()[None], multimask_output=False)

    return median_seconds(segment, photos)


def main():
    print("timelapse-hourly/ (real, 8 MP)")
    photos = sorted((SHARED_DATA / "timelapse-hourly").glob("*.jpg"))
    works = (lambda photo: cv2.imread(str(photo)), lambda photo: measure(read_photo(photo)))
    # In turns, because a shared machine's pace changes from second to second.
    decoding, measuring = np.median([[median_seconds(work, photos) for work in works] for _ in range(7)], axis=0)
    show("reading and measuring one more photo", f"{measuring:.2f} s")
    CARD.score("times as long as decoding it", measuring / decoding, detail=f"which takes {decoding:.3f} s")
    CARD.score("peak memory in MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    if find_spec("transformers"):
        sam = sam_seconds(photos)
        CARD.score("times as fast as SAM 2.1 tiny", sam / measuring, detail=f"which takes {sam:.1f} s")
    else:
        CARD.skip("SAM needs the train extra.")
    CARD.finish()


if __name__ == "__main__":
    main()
