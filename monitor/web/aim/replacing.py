"""Finds out whether a changed ball or marker is a new one, or the same one with a corrected size."""

from datetime import datetime, timedelta

from flask import request

from monitor.config.cameras import ScaleSettings, ViewSettings
from monitor.errors import InputError
from monitor.web.context import page

NEW, CORRECTED = "new", "corrected"  # the answers, under `reference` in the address


def last_reference(view: ViewSettings) -> ScaleSettings | None:
    """The ball or marker that the camera has, or last had."""
    if view.reference and view.reference.size_mm:
        return view.reference
    with page().reading() as snapshot:
        return snapshot.views(view.name).last_reference


def with_reference_since(view: ViewSettings, since: datetime | None) -> ViewSettings:
    if not (view.reference and view.reference.size_mm):
        return view
    return view.model_copy(update={"reference": view.reference.model_copy(update={"since": since})})


def apply_answer(last: ScaleSettings | None, drawn: ViewSettings) -> tuple[ViewSettings, str]:
    """The marks to save, and what that does to the sizes, in words."""
    new, answer = drawn.reference, request.args.get("reference")
    if not (new and new.size_mm):
        return drawn, ""
    thing = "ball" if new.ball_mm else "marker"
    if not last:
        return drawn, f"The {thing} is looked for in new photos."
    if answer == NEW or bool(new.ball_mm) != bool(last.ball_mm):
        since = _time_put_up()
        effect = f"The new {thing} counts from {since:%-d %b %Y, %H:%M}. Earlier sizes stay as they were."
        return with_reference_since(drawn, since), effect
    if new.size_mm == last.size_mm:
        return drawn, ""
    if answer != CORRECTED:
        raise InputError(f"The {thing} was {last.size_mm:g} mm. Is this a new {thing}, or a corrected size?")
    return drawn, f"Every size that this {thing} has given since the camera last moved is corrected."


def _time_put_up() -> datetime:
    now = page().clock.now().astimezone(page().timezone)
    if not (typed := request.args.get("since")):
        return now.replace(microsecond=0) + timedelta(seconds=1)  # after every photo so far
    try:
        since = datetime.fromisoformat(typed).replace(tzinfo=page().timezone)
    except ValueError:
        raise InputError("Give the date and the time at which it was put up, or leave both empty.") from None
    if not now - timedelta(days=366) < since <= now:
        raise InputError("The time at which it was put up must lie within the past year.")
    return since
