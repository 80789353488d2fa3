"""The page's bud survey: the next photo, each vine's count, and the switch between seasons."""

from functools import partial
from itertools import islice

from flask import Blueprint, current_app, flash, redirect, render_template, request, url_for
from flask.blueprints import BlueprintSetupState
from werkzeug import Response

from monitor.buds.names import named_alike
from monitor.record.buds import uploads
from monitor.record.buds.counts import last_upload, surveys_of, vine_count, vine_counts
from monitor.record.buds.labels import BudLabels
from monitor.record.buds.surveying import current_model, present_backlog
from monitor.record.buds.trainer import Trainer
from monitor.record.seasons import camera_seasons, turn_cameras
from monitor.web.buds.forms import next_photo
from monitor.web.buds.pictures import shown, views_with_photos
from monitor.web.context import MAX_PHOTO_MB, Page, page
from monitor.web.login.roles import open_to_staff
from monitor.web.undo import undoable

_RIG_PHOTOS_LISTED = 3

blueprint = Blueprint("winter", __name__, url_prefix="/buds")


@blueprint.record_once
def _set_up(state: BlueprintSetupState) -> None:
    rig: Page = state.app.extensions["page"]
    labels, model_path = BudLabels(rig.store.folder), rig.config.winter.model_path(rig.store.folder)
    state.app.extensions["bud trainer"] = Trainer(labels, model_path, partial(rig.update, count_buds=True))
    limits = {"longest_name": uploads.LONGEST_NAME, "most_to_keep": uploads.MOST_TO_KEEP, "photo_mb": MAX_PHOTO_MB}
    state.app.jinja_env.globals["bud_limits"] = limits


def trainer() -> Trainer:
    current: Trainer = current_app.extensions["bud trainer"]
    return current


def has_model() -> bool:
    return not isinstance(current_model(page().config, page().store.folder), str)


def model_problem() -> str:
    """Why a model file that exists cannot be used."""
    config, folder = page().config, page().store.folder
    model = current_model(config, folder)
    return model if isinstance(model, str) and config.winter.model_path(folder).exists() else ""


@blueprint.get("/")
@open_to_staff
def index() -> str:
    rig = page()
    with rig.reading() as snapshot:
        counts = vine_counts(snapshot, rig.clock.now())
        return render_template(
            "buds/index.html",
            counts=counts,
            alike=named_alike(count.vine for count in counts),
            seasons=camera_seasons(snapshot, rig.clock.now()),
            upcoming=next_photo(snapshot, last_upload(snapshot)),
            has_model=has_model(),
            model_problem=model_problem(),
            verdict=trainer().verdict,
            busy=progress()["busy"],
        )


@blueprint.get("/progress")
@open_to_staff
def progress() -> dict[str, str]:
    """What is going on in the background. The script reloads the page when nothing is."""
    rig, step = page(), trainer().step
    if not step.ended:
        return {"busy": f"Training. {step.words}"}
    waiting = present_backlog(rig.store, rig.config) if rig.daemon or rig.is_updating else 0
    return {"busy": f"Counting buds: {waiting} photo{'s' * (waiting > 1)} to go." if waiting else ""}


@blueprint.post("/season")
def season() -> Response:
    rig, starting = page(), "start" in request.form
    camera = request.form.get("start" if starting else "end") or None
    with undoable() as action:
        resuming = turn_cameras(rig.store, rig.clock.now(), camera, winter=starting)
        news = "The bud survey is on, with no irrigation advice" if starting else "A new berry season has begun"
        if resuming:
            action.news = f"The survey is ended. The berry season goes on as it was for {', '.join(resuming)}."
        else:
            action.news = f"{news}, for {camera}." if camera else f"{news}."
    rig.update()
    return redirect(url_for(".index"))


@blueprint.get("/vine")
@open_to_staff
def vine() -> str | Response:
    rig, name = page(), request.args.get("name", "")
    with rig.reading() as snapshot:
        if not (count := vine_count(snapshot, name, rig.clock.now())).views:
            flash("That vine has been merged, renamed or removed. These are the vines now.", "error")
            return redirect(url_for(".index"))
        views = []
        for view, shown_photo in views_with_photos(snapshot, count):
            most = None if shown_photo and shown_photo.uploaded else _RIG_PHOTOS_LISTED
            others = (one for one in surveys_of(snapshot, name, view.view) if one.photo.id != view.photo_id)
            views.append((view, shown_photo, [shown(snapshot, one) for one in islice(others, most)]))
        upcoming = next_photo(snapshot, last_upload(snapshot, name), name)
        return render_template("buds/vine.html", count=count, views=views, upcoming=upcoming)


@blueprint.post("/vine/keep")
def keep() -> Response:
    rig, name, typed = page(), request.form.get("vine", ""), request.form.get("keep", "").strip()
    buds = request.form.get("keep", -1, int) if typed else None
    with undoable(f"{name} has no number to keep now." if buds is None else f"Saved: keep {buds} on {name}."):
        uploads.set_keep(rig.store, name, buds, rig.clock.now())
    return _to_vine(name)


@blueprint.post("/vine/merge")
def merge() -> Response:
    """Merges a view into another if the form names one, and otherwise the whole vine."""
    store, name, into = page().store, request.form.get("vine", ""), request.form.get("into", "")
    with undoable() as action:
        if view := request.form.get("view"):
            action.news = f"The photos of {view} are now those of {uploads.merge_view(store, name, view, into)}."
        else:
            former, name = name, uploads.merge_vine(store, name, into)
            action.news = f"The photos of {former} are now those of {name}. Check that no two views show the same buds."
    return _to_vine(name)


def _to_vine(name: str) -> Response:
    page().update()
    return redirect(url_for(".vine", name=name))
