"""What the bud pages' forms offer, and what they send: photos, marks, and the names for the next photo."""

from dataclasses import dataclass
from itertools import chain
from typing import Annotated

import numpy as np
from flask import request
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError
from werkzeug.datastructures import FileStorage

from monitor.buds.counting import counted
from monitor.buds.names import next_vine
from monitor.errors import InputError, PhotoError
from monitor.measure.photos import decode_photo, read_photo_bytes
from monitor.record.buds.counts import Surveyed, surveys_of
from monitor.record.buds.labels import BudLabels, BudMark
from monitor.record.buds.marks import save_marks
from monitor.record.buds.uploads import phone_views
from monitor.record.buds.walks import Walk, walks
from monitor.record.intake import Intake
from monitor.record.snapshot import Snapshot
from monitor.web.buds.pictures import BudPicture, picture_of
from monitor.web.context import MAX_PHOTO_MB, page
from monitor.web.pictures import decoding
from monitor.web.undo import undoable

MOST_MARKS = 300
SMALLEST_MARK_PX = 20
USUAL_BUD_PX = 120
_FORM_BYTES = 100_000  # around a photo
_Circle = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
_CircleWithHidden = tuple[FiniteFloat, FiniteFloat, FiniteFloat, bool]
_MARKS = TypeAdapter(Annotated[list[_Circle | _CircleWithHidden], Field(max_length=MOST_MARKS)])


@dataclass(frozen=True)
class NextPhoto:
    known: dict[str, list[str]]  # each vine's views, of any winter
    walks: dict[str, dict[str, object]]  # the fields of each vine's `Walk`, for the script
    vine: str
    view: str
    vine_after: str
    again: bool  # the last photo was refused


def next_photo(snapshot: Snapshot, last: Surveyed | None, vine: str = "") -> NextPhoto:
    """The names to propose for the next photo.

    It is a new view of the `last` photo's vine or of `vine`, unless that photo was refused and not yet taken again.
    """
    known, vine = phone_views(snapshot), last.vine if last else vine
    begun = walks(snapshot, page().clock.now())
    walk = begun.get(vine, Walk())
    view, again = walk.new, False
    if last and last.refused and last.view in walk.taken:
        newest = next(surveys_of(snapshot, vine, last.photo.camera))
        view, again = (last.view, True) if newest.refused else (view, False)
    every_walk = {name: vars(begun.get(name, Walk())) for name in known}
    vine_after = next_vine(vine, known) if vine else ""
    return NextPhoto(known=known, walks=every_walk, vine=vine, view=view, vine_after=vine_after, again=again)


def uploaded_files() -> list[FileStorage]:
    request.max_content_length = MAX_PHOTO_MB * 10**6 + _FORM_BYTES
    if files := [file for file in request.files.getlist("photo") if file.filename]:
        return files
    raise InputError("No photo was chosen. Choose one, then send it.")


def photo_in(file: FileStorage) -> bytes:
    content: bytes = file.read()
    try:
        with decoding:
            decode_photo(content)
    except PhotoError as error:
        raise InputError(f"{file.filename} cannot be used: {error}.") from error
    return content


def mark_sizes_px(picture: BudPicture) -> tuple[int, int, int]:
    """The slider's least, first and largest value. It starts at the size of this photo's buds, or the last one's."""
    labels = BudLabels(page().store.folder)
    earlier = (
        picture_of(photo, labels.read_if_intact(photo) or [], marked_by_grower=True)
        for photo in reversed(labels.photos())
    )
    usual_px = USUAL_BUD_PX
    if like := next((one for one in chain([picture], earlier) if one and one.marks), None):
        enlargement = max(picture.size_px) / max(like.size_px)  # a phone's photo may follow a rig's
        usual_px = round(enlargement * float(np.median([mark.diameter_px for mark in like.marks])))
    return SMALLEST_MARK_PX, usual_px, max(min(picture.size_px) // 2, USUAL_BUD_PX)


def save_posted_marks(picture: BudPicture, place: str) -> None:
    """Saves the marks that the form has sent. `place` names the photo to the grower."""
    refusal = InputError(f"The marks were not saved. Reload the photo, and mark at most {MOST_MARKS} buds inside it.")
    try:
        marks = [BudMark(*fields) for fields in _MARKS.validate_json(request.form.get("marks", ""))]
    except ValidationError:
        raise refusal from None
    rig, (width, height) = page(), picture.size_px
    if not all(-1 <= x <= width and -1 <= y <= height and 1 <= size <= max(width, height) for x, y, size, _ in marks):
        raise refusal
    Intake(rig.store, rig.timezone).require_room()
    with undoable(f"{place}. Saved, with {counted(len(marks), 'bud')}."):
        save_marks(rig.store, read_photo_bytes(picture.file), picture.size_px, marks, request.form.get("version", ""))
    rig.update()
