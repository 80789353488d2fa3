"""The diary, and pausing reminders."""

import math
import re
import threading
from datetime import timedelta

from flask import Blueprint, current_app, flash, redirect, render_template, request, url_for
from werkzeug import Response

from monitor.errors import InputError
from monitor.readings import NoteKind
from monitor.record import diary
from monitor.store.subject_tables import Kind
from monitor.web.site import keeping_what_was_typed, page

blueprint = Blueprint("diary", __name__)

NOTES_SHOWN = 100
LONGEST_SNOOZE_DAYS = 60
_LONGEST_WAIT_S = 24 * 3600  # of a note that a phone could not send at first
_removing = threading.Lock()
_KINDS = {
    NoteKind.WATERED: "Watered",
    NoteKind.THINNED: "Thinned the bunch",
    NoteKind.SPRAYED: "Sprayed",
    NoteKind.MOVED: "Moved the camera or the bunch",
    NoteKind.SCALE_CHECKED: "Checked the scale: it still holds",
    NoteKind.GREEN: "The berries are still hard and green",
    NoteKind.VERAISON: "Veraison: the berries soften",
    NoteKind.PICKED: "Picked",
    NoteKind.DORMANT: "The vine is dormant",
    NoteKind.NEW_SEASON: "A new season begins",
    NoteKind.REPAIRED: "Repaired the valve or the controller",
    NoteKind.CALIBRATED: "Accept the soil threshold that the berries propose",
    NoteKind.DIARY_CHECKED: "The diary is complete",
    NoteKind.OTHER: "Something else",
}


@blueprint.get("/diary")
def index() -> str:
    with page().reading() as snapshot:
        listed = [bunch.name for zone in snapshot.setup.zone_names for bunch in snapshot.zones.get(zone, ())]
        subjects = [*snapshot.zones, *(f"bunch {name}" if name in snapshot.zones else name for name in listed)]
        subjects += [f"camera {name}" for name in snapshot.setup.cameras if len(snapshot.bunches_of(name)) > 1]
        count = len(snapshot.notes)
        number = max(min(request.args.get("page", 1, int), math.ceil(count / NOTES_SHOWN)), 1)
        skipped = (number - 1) * NOTES_SHOWN
        return render_template(
            "diary.html",
            notes=snapshot.notes[::-1][skipped : skipped + NOTES_SHOWN],
            count=count,
            number=number,
            skipped=skipped,
            typed=request.values,
            kinds=_KINDS,
            subjects=subjects,
            longest=diary.LONGEST_TEXT,
        )


@blueprint.post("/diary")
@keeping_what_was_typed(index)
def add() -> Response:
    kind, text = request.form.get("kind", ""), request.form.get("text", "").strip()
    if kind not in _KINDS:
        raise InputError("Choose what happened from the list.")
    waited = timedelta(seconds=min(max(request.form.get("waited_s", 0, int), 0), _LONGEST_WAIT_S))
    moment = diary.time_of_note(request.form.get("at"), page().timezone, page().clock.now() - waited)
    subject, amounts = request.form.get("subject") or None, (_amount("minutes"), _amount("litres"))
    meaning = Kind.BUNCH if "of_bunch" in request.form else Kind.ZONE
    number = diary.add_note(page().store, moment, subject, NoteKind(kind), text, *amounts, once=True, meaning=meaning)
    return _advise_again(f"Noted in the diary: {kind}.", url_for(".remove", number=number))


@blueprint.post("/diary/<int:number>/remove")
def remove(number: int) -> Response:
    with _removing:
        with page().reading() as snapshot:
            note = next((one for one in snapshot.notes if one.id == number), None)
        if note:
            diary.remove_note(page().store, number)
            _removed()[number] = note
    if number not in _removed():
        return _advise_again("That note was removed already.")
    return _advise_again(f"The note “{_removed()[number].kind}” is removed.", url_for(".put_back", number=number))


@blueprint.post("/diary/<int:number>/put-back")
def put_back(number: int) -> Response:
    if number not in _removed():
        raise InputError("The rig has restarted since that note was removed. Please write it again.")
    diary.put_back(page().store, _removed()[number])
    return _advise_again("The note is back in the diary.")


def _amount(unit: str) -> float | None:
    """A phone's keypad may have only a comma. With three digits after it, it could mean thousands."""
    if not (text := request.form.get(unit, "").strip()):
        return None
    if not re.fullmatch(r"\d{1,9}(?:\.\d{1,9}|,\d\d?)?", text):
        raise InputError(f"Write the {unit} as a plain number, such as 20 or 7.5.")
    return float(text.replace(",", "."))


def _removed() -> dict[int, diary.Note]:
    notes: dict[int, diary.Note] = current_app.extensions.setdefault("removed notes", {})
    return notes


@blueprint.post("/snooze")
def snooze() -> Response:
    days, now = request.form.get("days", -1, int), page().clock.now()
    if not 0 <= days <= LONGEST_SNOOZE_DAYS:
        raise InputError(f"Reminders can pause for up to {LONGEST_SNOOZE_DAYS} whole days.")
    diary.snooze(page().store, request.form.get("zone"), now, now + timedelta(days=days))
    flash("Reminders are paused. The advice and every other alert go on." if days else "Reminders are on again.")
    return redirect(url_for("home.index"))


def _advise_again(message: str, undone_at: str = "message") -> Response:
    page().update()
    flash(message, undone_at)
    return redirect(request.referrer or url_for("diary.index"))
