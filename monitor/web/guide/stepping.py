"""What the steps of the set-up share."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from flask import Blueprint, current_app, flash, redirect, render_template, request, url_for
from werkzeug import Response

from monitor.errors import InputError
from monitor.record.health.checks import LAMP
from monitor.record.health.problems import CAMERA, camera_problems, open_problems, undelivered_alerts
from monitor.record.water.checks import AIR_SENSOR, SOIL_PROBE
from monitor.web.aim.samples import is_well_aimed
from monitor.web.context import page
from monitor.web.login.roles import Route
from monitor.web.saving import on_file

blueprint = Blueprint("guide", __name__, url_prefix="/setup")


class SetupStep(NamedTuple):
    label: str
    endpoint: str
    done: bool
    works: bool = True  # as far as the rig knows. A tick needs both


def steps() -> Iterator[SetupStep]:
    """The steps, in order. Those that change devices are offered only by a running rig."""
    config = page().config
    with page().reading() as snapshot:
        troubles = {one.kind for one in open_problems(snapshot)}
        troubles |= {one.kind for one in camera_problems(snapshot, page().clock.now())}
        marked = [camera for camera in config.cameras if camera.bunches or camera.reference]
        aim = SetupStep("Aim", "setup.index", bool(marked), all(is_well_aimed(snapshot, camera) for camera in marked))
        alerts_arrive = not undelivered_alerts(snapshot)
    zones = SetupStep("Zones", "guide.zones", bool(config.zones))
    if page().daemon:
        yield SetupStep("Site", "guide.site", config.site.timezone is not None)
        yield SetupStep("Cameras", "guide.cameras", bool(config.live_cameras), CAMERA not in troubles)
        yield SetupStep("Lamp", "guide.lamps", bool(config.lamps), not (relay_problems() or LAMP in troubles))
        yield from (aim, zones)
        yield SetupStep(
            "Alerts", "guide.alerts", bool(config.alerts.notify), alerts_arrive
        )  # a broker may be for sensors
        sensors = (config.mqtt and config.mqtt.climate, *(zone.climate or zone.soil for zone in config.zones))
        yield SetupStep("Sensors", "guide.sensors", any(sensors), troubles.isdisjoint((AIR_SENSOR, SOIL_PROBE)))
    else:
        yield from (aim, zones)
    yield SetupStep("Passwords", "guide.passwords", config.web.password is not None)


def relay_problems() -> list[str]:
    stations = daemon.stations if (daemon := page().daemon) else ()
    return [relay.problem for station in stations for relay in station.relays if relay.problem]


def first_step() -> str | None:
    """The address of the set-up, while a running rig has no camera."""
    if page().daemon and not page().config.live_cameras:
        return url_for("guide.cameras" if page().config.site.timezone else "guide.site")
    return None


def without_daemon(view: Route) -> Route:
    """Marks a route that touches no device, and so works under `serve` too."""
    vars(view)["without_daemon"] = True
    return view


@blueprint.before_request
def _needs_the_daemon() -> None:
    if not (page().daemon or getattr(current_app.view_functions[str(request.endpoint)], "without_daemon", False)):
        raise InputError("This page only shows stored data. A rig is set up on the page of `vinepulse run`.")


def show(step: str, **values: Any) -> str:
    typed = request.form
    return render_template(f"guide/{step}.html", step=f"guide.{step}", config=on_file(), typed=typed, **values)


def go_to(endpoint: str, **query: Any) -> Response:
    return redirect(url_for(endpoint, **query))


def done(news: str, endpoint: str, **query: Any) -> Response:
    """Shows `news` after a step that saves nothing. `saving` gives its own, with an Undo."""
    flash(news)
    return go_to(endpoint, **query)
