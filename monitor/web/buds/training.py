"""The page's way to a bud model: mark a few photos and train; then confirm what it proposes, and train again."""

from itertools import islice
from pathlib import Path

from flask import Blueprint, abort, redirect, render_template, request, url_for
from werkzeug import Response

from monitor.errors import InputError
from monitor.record.buds.counts import unmarked_by_daylight
from monitor.record.buds.labels import BudLabels
from monitor.record.buds.marks import use_for_training
from monitor.record.buds.surveying import current_model, propose_marks
from monitor.record.intake import Intake
from monitor.web.buds.forms import mark_sizes_px, photo_in, save_posted_marks, uploaded_files
from monitor.web.buds.pictures import BudPicture, picture_of, shown
from monitor.web.buds.vines import has_model, model_problem, progress, trainer
from monitor.web.context import page
from monitor.web.undo import undoable

FIRST_MODEL_PHOTOS = 4
_OFFERED_PHOTOS = 8

blueprint = Blueprint("bud_training", __name__, url_prefix="/buds/training")


def _labels() -> BudLabels:
    return BudLabels(page().store.folder)


@blueprint.get("/")
def index() -> str:
    rig = page()
    with rig.reading() as snapshot:
        offered = [shown(snapshot, one) for one in islice(unmarked_by_daylight(snapshot), _OFFERED_PHOTOS)]
    model = current_model(rig.config, rig.store.folder)
    return render_template(
        "buds/training.html",
        photos=list(filter(None, map(_picture, _labels().photos()))),
        left_out=list(filter(_labels().is_left_out, _labels().photos())),
        offered=[one for one in offered if one.picture],
        model_problem=model_problem(),
        model=None if isinstance(model, str) else model.fingerprint,
        trainer=trainer(),
        first_photos=FIRST_MODEL_PHOTOS,
        busy=progress()["busy"],
    )


@blueprint.post("/")
def train() -> Response:
    _require_own_model()
    trainer().start()
    return redirect(url_for(".index"))


@blueprint.post("/back")
def go_back() -> Response:
    """Returns to the earlier model. The form names the one in use, so that a second tap does not give up another."""
    _require_own_model()
    model = current_model(page().config, page().store.folder)
    if not isinstance(model, str) and model.fingerprint != request.form.get("model"):
        raise InputError("The model has changed since that page was opened. This is the one in use now.")
    trainer().go_back()
    return redirect(url_for(".index"))


@blueprint.post("/photos")
def add() -> Response:
    """Adds photos to train on. If a file is unusable, those before it are kept."""
    Intake(page().store, page().timezone).require_room()
    for file in uploaded_files():
        _labels().add(photo_in(file))
    return redirect(_next_address())


@blueprint.get("/photos/<name>.jpg")
def image(name: str) -> Response:
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}  # the name is the content's digest
    return Response(_training_photo(name).jpeg(), headers=headers, mimetype="image/jpeg")


@blueprint.get("/photos/<name>")
def photo(name: str) -> str:
    version = _labels().version(_training_photo(name).file.stem)  # first, so that it is never newer than the marks
    picture = _training_photo(name)
    proposing = has_model() and not picture.marked_by_grower
    return render_template(
        "buds/marking.html",
        picture=picture,
        version=version,
        sizes_px=mark_sizes_px(picture),
        proposing=proposing,
        left_out=_labels().is_left_out(picture.file),
    )


@blueprint.get("/photos/<name>/proposal")
def proposal(name: str) -> dict[str, object]:
    """The model's marks for a photo. The script asks for them, so that the photo shows while the model works."""
    model = current_model(page().config, page().store.folder)
    marks, message = ([], model) if isinstance(model, str) else propose_marks(model, _training_photo(name).file)
    return {"marks": marks, "message": message}


@blueprint.post("/photos/<name>")
def mark(name: str) -> Response:
    if not _labels().find(name):
        raise InputError("That photo has been removed from training, so its marks were not saved.")
    save_posted_marks(_training_photo(name), "Training photo")
    return redirect(_next_address())


@blueprint.post("/photos/<name>/remove")
def remove(name: str) -> Response:
    return _use(name, False, "The photo is no longer used for training. Its count in the survey, if it has one, stays.")


@blueprint.post("/photos/<name>/use")
def use(name: str) -> Response:
    return _use(name, True, "The next training learns from the photo again.")


def _use(name: str, used: bool, news: str) -> Response:
    if not (photo := _labels().find(name)):
        raise InputError("That photo has been removed from training already.")
    with undoable(news):
        use_for_training(page().store, photo, used)
    page().update()
    return redirect(url_for(".index"))


def _require_own_model() -> None:
    if path := page().config.winter.model:
        raise InputError(f"Training would replace {path}. Take `winter.model` out of the configuration, and restart.")


def _picture(path: Path) -> BudPicture | None:
    marks = _labels().read_if_intact(path)
    return picture_of(path, marks or [], marked_by_grower=marks is not None)


def _training_photo(name: str) -> BudPicture:
    return _picture(_labels().find(name) or abort(404)) or abort(404)


def _next_address() -> str:
    """The next photo to mark, unless it is time for a first model, which will propose the marks of the rest."""
    marked = _labels().versions()
    waiting = next((path for path in _labels().photos() if path.stem not in marked), None)
    if waiting and (has_model() or len(marked) != FIRST_MODEL_PHOTOS):
        return url_for(".photo", name=waiting.stem)
    return url_for(".index")
