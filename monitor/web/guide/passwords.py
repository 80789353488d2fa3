"""The page's own password, the staff's, and whether phones can reach the page."""

from flask import flash, request
from werkzeug import Response

from monitor.config.editing import Edits
from monitor.config.web import EVERY_ADDRESS, require_usable_password
from monitor.errors import InputError
from monitor.web.context import keeping_what_was_typed, page
from monitor.web.guide.stepping import blueprint, go_to, show, without_daemon
from monitor.web.login.guards import login_gate
from monitor.web.login.roles import Role, passwords_of
from monitor.web.saving import saving_for_good


@blueprint.get("/passwords")
@without_daemon
def passwords() -> str:
    return show("passwords")


@blueprint.post("/passwords")
@without_daemon
@keeping_what_was_typed(passwords)
def save_password() -> Response:
    if page().config.web.password and login_gate().role_of(request.form.get("present", "")) != Role.OWNER:
        raise InputError("That is not the present password, so nothing was changed.")
    password = _new_password(unlike=Role.STAFF)
    with saving_for_good() as change:
        edits: Edits = {("web", "password"): change.secret("page", password)}
        if "phones" in request.form and not change.config.web.is_open_to_others:
            edits["web", "host"] = EVERY_ADDRESS
        change.write(edits)
    flash("The password is saved. Every other device must log in with it.")
    return login_gate().let_in(Role.OWNER, go_to(".passwords"))


@blueprint.post("/passwords/staff")
@without_daemon
@keeping_what_was_typed(passwords)
def save_staff_password() -> Response:
    if not page().config.web.password:
        raise InputError("Set your own password first.")
    password = None if "remove" in request.form else _new_password(unlike=Role.OWNER)
    with saving_for_good() as change:
        change.write({("web", "staff_password"): password and change.secret("staff", password)})
    flash("The staff password is saved." if password else "There is no staff password now, and staff are logged out.")
    return go_to(".passwords")


def _new_password(unlike: Role) -> str:
    password = request.form.get("password", "")
    require_usable_password(password)
    if password != request.form.get("again"):
        raise InputError("The new password and its repeat differ. Type both again.")
    if password == passwords_of(page().config.web).get(unlike):
        raise InputError("Your password and the staff's must differ.")
    return password
