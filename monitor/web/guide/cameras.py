"""Adding and removing cameras, and their lamps."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from flask import flash, request
from werkzeug import Response

from monitor.capture.finding import find_cameras
from monitor.config.base import Secret
from monitor.config.cameras import FolderSettings
from monitor.config.editing import Edits
from monitor.config.rezoning import rezoned
from monitor.config.settings import Config
from monitor.errors import InputError
from monitor.record.redrawing import with_last_marks
from monitor.store.archive import folder_name
from monitor.store.camera_memory import CameraMemory
from monitor.web.context import keeping_what_was_typed, page
from monitor.web.guide import typed
from monitor.web.guide.stepping import blueprint, go_to, relay_problems, show
from monitor.web.saving import on_file, saving

INCOMING_FOLDER = "incoming"  # in the data folder. The page can have no other folder watched
MOST_CAMERAS = 32


@blueprint.get("/cameras")
def cameras() -> str:
    known = on_file().cameras
    free = [found for found in find_cameras() if not any(_has(camera, found.settings) for camera in known)]
    return show("cameras", found=free, incoming=page().store.folder / INCOMING_FOLDER)


@blueprint.post("/cameras")
@keeping_what_was_typed(cameras)
def add_camera() -> Response:
    name, keys = typed.name("name", "the camera a name"), _camera_keys()
    with page().reading() as snapshot:
        last = with_last_marks(snapshot, name)
    with saving() as change:
        taken = set(last.bunch_names) & set(change.config.bunch_names)  # by another camera, since it was removed
        last = last.model_copy(update={"bunches": tuple(one for one in last.bunches if one.name not in taken)})
        marks = last.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
        known = change.config.cameras
        if twin := next((camera for camera in known if _has(camera, keys)), None):
            if twin.name != name:
                raise InputError(f"That camera is set up already, as {twin.name}.")
        elif name in (*change.config.bunch_names, *(camera.name for camera in known)):
            raise InputError(f"There is a camera or a bunch named {name} already. Choose another name.")
        elif len(known) >= MOST_CAMERAS:
            raise InputError(f"The page sets up no more than {MOST_CAMERAS} cameras.")
        else:
            if "url" in keys:
                keys["url"] = change.secret("stream", keys["url"])
            change.write({("cameras", len(known)): {"name": name} | keys | marks})
            change.news = f"The camera {name} is added{', with the marks that it had' if marks else ''}."
    return go_to(".cameras")


@blueprint.post("/cameras/address")
@keeping_what_was_typed(cameras)
def change_address() -> Response:
    """Gives a network camera a new address. It keeps its name, marks and series.

    Its password was typed again, so a new certificate is trusted.
    """
    name, url = typed.text("camera"), typed.text("address")
    with saving(f"The address of {name} is saved. A test shot under Aim shows whether it works.") as change:
        camera = change.config.view_of(name)
        if (driver := getattr(camera, "driver", None)) not in ("rtsp", "snapshot"):
            raise InputError(f"The rig has no network camera named {name} now. Load the page again.")
        url = typed.stream_address(url) if driver == "rtsp" else typed.snapshot_address(url)
        place = [one.name for one in change.config.cameras].index(name)
        change.write({("cameras", place, "url"): change.secret("stream", url)})
    CameraMemory(page().store.folder).path_of(name).unlink(missing_ok=True)
    return go_to(".cameras")


def _camera_keys() -> dict[str, str]:
    """The new camera's settings. The request cannot name a device that was not found, nor any folder."""
    source = typed.text("source")
    if source == "stream":
        return {"driver": "rtsp", "url": typed.stream_address(typed.text("url"))}
    if source == "snapshot":
        return {"driver": "snapshot", "url": typed.snapshot_address(typed.text("snapshot_url"))}
    if source == "folder":
        folder = page().store.folder.absolute() / INCOMING_FOLDER / folder_name(typed.text("name"))
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder} cannot be made ({error.strerror}).") from error
        return {"driver": "folder", "path": str(folder)}
    if found := next((one for one in find_cameras() if one.label == source), None):
        return dict(found.settings)
    raise InputError("Choose where the photos come from. If the camera was in the list, check its cable and power.")


def _has(device: object, keys: Mapping[str, object]) -> bool:
    """Whether a camera or lamp has all these settings."""
    if getattr(device, "driver", None) != keys["driver"]:
        return False
    own = (getattr(device, key) for key in keys)
    return [str(one.reveal() if isinstance(one, Secret) else one) for one in own] == list(map(str, keys.values()))


@blueprint.post("/cameras/remove")
def remove_camera() -> Response:
    news = f"The camera {typed.text('name')} is removed. Its photos, numbers, notes and marks are kept under its name."
    with saving(news) as change:
        config = change.config
        for place, camera in enumerate(config.cameras):
            if camera.name == typed.text("name"):
                zones = rezoned(config.zones, dict.fromkeys(camera.bunch_names, ()))
                edits: Edits = {("zones", at, "bunches"): list(zone.bunches) for at, zone in enumerate(zones)}
                change.write(edits | _without_idle_lamps(config, {camera.name: None}) | {("cameras", place): None})
    return go_to(".cameras")


@blueprint.get("/lamps")
def lamps() -> str:
    return show("lamps", problems=relay_problems())


@blueprint.post("/lamps")
@keeping_what_was_typed(lamps)
def add_lamp() -> Response:
    keys = _lamp_keys()
    with saving("The lamp is saved.") as change:
        config, edits = change.config, Edits()
        lit = [camera for camera in config.live_cameras if camera.name in request.form.getlist("cameras")]
        if not lit:
            raise InputError("Tick the cameras whose bunches this lamp lights.")
        if keys["driver"] != "timer" and any(isinstance(camera, FolderSettings) for camera in lit):
            raise InputError("Vinepulse does not take a folder's photos, so their lamp must be on its own timer.")
        free = (name for number in count(1) if (name := f"lamp-{number}") not in (lamp.name for lamp in config.lamps))
        same = (at for at, lamp in enumerate(config.lamps) if _has(lamp, keys))  # one relay is one lamp
        place = next(same, len(config.lamps))
        name = config.lamps[place].name if place < len(config.lamps) else next(free)
        edits |= {("lamps", place, key): value for key, value in ({"name": name} | keys | _lamp_options()).items()}
        edits |= {("cameras", config.cameras.index(camera), "lamp"): name for camera in lit}
        change.write(edits | _without_idle_lamps(config, {camera.name: name for camera in lit}))
    if relay_problems():
        flash("A lamp cannot be switched yet. The cause stands below.", "error")
    return go_to(".lamps")


def _lamp_keys() -> dict[str, Any]:
    """The settings that tell one relay from another."""
    match typed.text("driver"):
        case "gpio":
            return {"driver": "gpio", "pin": typed.whole_number("pin", "the pin's GPIO number", 27)}
        case "modbus":
            if not re.fullmatch(r"[\w.:-]{1,200}", typed.text("host")):
                raise InputError("Give the relay's address on the network, such as 192.168.1.30.")
            coil = typed.whole_number("coil", "the coil", 65535)
            return {"driver": "modbus", "host": typed.text("host"), "coil": coil}
        case "timer":
            return {"driver": "timer"}
    raise InputError("Choose how the lamp is switched.")


def _lamp_options() -> dict[str, Any]:
    options: dict[str, Any] = {"when": "dark" if typed.text("when") == "dark" else "always"}
    if typed.text("driver") == "gpio":
        if typed.text("closes") not in ("high", "low"):
            raise InputError("Say when the relay closes. The wrong guess would leave the lamp on between photos.")
        options["active_high"] = typed.text("closes") == "high"
    return options


@blueprint.post("/lamps/remove")
def remove_lamp() -> Response:
    with saving(f"The lamp {typed.text('name')} is removed.") as change:
        config = change.config
        lit = [camera for camera in config.live_cameras if camera.lamp == typed.text("name")]
        edits: Edits = {("cameras", config.cameras.index(camera), "lamp"): None for camera in lit}
        change.write(edits | _without_idle_lamps(config, {camera.name: None for camera in lit}))
    return go_to(".lamps")


def _without_idle_lamps(config: Config, new_lamps: Mapping[str, str | None]) -> Edits:
    """Edits that remove each lamp that no camera uses, once the cameras have their `new_lamps`.

    The last goes first, so that the others keep their places.
    """
    used = {new_lamps.get(camera.name, camera.lamp) for camera in config.live_cameras}
    return {("lamps", at): None for at, lamp in reversed(list(enumerate(config.lamps))) if lamp.name not in used}
