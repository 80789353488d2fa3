"""Where alerts go. An address holds a secret, so it is kept apart and never shown again."""

import re
import secrets
from contextlib import suppress
from urllib.parse import quote, urlencode

from werkzeug import Response

from monitor.config.base import Secret
from monitor.config.secret_files import SECRETS_FOLDER, secrets_folder
from monitor.errors import ConfigError, InputError
from monitor.files.writing import write_in_place
from monitor.publish.delivering import send_test
from monitor.publish.notifications import notifiers, service_name
from monitor.publish.recipients import recipients_of
from monitor.web.context import keeping_what_was_typed, page
from monitor.web.guide import typed
from monitor.web.guide.stepping import blueprint, done, go_to, show
from monitor.web.saving import on_file, saving, version_of

MOST_ADDRESSES = 10
_LETTERS_SHOWN = 3
_TOPIC_FILE = "proposed-topic"
_OWN_SERVERS = ("json", "gotify", "hassio", "signal")  # in other addresses, a token stands in the host's place


@blueprint.get("/alerts")
def alerts() -> str:
    known = {_key_of(secret): _service_of(secret) for secret in on_file().alerts.notify}
    return show("alerts", known=known, topic=_proposed_topic())


@blueprint.post("/alerts")
@keeping_what_was_typed(alerts)
def add_address() -> Response:
    address = typed.alert_address(_address())
    if not all(notifier.usual is not None for notifier in notifiers([Secret(address)])):
        raise InputError("That address is not complete. Check each part of it.")
    with saving("The address is saved. Send a test message to see that it arrives.") as change:
        known = change.config.alerts.notify
        if len(known) >= MOST_ADDRESSES:
            raise InputError(f"The page sets up no more than {MOST_ADDRESSES} addresses.")
        if address not in (secret.reveal() for secret in known):
            change.write({("alerts", "notify", len(known)): change.secret("alerts", address)})
    if typed.text("service") == "ntfy":
        (page().store.folder / SECRETS_FOLDER / _TOPIC_FILE).unlink(missing_ok=True)
    return go_to(".alerts")


def _proposed_topic() -> str:
    """A random ntfy topic. It stays the same until it is saved, since the grower leaves the page to subscribe."""
    topic = f"vinepulse-{secrets.token_hex(6)}"
    with suppress(OSError):
        path = secrets_folder(page().store.folder) / _TOPIC_FILE
        if not (path.exists() and path.stat().st_size):
            write_in_place(path, topic.encode())
        return path.read_text(encoding="utf-8")
    return topic


def _address() -> str:
    """The Apprise URL that the form's fields amount to."""
    match typed.text("service"):
        case "ntfy":
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", typed.text("topic")):
                raise InputError("A topic has up to 64 letters, digits and dashes.")
            return f"ntfys://ntfy.sh/{typed.text('topic')}"
        case "telegram":
            return f"tgram://{quote(typed.text('token'), safe=':')}/{quote(typed.text('chat'), safe='')}"
        case "mail":
            sender = typed.text("sender")
            options = {"user": sender, "from": sender, "to": typed.text("to") or sender}
            options["pass"] = typed.text("password").replace("%", "%25")  # Apprise undoes the escapes twice here
            if "@" not in sender or not typed.text("server"):
                raise InputError("Give the address that the mail is sent from, and its outgoing server.")
            host, _, port = typed.text("server").partition(":")
            options |= {"smtp": host} | ({"mode": "ssl"} if port == "465" else {})
            return f"mailtos://{quote(typed.text('server'), safe=':')}?{urlencode(options, quote_via=quote)}"
    return typed.text("address")


@blueprint.post("/alerts/remove")
def remove_address() -> Response:
    with saving() as change:
        keys = list(map(_key_of, change.config.alerts.notify))
        if typed.text("key") not in keys:
            raise InputError("This list is out of date, so nothing was removed. Load the page again.")
        place = keys.index(typed.text("key"))
        change.news = f"Alerts no longer go to {_service_of(change.config.alerts.notify[place])}."
        change.write({("alerts", "notify", place): None})
    return go_to(".alerts")


@blueprint.post("/alerts/weekly")
def set_weekly() -> Response:
    is_on = typed.text("weekly") == "on"
    with saving(f"The weekly message is {'on' if is_on else 'off'}.") as change:
        change.write({("alerts", "weekly"): None if is_on else False})
    return go_to(".alerts")


@blueprint.post("/alerts/test")
def test() -> Response:
    if not (config := on_file()).alerts.notify:
        raise InputError("Add an address first.")
    if failures := send_test(config, page().clock.now()):
        raise InputError("\n".join(failures))
    return done("A test message was sent to each address. Check that it has arrived.", ".alerts")


def _key_of(secret: Secret) -> str:
    """Names an address in a form. It is salted, or a short password could be guessed from it."""
    return version_of([page().salt, secret.get_secret_value()])


def _service_of(secret: Secret) -> str:
    """Describes an address: enough to tell it from the others, and too little to use it."""
    with suppress(ConfigError):
        service, address = next(notifiers([secret])).usual, secret.reveal()
        if service is None:
            return "Unknown service"
        name = service_name(service)
        if address.startswith(_OWN_SERVERS):
            name += f" at {service.host}" + (f":{service.port}" if service.port else "")
        (recipient, *_), path = recipients_of(service), address.partition("?")[0].rstrip("/")
        if "@" in recipient.target:
            return f"{name} to {recipient.target}"
        return f"{name}, ending in …{path[-_LETTERS_SHOWN:]}" if path.count("/") > 2 else name
    return "An address whose secret is missing"
