"""Decides when it is winter, and so which photos are for counting buds and which for measuring berries.

The diary alone decides: `dormant` starts a winter and `new-season` ends it. The configured dates only write those
notes, so changing the dates leaves past winters as they were.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, and_, delete, false, func, or_, select

from monitor.config.winter import LONGEST_WINTER, WinterSettings
from monitor.errors import InputError, StoreError
from monitor.readings import NoteKind
from monitor.record import chains
from monitor.record.chains import Chain
from monitor.record.doubts import BELIEVED
from monitor.record.setup import Setup
from monitor.record.snapshot import Snapshot, reading, writing
from monitor.store.advice_tables import NoteRow
from monitor.store.bud_tables import OF_BERRIES, SurveyRow
from monitor.store.database import Store
from monitor.store.record_tables import BunchRow
from monitor.store.staleness import RecordPart
from monitor.store.subject_tables import Kind
from monitor.store.tables import PhotoRow

_BY_DATES = "By the configured winter dates."
_MISTAKE_WITHIN = timedelta(days=7)  # chosen: no bunch comes back so soon after the leaves have fallen
_BERRIES_SEEN_WITHIN = timedelta(days=2)  # chosen: before a survey that interrupts their season

_Winter = tuple[datetime, datetime]


@dataclass(frozen=True)
class CameraSeason:
    camera: str
    winter: bool
    first_photo: datetime | None  # of this winter


def winter_began(snapshot: Snapshot, camera: str, time: datetime) -> datetime | None:
    """The start of the camera's winter that holds `time`, if one does."""
    return next((start for start, end in _winters(snapshot, camera) if start <= time < end), None)


def is_winter(snapshot: Snapshot, camera: str, time: datetime) -> bool:
    return winter_began(snapshot, camera, time) is not None


def is_known_winter(store: Store, camera: str, now: datetime) -> bool:
    """False while the database is damaged, since photos are taken even then."""
    with suppress(StoreError), reading(store) as snapshot:
        return is_winter(snapshot, camera, now)
    return False


def surveying_cameras(snapshot: Snapshot, time: datetime, setup: Setup | None = None) -> dict[str, list[str]]:
    """The rig's cameras that are in winter, by vine. `setup` is that of a past time."""
    by_vine, setup = defaultdict(list), setup or snapshot.setup
    for camera in setup.live_cameras:
        if is_winter(snapshot, camera, time):
            by_vine[setup.vine_of(camera)].append(camera)
    return dict(by_vine)


def camera_seasons(snapshot: Snapshot, now: datetime) -> list[CameraSeason]:
    """Of the rig's own cameras. A winter may have begun before the rig was first started."""
    seasons = []
    for camera in snapshot.setup.live_cameras:
        began, first = winter_began(snapshot, camera, now), select(func.min(PhotoRow.time)).filter_by(camera=camera)
        since = began and snapshot.session.scalar(first.where(PhotoRow.time >= began, BELIEVED))
        seasons.append(CameraSeason(camera, began is not None, since))
    return seasons


def turn_cameras(store: Store, now: datetime, camera: str | None, *, winter: bool) -> list[str]:
    """Notes the start or the end of the winter, for one camera or all.

    `new-season` makes a camera's advice learn afresh. So a camera that is in that season already gets no note, and a
    survey that was started by mistake is taken back instead. Returns the cameras whose berry season goes on for that.
    """
    with writing(store) as snapshot:
        cameras = snapshot.setup.live_cameras
        if camera not in (None, *cameras):
            raise InputError(f"The rig has no camera named {camera} now. Reload the page.")
        turning = [one for one in cameras if camera in (None, one) and is_winter(snapshot, one, now) != winter]
        resuming = [one for one in turning if not winter and _was_started_by_mistake(snapshot, one, now)]
        if resuming:
            _take_back_start(snapshot, resuming, now)
        noted = [one for one in turning if one not in resuming]
        _note_for(snapshot, noted, now, NoteKind.DORMANT if winter else NoteKind.NEW_SEASON)
    return resuming


def _note_for(snapshot: Snapshot, cameras: list[str], time: datetime, kind: NoteKind, text: str = "") -> None:
    for_all = bool(cameras) and cameras == snapshot.setup.live_cameras
    ids = [None] if for_all else [snapshot.subjects.ids[Kind.CAMERA, one] for one in cameras]
    snapshot.session.add_all(NoteRow(time=time, subject_id=one, kind=kind, text=text) for one in ids)


def _was_started_by_mistake(snapshot: Snapshot, camera: str, now: datetime) -> bool:
    """A short survey, begun by hand while the camera was measuring berries."""
    began = winter_began(snapshot, camera, now)
    if began is None or now - began > _MISTAKE_WITHIN:
        return False
    if any(note.text == _BY_DATES for note in _starts_of(snapshot, camera, now)):
        return False
    measured = select(BunchRow.photo_id).where(BunchRow.camera == camera, BunchRow.index_pct.is_not(None))
    just_before = BunchRow.time.between(began - _BERRIES_SEEN_WITHIN, began)
    return snapshot.session.scalar(measured.where(just_before).limit(1)) is not None


def _take_back_start(snapshot: Snapshot, cameras: list[str], now: datetime) -> None:
    """Another camera that the same note turned gets a note of its own."""
    starts = {one: _starts_of(snapshot, one, now) for one in snapshot.setup.live_cameras}
    for note in dict.fromkeys(note for one in cameras for note in starts[one]):
        others = [one for one, own in starts.items() if note in own and one not in cameras]
        _note_for(snapshot, others, note.time, NoteKind.DORMANT, note.text)
        snapshot.session.delete(note)


def _starts_of(snapshot: Snapshot, camera: str, now: datetime) -> list[NoteRow]:
    """The camera's `dormant` notes that are recent enough to be a mistake."""
    notes = [note for note in _turning_notes(snapshot, camera) if note.kind == NoteKind.DORMANT]
    return [note for note in notes if now - _MISTAKE_WITHIN <= note.time <= now]


def is_bud_season(snapshot: Snapshot, now: datetime) -> bool:
    """Whether every camera counts buds. Without cameras, whether the newest photo is one of buds."""
    if cameras := snapshot.setup.live_cameras:
        return all(is_winter(snapshot, camera, now) for camera in cameras)
    newest = snapshot.session.scalar(select(PhotoRow.id).order_by(PhotoRow.time.desc()).limit(1))
    return newest is not None and snapshot.session.get(SurveyRow, newest) is not None


def note_winters(store: Store, dates: WinterSettings, now: datetime) -> None:
    """Starts the winters that hold now or a new photo, and ends those that are still open."""
    if dates.start is None:
        return
    new = select(PhotoRow.time).where(PhotoRow.model.is_(None), OF_BERRIES, BELIEVED)
    with writing(store) as snapshot:
        session, cameras = snapshot.session, {*snapshot.cameras, *snapshot.setup.cameras}
        first = min(session.scalar(select(func.min(new.subquery().c.time))) or now, now)
        for start, end in dates.periods(first.year - 1, now.year, snapshot.timezone()):
            if start <= now < end or (start <= now and session.scalar(new.where(_during([(start, end)])).limit(1))):
                _note_once(snapshot, start, NoteKind.DORMANT)
            ends = (note.time for note in snapshot.notes if note.kind == NoteKind.NEW_SEASON and not note.subject_id)
            is_open = end <= now and not any(end <= time <= end + LONGEST_WINTER for time in ends)
            if is_open and any(is_winter(snapshot, camera, end) for camera in cameras):
                _note_once(snapshot, end, NoteKind.NEW_SEASON)


def sort_photos(store: Store, camera: str) -> None:
    """Makes the photos of a winter bud photos, and the others berry photos. Call before measuring.

    A photo that changes sides keeps its berries, so a mistaken note can be undone.
    """
    if not (change := chains.find_change(store, Chain(RecordPart.WINTERS, camera))):
        return
    with writing(store) as snapshot:
        session, in_winter = snapshot.session, _during(_winters(snapshot, camera))
        own = select(PhotoRow.id).filter_by(camera=camera).where(PhotoRow.time >= change.since)
        entering = session.scalars(own.where(in_winter, OF_BERRIES)).all()
        session.add_all(SurveyRow(photo_id=photo_id, vine=snapshot.setup.vine_of(camera)) for photo_id in entering)
        session.execute(delete(SurveyRow).where(SurveyRow.photo_id.in_(own.where(~in_winter)), ~SurveyRow.uploaded))
        chains.finish(session, change, None)


def _turning_notes(snapshot: Snapshot, camera: str) -> list[NoteRow]:
    """The notes that start or end the camera's winter. One about only some of its bunches does neither."""
    bunches = snapshot.bunches_of(camera)
    return [
        note
        for note in snapshot.notes
        if note.kind in (NoteKind.DORMANT, NoteKind.NEW_SEASON)
        and all(snapshot.is_about(bunch, note.subject_id, note.zoning) for bunch in bunches)
    ]


def _winters(snapshot: Snapshot, camera: str) -> list[_Winter]:
    periods: list[_Winter] = []
    for note in _turning_notes(snapshot, camera):
        during = bool(periods) and note.time < periods[-1][1]
        if note.kind == NoteKind.DORMANT:
            start = periods.pop()[0] if during else note.time
            periods.append((start, note.time + LONGEST_WINTER))
        elif note.kind == NoteKind.NEW_SEASON and during:
            periods[-1] = periods[-1][0], note.time
    return periods


def _note_once(snapshot: Snapshot, time: datetime, kind: NoteKind) -> None:
    if not any((note.time, note.kind, note.subject_id) == (time, kind, None) for note in snapshot.notes):
        snapshot.session.add(NoteRow(time=time, kind=kind, text=_BY_DATES))
        del snapshot.notes  # so that they are read again


def _during(periods: list[_Winter]) -> ColumnElement[bool]:
    return or_(false(), *(and_(PhotoRow.time >= start, PhotoRow.time < end) for start, end in periods))
