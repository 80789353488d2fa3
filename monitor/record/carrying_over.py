"""After a restore, takes in what was said and sensed since the backup, from the database that it replaced."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Table, func, insert, select, update

from monitor.errors import StoreError
from monitor.record.naming import add_zoning, give_ids
from monitor.record.snapshot import Snapshot, writing
from monitor.store.advice_tables import ExclusionRow, NoteRow, ZoneRow
from monitor.store.bud_tables import KeepRow
from monitor.store.database import DATABASE_NAME, DamagedError, Store, check_database
from monitor.store.diary_gaps import note_gap
from monitor.store.measurements import MEASURED_COLUMNS, number_at
from monitor.store.record_tables import empty_record
from monitor.store.salvage import start_afresh
from monitor.store.tables import Base, BerryRow, PhotoRow
from monitor.store.water_tables import RequestRow, SensorRow

Row = dict[str, Any]


@contextmanager
def replaced_data(folder: Path, now: datetime) -> Iterator[Snapshot | None]:
    """All that can be read of the database in a folder that was put aside. That database stays as it is."""
    with ExitStack() as stack:
        copy, snapshot = Path(stack.enter_context(TemporaryDirectory(dir=folder, prefix=".copy-"))), None
        for name in (DATABASE_NAME, f"{DATABASE_NAME}-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(folder / name, copy / name)
        with suppress(StoreError):  # there is none, or a newer version wrote it
            is_whole = _mend(copy, now)
            snapshot = stack.enter_context(writing(stack.enter_context(Store(copy))))
            give_ids(snapshot)
            if not is_whole:
                note_gap(snapshot.session, now)
        yield snapshot


def goes_on_from_backup(restored: Snapshot, replaced: Snapshot) -> bool:
    """Whether the replaced data has the backup's last photo, as that of a rig that was set up afresh does not.

    Ask before newer photos are taken in.
    """
    last = restored.session.scalar(select(PhotoRow.sha256).order_by(PhotoRow.id.desc()).limit(1))
    return replaced.session.scalar(select(PhotoRow.id).filter_by(sha256=last).limit(1)) is not None


def carry_over(restored: Snapshot, replaced: Snapshot, ids: Mapping[str, str]) -> int:
    """Adds what the backup lacks, and takes nothing from it. Returns the number of notes. Safe to repeat.

    `ids` are those that `match_subjects` has returned.
    """
    zonings = _matched_zonings(restored, replaced, ids)

    def rows_of(table: type[Base]) -> Iterator[Row]:
        for row in _rows(replaced, table):
            for key in row.keys() & {"subject_id", "zone_id"}:
                row[key] = ids.get(row[key], row[key])
            if "zoning" in row:
                row["zoning"] = zonings.get(row["zoning"], 0)
            yield row

    for row in rows_of(NoteRow):  # a watering whose amount was corrected since must not count twice
        same = update(NoteRow).filter_by(**{key: row[key] for key in ("id", "time", "kind", "subject_id")})
        restored.session.execute(same.values(minutes=row["minutes"], litres=row["litres"]))
    note_count = _add_missing(restored, NoteRow, rows_of(NoteRow))
    _add_missing(restored, ExclusionRow, _exclusions_that_hold(restored, replaced, rows_of(ExclusionRow)))
    _add_missing(restored, KeepRow, rows_of(KeepRow))
    for table in (SensorRow, RequestRow, ZoneRow):  # of two rows with one key, the newer knows more
        if rows := list(rows_of(table)):
            restored.session.connection().execute(insert(table).prefix_with("OR REPLACE"), rows)
    give_ids(restored)
    empty_record(restored.session.connection())
    return note_count


def removed_since(restored: Snapshot, replaced: Sequence[Snapshot]) -> dict[int, str]:
    """The backup's notes that the replaced data lacks, in words by their numbers. Ask before `carry_over`.

    They stay, since a restore is how a removal is undone.
    """
    kept = {(note.id, note.time, note.kind) for one in replaced for note in one.notes}
    return {
        note.id: f"`{note.kind}` for {note.subject or 'every zone'} of {note.time:%Y-%m-%d %H:%M} UTC"
        for note in restored.notes
        if (note.id, note.time, note.kind) not in kept
    }


def _mend(folder: Path, now: datetime) -> bool:
    """Returns whether the folder's database was whole."""
    try:
        check_database(folder / DATABASE_NAME)
    except DamagedError:
        start_afresh(folder, now)
        return False
    return True


def _matched_zonings(restored: Snapshot, replaced: Snapshot, ids: Mapping[str, str]) -> dict[int, int]:
    numbers = {}
    for number, zones in replaced.subjects.zonings.items():
        zones = {ids[bunch_id]: ids[zone_id] for bunch_id, zone_id in zones.items()}
        same = (one for one, known in restored.subjects.zonings.items() if known == zones)
        numbers[number] = next(same, None) or add_zoning(restored, zones)
    return numbers


def _exclusions_that_hold(restored: Snapshot, replaced: Snapshot, rows: Iterator[Row]) -> Iterator[Row]:
    """Each with the photo's id and the berry's number in the restored data."""
    cameras = {row.id: row.subject for row in replaced.exclusions}
    for row in rows:
        camera = restored.subjects.name_of(row["subject_id"]) if row["subject_id"] else ""
        if row["photo_id"]:
            sha256 = replaced.session.scalar(select(PhotoRow.sha256).filter_by(id=row["photo_id"]))
            if (photo := _photo(restored, camera, sha256)) is None:
                continue
            row["photo_id"] = photo.id
        if row["berry"] is not None:
            outlines = select(PhotoRow.sha256, BerryRow).join(PhotoRow).filter_by(camera=cameras[row["id"]])
            outlines = outlines.where(BerryRow.berry == row["berry"]).order_by(PhotoRow.time)
            shown = [(_photo(restored, camera, sha256), one) for sha256, one in replaced.session.execute(outlines)]
            row["berry"] = _number_again(restored, camera, row["berry"], [(at, one) for at, one in shown if at])
            if row["berry"] is None:
                continue
        yield row


def _photo(snapshot: Snapshot, camera: str, sha256: str | None) -> PhotoRow | None:
    return snapshot.session.scalar(select(PhotoRow).filter_by(camera=camera, sha256=sha256))


def _number_again(restored: Snapshot, camera: str, number: int, shown: list[tuple[PhotoRow, BerryRow]]) -> int | None:
    """The restored data's number for a berry of the replaced data, which is `shown` by those outlines in those photos.

    Newer photos are yet to be measured, and would number their berries otherwise. So the berry's outlines are put into
    them now, and measuring hands their number to the outlines that it finds there.
    """
    session = restored.session
    used = set(session.scalars(select(BerryRow.berry).join(PhotoRow).filter_by(camera=camera).distinct()))
    if not shown:  # its outlines were lost to damage
        return number if number in used else None
    known = (number_at(session, photo.id, outline) for photo, outline in shown)
    unused = (one for one in count(number) if one not in used)
    number = next(filter(None, known), None) or next(unused)
    for photo, outline in shown:
        if photo.model is None and number_at(session, photo.id, outline) is None:
            place = session.scalar(select(func.count()).select_from(BerryRow).filter_by(photo_id=photo.id))
            measured = {column.key: getattr(outline, column.key) for column in MEASURED_COLUMNS}
            session.execute(insert(BerryRow).values(**measured, photo_id=photo.id, position=place, berry=number))
    return number


def _add_missing(restored: Snapshot, table: type[NoteRow | ExclusionRow | KeepRow], rows: Iterator[Row]) -> int:
    """Adds the rows whose contents the restored data lacks, and counts them. Each keeps its id unless that is taken."""

    def contents(row: Row) -> tuple[object, ...]:
        return tuple(value for key, value in row.items() if key not in ("id", "zoning"))

    session, added = restored.session, 0
    unmatched = Counter(map(contents, _rows(restored, table)))
    for row in rows:
        unmatched[contents(row)] -= 1
        if unmatched[contents(row)] < 0:
            free_from = (session.scalar(select(func.max(table.id))) or 0) + 1
            session.execute(insert(table).values(row | {"id": max(row["id"], free_from)}))
            added += 1
    return added


def _rows(snapshot: Snapshot, table: type[Base]) -> list[Row]:
    columns = table.__table__
    assert isinstance(columns, Table)
    return list(map(dict, snapshot.session.execute(select(columns).order_by(*columns.primary_key)).mappings()))
