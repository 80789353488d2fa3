"""Changes to the facts themselves, at the grower's word: names, times, and what is to be forgotten.

They need the daemon's and the import's locks. Each empties the record, so update afterwards.
"""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import InstrumentedAttribute

from monitor.errors import InputError
from monitor.files.dating import date_photos
from monitor.measure.photo_files import TimeSource
from monitor.record.berries.views import REGIONS
from monitor.record.buds.marks import drop_unused_marks
from monitor.record.naming import SUBJECT_COLUMNS, give_ids, merge, relabel, rename_in_alerts, subjects_named
from monitor.record.snapshot import Bunch, Snapshot, reading, writing
from monitor.record.typed_names import one_of
from monitor.store.advice_tables import AlertRow, ProblemRow
from monitor.store.archive import archive_path, folder_name
from monitor.store.bud_tables import KeepRow, SurveyRow
from monitor.store.camera_memory import CameraMemory
from monitor.store.database import Store
from monitor.store.record_tables import empty_record
from monitor.store.subject_tables import Kind
from monitor.store.tables import BEGINNING, BerryRow, CameraRow, GapRow, PhotoRow, ReceiptRow, SetupRow, ViewSettingRow

_Columns = tuple[InstrumentedAttribute[Any], ...]
_BESIDE_PHOTOS: _Columns = (GapRow.camera, ReceiptRow.camera, CameraRow.camera, ViewSettingRow.camera)
_OF_A_CAMERA: _Columns = (PhotoRow.camera, *_BESIDE_PHOTOS)


def rename(snapshot: Snapshot, old: str, new: str) -> None:
    """Renames every camera, bunch, zone and vine of that name. Call `refile` once this is committed."""
    give_ids(snapshot)
    session = snapshot.session
    on_record = {name for one in snapshot.bunches for name in (one.name, one.camera, snapshot.zone_of(one))}
    if {old, new} <= set(snapshot.cameras):
        _join(snapshot, old, new)
    else:
        histories = {*snapshot.cameras, *snapshot.distinct(SurveyRow.vine)}
        # A bunch or zone that was renamed in the configuration first has its curve already, and only lacks its notes.
        if new in histories or (new in on_record and old in histories | on_record):
            raise InputError(f"'{new}' has a history of its own. Choose another name.")
    _rename_subjects(snapshot, old, new)
    uploads = select(PhotoRow.camera).join(SurveyRow).filter_by(vine=old, uploaded=True).distinct()
    for camera in session.scalars(uploads).all():
        session.execute(update(PhotoRow).filter_by(camera=camera).values(camera=new + camera.removeprefix(old)))
    begun_under_new_name = (*_BESIDE_PHOTOS, KeepRow.vine) if old in snapshot.cameras else (KeepRow.vine,)
    for column in begun_under_new_name:
        session.execute(delete(column.class_).where(column == new))
    for column in (*_OF_A_CAMERA, SurveyRow.vine, KeepRow.vine):
        session.execute(update(column.class_).where(column == old).values({column: new}))

    def renamed(name: str | None) -> str | None:
        return new if name == old else name

    for view in session.scalars(select(ViewSettingRow).filter_by(kind=REGIONS)):
        view.value = json.dumps([one | {"name": renamed(one["name"])} for one in json.loads(view.value)])
    for row in session.scalars(select(SetupRow)):
        setup: dict[str, Any] = json.loads(row.setup)
        cameras = setup.get("cameras", {}).items()
        setup["cameras"] = {renamed(name): one | {"vine": renamed(one.get("vine"))} for name, one in cameras}
        for zone in setup.get("zones", ()):
            zone["bunches"] = list(map(renamed, zone["bunches"]))
            zone["name"] = renamed(zone.get("name"))
            zone["reference"] = renamed(zone.get("reference"))
        row.setup = json.dumps(setup)
    empty_record(session.connection())
    give_ids(snapshot.afresh())


def _join(snapshot: Snapshot, old: str, new: str) -> None:
    """Prepares to join two series of one camera, which was renamed in the configuration and has gone on since."""
    session = snapshot.session
    ended = session.scalar(select(func.max(PhotoRow.time)).filter_by(camera=old))
    overlaps = session.scalar(select(PhotoRow.id).filter_by(camera=new).where(PhotoRow.time <= ended).limit(1))
    if overlaps or old in snapshot.setup.live_cameras or snapshot.excluded_berries(new):
        raise InputError(f"'{new}' has a history of its own. Choose another name, or `vinepulse forget` that one.")
    later = BerryRow.photo_id.in_(select(PhotoRow.id).filter_by(camera=new))
    session.execute(update(BerryRow).where(later).values(berry=None))


def _rename_subjects(snapshot: Snapshot, old: str, new: str) -> None:
    """What was begun under the new name is the same subject, unless the old one is a zone that is still in use."""
    twins = subjects_named(snapshot, new)  # not those that are gone, whose name is simply taken
    if old in snapshot.setup.zone_names:
        twins.pop(Kind.ZONE, None)
    for kind in Kind:
        if subject_id := snapshot.subjects.bearer_of(kind, old):
            if twins.get(kind, subject_id) != subject_id:
                merge(snapshot, twins[kind], subject_id)
            relabel(snapshot, {subject_id: new})
    rename_in_alerts(snapshot, {old: new})


def names(snapshot: Snapshot, new: str) -> set[str]:
    """The names that can be changed to `new`, including those that the configuration has changed so already."""
    give_ids(snapshot)
    subjects = snapshot.subjects
    vines = {*snapshot.distinct(SurveyRow.vine), *map(snapshot.setup.vine_of, snapshot.setup.cameras)}
    return vines | {name for (_, name), one in subjects.ids.items() if subjects.name_of(one) in (name, new)}


def retime(store: Store, camera: str, change: ZoneInfo | timedelta) -> tuple[int, int]:
    """Reads the photos' times in another time zone, or shifts them all. Returns how many moved and stayed."""
    try:
        with writing(store) as snapshot:
            session, camera = snapshot.session, one_of(snapshot.cameras, camera)
            photos = session.scalars(select(PhotoRow).filter_by(camera=camera).order_by(PhotoRow.time)).all()
            times = {photo: _retimed(store, photo, change) for photo in photos}
            moves = {photo.time: time for photo, time in times.items() if time != photo.time}
            for row in session.scalars(select(ViewSettingRow).filter_by(camera=camera)):
                row.after, row.starts = moves.get(row.after, row.after), moves.get(row.starts or BEGINNING, row.starts)
            moving = [photo for photo in photos if times[photo] != photo.time]
            # Those ahead go first, or a frozen frame would for a moment have the time of its twin.
            moves_forward = any(new > old for old, new in moves.items())
            for photo in sorted(moving, key=lambda one: one.time, reverse=moves_forward):
                photo.time = times[photo]
                photo.timezone = change.key if isinstance(change, ZoneInfo) else photo.timezone
                session.flush()
            if isinstance(change, ZoneInfo):
                session.merge(CameraRow(camera=camera, timezone=change.key))
            empty_record(session.connection())
    except IntegrityError:
        raise InputError("That would give two copies of one photo the same time. Nothing was changed.") from None
    refile(store)
    return len(moving), len(photos) - len(moving)


def forget(store: Store, camera: str) -> None:
    """Deletes its photos, numbers and bud marks, and the notes, exclusions, alerts and readings about it alone."""
    with writing(store) as snapshot:
        session, photo_ids = snapshot.session, select(PhotoRow.id).filter_by(camera=camera)
        _forget_facts_about(snapshot, camera)
        digests = session.scalars(select(PhotoRow.sha256).filter_by(camera=camera)).all()
        vines = set(session.scalars(select(SurveyRow.vine).where(SurveyRow.photo_id.in_(photo_ids))))
        for table in (BerryRow, SurveyRow):
            session.execute(delete(table).where(table.photo_id.in_(photo_ids)))
        session.execute(delete(KeepRow).where(KeepRow.vine.in_(vines - {*snapshot.distinct(SurveyRow.vine)})))
        for column in _OF_A_CAMERA:
            if column is not ReceiptRow.camera:  # or a watched folder would bring its photos back
                session.execute(delete(column.class_).where(column == camera))
        empty_record(session.connection())
    drop_unused_marks(store, digests)
    shutil.rmtree(store.archive.folder / folder_name(camera), ignore_errors=True)
    CameraMemory(store.folder).path_of(camera).unlink(missing_ok=True)


def _forget_facts_about(snapshot: Snapshot, camera: str) -> None:
    """Deletes the facts about the camera, and about its bunches and zones that no other camera has a share in."""
    give_ids(snapshot)
    subjects = snapshot.subjects

    def ids_of(bunches: Iterable[Bunch]) -> set[str]:
        bunch_ids = {subjects.ids[Kind.BUNCH, bunch.name] for bunch in bunches}
        return bunch_ids.union(*map(subjects.zones_of, bunch_ids))

    if (camera_id := subjects.id_of(Kind.CAMERA, camera)) is None:  # a view of the bud survey
        return
    known = {*snapshot.bunches, *snapshot.live_bunches, *snapshot.bunches_of(camera)}
    others = {bunch for bunch in known if bunch.camera != camera}
    own_ids = {camera_id} | ids_of(known - others) - ids_of(others)
    own_names = set(map(subjects.name_of, own_ids)) - set(map(subjects.name_of, ids_of(others)))
    for column in SUBJECT_COLUMNS:
        snapshot.session.execute(delete(column.class_).where(column.in_(own_ids)))
    for name in (AlertRow.zone, AlertRow.bunch, ProblemRow.subject):
        snapshot.session.execute(delete(name.class_).where(name.in_(own_names)))


def count_photos(snapshot: Snapshot, camera: str) -> int:
    return snapshot.session.scalar(select(func.count()).where(PhotoRow.camera == camera)) or 0


def refile(store: Store) -> None:
    """Moves each file to where its camera and time say that it belongs. Safe to repeat after a power cut."""
    folder, moved = store.archive.folder, []
    with reading(store) as snapshot:
        for photo in snapshot.session.scalars(select(PhotoRow).where(PhotoRow.path.is_not(None))):
            old = folder / (photo.path or "")
            if (path := archive_path(photo.camera, photo.time, photo.sha256, old.suffix)) != photo.path:
                survey = snapshot.session.get(SurveyRow, photo.id)
                store.archive.label(photo.camera, survey.vine if survey and survey.uploaded else "")
                moved.append((photo.id, old, path))
    # Frozen frames share a digest, so one may be moving to where another still lies. Each then has the same bytes.
    wanted = {folder / path for *_, path in moved}
    for _, old, path in moved:
        with suppress(FileNotFoundError):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            if old not in wanted:
                old.replace(folder / path)
            elif not (folder / path).exists():
                store.archive.put(path, old.read_bytes())
    if moved:
        os.sync()
        with store.writing() as session:
            session.execute(update(PhotoRow), [{"id": photo_id, "path": path} for photo_id, _, path in moved])
    for day in {old.parent for _, old, _ in moved}:
        with suppress(OSError):  # it still holds something
            day.rmdir()
            if not any(day.parent.glob("[!.]*")):
                shutil.rmtree(day.parent)


def _retimed(store: Store, photo: PhotoRow, change: ZoneInfo | timedelta) -> datetime:
    if isinstance(change, timedelta):
        return photo.time + change
    if photo.timezone is None or _states_offset(store, photo):
        return photo.time
    return photo.time.astimezone(ZoneInfo(photo.timezone)).replace(tzinfo=change).astimezone(UTC)


def _states_offset(store: Store, photo: PhotoRow) -> bool:
    """Whether the file's time comes with an offset from UTC. Schema 0004 did not note that, so it is read again."""
    file = store.archive.folder / (photo.path or "")
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, Path(photo.name).name)).symlink_to(file.absolute())
        dating = date_photos([path], UTC, None if file.is_file() else TimeSource.NAME)
    return dating.times.get(path) == photo.time and path not in dating.local
