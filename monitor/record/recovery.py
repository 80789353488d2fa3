"""Takes photos that the database has lost back in from an archive. Update afterwards, so that they are measured."""

import math
import re
import sqlite3
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import delete, func, select, update

from monitor.record.buds.marks import take_in_marks
from monitor.record.carrying_over import carry_over, goes_on_from_backup, removed_since, replaced_data
from monitor.record.health.checks import INBOX
from monitor.record.health.losses import ARCHIVE, DATABASE, compare_with_archive
from monitor.record.health.problems import report_problems
from monitor.record.intake import add_photo
from monitor.record.matching import match_subjects
from monitor.record.naming import give_ids
from monitor.record.progress import Progress
from monitor.record.snapshot import reading, writing
from monitor.record.upkeep import refile
from monitor.store.advice_tables import DiaryGapRow
from monitor.store.archive import Archive, archive_path, digest, folder_name, time_in
from monitor.store.backup import NOT_TAKEN_IN
from monitor.store.bud_tables import SurveyRow
from monitor.store.database import DATABASE_NAME, Store, open_to_read
from monitor.store.diary_gaps import open_gaps
from monitor.store.inbox import Inbox, NewPhoto
from monitor.store.record_tables import empty_record
from monitor.store.tables import BEGINNING, END, ClockState, PhotoRow, ViewSettingRow


def rebuild(store: Store, now: datetime, progress: Progress) -> tuple[int, int]:
    """Brings the database into line with the archive, and empties the record. Returns the photos found and gone."""
    for file in Inbox(store.archive).unreadable():
        file.replace(file.with_suffix(".unreadable"))
    refile(store)
    missing, unknown = compare_with_archive(store)
    _redate_settings(store, unknown)
    for path in progress(unknown, "Taking in"):
        _take_in(store, store.archive, path, {}, now)
    with store.writing() as session:
        for path in missing:
            session.execute(update(PhotoRow).filter_by(path=path).values(path=None))
        empty_record(session.connection())
    report_problems(store, now, (DATABASE, ARCHIVE, INBOX), ())
    return len(unknown) + take_in_replaced(store, now, progress).photos, len(missing)


class TakenIn(NamedTuple):
    photos: int
    notes: int
    brought_back: dict[int, str]  # by number, the notes that had been removed since the backup


def take_in_replaced(store: Store, now: datetime, progress: Progress, cameras: Collection[str] = ()) -> TakenIn:
    """After a restore, takes what the backup lacks from the data that it replaced. `cameras` are those configured."""
    markers = sorted(store.folder.glob(f"*/{NOT_TAKEN_IN}"))
    with ExitStack() as stack:
        readable = [one for marker in markers if (one := stack.enter_context(replaced_data(marker.parent, now)))]
        with writing(store) as restored:
            give_ids(restored)
            successors = [one for one in readable if goes_on_from_backup(restored, one)]
        closes_gap = bool(readable) and successors == readable and not any(open_gaps(one.session) for one in readable)
        matched_ids = [match_subjects(store, one, cameras, went_on=one in successors) for one in readable]
        photo_count, note_count = _take_in_photos(store, markers, now, progress), 0
        with writing(store) as restored:
            brought_back = removed_since(restored, readable) if closes_gap else {}
            for replaced, ids in zip(readable, matched_ids, strict=True):
                note_count += carry_over(restored.afresh(), replaced, ids)
            if closes_gap:
                restored.session.execute(delete(DiaryGapRow))
    for marker in markers:
        marker.unlink()
    return TakenIn(photo_count, note_count, brought_back)


def _take_in_photos(store: Store, markers: list[Path], now: datetime, progress: Progress) -> int:
    """Takes in the replaced data's photos and their bud marks. Returns how many are new."""
    count, known = 0, dict[str, dict[str, Any]]()
    for marker in markers:  # a restore that was cut short leaves a file in one folder, and its row in another
        with suppress(sqlite3.DatabaseError), open_to_read(marker.with_name(DATABASE_NAME)) as database:
            database.row_factory = sqlite3.Row
            known |= {row["path"]: dict(row) for row in database.execute("SELECT * FROM photos")}
    for marker in markers:
        take_in_marks(store, marker.parent)
        archive = Archive(marker.parent)
        with store.reading() as session:  # by content, since names and times may have been changed since the backup
            held = {row.sha256[:12]: row for row in session.scalars(select(PhotoRow))}
        in_order = sorted(archive.files(), key=lambda path: (known.get(path, {}).get("id", math.inf), path))
        for path in progress(in_order, "Looking for newer photos"):
            if (row := held.get(Path(path).stem[-12:])) is None:
                count += _take_in(store, archive, path, known.get(path, {}), now)
            elif row.path is None:
                row.path = archive_path(row.camera, row.time, row.sha256, Path(path).suffix)
                store.archive.put(row.path, (archive.folder / path).read_bytes())
                with store.writing() as session:
                    session.merge(row)
    return count


def _redate_settings(store: Store, paths: list[str]) -> None:
    """What was entered for a camera that seemed to have no past is for its present view, not for its first."""
    with store.writing() as session:
        for row in session.scalars(select(ViewSettingRow).filter_by(after=BEGINNING)):
            times = [time_in(path) for path in paths if path.startswith(f"{folder_name(row.camera)}/")]
            span = select(func.min(PhotoRow.time), func.max(PhotoRow.time)).filter_by(camera=row.camera)
            first, last = session.execute(span).one()
            if times and min(times) < (first or END):
                row.after, row.starts, row.settled = last or max(times) + timedelta(seconds=1), None, False


def _take_in(store: Store, source: Archive, path: str, known: Mapping[str, Any], now: datetime) -> bool:
    """Takes in one photo, and returns whether it is a new one. `known` is its old row, if that can be read."""
    content, folder, time = (source.folder / path).read_bytes(), path.partition("/")[0], time_in(path)
    with reading(store) as snapshot:
        cameras_by_folder = {folder_name(name): name for name in (*snapshot.cameras, *snapshot.setup.cameras)}
    folder_less_digest = re.sub("_[0-9a-f]{8}$", "", folder)
    camera, vine = source.labelled(path) or (cameras_by_folder.get(folder) or folder_less_digest, "")
    camera = known.get("camera", camera)
    if vine:  # a move that was cut short leaves a photo's file under two views, and it must not count in both
        twin = select(PhotoRow.camera, SurveyRow.vine).join(SurveyRow).where(PhotoRow.sha256 == digest(content))
        with store.reading() as session:
            camera, vine = session.execute(twin.limit(1)).first() or (camera, vine)
    photo = NewPhoto.of(store.archive, camera, time, content, Path(known.get("name", path)))
    lamp_on = None if known.get("lamp_on") is None else bool(known["lamp_on"])
    photo = replace(photo, lamp_on=lamp_on, timezone=known.get("timezone"))
    if not (target := store.archive.folder / photo.path).exists():
        store.archive.label(photo.camera, vine)
        if source == store.archive:  # under a name that no longer fits its camera or its bytes
            target.parent.mkdir(parents=True, exist_ok=True)
            (source.folder / path).rename(target)
        else:
            store.archive.put(photo.path, content)
    with store.writing() as session:
        second = PhotoRow.time.between(time, time + timedelta(microseconds=999_999))  # a name holds whole seconds
        if row := session.scalar(select(PhotoRow).filter_by(camera=photo.camera, sha256=photo.sha256).where(second)):
            row.path = photo.path
            return False
        row = add_photo(session, photo, known.get("clock", ClockState.UNSET if time > now else None))
        if vine:
            session.add(SurveyRow(photo_id=row.id, vine=vine, uploaded=True))
    return True
