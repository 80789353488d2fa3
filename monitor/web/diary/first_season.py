"""The first-season check, and the forms for readings that are taken by hand."""

import json

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from werkzeug import Response

from monitor.errors import InputError
from monitor.hand_readings import MPA_PER_BAR, ByHand, reading_in_words
from monitor.record import diary
from monitor.record.hand.calliper import correction_for
from monitor.record.hand.first_season import CheckResult, first_season, numbers_to_share
from monitor.record.snapshot import Bunch, Snapshot
from monitor.store.subject_tables import Kind
from monitor.web.attachments import saved_as
from monitor.web.context import keeping_what_was_typed, page
from monitor.web.diary.notes import typed_amount, typed_time
from monitor.web.login.roles import open_to_staff
from monitor.web.saving import saving
from monitor.web.undo import undoable

blueprint = Blueprint("first_season", __name__, url_prefix="/check")

_TONES = {CheckResult.PASSED: "ok", CheckResult.FAILED: "watch", CheckResult.OPEN: "unknown"}


@blueprint.get("")
@open_to_staff
def index() -> str:
    with page().reading() as snapshot:
        bunch = _chosen(snapshot)
        return render_template(
            "diary/first_season.html",
            bunch=bunch,
            bunches=_bunches(snapshot),
            season=bunch and first_season(snapshot, bunch, page().clock.now()),
            correction=bunch and correction_for(snapshot, bunch.camera),
            typed=request.form,
            tones=_TONES,
        )


@blueprint.post("/reading")
@open_to_staff
@keeping_what_was_typed(index)
def add() -> Response:
    with page().reading() as snapshot:
        bunch = _chosen(snapshot) or abort(404)
        zone = snapshot.zone_of(bunch)
    if "width" in request.form:
        subject, meaning = bunch.name, Kind.BUNCH
        measure, value = ByHand.CALLIPER, typed_amount("width")
    else:
        subject, meaning = zone, Kind.ZONE
        measure = ByHand.LEAF if "bare_leaf" in request.form else ByHand.STEM
        value = typed_amount("pressure", signed=True)
        value = value and value * (MPA_PER_BAR if request.form.get("unit") == "bar" else 1)
    if value is None:
        raise InputError("Enter the figure that you read.")
    what = reading_in_words({measure: measure.as_stored(value)})
    with undoable(f"Noted for {subject}: {what}.", f"Noted for {subject} already: {what}."):
        diary.add_reading(page().store, typed_time(), subject, measure, value, once=True, meaning=meaning)
    page().update()
    return redirect(url_for(".index", bunch=bunch.name))


@blueprint.post("/scale")
def correct_scale() -> Response:
    with page().reading() as snapshot:
        bunch = _chosen(snapshot) or abort(404)
        correction = correction_for(snapshot, bunch.camera)
    if correction is None:
        flash("The scale needs no correction now, so nothing was changed.")
    elif request.form.get("value") != str(correction.value):
        raise InputError("The readings have changed since you opened the page. Look at the new offer.")
    else:
        with saving("The scale is corrected, for every photo since the camera last moved.") as change:
            view = change.config.view_of(bunch.camera)
            change.write_marks(view.model_copy(update={"reference": correction.applied_to(view.reference)}))
    return redirect(url_for(".index", bunch=bunch.name))


@blueprint.get("/numbers.json")
@open_to_staff
def download() -> Response:
    with page().reading() as snapshot:
        numbers = json.dumps(numbers_to_share(snapshot, page().clock.now()), indent=1)
    return Response(numbers, mimetype="application/json", headers=saved_as("vinepulse-first-season.json"))


def _bunches(snapshot: Snapshot) -> list[Bunch]:
    return [bunch for own in snapshot.zones.values() for bunch in own]


def _chosen(snapshot: Snapshot) -> Bunch | None:
    """The bunch that the address names, or else the first. None on a rig without a bunch."""
    if "bunch" not in request.args:
        return next(iter(_bunches(snapshot)), None)
    return next((one for one in _bunches(snapshot) if one.name == request.args["bunch"]), None) or abort(404)
