"""Reads what is typed into the set-up. Whoever types it must gain neither the rig's files nor a program to run."""

import re
import unicodedata

from flask import request

from monitor.config.base import LONGEST_NAME
from monitor.config.urls import with_password_escaped
from monitor.errors import InputError
from monitor.web.typed_numbers import parse_decimal

_LONGEST_ADDRESS = 2000
# Apprise has services that talk to the machine itself, and options that read a file and send it. These do neither.
_SERVICES = re.compile("ntfys?|mailtos?|tgram|pover|gotifys?|discord|signals?|hassios?|jsons?")
_OPTIONS = ("auth", "from", "mode", "name", "pass", "port", "priority", "smtp", "to", "token", "user")

_NUMBER = r"(\d{1,3}(?:[.,]\d+)?)"
# A sign and degrees, and perhaps minutes and seconds.
_ANGLE = rf"([+-]?){_NUMBER}(?:\s*°(?:\s*{_NUMBER}\s*['\u2032](?:\s*{_NUMBER}\s*[\"\u2032']+)?)?)?"
_SEPARATOR = r"(?:\s*[;,]\s+|\s*;|\s+|,(?=-|\d+\.))"  # a bare comma only where it cannot be a decimal mark
_POSITION = re.compile(rf"\(?{_ANGLE}\s*([NS]?){_SEPARATOR}{_ANGLE}\s*([EW]?)\)?")


def text(field: str) -> str:
    return request.form.get(field, "").strip()


def name(field: str, what: str) -> str:
    if not (0 < len(typed := text(field)) <= LONGEST_NAME and typed.isprintable()):
        raise InputError(f"Give {what} of up to {LONGEST_NAME} letters, on one line.")
    return typed


def whole_number(field: str, what: str, most: int) -> int:
    if not (re.fullmatch("[0-9]{1,9}", text(field)) and int(text(field)) <= most):
        raise InputError(f"Give {what} as a whole number from 0 to {most}.")
    return int(text(field))


def number(field: str, what: str, most: float) -> float:
    if (value := parse_decimal(text(field))) is None or not 0 < value <= most:
        raise InputError(f"Give {what} as a number above 0 and up to {most:g}.")
    return value


def position(typed: str) -> tuple[float, float]:
    """Latitude and longitude, as a map gives them: `44.84, -0.58`, `44,84; -0,58` or `44°50'24"N 0°34'48"W`."""
    plain = unicodedata.normalize("NFKC", typed[:100]).replace("\N{MINUS SIGN}", "-").upper()
    if found := _POSITION.fullmatch(plain):
        latitude, longitude = _degrees(*found.groups("")[:5]), _degrees(*found.groups("")[5:])
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return round(latitude, 5), round(longitude, 5)
    raise InputError("Give the position as a map shows it, latitude first, such as 44.84, -0.58.")


def _degrees(sign: str, degrees: str, minutes: str, seconds: str, side: str) -> float:
    parts = (float((part or "0").replace(",", ".")) for part in (degrees, minutes, seconds))
    angle = sum(part / 60**place for place, part in enumerate(parts))
    return -angle if sign == "-" or side in ("S", "W") else angle


def stream_address(typed: str) -> str:
    """Allows only RTSP, since the library that opens the address would also open files, and lists of files."""
    address = _one_address(typed)
    if address.partition("://")[0] not in ("rtsp", "rtsps"):
        raise InputError(
            "A stream's address begins with rtsp://, such as rtsp://admin:password@192.168.1.20/stream1. "
            "For one that begins with http://, choose the snapshot address."
        )
    return address


def snapshot_address(typed: str) -> str:
    address = _one_address(typed)
    if address.partition("://")[0] not in ("http", "https"):
        raise InputError("A snapshot address begins with http://, such as http://admin:password@192.168.1.20/snap.jpg.")
    return address


def alert_address(typed: str) -> str:
    address = _one_address(typed)
    if not _SERVICES.fullmatch(address.partition("://")[0]):
        raise InputError(
            "The page takes addresses for ntfy, mail, Telegram, Pushover, Gotify, Discord, Signal, Home Assistant and "
            "JSON webhooks. Other services go into the configuration file on the rig."
        )
    if any(option.partition("=")[0] not in _OPTIONS for option in re.split("[?&;]", address)[1:]):
        raise InputError(f"After the ? in an address, the page takes only these options: {', '.join(_OPTIONS)}.")
    return address


def _one_address(typed: str) -> str:
    if "${" in typed:
        raise InputError("Type the address in full. The page does not fill in ${...}; in a password, write $ as %24.")
    address = with_password_escaped(typed) if len(typed) <= _LONGEST_ADDRESS else ""
    if not (re.fullmatch(r"[a-z]+://\S+", address) and address.isprintable() and address.count("://") == 1):
        raise InputError("That is not one whole address. It begins with a word and ://, and has no spaces.")
    return address
