"""Who may open the page and write through it."""

import hmac
import re
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from flask import Flask, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from monitor.config.web import SHORTEST_PASSWORD, WebSettings, is_loopback
from monitor.errors import ConfigError
from monitor.web.logins import LOGIN_LASTS, Logins
from monitor.web.roles import NOT_FOR_STAFF, Role, may, open_to_staff
from monitor.web.site import asked_by_script

GUESSES_PER_ADDRESS = 5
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


def guard(app: Flask, settings: WebSettings, data_folder: Path) -> None:
    machine = socket.gethostname()
    own = (machine, f"{machine.partition('.')[0]}.local", settings.host, *settings.names)
    names = {name.lower() for name in own}

    @app.before_request
    def check_host() -> None:
        """Another site can point a name of its own at this machine, and so pass for the page."""
        host = _host_name(request.host)
        if not (is_loopback(host) or (settings.password and (host in names or _is_address(host)))):
            abort(400, "The page does not answer to this name. Use the rig's address, or add the name to `web.names`.")

    app.before_request(_refuse_writes_from_other_sites)
    app.after_request(_add_headers)
    if settings.password is not None:
        _require_password(app, passwords_of(settings), data_folder)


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


def passwords_of(settings: WebSettings) -> dict[Role, str]:
    passwords = {}
    for role, key in ((Role.OWNER, "password"), (Role.STAFF, "staff_password")):
        if (secret := getattr(settings, key)) is not None:
            passwords[role] = secret.reveal()
            if len(passwords[role]) < SHORTEST_PASSWORD:
                raise ConfigError(f"`web.{key}` is too short. Use {SHORTEST_PASSWORD} characters or more.")
    if len(set(passwords.values())) < len(passwords):
        raise ConfigError("`web.staff_password` is the same as `web.password`. Give staff one of their own.")
    return passwords


def _require_password(app: Flask, passwords: dict[Role, str], data_folder: Path) -> None:
    guesses, logins = _Guesses(), {role: Logins(data_folder, password) for role, password in passwords.items()}
    cookie = f"{app.config['SESSION_COOKIE_NAME']}-login"

    @app.before_request
    def check_login() -> ResponseReturnValue | None:
        if request.endpoint in ("login", "static"):
            return None
        if role := next((role for role in logins if logins[role].holds(request.cookies.get(cookie, ""))), None):
            g.role = role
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

    def refuse(message: str, status: int, headers: dict[str, str]) -> ResponseReturnValue:
        if asked_by_script():
            return {"error": message}, status, headers
        flash(message, "error")
        return render_template("login.html"), status, headers

    @app.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        if request.method != "POST":
            return render_template("login.html")
        if not guesses.allow(request.remote_addr):
            return refuse("Too many tries. Wait a minute, then try again.", 429, {"Retry-After": str(GUESS_WINDOW_S)})
        typed = request.form.get("password", "").encode()
        role = next((role for role in passwords if hmac.compare_digest(typed, passwords[role].encode())), None)
        if role is None:
            return refuse("That is not the password. It was chosen when the rig was installed.", 401, {})
        place = request.args.get("next", "")
        welcome = redirect(place if _OWN_PLACE.fullmatch(place) else url_for("home.index"))
        welcome.set_cookie(cookie, logins[role].begin(), LOGIN_LASTS, httponly=True, samesite="Lax")
        return welcome

    @app.post("/logout")
    @open_to_staff
    def logout() -> Response:
        logins[g.role].end(request.cookies[cookie])
        (farewell := redirect(url_for("login"))).delete_cookie(cookie)
        return farewell
