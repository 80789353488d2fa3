"""Puts passwords into URLs, so that they work as they were typed."""

import re
from urllib.parse import quote

_SCHEME = r"\s*[a-zA-Z][\w+.-]*://"
_HOST = r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?"
_QUERY = r"(?:\?[\w:+-]+=.*)?"
# What can follow a password, for the kinds of URL whose shape is known. An `@` there is in a setting or a recipient.
_AFTER_PASSWORD = {
    "(?:rtsp|http)s?": rf"{_HOST}(?:/[^?@]*(?:&\w+=[^?]*)?)?(?:\?[^@]*|{_QUERY})",
    "mailtos?": rf"{_HOST}(?:/[^/?#@]*(?:@[\w.-]+\.[^\W\d]+>?)?)*{_QUERY}",
}


def escaped_for_place(value: str, before: str, after: str) -> str:
    """`value` as it must be written between `before` and `after`: escaped in a URL's log-in or query, else as it is."""
    if re.fullmatch(rf"{_SCHEME}[^/?#]*", before) and (rest := re.match(r"[^/?#]*@", after)):
        holds_the_user_too = ":" not in before.partition("://")[2] + rest[0]
        return ":".join(quote(part, safe="") for part in value.split(":", int(holds_the_user_too)))
    if re.fullmatch(r"mailtos?://.*[?&]pass=", before):  # Apprise undoes the escapes twice here
        value = value.replace("%", "%25")
    return quote(value, safe="") if re.fullmatch(rf"{_SCHEME}[^?]*\?(.*&)?[^&=]+=[^&]*", before) else value


def with_password_escaped(url: str) -> str:
    """Escapes a password that was typed straight into a camera's or mail server's URL. An escape like `%40` stays."""
    for scheme, rest in _AFTER_PASSWORD.items():
        if parts := re.fullmatch(rf"({scheme}://)(?!{rest}$)([^:/?#]*:)(.*?)(@{rest})", url, re.IGNORECASE):
            password = quote(re.sub(r"%(?![0-9a-fA-F]{2})", "%25", parts[3]), safe="%")
            return parts[1] + parts[2].replace("@", "%40") + password + parts[4]
    return url
