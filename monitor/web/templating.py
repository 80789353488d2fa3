"""How times and numbers are written, on the page and in the reports that stand alone."""

import base64
import re
from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import jinja2
from markupsafe import Markup, escape

from monitor.charts.svg import draw, sparkline
from monitor.clock import span_in_words
from monitor.files.writing import write_durably
from monitor.measure.overlay import DOUBTFUL_RGB, TRUSTED_RGB
from monitor.publish.chart import COLOURS
from monitor.record.diary import words_of, words_of_shots
from monitor.web.login.roles import may

STATIC = Path(__file__).with_name("static")
_COLOURS = COLOURS | {"trusted": f"rgb{TRUSTED_RGB}", "doubtful": f"rgb{DOUBTFUL_RGB}"}
# For the words of the tables that a grower would have to look up.
_PLAIN_WORDS = {
    "blown": "too bright",
    "dark": "too dark",
    "blocked": "the view is blocked",
    "repeated": "the same picture as before",
    "stray": "apart from the bunch",
    "jumped": "its size jumped",
    "outlier": "unlike its other sizes",
    "reference": "the ball",
    "irregular": "not smooth",
    "cleared": "over",
    "blind": "berries not seen",
}


def set_up_templates(
    templates: jinja2.Environment, timezone: ZoneInfo, address_of: Callable[..., str] | None = None
) -> None:
    """Adds the filters and globals. `address_of` is `url_for` on the page, and None in a report."""

    def day(moment: date) -> str:
        return f"{moment.astimezone(timezone) if isinstance(moment, datetime) else moment:%-d %b %Y}"

    filters: dict[str, Callable[..., str]] = {
        "day": day,
        "when": lambda moment: f"{day(moment)}, {moment.astimezone(timezone):%H:%M}",
        "ago": ago,
        "words": words_of,
        "plainly": lambda word: _PLAIN_WORDS.get(word) or str(word or "").replace("-", " "),
        "words_of_shots": words_of_shots,
        "pct": lambda value: "" if value is None else f"{value:z.2f}",
        "prose": partial(_prose, address_of),
        "data_uri": data_uri,
    }
    templates.filters.update(filters)
    templates.globals.update(timezone=timezone, colours=_COLOURS, draw=draw, sparkline=sparkline)
    templates.undefined = jinja2.StrictUndefined


def data_uri(picture: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


def ago(moment: datetime, now: datetime) -> str:
    minutes = (now - moment).total_seconds() / 60
    if minutes < -5:
        return "ahead of the rig's clock"
    return f"{span_in_words(now - moment)} ago" if minutes >= 2 else "just now"


def _prose(address_of: Callable[..., str] | None, message: str) -> Markup:
    """Turns a message's `code spans` into HTML. A command that the page can stand in for becomes a link."""

    def link(words: str, endpoint: str, **query: Any) -> str:
        if address_of and may(endpoint):
            return f'<a href="{escape(address_of(endpoint, **query))}">{words}</a>'
        return words

    def as_html(span: re.Match[str]) -> str:
        match span[1].split():
            case ["vinepulse", "note", kind]:
                return link(f"the diary note “{kind.replace('-', ' ')}”", "diary.index", kind=kind)
            case ["vinepulse", "doctor"]:
                return link("a test shot", "setup.index")
        return f"<code>{span[1]}</code>"

    text = str(escape(message.replace(" %", "\N{NO-BREAK SPACE}%")))
    return Markup(re.sub("`([^`]+)`", as_html, text))


def standalone(template: str, timezone: ZoneInfo, **values: Any) -> bytes:
    """One HTML file that needs no other, from a template that extends report/standalone.html."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("monitor.web"), autoescape=True)
    set_up_templates(templates, timezone)
    templates.globals["inline"] = lambda name: Markup((STATIC / name).read_text(encoding="utf-8"))
    return re.sub(r"\n\s+", "\n", templates.get_template(template).render(values)).encode()


def write_standalone(destination: Path, template: str, timezone: ZoneInfo, **values: Any) -> None:
    write_durably(destination, standalone(template, timezone, **values))
