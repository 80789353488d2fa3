"""The diary, and pausing reminders."""

import math
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from werkzeug import Response

from monitor.errors import InputError
from monitor.irrigation.waterings import Watering
from monitor.readings import NoteKind
from monitor.record import diary
from monitor.record.water.timers import diary_entries
from monitor.store.subject_tables import Kind
from monitor.web.context import keeping_what_was_typed, page
from monitor.web.login.roles import NOT_FOR_STAFF, is_staff, open_to_staff
from monitor.web.saving import require_unchanged
from monitor.web.typed_numbers import parse_decimal
from monitor.web.undo import undoable

blueprint = Blueprint("diary", __name__)

ACTED_ON = "acted on"  # the zone of the last tap on the first page, until that page is shown again
NOTES_SHOWN = 100
LONGEST_SNOOZE_DAYS = 60
_LONGEST_WAIT_S = 24 * 3600  # of a note that a phone could not send at first
# These change how the rig works from then on.
_NOT_FOR_STAFF = (
    NoteKind.PICKED,
    NoteKind.DORMANT,
    NoteKind.NEW_SEASON,
    NoteKind.CALIBRATED,
    NoteKind.DIARY_CHECKED,
)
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
@open_to_staff
def index() -> str:
    with page().reading() as snapshot:
        listed = [bunch.name for zone in snapshot.setup.zone_names for bunch in snapshot.zones.get(zone, ())]
        subjects = [*snapshot.zones, *(f"bunch {name}" if name in snapshot.zones else name for name in listed)]
        subjects += [f"camera {name}" for name in snapshot.setup.cameras if len(snapshot.bunches_of(name)) > 1]
        entries = diary_entries(snapshot)
        count = len(entries)
        number = max(min(request.args.get("page", 1, int), math.ceil(count / NOTES_SHOWN)), 1)
        skipped = (number - 1) * NOTES_SHOWN
        return render_template(
            "diary/index.html",
            notes=entries[::-1][skipped : skipped + NOTES_SHOWN],
            count=count,
            number=number,
            skipped=skipped,
            typed=request.values,
            kinds=_kinds(),
            subjects=subjects,
            longest=diary.LONGEST_TEXT,
        )


@blueprint.post("/diary")
@open_to_staff
@keeping_what_was_typed(index)
def add() -> Response:
    kind, text = request.form.get("kind", ""), request.form.get("text", "").strip()
    if kind not in _KINDS:
        raise InputError("Choose what happened from the list.")
    if kind not in _kinds():
        abort(403, NOT_FOR_STAFF)
    moment = typed_time()
    subject = request.form.get("subject") or None
    amounts = typed_amount("minutes"), typed_amount("litres")
    meaning = Kind.BUNCH if "of_bunch" in request.form else Kind.ZONE
    what = ", ".join(filter(None, [_lower_first(_KINDS[NoteKind(kind)]), Watering(moment, *amounts).amount]))
    where = f" for {subject}" if subject else ""
    _stay_with(subject)
    with undoable(f"Noted in the diary{where}: {what}.", f"Noted in the diary{where} already: {what}."):
        diary.add_note(page().store, moment, subject, NoteKind(kind), text, *amounts, once=True, meaning=meaning)
    return _advise_again()


@blueprint.post("/diary/<int:number>/amount")
def correct(number: int) -> Response:
    minutes, litres = typed_amount("minutes"), typed_amount("litres")
    if (note := _note_numbered(number)) and (note.minutes, note.litres) != (minutes, litres):
        require_unchanged([note.minutes, note.litres])
    amount = Watering(page().clock.now(), minutes, litres).amount or "of no known amount"
    with undoable(f"The watering is now {amount}."):
        diary.correct_watering(page().store, number, minutes, litres)
    return _advise_again()


@blueprint.post("/diary/<int:number>/remove")
def remove(number: int) -> Response:
    note = _note_numbered(number)
    with undoable(otherwise="That note was removed already.") as action:
        if note:
            action.news = f"The note “{note.kind.replace('-', ' ')}” of {_when(note)} is removed."
            diary.remove_note(page().store, number)
    return _advise_again()


def _note_numbered(number: int) -> diary.DiaryNote | None:
    with page().reading() as snapshot:
        return next((one for one in snapshot.notes if one.id == number), None)


def _when(note: diary.DiaryNote) -> str:
    return f"{note.time.astimezone(page().timezone):%-d %b, %H:%M}"


def _lower_first(label: str) -> str:
    return label[0].lower() + label[1:]


def _stay_with(zone: str | None) -> None:
    """Has the first page open this zone again, if the note was made there."""
    if zone and urlsplit(request.referrer or "").path == url_for("home.index"):
        session[ACTED_ON] = zone


def _kinds() -> dict[NoteKind, str]:
    return {kind: label for kind, label in _KINDS.items() if not (is_staff() and kind in _NOT_FOR_STAFF)}


def typed_time() -> datetime:
    """The note's time: as typed, or else when the phone first tried to send it."""
    waited = timedelta(seconds=min(max(request.form.get("waited_s", 0, int), 0), _LONGEST_WAIT_S))
    return diary.time_of_note(request.form.get("at"), page().timezone, page().clock.now() - waited)


def typed_amount(unit: str, *, signed: bool = False) -> float | None:
    """The number in the form's field `unit`, or None if that is empty."""
    if not (text := request.form.get(unit, "").strip()):
        return None
    if (amount := parse_decimal(text, signed=signed)) is None:
        raise InputError(f"Write the {unit} as a plain number, such as 20 or 7.5.")
    return amount


@blueprint.post("/snooze")
def snooze() -> Response:
    days, now = request.form.get("days", -1, int), page().clock.now()
    if not 0 <= days <= LONGEST_SNOOZE_DAYS:
        raise InputError(f"Reminders can pause for up to {LONGEST_SNOOZE_DAYS} whole days.")
    zones = ", ".join(diary.snooze(page().store, request.form.get("zone"), now, now + timedelta(days=days)))
    _stay_with(request.form.get("zone"))
    paused = f"Reminders are paused for {zones}. The advice and every other alert go on."
    flash(paused if days else f"Reminders are on again for {zones}.")
    return redirect(url_for("home.index"))


def _advise_again() -> Response:
    page().update()
    return redirect(request.referrer or url_for("diary.index"))
