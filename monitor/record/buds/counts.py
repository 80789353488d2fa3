"""Each photo's and each vine's count. Every outlet asks here, so the grower's marks count the same in all."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, func, select

from monitor.buds.counting import (
    LAST_WINTER_WITHIN,
    NEW_WINTER_AFTER,
    PhotoCount,
    VineCount,
    VineTally,
    refusal_in_words,
)
from monitor.buds.names import in_row_order
from monitor.measure.berries import OK
from monitor.record import chains
from monitor.record.berries.series import Row
from monitor.record.buds.labels import BudMark
from monitor.record.chains import Chain
from monitor.record.doubts import BELIEVED
from monitor.record.photos import Photo, find_photo
from monitor.record.seasons import surveying_cameras
from monitor.record.setup import Setup
from monitor.record.snapshot import Snapshot, reading, writing
from monitor.store.bud_tables import BudRow, KeepRow, SurveyRow
from monitor.store.database import Store
from monitor.store.record_tables import MarksRow, VineCountRow
from monitor.store.staleness import RecordPart
from monitor.store.tables import BEGINNING, END, IN_TIME_ORDER, PhotoRow, SetupRow

BUD_NUMBERS = ("x_px", "y_px", "diameter_px", "score")
LOST_MARKS = "marks unreadable"
RECENT = timedelta(days=14)  # chosen: how long a vine that was counted by phone stays on the first page
_OF_A_VINE = ("vine", "buds", "counted_views", "marked_views", "complete", "note", "keep", "to_prune")


@dataclass(frozen=True)
class Surveyed:
    """A bud photo, by the grower's marks if it has any, and otherwise by the model."""

    photo: Photo
    vine: str
    uploaded: bool
    count: int | None
    quality: str | None  # None while it waits
    message: str | None
    model: str | None
    buds: NDArray[np.float64]  # (N, 4): `BUD_NUMBERS`; a mark has no score
    hidden: tuple[bool, ...]  # for each bud
    marked: bool = False
    version: str = ""  # of its marks

    @property
    def view(self) -> str:
        """As the grower named it."""
        return self.photo.camera.removeprefix(f"{self.vine}/")

    @property
    def refused(self) -> bool:
        """It has no count, and waiting for a model will not give it one."""
        return self.count is None and bool(self.message)

    @property
    def why_uncounted(self) -> str:
        return refusal_in_words(self.quality or "waiting")

    @property
    def row(self) -> Row:
        own = {name: getattr(self, name) for name in ("vine", "quality", "message", "model", "marked")}
        return own | {"buds": self.count, "hidden": sum(self.hidden) if self.marked else None}

    @property
    def bud_rows(self) -> list[Row]:
        return [
            self.row | dict(zip(BUD_NUMBERS, bud, strict=True)) | {"bud": number, "hidden": hidden}
            for number, (bud, hidden) in enumerate(zip(self.buds.tolist(), self.hidden, strict=True), 1)
        ]


def vines(snapshot: Snapshot) -> set[str]:
    return {*snapshot.distinct(SurveyRow.vine), *snapshot.distinct(VineCountRow.vine)}


def count_vine(store: Store, vine: str) -> None:
    """Brings the vine's hourly counts up to date."""
    if not (change := chains.find_change(store, Chain(RecordPart.BUDS, vine))):
        return
    with reading(store) as snapshot:
        # The row before the change is made again too: its number to keep depends on when the next photo came.
        earlier = (
            select(func.max(VineCountRow.time)).filter_by(vine=vine).where(VineCountRow.time < _hour(change.since))
        )
        start = snapshot.session.scalar(earlier) or _hour(change.since)
        rows = list(_hourly(snapshot, vine, start, _keeps(snapshot, vine)))
    with writing(store) as snapshot:
        chains.replace_rows(
            snapshot.session, VineCountRow, (VineCountRow.vine == vine, VineCountRow.time >= start), rows
        )
        chains.finish(snapshot.session, change, rows[-1]["time"] if rows else start)


def vine_counts(snapshot: Snapshot, now: datetime) -> list[VineCount]:
    watched = surveying_cameras(snapshot, now)
    names = in_row_order({*watched, *snapshot.distinct(SurveyRow.vine)})
    return [_count_now(snapshot, vine, now, watched.get(vine, ())) for vine in names]


def vine_count(snapshot: Snapshot, vine: str, now: datetime) -> VineCount:
    """It has no views if there is no such vine."""
    return _count_now(snapshot, vine, now, surveying_cameras(snapshot, now).get(vine, ()))


def recent_counts(snapshot: Snapshot, now: datetime) -> list[VineCount]:
    """Of the vines that are being surveyed, by the rig or by hand."""
    watched = surveying_cameras(snapshot, now)
    lately = snapshot.session.scalars(select(VineCountRow.vine).where(VineCountRow.time > now - RECENT).distinct())
    return [_count_now(snapshot, vine, now, watched.get(vine, ())) for vine in in_row_order({*watched, *lately})]


def phone_counts(snapshot: Snapshot, now: datetime) -> list[VineCount]:
    """This winter's count of each vine from the photos that were sent, without a number to keep."""
    uploads = select(PhotoRow.camera, SurveyRow.vine).join(SurveyRow).where(SurveyRow.uploaded).distinct()
    vine_of = {row.camera: row.vine for row in snapshot.session.execute(uploads)}
    tallies = {vine: VineTally(vine) for vine in vine_of.values()}
    for seen in _photo_counts(snapshot, SurveyRow.uploaded.is_(True), now):
        tallies[vine_of[seen.view]].add(seen)
    return [tally.count(now) for tally in tallies.values()]


def counts_between(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Row]:
    rows = select(VineCountRow.__table__).where(VineCountRow.time >= start, VineCountRow.time < end)
    return map(dict, snapshot.session.execute(rows.order_by(VineCountRow.time, VineCountRow.vine)).mappings())


def surveyed(snapshot: Snapshot, photo_id: int) -> Surveyed | None:
    photo, row = find_photo(snapshot, photo_id), snapshot.session.get(SurveyRow, photo_id)
    if not (photo and row):
        return None
    if marks_row := snapshot.session.get(MarksRow, photo_id):
        return _by_marks(photo, row, marks_row)
    rows = select(*(getattr(BudRow, name) for name in BUD_NUMBERS)).filter_by(photo_id=photo_id).order_by(BudRow.number)
    buds = np.array(snapshot.session.execute(rows).all(), np.float64).reshape(-1, len(BUD_NUMBERS))
    return Surveyed(
        photo=photo,
        vine=row.vine,
        uploaded=row.uploaded,
        count=row.buds,
        quality=row.quality,
        message=row.message,
        model=row.model,
        buds=buds,
        hidden=(False,) * len(buds),
    )


def _by_marks(photo: Photo, row: SurveyRow, marks_row: MarksRow) -> Surveyed:
    is_readable = bool(marks_row.marks)
    marks = [BudMark(*fields) for fields in json.loads(marks_row.marks or "[]")]
    return Surveyed(
        photo=photo,
        vine=row.vine,
        uploaded=row.uploaded,
        count=len(marks) if is_readable else None,
        quality=OK if is_readable else LOST_MARKS,
        message="" if is_readable else "Your marks of this photo cannot be read. Mark it again.",
        model=None,
        buds=np.reshape([(mark.x_px, mark.y_px, mark.diameter_px, np.nan) for mark in marks], (-1, len(BUD_NUMBERS))),
        hidden=tuple(mark.hidden for mark in marks),
        marked=is_readable,
        version=marks_row.version,
    )


def surveys_between(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Surveyed]:
    return _surveys(snapshot, (PhotoRow.time >= start) & (PhotoRow.time < end), *IN_TIME_ORDER, PhotoRow.camera)


def surveys_of(snapshot: Snapshot, vine: str, camera: str) -> Iterator[Surveyed]:
    """One view's, the newest first."""
    own = (SurveyRow.vine == vine) & (PhotoRow.camera == camera)
    return _surveys(snapshot, own, PhotoRow.time.desc(), PhotoRow.id.desc())


def last_upload(snapshot: Snapshot, vine: str | None = None) -> Surveyed | None:
    own = SurveyRow.uploaded.is_(True) if vine is None else SurveyRow.uploaded & (SurveyRow.vine == vine)
    return next(_surveys(snapshot, own, PhotoRow.time.desc(), PhotoRow.id.desc()), None)


def unmarked_by_daylight(snapshot: Snapshot) -> Iterator[Surveyed]:
    """The newest first."""
    kept = PhotoRow.path.is_not(None) & SurveyRow.quality.is_distinct_from("dark")
    return _surveys(snapshot, kept & PhotoRow.id.not_in(select(MarksRow.photo_id)), PhotoRow.time.desc())


def _surveys(snapshot: Snapshot, condition: ColumnElement[bool], *order: Any) -> Iterator[Surveyed]:
    photo_ids = snapshot.session.scalars(select(PhotoRow.id).join(SurveyRow).where(condition).order_by(*order)).all()
    return filter(None, (surveyed(snapshot, photo_id) for photo_id in photo_ids))


def _count_now(snapshot: Snapshot, vine: str, now: datetime, cameras: Sequence[str]) -> VineCount:
    """As of now if the rig's `cameras` are watching it, and otherwise as of its last photo."""
    tally, times, keeps = VineTally(vine), select(func.max(PhotoRow.time)).join(SurveyRow), _keeps(snapshot, vine)
    if newest := snapshot.session.scalar(times.where(SurveyRow.vine == vine, BELIEVED)):
        for seen in _photo_counts(snapshot, SurveyRow.vine == vine, newest):
            tally.add(seen)
    count = tally.count(now if cameras else tally.latest or now, cameras, _keep_until(keeps, END))
    return replace(count, is_past=now - count.time > NEW_WINTER_AFTER)


def _hourly(snapshot: Snapshot, vine: str, start: datetime, keeps: Sequence[KeepRow]) -> Iterator[Row]:
    """A row of `VineCountRow` for each hour with a photo, from `start` on.

    A count stands until the next one, so it has the last number to keep that was given before then.
    """
    history = snapshot.session.scalars(select(SetupRow).order_by(SetupRow.since)).all()
    setups = [Setup.model_validate_json(row.setup) for row in history] or [Setup()]
    seen_in_turn = _photo_counts(snapshot, SurveyRow.vine == vine, start)
    hours = [list(own) for _, own in groupby(seen_in_turn, lambda one: _hour(one.time))]
    tally = VineTally(vine)
    for sightings, until in zip(hours, [*(own[0].time for own in hours[1:]), END], strict=False):
        for seen in sightings:
            tally.add(seen)
        if _hour(seen.time) >= start:
            setup = setups[max(bisect_right([row.since for row in history], seen.time) - 1, 0)]
            cameras = surveying_cameras(snapshot, seen.time, setup).get(vine, ())
            count = tally.count(seen.time, cameras, _keep_until(keeps, until))
            yield {name: getattr(count, name) for name in _OF_A_VINE} | {
                "time": _hour(seen.time),
                "views": len(count.views),
            }


def _keeps(snapshot: Snapshot, vine: str) -> Sequence[KeepRow]:
    return snapshot.session.scalars(select(KeepRow).filter_by(vine=vine).order_by(KeepRow.id)).all()


def _keep_until(keeps: Sequence[KeepRow], time: datetime) -> int | None:
    return next((row.buds for row in reversed(keeps) if row.time < time), None)


def _photo_counts(snapshot: Snapshot, condition: ColumnElement[bool], time: datetime) -> Iterator[PhotoCount]:
    """All that bear on the counts from `time` on, in time order. Photos whose time is not believed are left out."""
    own = PhotoRow.id, PhotoRow.camera, PhotoRow.time, SurveyRow.uploaded, MarksRow.version, MarksRow.marks
    found = SurveyRow.buds, SurveyRow.quality, SurveyRow.message, SurveyRow.model
    rows = select(*own, *found).select_from(PhotoRow).join(SurveyRow)
    rows = rows.outerjoin(MarksRow, MarksRow.photo_id == PhotoRow.id)
    rows = rows.where(condition, BELIEVED, PhotoRow.time >= time - LAST_WINTER_WITHIN)
    for row in snapshot.session.execute(rows.order_by(PhotoRow.time, PhotoRow.id)).all():
        seen = PhotoCount(
            view=row.camera,
            time=row.time,
            buds=row.buds,
            refusal=(row.quality or "waiting") if row.buds is None else "",
            model=row.model or "",
            uploaded=row.uploaded,
            photo_id=row.id,
            unsure=row.quality == OK and bool(row.message),
        )
        if row.marks:
            marks = json.loads(row.marks)
            seen = replace(seen, marks=len(marks), hidden=sum(BudMark(*fields).hidden for fields in marks))
        elif row.version:  # the model's count, which the grower may have found wrong, must not come back unsaid
            seen = replace(seen, buds=None, refusal=LOST_MARKS)
        yield seen


def _hour(time: datetime) -> datetime:
    return time.replace(minute=0, second=0, microsecond=0)
