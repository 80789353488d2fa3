"""Takes the grower's marks in, and makes them the count of the survey's photos."""

import json
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from monitor.errors import InputError
from monitor.files.writing import write_durably
from monitor.record.buds.labels import NAME_LENGTH, BudLabels, BudMark
from monitor.store.bud_tables import SurveyRow
from monitor.store.database import Store
from monitor.store.record_tables import MarksRow
from monitor.store.tables import PhotoRow

_saving = threading.Lock()


def save_marks(store: Store, content: bytes, size_px: tuple[int, int], marks: Sequence[BudMark], version: str) -> None:
    """Saves a photo's marks, unless others were saved since the `version` that the grower started from."""
    labels = BudLabels(store.folder)
    with _saving:
        photo = labels.add(content)
        if labels.version(photo.stem) not in ("", version) and not _same(labels.read_if_intact(photo), marks):
            raise InputError(
                "This photo's marks were changed on another page, so these were not saved. Reload to see them."
            )
        labels.mark(photo, size_px, marks)
    read_marks(store)


def forget_marks(store: Store, sha256: str) -> None:
    """The photo leaves the training set, and its count is the model's again."""
    with _saving:
        BudLabels(store.folder).remove(sha256)
    read_marks(store)


def use_for_training(store: Store, photo: Path, used: bool) -> None:
    """A photo whose marks are a count in the survey keeps them. Any other that is not to be used is removed."""
    labels = BudLabels(store.folder)
    with store.reading() as session:
        own = select(PhotoRow.id).join(SurveyRow).where(PhotoRow.sha256.startswith(photo.stem))
        in_survey = session.scalar(own.limit(1)) is not None
    with _saving:
        if labels.read_if_intact(photo) is not None and (used or in_survey):
            labels.leave_out(photo, not used)
        elif not used:
            labels.remove(photo.stem)
    read_marks(store)


def drop_unused_marks(store: Store, digests: Sequence[str]) -> None:
    """Deletes the marks of photos that were just deleted, unless the same picture is still in the survey."""
    with store.reading() as session:
        kept = set(session.scalars(select(PhotoRow.sha256).join(SurveyRow)))
    for sha256 in set(digests) - kept:
        BudLabels(store.folder).remove(sha256)


def take_in_marks(store: Store, other_folder: Path) -> None:
    """Copies marks from another data folder, for the photos that have none here."""
    ours, theirs = BudLabels(store.folder), BudLabels(other_folder)
    for name in theirs.versions().keys() - ours.versions().keys():
        if photo := theirs.find(name):
            for file in (photo, photo.with_suffix(".json")):
                write_durably(ours.folder / file.name, file.read_bytes())


def read_marks(store: Store) -> None:
    """Brings the record into line with the label files, which LabelMe or a restore may also have changed."""
    labels = BudLabels(store.folder)
    with store.reading() as session:  # usually nothing is new, and then no writer is waited for
        if not any(_changes(session, labels)):
            return
    with store.writing() as session:
        for photo_id, version in list(_changes(session, labels)):
            session.execute(delete(MarksRow).filter_by(photo_id=photo_id))
            if version:
                photo = session.get_one(PhotoRow, photo_id)
                marks = _as_json(labels, photo.sha256)
                session.add(MarksRow(photo_id=photo_id, time=photo.time, version=version, marks=marks))


def _changes(session: Session, labels: BudLabels) -> Iterator[tuple[int, str]]:
    """The photos whose marks are not as on record, with their present version."""
    versions, name = labels.versions(), func.substr(PhotoRow.sha256, 1, NAME_LENGTH)
    photos = session.execute(select(PhotoRow.id, name).join(SurveyRow)).all() if versions else ()
    present = {photo_id: versions[name] for photo_id, name in photos if name in versions}
    known = {row.photo_id: row.version for row in session.execute(select(MarksRow.photo_id, MarksRow.version))}
    for photo_id in sorted({*present, *known}):
        if present.get(photo_id) != known.get(photo_id):
            yield photo_id, present.get(photo_id, "")


def _as_json(labels: BudLabels, sha256: str) -> str | None:
    marks = labels.read_if_intact(photo) if (photo := labels.find(sha256)) else None
    return None if marks is None else json.dumps(marks)


def _same(saved: Sequence[BudMark] | None, marks: Sequence[BudMark]) -> bool:
    return saved is not None and len(saved) == len(marks) and np.allclose(saved, marks, atol=0.01)
