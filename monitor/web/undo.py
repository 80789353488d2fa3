"""The Undo button, which any route can offer, and the list of what can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from werkzeug import Response

from monitor.record import undoing
from monitor.web.context import page
from monitor.web.following import follow_config_file
from monitor.web.login.roles import NOT_FOR_STAFF, is_staff, open_to_staff

blueprint = Blueprint("undo", __name__)


@contextmanager
def undoable(news: str = "", otherwise: str = "") -> Iterator[undoing.Action]:
    """Shows `news` on the next page, with a button that takes back what the block has changed.

    That covers the rows of `journal.UNDOABLE_TABLES`, and each file that was named to `journal.keep_file`.
    If the block changes nothing, `otherwise` is shown, where it is given.
    Where the news depends on the outcome, set it inside the block. Update the record after the block.
    """
    with undoing.recorded(page().store, page().clock.now(), by_staff=is_staff()) as action:
        action.news = news
        yield action
    if action.can_be_undone:
        flash(action.news, url_for("undo.undo", token=action.token))
    else:
        flash(action.news if action.has_changed_something else otherwise or action.news)


@blueprint.get("/undo")
@open_to_staff
def index() -> str:
    actions = undoing.recent_actions(page().store, page().clock.now())
    own = [action for action in actions if action.by_staff or not is_staff()]
    return render_template("undo.html", actions=own, days=undoing.UNDO_LASTS.days)


@blueprint.post("/undo/<token>")
@open_to_staff
def undo(token: str) -> Response:
    rig = page()
    action = undoing.find_action(rig.store, token)
    if is_staff() and not action.by_staff:
        abort(403, NOT_FOR_STAFF)
    with rig.file.lock:
        flash(f"Undone: “{action.news}”" if undoing.undo(rig.store, token) else "That was undone already.")
    follow_config_file(rig)
    rig.update(count_buds=True)
    return redirect(request.referrer or url_for("home.index"))
