"""Frees disk space by thinning old days to two photos. Only the archive's own copies go; every number stays."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, tzinfo
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Row, exists, select, update

from monitor.measure.berries import OK
from monitor.store.bud_tables import SurveyRow
from monitor.store.database import Store
from monitor.store.tables import PhotoRow

_FLAGGED_PENALTY_S = 3 * 3600  # chosen: a good photo up to so far off beats a flagged one on the hour
_QUALITY = PhotoRow.measured_quality.label("quality")
_Photo = Row[int, str, datetime, Any, int, str | None]


class SpareDay(NamedTuple):
    """The photos of one day that thinning would delete."""

    files: dict[int, Path]  # by the photo's id
    budget_bytes: int
    disk_bytes: int  # which the data folder's disk would gain


def spare_days(
    store: Store, before: datetime, timezone: tzinfo, moments_to_keep: Callable[[date], list[datetime]]
) -> Iterator[SpareDay]:
    """What thinning would delete of each whole day before `before`, the oldest first."""
    columns = (PhotoRow.id, PhotoRow.camera, PhotoRow.time, PhotoRow.path, PhotoRow.size_bytes, _QUALITY)
    # A photo without numbers is the only record of its hour, and may yet be measured or counted.
    counted = exists().where(SurveyRow.photo_id == PhotoRow.id, SurveyRow.model != "", ~SurveyRow.uploaded)
    has_numbers = PhotoRow.cues.is_not(None) | counted
    measured = select(*columns).where(PhotoRow.path.is_not(None), has_numbers, PhotoRow.time < before)
    with store.reading() as session:
        photos = session.execute(measured.order_by(PhotoRow.time)).all()
    disk = store.folder.stat().st_dev
    for day, group in groupby(photos, lambda photo: photo.time.astimezone(timezone).date()):
        if day == before.astimezone(timezone).date():
            break
        days_photos = list(group)
        if len(days_photos) > 2 and (spare := _all_but_the_nearest(days_photos, moments_to_keep(day))):
            files = {photo.id: store.archive.folder / photo.path for photo in spare}
            disk_bytes = sum(_bytes_gained(file, disk) for file in files.values())
            yield SpareDay(files, sum(photo.size_bytes for photo in spare), disk_bytes)


def thin(store: Store, day: SpareDay) -> None:
    for file in day.files.values():  # files first: a full disk cannot take the database's write
        file.unlink(missing_ok=True)
    with store.writing() as session:
        session.execute(update(PhotoRow), [{"id": photo_id, "path": None} for photo_id in day.files])


def _all_but_the_nearest(photos: Sequence[_Photo], moments: Sequence[datetime]) -> list[_Photo]:
    """Each camera keeps one photo for each moment."""
    spare = []
    for camera in {photo.camera for photo in photos}:
        own = [photo for photo in photos if photo.camera == camera]
        for moment in moments[: len(own)]:
            own.remove(min(own, key=partial(_distance_s, moment)))
        spare += own
    return spare


def _bytes_gained(file: Path, disk: int) -> int:
    """Nothing if the file lies on another disk, or has a second name, as some backup programs give it."""
    with suppress(OSError):
        status = file.lstat()
        if status.st_dev == disk and status.st_nlink == 1:
            return status.st_size
    return 0


def _distance_s(moment: datetime, photo: _Photo) -> float:
    penalty_s = 0 if photo.quality == OK else _FLAGGED_PENALTY_S
    return float(abs((photo.time - moment).total_seconds()) + penalty_s)
