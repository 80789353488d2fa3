"""Aiming a camera: a photo, the verdict on it, and marking bunches and the ball."""

from typing import Any

import numpy as np
from flask import Blueprint, abort, flash, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from numpy.typing import NDArray
from pydantic import ValidationError
from werkzeug import Response

from monitor.config.cameras import ViewSettings
from monitor.errors import InputError, PhotoError
from monitor.measure.berries import NOT_DRAWN, Berries
from monitor.measure.frame_checks import inspect_photo
from monitor.measure.photos import decode_photo
from monitor.record.seasons import is_winter
from monitor.store.camera_memory import CameraMemory
from monitor.store.journal import keep_file
from monitor.web.aim.checks import faults_of, judge_photo
from monitor.web.aim.replacing import NEW, apply_answer, last_reference, with_reference_since
from monitor.web.aim.samples import (
    AimPhoto,
    folder_of,
    note_aim,
    sample_of,
    take_test_shot,
    triggered_camera,
    unreadable_file,
)
from monitor.web.context import page
from monitor.web.guide.stepping import first_step
from monitor.web.pictures import decoding, preview_jpeg
from monitor.web.saving import CHANGED_ELSEWHERE, on_file, saving, version_of
from monitor.web.undo import undoable

blueprint = Blueprint("setup", __name__, url_prefix="/setup")

MOST_BUNCHES = 50
SMALLEST_BALL_MM = 2
LARGEST_BALL_MM = 150
_CLOSE_UP_PX = 200
_SEE_THEIRS = "Discard your changes to see theirs."


@blueprint.get("")
def index() -> ResponseReturnValue:
    cameras = _cameras()
    if not cameras and (step := first_step()):
        return redirect(step)
    camera = request.args.get("camera") or next(iter(cameras), None)
    if camera is None:
        return render_template("aim/index.html", camera=None, step="setup.index")
    view = (page().config if page().is_demo else on_file()).view_of(camera if camera in cameras else abort(404))
    return render_template(
        "aim/index.html",
        step="setup.index",
        cameras=cameras,
        camera=camera,
        view=view,
        version=_version_of(view),
        last_reference=last_reference(view),
        can_shoot=triggered_camera(camera) is not None,
        folder=folder_of(camera),
        running=page().daemon is not None,
        remembers=triggered_camera(camera) and CameraMemory(page().store.folder).recall(camera),
        **_findings(view, with_pictures=True),
    )


@blueprint.post("/shot")
def shot() -> Response:
    take_test_shot(camera := request.form.get("camera", ""))
    return redirect(url_for(".index", camera=camera))


@blueprint.get("/newest")
def newest() -> dict[str, str]:
    """The time of the camera's newest photo, by which the page notices a new one in a watched folder."""
    sample = sample_of(camera := request.args.get("camera", ""))
    return {"time": sample.time.isoformat() if sample else "", "unreadable": unreadable_file(camera) or ""}


@blueprint.post("/afresh")
def afresh() -> Response:
    """Has the camera forget its focus and exposure."""
    with undoable("The camera finds its focus and exposure again in its next photos."):
        if triggered_camera(camera := request.form.get("camera", "")):
            keep_file(memory := CameraMemory(page().store.folder).path_of(camera))
            memory.unlink(missing_ok=True)
    return redirect(url_for(".index", camera=camera))


@blueprint.post("/judge")
def judge() -> dict[str, str]:
    """Judges the photo by marks that are not saved yet."""
    findings = _findings(view := _read_marks())
    parts = ("verdict", "checks") if findings["sample"] else ()
    return {part: render_template(f"aim/{part}.html", view=view, **findings) for part in parts}


@blueprint.post("/marks")
def marks() -> ResponseReturnValue:
    """Saves the boxes and the size reference that were drawn."""
    drawn = _read_marks()
    with saving() as change:
        before = change.config.view_of(drawn.name)
        last, version = last_reference(before), _version_of(before)
        effect = ""
        drawn = with_reference_since(drawn, last.since if last else None)
        is_stale = request.args.get("version", version) != version
        is_new_reference = request.args.get("reference") == NEW and not is_stale
        if version != _version_of(drawn) or is_new_reference:
            if is_stale:
                abort(make_response({"error": f"{CHANGED_ELSEWHERE} {_SEE_THEIRS}", "version": version}, 409))
            _require_a_likely_ball(before, drawn)
            drawn, effect = apply_answer(last, drawn)
            change.write_marks(drawn)
        change.news = f"The marks are saved. Boxes hold for every photo since the camera last moved. {effect}".strip()
    for fault in faults_of(_findings(drawn).get("verdicts", ()))[:1]:
        flash(fault, "error")
    return {}


def _version_of(view: ViewSettings) -> str:
    return version_of([view.bunches, view.reference])


def _require_a_likely_ball(before: ViewSettings, drawn: ViewSettings) -> None:
    size_mm = drawn.reference.ball_mm if drawn.reference and drawn.reference != before.reference else None
    if size_mm and not SMALLEST_BALL_MM <= size_mm <= LARGEST_BALL_MM:
        raise InputError(
            f"A ball of {size_mm:g} mm is unlikely. Give its diameter, from {SMALLEST_BALL_MM} to {LARGEST_BALL_MM} mm."
        )


def _read_marks() -> ViewSettings:
    try:
        drawn = ViewSettings.model_validate_json(request.get_data())
    except ValidationError:
        raise InputError("Give each bunch a name and a box, and the ball or the distance a size above zero.") from None
    names = [bunch.name for bunch in drawn.bunches]
    if drawn.name not in _cameras():
        abort(404)
    if len(names) > MOST_BUNCHES:
        raise InputError(f"A camera can have up to {MOST_BUNCHES} bunches.")
    if len(set(names)) < len(names) or not all(name.isprintable() for name in names):
        raise InputError("Give each bunch a name of its own, on one line.")
    return drawn


def _cameras() -> list[str]:
    with page().reading() as snapshot:
        return list(dict.fromkeys([*(camera.name for camera in page().config.cameras), *snapshot.fixed_cameras]))


def _findings(view: ViewSettings, *, with_pictures: bool = False) -> dict[str, Any]:
    """The template's values for the camera's newest photo."""
    try:
        sample = sample_of(view.name)
        findings = _findings_in(sample, view, with_pictures) if sample else {"sample": None}
    except PhotoError as error:  # a damaged photo must not hide the button for a test shot
        return {"sample": None, "unreadable": f"The newest photo cannot be read: {error}."}
    return findings | {"unreadable": unreadable_file(view.name)}


def _findings_in(sample: AimPhoto, view: ViewSettings, with_pictures: bool) -> dict[str, Any]:
    with page().reading() as snapshot:
        winter = is_winter(snapshot, view.name, sample.time)
    with decoding:
        rgb = decode_photo(sample.read())
        measurement, cues = inspect_photo(rgb, sample.measurement, view.reference.build() if view.reference else None)
        verdicts = judge_photo(rgb, measurement, cues, view.regions, of_berries=not winter, daylight=sample.daylight)
        note_aim(view, is_good=not faults_of(verdicts))
        if not with_pictures:
            return {"sample": sample, "verdicts": verdicts}
        berries = measurement.berries[~np.isin(measurement.berries.quality, NOT_DRAWN)]
        columns = {name: values.tolist() for name, values in vars(berries).items()}
        return {
            "sample": sample,
            "verdicts": verdicts,
            "berries": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
            "size_px": rgb.shape[1::-1],
            "jpeg": preview_jpeg(rgb),
            "close_up": preview_jpeg(_focus_crop(rgb, berries)),
        }


def _focus_crop(rgb: NDArray[np.uint8], berries: Berries) -> NDArray[np.uint8]:
    """A square at full size, by which to judge the focus: towards the clearest berry's edge, or else the middle."""
    size_px = np.array(rgb.shape[1::-1])
    centre = size_px / 2
    if len(berries):
        clearest = np.argmax(berries.visible + berries.trusted)
        centre = np.array([berries.x_px[clearest] - 0.3 * berries.minor_px[clearest], berries.y_px[clearest]])
    left, top = np.clip(centre - _CLOSE_UP_PX / 2, 0, np.maximum(size_px - _CLOSE_UP_PX, 0)).astype(int)
    return rgb[top : top + _CLOSE_UP_PX, left : left + _CLOSE_UP_PX]
