"""Who may open the page and write through it."""

import hmac
import re
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Flask, abort, current_app, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response
from werkzeug.exceptions import TooManyRequests

from monitor.config.web import is_loopback
from monitor.web.context import Page, asked_by_script
from monitor.web.login.logins import LOGIN_LASTS, Logins
from monitor.web.login.roles import NOT_FOR_STAFF, Role, may, open_to_staff, passwords_of

GUESSES_PER_ADDRESS = 5  # within `GUESS_WINDOW_S`
GUESSES_IN_ALL = 30
GUESS_WINDOW_S = 60
_OWN_PLACE = re.compile(r"/(?!/)[^\\\x00-\x20]*")  # a path on this page, which no browser reads as another site
_HEADERS = {
    # A photo's shape and a chart's margin are styled inline.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, page: Page) -> None:
    """Adds the checks that every request must pass, and the routes that log in and out."""
    machine, settings = socket.gethostname(), page.config.web
    own = (machine, f"{machine.partition('.')[0]}.local", settings.host, *settings.names)
    names = {name.lower() for name in own}

    @app.before_request
    def check_host() -> None:
        """Refuses an unknown host name, since another site could point one of its own at this machine."""
        host = _host_name(request.host)
        if not (is_loopback(host) or (page.config.web.password and (host in names or _is_address(host)))):
            abort(400, "The page does not answer to this name. Use the rig's address, or add the name to `web.names`.")

    app.before_request(_refuse_writes_from_other_sites)
    app.after_request(_add_headers)
    app.extensions["door"] = LoginGate(page, f"{app.config['SESSION_COOKIE_NAME']}-login")
    app.before_request(_check_login)
    app.add_url_rule("/login", "login", _log_in, methods=["GET", "POST"])
    app.add_url_rule("/logout", "logout", _log_out, methods=["POST"])


def _host_name(host_and_port: str) -> str:
    with suppress(ValueError):
        return (urlsplit(f"//{host_and_port}").hostname or "").removesuffix(".")
    return ""


def _is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(host))
    return False


def _refuse_writes_from_other_sites() -> None:
    """Browsers say where every write comes from. A request that does not is a script's, which needs no such guard."""
    if request.method in ("GET", "HEAD"):
        return
    source = request.headers.get("Origin") or request.referrer
    foreign = source is not None and source.split("/")[2:3] != [request.host]
    if foreign or request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        abort(403, "That came from another site, so nothing was changed. Open the rig's page and try again there.")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


class _Guesses:
    """The password attempts of the last minute."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, str | None]] = deque()
        self._lock = threading.Lock()

    def allow(self, address: str | None) -> bool:
        with self._lock:
            while self._recent and time.monotonic() - self._recent[0][0] > GUESS_WINDOW_S:
                self._recent.popleft()
            own = sum(source == address for _, source in self._recent)
            allowed = own < GUESSES_PER_ADDRESS and len(self._recent) < GUESSES_IN_ALL
            if allowed:
                self._recent.append((time.monotonic(), address))
            return allowed


class LoginGate:
    """Lets visitors in by the passwords that hold now."""

    def __init__(self, page: Page, cookie: str) -> None:
        self._page, self._cookie = page, cookie
        self._guesses = _Guesses()
        self._logins: dict[tuple[Role, str], Logins] = {}
        self._settings, self._passwords = page.config.web, passwords_of(page.config.web)

    @property
    def passwords(self) -> dict[Role, str]:
        """By role. They are read again only when the settings change, so that a failing disk locks nobody out."""
        if (settings := self._page.config.web) != self._settings:
            self._passwords, self._settings = passwords_of(settings), settings
        return self._passwords

    def role_of(self, typed: str) -> Role | None:
        if not self._guesses.allow(request.remote_addr):
            raise TooManyRequests("Too many tries. Wait a minute, then try again.", retry_after=GUESS_WINDOW_S)
        known = self.passwords.items()
        return next((role for role, password in known if hmac.compare_digest(typed.encode(), password.encode())), None)

    def visitor(self) -> Role | None:
        token = request.cookies.get(self._cookie, "")
        return next((role for role in self.passwords if self._logins_of(role).holds(token)), None)

    def let_in(self, role: Role, response: Response) -> Response:
        response.set_cookie(self._cookie, self._logins_of(role).begin(), LOGIN_LASTS, httponly=True, samesite="Lax")
        return response

    def let_out(self, response: Response) -> Response:
        if role := self.visitor():
            self._logins_of(role).end(request.cookies[self._cookie])
        response.delete_cookie(self._cookie)
        return response

    def _logins_of(self, role: Role) -> Logins:
        password = self.passwords[role]
        # With the role, or a password that passes from staff to the owner would take their logins along.
        secret = password if role == Role.OWNER else f"{role}:{password}"
        return self._logins.setdefault((role, password), Logins(self._page.store.folder, secret))


def login_gate() -> LoginGate:
    current: LoginGate = current_app.extensions["door"]
    return current


def _check_login() -> ResponseReturnValue | None:
    if request.endpoint in ("login", "static"):
        return None
    if (role := login_gate().visitor()) or not login_gate().passwords:
        g.is_let_in, g.role = True, role
        if request.endpoint and not may(request.endpoint):
            abort(403, NOT_FOR_STAFF)
        return None
    if asked_by_script():
        return {"error": "Your login has ended. Log in, then try again."}, 401, {"X-Log-In": "again"}
    wanted = urlsplit(request.url if request.method == "GET" else request.referrer or "")
    if request.method == "POST" and request.endpoint != "logout":
        flash("Your login had ended, so that was not saved. Log in, then try again.", "error")
    place = f"{wanted.path}?{wanted.query}".rstrip("?")
    return redirect(url_for("login", next=place if place.strip("/") else None))


def _log_in() -> ResponseReturnValue:
    if not login_gate().passwords:
        return redirect(url_for("home.index"))
    if request.method != "POST":
        return render_template("login.html")
    try:
        role = login_gate().role_of(request.form.get("password", ""))
    except TooManyRequests as error:
        return _refuse(str(error.description), 429, {"Retry-After": str(GUESS_WINDOW_S)})
    if role is None:
        return _refuse("That is not the password. If it is lost, `vinepulse password` on the rig sets a new one.", 401)
    place = request.args.get("next", "")
    return login_gate().let_in(role, redirect(place if _OWN_PLACE.fullmatch(place) else url_for("home.index")))


def _refuse(message: str, status: int, headers: dict[str, str] | None = None) -> ResponseReturnValue:
    if asked_by_script():
        return {"error": message}, status, headers or {}
    flash(message, "error")
    return render_template("login.html"), status, headers or {}


@open_to_staff
def _log_out() -> Response:
    return login_gate().let_out(redirect(url_for("login")))
