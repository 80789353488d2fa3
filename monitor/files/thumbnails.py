"""Tells a time-lapse's photos from the small copies that cameras and galleries keep beside them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

import pandas as pd

from monitor.measure.photos import count_pixels

_SAME_SHOT_S = 300  # a copy without EXIF data is dated by its name, which may be a little off
_SAME_NAME_S = 14 * 3600  # or off by a time zone; names such as 14-00.jpg come again a day later
_LARGER = 1.5  # times the pixels, that a copy's original must have
_TINY_PIXELS = 200_000  # below this, one larger twin is enough to make a size a thumbnail's


def find_thumbnails(paths: Sequence[Path], times: Mapping[Path, datetime]) -> list[Path]:
    """Finds thumbnails by size, since folder names differ: a size is theirs if its pictures mostly have a larger twin.

    So a thumbnail whose photo is missing is found too, while a camera may change its resolution in mid-season.
    """
    photos = pd.DataFrame(
        {
            "pixels": [count_pixels(path) for path in paths],
            "name": [path.stem for path in paths],
            "time_s": [times[path].timestamp() if path in times else float("nan") for path in paths],
        }
    ).sort_values("time_s")
    found: list[int] = []
    for pixels in set(photos["pixels"]) - {0}:
        larger = photos[(photos["pixels"] > _LARGER * pixels) & photos["time_s"].notna()]
        if len(larger):
            own = photos[photos["pixels"] == pixels]
            share = _count_twins(own, larger) / len(own)
            if share >= 0.5 or (share and pixels < _TINY_PIXELS):
                found += own.index.tolist()
    return [paths[row] for row in sorted(found)]


def _count_twins(own: pd.DataFrame, larger: pd.DataFrame) -> int:
    dated = own.dropna()
    by_time, by_name = (
        pd.merge_asof(dated, larger, on="time_s", by=by, tolerance=within_s, direction="nearest")["pixels_y"].notna()
        for by, within_s in ((None, _SAME_SHOT_S), ("name", _SAME_NAME_S))
    )
    return int((by_time | by_name).sum() + own[own["time_s"].isna()]["name"].isin(larger["name"]).sum())
