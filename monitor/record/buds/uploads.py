"""Bud photos that the grower takes by hand: filing them by vine and view, and putting that right. Update afterwards."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from sqlalchemy import ColumnElement, delete, select, update

from monitor.buds.names import in_row_order, spelling
from monitor.errors import InputError
from monitor.record.buds.counts import surveyed, surveys_of
from monitor.record.buds.marks import drop_unused_marks
from monitor.record.buds.walks import Walk, walks
from monitor.record.intake import Intake, add_photo
from monitor.record.snapshot import Snapshot, writing
from monitor.store.archive import archive_path, digest
from monitor.store.bud_tables import KeepRow, SurveyRow
from monitor.store.database import Store
from monitor.store.inbox import NewPhoto
from monitor.store.journal import keep_file
from monitor.store.tables import PhotoRow

LONGEST_NAME = 60  # characters; chosen
MOST_TO_KEEP = 999  # buds; chosen
_GONE = "That has been moved or removed already, so nothing was changed. Look at the counts again."


def phone_views(snapshot: Snapshot) -> dict[str, list[str]]:
    """Every vine that has a photo or a camera, with the views that were taken by hand, both in the order of the row."""
    setup = snapshot.setup
    views = {vine: set[str]() for vine in (*snapshot.distinct(SurveyRow.vine), *map(setup.vine_of, setup.cameras))}
    uploads = select(SurveyRow.vine, PhotoRow.camera).join(PhotoRow).where(SurveyRow.uploaded).distinct()
    for vine, camera in snapshot.session.execute(uploads):
        views[vine].add(camera.removeprefix(f"{vine}/"))
    return {vine: in_row_order(views[vine]) for vine in in_row_order(views)}


def add_upload(
    intake: Intake, vine: str, view: str, content: bytes, name: str, now: datetime, *, proposed: bool = False
) -> tuple[int, bool]:
    """Files a photo under the camera VINE/VIEW, so that two vines may each have a "spur 1".

    Returns its id, and whether it is in that view: a photo that the vine has already stays where it is. A view that
    the page `proposed` gives way to a new one if it has been taken meanwhile.
    """
    intake.require_room()
    with writing(intake.store) as snapshot:
        session, (vine, view) = snapshot.session, _vine_and_view(snapshot, vine, view)
        same = select(PhotoRow.id).join(SurveyRow).where(PhotoRow.sha256 == digest(content))
        if twin := surveyed(snapshot, session.scalar(same.limit(1)) or 0):
            if twin.vine != vine:
                raise InputError(
                    f"This photo is in the survey already, as {twin.view} of {twin.vine}. "
                    "Choose another, or open that vine and move it."
                )
            return twin.photo.id, twin.view == view
        if proposed:
            view = _free_view(snapshot, vine, view, now)
        photo = NewPhoto.of(intake.archive, f"{vine}/{view}", now, content, Path(name))
        intake.archive.label(photo.camera, vine)
        intake.archive.put(photo.path, content)
        session.add(row := SurveyRow(photo_id=add_photo(session, photo).id, vine=vine, uploaded=True))
        return row.photo_id, True


def remove_upload(store: Store, photo_id: int) -> None:
    """Deletes the photo with its marks, so that it teaches no model."""
    with writing(store) as snapshot:
        ((photo, survey),) = _uploads(snapshot, PhotoRow.id == photo_id)
        if photo.path:
            keep_file(store.archive.folder / photo.path)
        snapshot.session.delete(survey)
        snapshot.session.flush()
        snapshot.session.delete(photo)
    drop_unused_marks(store, [photo.sha256])
    if photo.path:
        (store.archive.folder / photo.path).unlink(missing_ok=True)


def move_upload(store: Store, photo_id: int, vine: str, view: str) -> None:
    with _moving(store) as (snapshot, moves):
        ((photo, survey),) = _uploads(snapshot, PhotoRow.id == photo_id)
        moves.append((photo, survey, *_vine_and_view(snapshot, vine, view)))


def merge_view(store: Store, vine: str, view: str, into: str) -> str:
    """Its photos become photos of the vine's view `into`, which may be a new name. Returns that name as it is filed."""
    with _moving(store) as (snapshot, moves):
        photos = _uploads(snapshot, (SurveyRow.vine == vine) & PhotoRow.camera.in_([f"{vine}/{view}", view]))
        place = _vine_and_view(snapshot, vine, into, but=view)
        moves += [(*one, *place) for one in photos]
    return place[1]


def merge_vine(store: Store, vine: str, into: str) -> str:
    """As `merge_view`. Views that are named alike become one, and a number to keep that `into` has stands."""
    with _moving(store) as (snapshot, moves):
        if vine in map(snapshot.setup.vine_of, snapshot.setup.cameras):
            raise InputError(
                f"The rig photographs {vine}. Merge the other vine into this one, or rename it with `vinepulse rename`."
            )
        photos = _uploads(snapshot, SurveyRow.vine == vine)
        into = _as_known(into, phone_views(snapshot).keys() - {vine})
        views = {photo.camera: photo.camera.removeprefix(f"{vine}/") for photo, _ in photos}
        places = {camera: _vine_and_view(snapshot, into, view, exactly=True) for camera, view in views.items()}
        moves += [(photo, survey, *places[photo.camera]) for photo, survey in photos]
        if into != vine and snapshot.session.scalar(select(KeepRow.id).filter_by(vine=into).limit(1)):
            snapshot.session.execute(delete(KeepRow).filter_by(vine=vine))
        snapshot.session.execute(update(KeepRow).filter_by(vine=vine).values(vine=into))
    return into


def set_keep(store: Store, vine: str, buds: int | None, now: datetime) -> None:
    if not 0 <= (buds or 0) <= MOST_TO_KEEP:
        raise InputError(f"Give the buds to keep as a whole number up to {MOST_TO_KEEP}, or leave it empty.")
    with writing(store) as snapshot:
        if vine not in phone_views(snapshot):
            raise InputError(_GONE)
        snapshot.session.add(KeepRow(vine=vine, time=now, buds=buds))


@contextmanager
def _moving(store: Store) -> Iterator[tuple[Snapshot, list[tuple[PhotoRow, SurveyRow, str, str]]]]:
    """Yields a list for photos and their new vine and view. A file is in its new place before it leaves the old."""
    archive, left = store.archive, []
    moves: list[tuple[PhotoRow, SurveyRow, str, str]] = []
    with writing(store) as snapshot:
        yield snapshot, moves
        for photo, survey, vine, view in moves:
            survey.vine, photo.camera, old = vine, f"{vine}/{view}", archive.folder / (photo.path or "")
            path = archive_path(photo.camera, photo.time, photo.sha256, old.suffix)
            if photo.path and path != photo.path and old.is_file():
                archive.label(photo.camera, vine)
                keep_file(old)
                keep_file(archive.folder / path)
                archive.put(path, old.read_bytes())
                photo.path = path
                left.append(old)
    for old in left:
        old.unlink(missing_ok=True)
        with suppress(OSError):  # it still holds something
            old.parent.rmdir()


def _uploads(snapshot: Snapshot, condition: ColumnElement[bool]) -> Sequence[tuple[PhotoRow, SurveyRow]]:
    found = snapshot.session.execute(select(PhotoRow, SurveyRow).join(SurveyRow).where(condition)).all()
    if uploads := [(photo, survey) for photo, survey in found if survey.uploaded]:
        return uploads
    raise InputError("Only a photo that was uploaded can be moved or removed. Nothing was changed." if found else _GONE)


def _free_view(snapshot: Snapshot, vine: str, view: str, now: datetime) -> str:
    """The view itself if it has no photo this winter or its newest was refused, and otherwise a new one."""
    walk = walks(snapshot, now).get(vine, Walk())
    newest = next(surveys_of(snapshot, vine, f"{vine}/{view}"), None)
    if view not in walk.taken or (newest and newest.refused):
        return view
    if not walk.new:
        raise InputError(f"{view} has a photo already. Type the name of this view, then send the photo again.")
    return _vine_and_view(snapshot, vine, walk.new, exactly=True)[1]


def _vine_and_view(
    snapshot: Snapshot, vine: str, view: str, *, but: str = "", exactly: bool = False
) -> tuple[str, str]:
    """The vine and the view, as they are known. The view `but` is passed over; `exactly` takes the vine as given."""
    setup, known = snapshot.setup, phone_views(snapshot)
    vine = vine if exactly else _as_known(vine, known)
    if _as_known(view, (own := [one for one in setup.live_cameras if setup.vine_of(one) == vine])) in own:
        raise InputError(f"The rig photographs {view} itself, so its buds would count twice. Name another view.")
    return vine, _as_known(view, [one for one in known.get(vine, ()) if one != but])


def _as_known(typed: str, known: Collection[str]) -> str:
    """The known name that is spelt alike, or else a new one. A phone's keyboard adds capitals, spaces and stops."""
    name = " ".join(typed.split())
    if name in known:
        return name
    if not (spelling(name) and len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"Give the vine and the view each a name, of at most {LONGEST_NAME} letters.")
    return next((other for other in in_row_order(known) if spelling(other) == spelling(name)), name)
