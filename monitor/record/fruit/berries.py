"""Single berries through time: their clean sizes, and the outlines that are suspect."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np

from monitor.fruit.outlines import OUTLIER, UNNUMBERED, Floats, Outlines, outlier_pct
from monitor.measure.berries import OK
from monitor.record.berries.series import Row
from monitor.record.fruit.sizes import true_pct, usable_readings
from monitor.record.outlines import outlines_in
from monitor.record.snapshot import EXCLUDED, Bunch, Snapshot
from monitor.store.tables import BEGINNING, END

CLEAN_COLUMNS = (
    *("time", "camera", "bunch", "berry", "width_mm", "length_mm", "volume_mm3", "area_change_pct", "hue_deg"),
    *("segment", "photo"),
)
SUSPECT_COLUMNS = ("time", "camera", "bunch", "berry", "quality", "off_pct", "x_px", "y_px", "photo", "in_curve")
_CONTEXT = timedelta(days=4)  # chosen: either side of a period, so that its ends are judged like its middle


def outlines_of(snapshot: Snapshot, bunch: Bunch, readings: Sequence[Row]) -> Outlines:
    """The bunch's outlines in the photos of these readings."""
    return outlines_in(snapshot, bunch.camera, [row["photo_id"] for row in readings], bunch=bunch.name)


def clean_sizes(snapshot: Snapshot, bunch: Bunch) -> Iterator[Row]:
    """Each trusted, numbered outline, corrected as the bunch is. `area_change_pct` counts from a berry's first."""
    zero_pct: dict[int, float] = {}
    for readings, outlines, _ in _judged(snapshot, bunch):
        berries = outlines.berries
        scale = _column(readings, "mm_per_index_px") * np.exp(-_column(readings, "correction_pct") / 200)
        width_mm, length_mm = berries.minor_px * scale[outlines.photo], berries.major_px * scale[outlines.photo]
        sizes = {"width_mm": width_mm, "length_mm": length_mm, "volume_mm3": np.pi / 6 * length_mm * width_mm**2}
        sizes |= {"hue_deg": berries.hue_deg, "area_sd_pct": berries.area_sd_pct}
        columns = {name: values.tolist() for name, values in sizes.items()}
        for row in np.flatnonzero(berries.trusted & (outlines.number != UNNUMBERED)).tolist():
            number, size_pct = int(outlines.number[row]), float(outlines.size_pct[row])
            own = {"berry": number, "area_change_pct": true_pct(size_pct - zero_pct.setdefault(number, size_pct))}
            yield readings[outlines.photo[row]] | own | {name: values[row] for name, values in columns.items()}


def suspects(snapshot: Snapshot, bunch: Bunch, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Row]:
    """Outlines that look right in their own photo, but that the series doubts, for whatever reason."""
    for readings, outlines, off_pct in _judged(snapshot, bunch, start - _CONTEXT, end + _CONTEXT):
        berries = outlines.berries
        doubted = outlines.measured_ok & ~np.isin(berries.quality, [OK, EXCLUDED]) & (outlines.number != UNNUMBERED)
        for row in np.flatnonzero(doubted):
            if start <= (reading := readings[outlines.photo[row]])["time"] < end:
                shape = ("x_px", "y_px", "major_px", "minor_px", "angle_deg", "quality")
                yield {name: reading[name] for name in ("time", "camera", "bunch", "photo", "photo_id", "berries")} | {
                    **{name: getattr(berries, name)[row].item() for name in shape},
                    "berry": int(outlines.number[row]),
                    "position": int(outlines.position[row]),
                    "off_pct": true_pct(off_pct[row]) if np.isfinite(off_pct[row]) else None,
                    "in_curve": bool(berries.quality[row] == OUTLIER),  # tracking has left the others out
                }


def _judged(
    snapshot: Snapshot, bunch: Bunch, start: datetime = BEGINNING, end: datetime = END
) -> Iterator[tuple[list[Row], Outlines, Floats]]:
    """For each segment its readings, its outlines with the outliers marked, and how far off those are."""
    for _, segment in groupby(usable_readings(snapshot, bunch, start, end), lambda row: row["segment"]):
        outlines = outlines_of(snapshot, bunch, readings := list(segment))
        off_pct = outlier_pct(outlines, _column(readings, "index_pct"))
        quality = np.where(np.isfinite(off_pct) & outlines.berries.trusted, OUTLIER, outlines.berries.quality)
        yield readings, replace(outlines, berries=replace(outlines.berries, quality=quality)), off_pct


def _column(readings: Sequence[Row], name: str) -> Floats:
    return np.array([row[name] for row in readings], float)
