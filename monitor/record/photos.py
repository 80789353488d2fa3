"""The stored photos and their berries, as every outlet shows them: corrected, scaled, and with the exclusions."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from sqlalchemy import ColumnElement, Executable, Text, bindparam, case, cast, exists, false, func, or_, select, tuple_
from sqlalchemy.orm import aliased

from monitor.fruit.outlines import UNNUMBERED, Outlines
from monitor.measure.berries import OK, Berries, Measurement
from monitor.measure.table import berry_numbers
from monitor.record.berries.series import Row, readings
from monitor.record.doubts import BELIEVED
from monitor.record.fruit.sizes import with_sizes
from monitor.record.outlines import is_wholly_excluded, outlines_in
from monitor.record.snapshot import EXCLUDED, Bunch, Snapshot
from monitor.store.bud_tables import SurveyRow
from monitor.store.measurements import load_measurement
from monitor.store.record_tables import BunchRow, NumberRow, TrackedRow
from monitor.store.tables import BEGINNING, END, IN_TIME_ORDER, GapRow, PhotoRow, ReceiptRow

BUD_PHOTO = "bud survey"
_PHOTOS = (
    select(PhotoRow, TrackedRow, SurveyRow.vine)
    .outerjoin(TrackedRow, TrackedRow.photo_id == PhotoRow.id)
    .outerjoin(SurveyRow)
    .execution_options(yield_per=16)
)
_OLDEST_FIRST = _PHOTOS.order_by(*IN_TIME_ORDER, PhotoRow.camera)
_NEWEST_FIRST = _PHOTOS.order_by(PhotoRow.time.desc(), PhotoRow.id.desc())


@dataclass(frozen=True)
class Photo:
    id: int
    camera: str
    time: datetime
    name: str
    sha256: str
    path: str | None  # within the archive
    lamp_on: bool | None
    model: str | None
    quality: str | None  # None while it waits to be measured or tracked
    reference: str | None
    mm_per_px: float | None
    archive: Path

    @property
    def file(self) -> Path | None:
        """None unless the file really lies in the archive: a restored database or a link may point anywhere."""
        file = (self.archive / (self.path or "")).resolve()
        return file if file.is_relative_to(self.archive.resolve()) and file.is_file() else None


def photos_where(snapshot: Snapshot, *conditions: ColumnElement[bool], newest_first: bool = False) -> Iterator[Photo]:
    query = (_NEWEST_FIRST if newest_first else _OLDEST_FIRST).where(*conditions)
    archive = snapshot.store.archive.folder
    with snapshot.session.execute(query) as rows:
        for row, tracked, vine in rows:
            quality = reference = mm_per_px = None
            if vine is not None:
                quality = BUD_PHOTO
            elif tracked is not None:
                quality = EXCLUDED if is_wholly_excluded(snapshot, row.camera, row.time) else tracked.quality
                reference = tracked.reference
                mm_per_px = snapshot.views(row.camera).mm_per_px(row, tracked)
            yield Photo(
                id=row.id,
                camera=row.camera,
                time=row.time,
                name=row.name,
                sha256=row.sha256,
                path=row.path,
                lamp_on=row.lamp_on,
                model=row.model,
                quality=quality,
                reference=reference,
                mm_per_px=mm_per_px,
                archive=archive,
            )


def find_photo(snapshot: Snapshot, photo_id: int) -> Photo | None:
    return next(photos_where(snapshot, PhotoRow.id == photo_id), None)


def photos_between(
    snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END, camera: str | None = None
) -> Iterator[Photo]:
    own = [] if camera is None else [PhotoRow.camera == camera]
    return photos_where(snapshot, PhotoRow.time >= start, PhotoRow.time < end, *own)


def believed_photos(snapshot: Snapshot, start: datetime, end: datetime) -> Iterator[Photo]:
    return photos_where(snapshot, PhotoRow.time >= start, PhotoRow.time < end, BELIEVED)


def newest_photos(snapshot: Snapshot, camera: str, until: datetime = END) -> Iterator[Photo]:
    """The camera's photos whose time is believed, the newest first."""
    return photos_where(snapshot, PhotoRow.camera == camera, PhotoRow.time <= until, BELIEVED, newest_first=True)


def last_arrival(snapshot: Snapshot, camera: str, until: datetime) -> datetime | None:
    """When a watched folder's last photo was taken in. None for any other camera."""
    if not snapshot.session.scalar(select(ReceiptRow.receipt).filter_by(camera=camera).limit(1)):
        return None
    photo = find_photo(snapshot, snapshot.session.scalar(select(func.max(PhotoRow.id)).filter_by(camera=camera)) or 0)
    if not (photo and (file := photo.file)):
        return None
    arrived = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    return arrived if arrived <= until else None


def neighbours(snapshot: Snapshot, photo: Photo) -> tuple[int | None, int | None]:
    """The ids of the camera's photos before and after it."""
    others, order = select(PhotoRow.id).filter_by(camera=photo.camera).limit(1), (PhotoRow.time, PhotoRow.id)
    earlier = others.where(tuple_(*order) < (photo.time, photo.id)).order_by(*(key.desc() for key in order))
    later = others.where(tuple_(*order) > (photo.time, photo.id)).order_by(*order)
    return snapshot.session.scalar(earlier), snapshot.session.scalar(later)


def readings_in(snapshot: Snapshot, photo: Photo) -> list[Row]:
    return [with_sizes(snapshot, row, photo.mm_per_px) for row in readings(snapshot, BunchRow.photo_id == photo.id)]


def berries_in(snapshot: Snapshot, photo: Photo) -> list[Row]:
    if photo.quality in (None, BUD_PHOTO):
        return []
    outlines = outlines_in(snapshot, photo.camera, [photo.id])
    own = {"photo_id": photo.id, "camera": photo.camera, "time": photo.time}
    return [row | own for row in _as_rows(outlines, photo.mm_per_px)]


def history_of(snapshot: Snapshot, camera: str, berry: int, start: datetime, end: datetime) -> Iterator[Row]:
    """A row for each photo that shows one berry, with its size. `width_px` is corrected as its area is."""
    tracked = select(TrackedRow.photo_id, TrackedRow.time).filter_by(camera=camera).order_by(TrackedRow.time)
    photos = snapshot.session.execute(tracked.where(TrackedRow.time >= start, TrackedRow.time < end)).all()
    outlines = outlines_in(snapshot, camera, [photo.photo_id for photo in photos], number=berry)
    for place, row in zip(outlines.photo, _as_rows(outlines, None), strict=True):
        width_px = row["size_pct"] and row["minor_px"] * math.exp(row["size_pct"] / 200) / math.sqrt(row["area_px2"])
        own = {name: row[name] for name in ("bunch", "berry", "area_px2", "size_pct", "quality", "as_tracked")}
        yield own | photos[place]._asdict() | {"width_px": width_px}


def zero_of(snapshot: Snapshot, bunch: Bunch, berry: int) -> tuple[float, float]:
    """A berry's first trusted `size_pct`, and the bunch's index in that photo."""
    first = select(func.min(NumberRow.first_seen)).filter_by(camera=bunch.camera, number=berry)
    start = snapshot.session.scalar(first) or BEGINNING
    judged_by = "as_tracked" if berry in snapshot.excluded_berries(bunch.camera) else "quality"
    for end in (start + timedelta(days=2), END):  # seldom does it take the second
        for row in history_of(snapshot, bunch.camera, berry, start, end):
            if row["size_pct"] and row[judged_by] == OK:
                index_pct = snapshot.session.get_one(BunchRow, (row["photo_id"], row["bunch"])).index_pct
                return row["size_pct"], index_pct or 0
    return 0, 0


def _as_rows(outlines: Outlines, mm_per_px: float | None) -> list[Row]:
    rows = berry_numbers(outlines.berries, mm_per_px)
    for at, row in enumerate(rows):
        number, size_pct = int(outlines.number[at]), float(outlines.size_pct[at])
        row["position"] = int(outlines.position[at])
        row["bunch"] = str(outlines.bunch[at]) or None
        row["berry"] = None if number == UNNUMBERED else number
        row["size_pct"] = None if math.isnan(size_pct) else size_pct
        row["as_tracked"] = str(outlines.as_tracked[at])
    return rows


def measurement_of(snapshot: Snapshot, photo: Photo) -> Measurement:
    """What was measured in this photo alone, before tracking judged it."""
    row = snapshot.session.get_one(PhotoRow, photo.id)
    return load_measurement(snapshot.session, row) if row.cues and row.model else Measurement(Berries.empty(), OK, "")


def gaps_between(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Row]:
    """Slots that were missed, and that no later try has filled."""
    asked = {"start": start, "end": end, "usual_minutes": snapshot.setup.schedule.every_minutes}
    return map(dict, snapshot.session.execute(_gaps_query(), asked).mappings())


@cache
def _gaps_query() -> Executable:
    minutes, photo = func.coalesce(GapRow.minutes, bindparam("usual_minutes")), aliased(PhotoRow)
    slot_end = func.datetime(GapRow.time, cast(minutes, Text) + " minutes")
    filled = exists().where(photo.camera == GapRow.camera, photo.time >= GapRow.time, photo.time < slot_end)
    gaps = select(GapRow.__table__).where(GapRow.time >= bindparam("start"), GapRow.time < bindparam("end"), ~filled)
    return gaps.order_by(GapRow.time, GapRow.camera)


def describe_photos(snapshot: Snapshot, camera: str) -> str:
    """Counts the camera's photos in words, such as "12 photos (10 ok, 2 dark)"."""
    periods = [PhotoRow.time.between(row.start, row.end) for row in snapshot.exclusions if row.start]
    # SQLite counts them, but for those that an exclusion may cover.
    columns = (case((or_(false(), *periods), PhotoRow.time)), TrackedRow.quality, TrackedRow.reference, SurveyRow.vine)
    query = select(*columns, func.count()).where(PhotoRow.camera == camera).select_from(PhotoRow).outerjoin(SurveyRow)
    qualities, references = Counter[str](), Counter[str]()
    for time, quality, reference, vine, count in snapshot.session.execute(
        query.outerjoin(TrackedRow, TrackedRow.photo_id == PhotoRow.id).group_by(*columns)
    ):
        if vine is not None:
            quality = BUD_PHOTO
        elif quality and time and is_wholly_excluded(snapshot, camera, time):
            quality = EXCLUDED
        qualities[quality or "waiting"] += count
        if reference not in (None, OK):
            references[reference] += count
    parts = [f"{count} {quality}" for quality, count in sorted(qualities.items(), key=lambda one: (-one[1], one[0]))]
    parts += [f"reference {state} in {count}" for state, count in sorted(references.items())]
    return f"{qualities.total()} photos ({', '.join(parts)})" if qualities else "no photos"
