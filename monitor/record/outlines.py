"""The one reader of berries' rows: each outline as it was measured, with what the record makes of it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import Select, and_, bindparam, func, select, true

from monitor.fruit.outlines import UNNUMBERED, Outlines
from monitor.record.snapshot import EXCLUDED, Bunch, Snapshot
from monitor.store.measurements import MEASURED_COLUMNS, berries_from
from monitor.store.record_tables import BunchRow, TrackedRow
from monitor.store.tables import BerryRow

_PHOTOS_A_QUERY = 500


def outlines_in(
    snapshot: Snapshot, camera: str, photo_ids: Sequence[int], *, bunch: str | None = None, number: int | None = None
) -> Outlines:
    """The outlines of these photos, in their order. `bunch` or `number` keeps only that bunch's or that berry's."""
    query = _query(of_one_bunch=bunch is not None, of_one_berry=number is not None)
    places = {photo_id: index for index, photo_id in enumerate(photo_ids)}
    rows: list[Any] = []
    for first in range(0, len(photo_ids), _PHOTOS_A_QUERY):
        asked = {"photo_ids": photo_ids[first : first + _PHOTOS_A_QUERY], "bunch": bunch, "number": number}
        found = snapshot.session.connection().execute(query, asked).all()
        rows += [row for row in found if row.position is not None]  # a photo may have been measured again since
    rows.sort(key=lambda row: (places[row.photo_id], row.position))
    measured = berries_from(rows)
    as_tracked = np.array([row.as_tracked for row in rows], np.str_)
    correction_pct = np.array([row.correction_pct for row in rows], float)
    return Outlines(
        berries=replace(measured, quality=np.where(_excluded(snapshot, camera, rows), EXCLUDED, as_tracked)),
        photo=np.array([places[row.photo_id] for row in rows], np.intp),
        position=np.array([row.position for row in rows], np.intp),
        bunch=np.array([row.bunch or "" for row in rows], np.str_),
        number=np.array([row.number or UNNUMBERED for row in rows], np.int64),
        size_pct=100 * np.log(measured.area_px2) - correction_pct,
        measured_ok=measured.trusted,
        as_tracked=as_tracked,
    )


def is_wholly_excluded(snapshot: Snapshot, camera: str, time: datetime) -> bool:
    """Whether a period is excluded for each bunch of the photo."""
    regions = snapshot.views(camera).regions_at(time) if snapshot.exclusions else ()
    return bool(regions) and all(snapshot.is_excluded(Bunch(camera, region.name), time) for region in regions)


def _excluded(snapshot: Snapshot, camera: str, rows: Sequence[Any]) -> list[bool]:
    """For each row, whether it is excluded. So exclusions show at once, before the series is tracked again."""

    @cache
    def exclusions(photo_id: int, time: datetime, bunch: str | None) -> tuple[bool, set[int]]:
        by_period = is_wholly_excluded(snapshot, camera, time)
        by_period |= bunch is not None and snapshot.is_excluded(Bunch(camera, bunch), time)
        return by_period, snapshot.excluded_berries(camera, photo_id)

    def is_excluded(row: Any) -> bool:
        by_period, numbers = exclusions(row.photo_id, row.time, row.bunch)
        return by_period or row.photo_quality == EXCLUDED or row.number in numbers

    return [is_excluded(row) for row in rows]


@cache
def _query(of_one_bunch: bool, of_one_berry: bool) -> Select[Any]:
    entry = func.json_each(TrackedRow.berries).table_valued("key", "value")
    bunch, quality, number = (func.json_extract(entry.c.value, f"$[{place}]") for place in range(3))
    query = (
        select(*MEASURED_COLUMNS, BerryRow.photo_id, BerryRow.position, TrackedRow.time, BunchRow.correction_pct)
        .add_columns(TrackedRow.quality.label("photo_quality"))
        .add_columns(bunch.label("bunch"), quality.label("as_tracked"), number.label("number"))
        .select_from(TrackedRow)
        .join(entry, true())
        # An inner join would let SQLite take the berries first, and read the whole list again for each of them.
        .outerjoin(BerryRow, and_(BerryRow.photo_id == TrackedRow.photo_id, BerryRow.position == entry.c.key))
        .outerjoin(BunchRow, and_(BunchRow.photo_id == TrackedRow.photo_id, BunchRow.bunch == bunch))
        .where(TrackedRow.photo_id.in_(bindparam("photo_ids", expanding=True)))
    )
    if of_one_bunch:
        query = query.where(bunch == bindparam("bunch"))
    return query.where(number == bindparam("number")) if of_one_berry else query
