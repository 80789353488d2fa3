"""The one Undo, which any route can offer."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, abort, flash, redirect, request, url_for
from werkzeug import Response

from monitor.record import undoing
from monitor.web.roles import NOT_FOR_STAFF, is_staff, open_to_staff
from monitor.web.site import page

blueprint = Blueprint("undo", __name__)


@contextmanager
def undoable(news: str = "") -> Iterator[undoing.Action]:
    """Shows `news` on the next page, with a button that takes back what the block has changed.

    That covers the rows of `journal.UNDOABLE_TABLES`, and each file that was named to `journal.keep_file`.
    Where the news depends on the outcome, set it inside the block. Update the record after the block.
    """
    with undoing.recorded(page().store, page().clock.now(), by_staff=is_staff()) as action:
        action.news = news
        yield action
    flash(action.news, url_for("undo.undo", token=action.token) if action.can_be_undone else "message")


@blueprint.post("/undo/<token>")
@open_to_staff
def undo(token: str) -> Response:
    rig = page()
    action = undoing.find_action(rig.store, token)
    if is_staff() and not action.by_staff:
        abort(403, NOT_FOR_STAFF)
    flash(f"Undone: “{action.news}”" if undoing.undo(rig.store, token) else "That was undone already.")
    rig.update(count_buds=True)
    return redirect(request.referrer or url_for("home.index"))
