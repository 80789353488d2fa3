"""One photo of the survey: send it, see its count, put its marks right, move it or remove it."""

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from werkzeug import Response

from monitor.buds.counting import NEW_WINTER_AFTER
from monitor.errors import InputError, PhotoError
from monitor.record.buds import uploads
from monitor.record.buds.counts import surveyed, surveys_of, vine_count
from monitor.record.buds.marks import forget_marks
from monitor.record.intake import Intake
from monitor.web.buds.forms import mark_sizes_px, next_photo, photo_in, save_posted_marks, uploaded_files
from monitor.web.buds.pictures import ShownSurvey, shown
from monitor.web.buds.vines import has_model, model_problem, trainer
from monitor.web.context import page
from monitor.web.login.roles import open_to_staff
from monitor.web.saving import require_unchanged
from monitor.web.undo import undoable

_COUNTING = "Counting the buds."
_REMOVED = "That photo has been removed from the survey."

blueprint = Blueprint("bud_photos", __name__, url_prefix="/buds")


@blueprint.post("/uploads")
@open_to_staff
def upload() -> Response:
    rig, (file, *_) = page(), uploaded_files()
    place = request.form.get("vine", ""), request.form.get("view", "")
    intake, name = Intake(rig.store, rig.timezone), file.filename or ""
    proposed = request.form.get("proposed") == place[1]
    photo_id, placed = uploads.add_upload(intake, *place, photo_in(file), name, rig.clock.now(), proposed=proposed)
    if not placed:
        flash("This photo is in the survey already, as shown here. If that is the wrong view, move it below.", "error")
    rig.update(count_buds=True)
    return _to_photo(photo_id)


@blueprint.get("/photos/<int:photo_id>")
@open_to_staff
def photo(photo_id: int) -> str | Response:
    rig = page()
    with rig.reading() as snapshot:
        if not (found := surveyed(snapshot, photo_id)):
            flash(_REMOVED, "error")
            return redirect(url_for("winter.index"))
        one, count = shown(snapshot, found), vine_count(snapshot, found.vine, rig.clock.now())
        repeats = surveys_of(snapshot, one.vine, one.photo.camera) if one.uploaded else ()
        earlier = (other for other in repeats if (other.photo.time, other.photo.id) < (one.photo.time, photo_id))
        this_winter = (other for other in earlier if one.photo.time - other.photo.time <= NEW_WINTER_AFTER)
        return render_template(
            "buds/photo.html",
            one=one,
            count=count,
            view=next((view for view in count.views if view.view == one.photo.camera), None),
            replaced=next((other for other in this_winter if other.count is not None), None),
            upcoming=next_photo(snapshot, one) if one.uploaded else None,
            sizes_px=one.picture and mark_sizes_px(one.picture),
            model_problem=model_problem(),
            verdict=trainer().verdict,
            busy=_COUNTING if _awaits_count(one) else "",
        )


@blueprint.get("/photos/<int:photo_id>/progress")
@open_to_staff
def progress(photo_id: int) -> dict[str, str]:
    rig = page()
    if not (rig.daemon or rig.is_updating):  # a restart may have cut the counting short
        rig.update(count_buds=True)
    return {"busy": _COUNTING if (one := _find(photo_id)) and _awaits_count(one) else ""}


@blueprint.get("/photos/<int:photo_id>.jpg")
@open_to_staff
def image(photo_id: int) -> Response:
    picture = (_find(photo_id) or abort(404)).picture or abort(404)
    try:
        return Response(picture.jpeg(), mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})
    except PhotoError:
        abort(404)


@blueprint.post("/photos/<int:photo_id>")
@open_to_staff
def mark(photo_id: int) -> Response:
    if not ((one := _find(photo_id)) and one.picture):
        raise InputError(f"{_REMOVED} Its marks were not saved.")
    save_posted_marks(one.picture, f"{one.view}, {one.vine}" if one.uploaded else one.view)
    return _to_photo(photo_id)


@blueprint.post("/photos/<int:photo_id>/unmark")
def unmark(photo_id: int) -> Response:
    with undoable("Your marks are removed, from the count and from training.", "Your marks were removed already."):
        if (one := _find(photo_id)) and one.version:
            require_unchanged(one.version)
            forget_marks(page().store, one.photo.sha256)
    page().update()
    return _to_photo(photo_id)


@blueprint.post("/uploads/<int:photo_id>/move")
@open_to_staff
def move(photo_id: int) -> Response:
    vine, view = request.form.get("vine", ""), request.form.get("view", "")
    with undoable(f"The photo is moved to {view}, {vine}."):
        uploads.move_upload(page().store, photo_id, vine, view)
    page().update()
    return _to_photo(photo_id)


@blueprint.post("/uploads/<int:photo_id>/remove")
def remove(photo_id: int) -> Response:
    rig, one = page(), _find(photo_id)
    with undoable(f"The photo of {one.view}, {one.vine} is removed, with its count and its marks." if one else ""):
        uploads.remove_upload(rig.store, photo_id)
    rig.update()
    with rig.reading() as snapshot:
        left = one.vine if one and vine_count(snapshot, one.vine, rig.clock.now()).views else None
    return redirect(url_for("winter.vine", name=left) if left else url_for("winter.index"))


def _find(photo_id: int) -> ShownSurvey | None:
    with page().reading() as snapshot:
        return shown(snapshot, one) if (one := surveyed(snapshot, photo_id)) else None


def _awaits_count(one: ShownSurvey) -> bool:
    return one.count is None and not one.refused and one.photo.path is not None and has_model()


def _to_photo(photo_id: int) -> Response:
    """Goes to the photo's page. A grower who is retaking the views in turn goes on doing so."""
    return redirect(url_for(".photo", photo_id=photo_id, retake=request.values.get("retake")))
