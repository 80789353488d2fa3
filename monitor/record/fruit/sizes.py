"""A bunch's readings in the units that people use: millimetres, true per cent, and the share that has coloured."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import select

from monitor.measure.berries import OK
from monitor.record.berries.series import Row
from monitor.record.berries.views import SCALE
from monitor.record.snapshot import EXCLUDED, Bunch, Snapshot, once_per_snapshot
from monitor.store.record_tables import BunchRow, TrackedRow
from monitor.store.tables import BEGINNING, END, PhotoRow, ViewSettingRow

SIZE_COLUMNS = ("width_mm", "length_mm", "volume_mm3", "area_change_pct", "coloured_pct")


def true_pct(log_pct: float) -> float:
    """Turns 100 ln of a ratio into a change in per cent: 139 becomes 300."""
    return 100 * math.expm1(log_pct / 100)


def with_sizes(snapshot: Snapshot, reading: Row, mm_per_px: float | None) -> Row:
    """Adds `SIZE_COLUMNS`, and `mm_per_index_px`, which turns any corrected length of that photo into millimetres."""
    index_pct, coloured = reading["index_pct"], reading["coloured"]
    row = reading | dict.fromkeys((*SIZE_COLUMNS, "mm_per_index_px"))
    row["area_change_pct"] = None if index_pct is None else true_pct(index_pct)
    row["coloured_pct"] = None if coloured is None else 100 * coloured
    if mm_per_px and reading["width_px"]:
        row["mm_per_index_px"] = scale = mm_per_px * math.exp(_magnified_pct(snapshot, reading) / 200)
        row["width_mm"], row["length_mm"] = scale * reading["width_px"], scale * reading["length_px"]
        row["volume_mm3"] = scale**3 * reading["volume_px3"]
    return row


def sized_readings(
    snapshot: Snapshot, bunch: Bunch, start: datetime = BEGINNING, end: datetime = END, *, newest_first: bool = False
) -> Iterator[Row]:
    """The bunch's row for each photo, with its exclusions and `SIZE_COLUMNS`."""
    of_photo = (PhotoRow.scale, PhotoRow.scale_mm, TrackedRow.mm_per_px, TrackedRow.unrecognised)
    query = select(BunchRow.__table__, *of_photo, PhotoRow.name.label("photo")).select_from(BunchRow)
    query = query.join(TrackedRow, TrackedRow.photo_id == BunchRow.photo_id)
    query = query.join(PhotoRow, PhotoRow.id == BunchRow.photo_id)
    query = query.where(BunchRow.camera == bunch.camera, BunchRow.bunch == bunch.name)
    query = query.where(BunchRow.time >= start, BunchRow.time < end)
    views, left_out = snapshot.views(bunch.camera), snapshot.excluded_periods(bunch)
    with snapshot.streaming(query.order_by(BunchRow.time.desc() if newest_first else BunchRow.time)) as rows:
        for row in rows:
            both: Any = row  # a photo with a bunch that is `ok` is so itself, so the bunch's quality serves for both
            reading = with_sizes(snapshot, row._asdict(), views.mm_per_px(both, both))
            is_excluded = any(since <= row.time < until for since, until in left_out)
            yield reading | {"quality": EXCLUDED} if is_excluded else reading


def usable_readings(
    snapshot: Snapshot, bunch: Bunch, start: datetime = BEGINNING, end: datetime = END, *, newest_first: bool = False
) -> Iterator[Row]:
    rows = sized_readings(snapshot, bunch, start, end, newest_first=newest_first)
    return (row for row in rows if row["quality"] == OK and row["width_px"])


def _magnified_pct(snapshot: Snapshot, reading: Row) -> float:
    """The change of magnification, in per cent of area, that both the index and the photo's scale correct for.

    It must not be taken out twice. A ball or marker shares the bunch's movement and drift. A fixed scale holds only
    those up to the photo that it was entered by.
    """
    views = snapshot.views(reading["camera"])
    setting = views.in_force(SCALE, reading["time"])
    if not (setting and setting.starts and views.is_fixed(setting)):
        return float(reading["correction_pct"] - reading["light_bias_pct"] - reading["unscaled_pct"])
    return _magnified_when_entered_pct(snapshot, setting, reading["bunch"], reading["segment"])


@once_per_snapshot
def _magnified_when_entered_pct(snapshot: Snapshot, scale: ViewSettingRow, bunch: str, segment: int) -> float:
    """In the segment's last photo before a fixed scale was entered, or else in its first one after that."""
    own = select(BunchRow.correction_pct - BunchRow.light_bias_pct).limit(1)
    own = own.filter_by(camera=scale.camera, bunch=bunch, segment=segment)
    own = own.where(BunchRow.width_px.is_not(None), BunchRow.time >= scale.starts)
    before = snapshot.session.scalar(own.where(BunchRow.time <= scale.after).order_by(BunchRow.time.desc()))
    found: Any = snapshot.session.scalar(own.order_by(BunchRow.time)) if before is None else before
    return float(found)
