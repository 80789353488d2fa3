"""Puts the rig's page together."""

import gzip
import json
import secrets
from contextlib import suppress
from functools import cache, partial
from typing import Any

from flask import Flask, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from monitor.errors import InputError, VinepulseError
from monitor.record.seasons import is_bud_season
from monitor.store.archive import digest
from monitor.web import guide, undo
from monitor.web.aim import pages as aim
from monitor.web.buds import photos as bud_photos
from monitor.web.buds import training, vines
from monitor.web.context import TOO_LARGE, Page, asked_by_script
from monitor.web.data import downloads, logger_files
from monitor.web.diary import first_season, notes
from monitor.web.following import follow_config_file
from monitor.web.fruit import pages as fruit
from monitor.web.login.guards import guard
from monitor.web.login.roles import may
from monitor.web.saving import version_of
from monitor.web.templating import set_up_templates
from monitor.web.today import home, photos, watering

MAX_FORM_BYTES = 1_000_000
_PAGES = (
    home,
    photos,
    watering,
    fruit,
    notes,
    first_season,
    vines,
    bud_photos,
    training,
    downloads,
    logger_files,
    guide,
    aim,
    undo,
)
# The tab that a blueprint's pages lie under, where that has another name.
_TABS = {
    "watering": "home",
    "first_season": "diary",
    "bud_photos": "winter",
    "bud_training": "winter",
    "guide": "setup",
    "logger_files": "downloads",
}
_EXPLANATIONS = {
    404: "There is nothing at this address. Go back to the first page.",
    413: TOO_LARGE,
    500: "The page failed; please report this, with the rig's log. Photos are still taken.",
}


def create_app(page: Page) -> Flask:
    app = Flask(__name__)
    app.extensions["page"] = page
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        SESSION_COOKIE_NAME=f"vinepulse-{digest(bytes(page.store.folder))[:8]}",  # ports share their cookies
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        MAX_CONTENT_LENGTH=MAX_FORM_BYTES,
    )
    set_up_templates(app.jinja_env, page.timezone, url_for)
    follow_config_file(page)

    @app.before_request
    def follow_changes() -> None:
        if request.endpoint != "static":
            follow_config_file(page)
            if app.jinja_env.globals["timezone"] != page.timezone:
                set_up_templates(app.jinja_env, page.timezone, url_for)

    guard(app, page)
    app.after_request(_adapt_response)
    app.before_request(page.follow_restore)
    for module in _PAGES:
        app.register_blueprint(module.blueprint)
    app.add_template_global(may)
    app.add_template_global(guide.steps)
    app.add_template_global(version_of)
    app.register_error_handler(HTTPException, _explain_refusal)
    app.register_error_handler(VinepulseError, _explain_failure)
    app.register_error_handler(OverflowError, lambda _: _explain(_EXPLANATIONS[404], 404))  # an id beyond SQLite's

    @app.context_processor
    def common() -> dict[str, Any]:
        return {
            "site": page.config.site.name,
            "now": page.clock.now(),
            "demo": page.is_demo,
            "config_file": page.file,
            "tab": _TABS.get(request.blueprint or "", request.blueprint),
            "pending": cache(page.pending_notice),
            "in_winter": cache(partial(_in_winter, page)),
        }

    return app


def _in_winter(page: Page) -> bool:
    with suppress(VinepulseError), page.reading() as snapshot:  # a page must be able to say that the store is damaged
        return is_bud_season(snapshot, page.clock.now())
    return False


def _adapt_response(response: Response) -> Response:
    """Gives a script a redirect as JSON, so that it can stay after a refusal, and compresses HTML for weak Wi-Fi."""
    if response.location and request.method == "POST" and asked_by_script():
        response.set_data(json.dumps({"next": response.headers.pop("Location")}))
        response.status_code, response.mimetype = 200, "application/json"
    elif response.mimetype == "text/html" and request.accept_encodings["gzip"]:
        response.set_data(gzip.compress(response.get_data(), compresslevel=3))
        response.headers["Content-Encoding"] = "gzip"
    return response


def _explain_refusal(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    return _explain(_EXPLANATIONS.get(status) or str(error.description), status)


def _explain_failure(error: VinepulseError) -> ResponseReturnValue:
    if request.method == "POST" and not asked_by_script():
        flash(str(error)[:1000], "error")  # it travels in a cookie
        return redirect(request.referrer or url_for("home.index"))
    return _explain(str(error), 400 if asked_by_script() or isinstance(error, InputError) else 503)


def _explain(message: str, status: int) -> ResponseReturnValue:
    return {"error": message} if asked_by_script() else render_template("error.html", message=message), status
