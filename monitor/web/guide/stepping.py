"""What the steps of the set-up share."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from flask import Blueprint, flash, redirect, render_template, request, url_for
from werkzeug import Response

from monitor.errors import InputError
from monitor.web.saving import CHANGED_ELSEWHERE, on_file, version_of
from monitor.web.site import page

blueprint = Blueprint("guide", __name__, url_prefix="/setup")


class Step(NamedTuple):
    label: str
    endpoint: str
    done: bool


def steps() -> Iterator[Step]:
    """Only the page of a running rig can change its devices."""
    if page().daemon:
        config = page().config
        yield Step("Site", "guide.site", config.site.timezone is not None)
        yield Step("Cameras", "guide.cameras", bool(config.live_cameras))
        yield Step("Lamp", "guide.lamps", bool(config.lamps))
        yield Step("Aim", "setup.index", any(camera.bunches or camera.reference for camera in config.cameras))
        yield Step("Zones", "guide.zones", bool(config.zones))
        yield Step("Alerts", "guide.alerts", bool(config.alerts.notify))  # a broker may be only for sensors
        sensors = (config.mqtt and config.mqtt.climate, *(zone.climate or zone.soil for zone in config.zones))
        yield Step("Sensors", "guide.sensors", any(sensors))


def first_step() -> str | None:
    """The address of the set-up, while a running rig has no camera."""
    if page().daemon and not page().config.live_cameras:
        return url_for("guide.cameras" if page().config.site.timezone else "guide.site")
    return None


@blueprint.before_request
def _needs_the_daemon() -> None:
    if not page().daemon:
        raise InputError("This page only shows stored data. A rig is set up on the page of `vinepulse run`.")


def show(step: str, **values: Any) -> str:
    typed = request.form
    return render_template(f"guide/{step}.html", step=f"guide.{step}", config=on_file(), typed=typed, **values)


def done(news: str, endpoint: str, **query: Any) -> Response:
    flash(news)
    return redirect(url_for(endpoint, **query))


def require_unchanged(settings: object) -> None:
    if request.form.get("version") != version_of(settings):
        raise InputError(f"{CHANGED_ELSEWHERE} Load the page again to see how it stands.")
