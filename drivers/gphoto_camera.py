"""DSLR and mirrorless cameras on USB, through libgphoto2."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field

from drivers.devices import CameraError, Conditions, Shot, import_library
from drivers.settings import CameraDriver, Name

log = logging.getLogger(__name__)

MAX_EVENTS = 200  # some cameras report property changes without end
EVENT_WAIT_MS = 1000
_SONY_BOTH = "card+sdram"  # only the copy in RAM can be fetched or deleted, so the card fills up
_ASLEEP = "It may have gone to sleep: turn off its power saving, or have a relay cycle its power."
_REMEDIES = {
    -105: f"No camera was found. Check its cable and power. {_ASLEEP}",
    -53: "Another program holds it, usually the desktop's gvfs: run `systemctl --user mask --now "
    "gvfs-gphoto2-volume-monitor`. If there is no desktop, install deploy/70-vinepulse.rules to grant access.",
    -52: f"It has dropped off USB. Check its cable. {_ASLEEP}",
    -110: "It is busy. Set it to manual focus and single shots, and close its menus.",
    -10: f"It does not answer. {_ASLEEP}",
    -7: f"The connection broke. Check its cable. {_ASLEEP}",
}


class GphotoCamera(CameraDriver):
    driver: Literal["gphoto2"] = "gphoto2"
    """A DSLR or mirrorless camera on USB."""
    settings: dict[str, str] = Field(default_factory=dict)
    """Such as `{f-number: f/8, iso: 100}`, by the names that `gphoto2 --list-config` prints."""
    capture_target: Literal["card", "ram"] = "card"
    """A shot's files, RAW too, are deleted once the JPEG is on disk. A Sony's card cannot be, so it uses RAM."""
    serial: Name | None = None
    """Needed if several are attached."""

    def capture(self, conditions: Conditions, keep: Callable[[Shot], None]) -> None:
        gp = import_library("gphoto2", "Install it with `pip install '.[gphoto2]'`.", CameraError)
        try:
            camera = self._connect(gp)
            try:
                self._configure(gp, camera)
                self._shoot(gp, camera, keep)
                _warn_of_a_filling_card(gp, camera)
            finally:
                with suppress(gp.GPhoto2Error):
                    camera.exit()
        except gp.GPhoto2Error as error:
            remedy = _REMEDIES.get(error.code, "Check its memory card, and that it is set to manual focus.")
            raise CameraError(f"gphoto2 reports {error}. {remedy}") from error

    def _connect(self, gp: Any) -> Any:
        addresses = list(gp.Camera.autodetect().values())
        if not addresses:
            raise gp.GPhoto2Error(gp.GP_ERROR_MODEL_NOT_FOUND)
        if len(addresses) > 1 and self.serial is None:
            raise CameraError("Several cameras are attached. Give each its `serial`, as `gphoto2 --summary` prints it.")
        ports = gp.PortInfoList()
        ports.load()
        failure = CameraError(f"No attached camera has the serial {self.serial}. Compare with `gphoto2 --summary`.")
        for address in addresses:
            camera = gp.Camera()
            camera.set_port_info(ports[ports.lookup_path(address)])
            try:
                camera.init()
            except gp.GPhoto2Error as error:  # perhaps the rig's other camera, in the middle of its own shot
                failure = error
                continue
            if self.serial is None or self.serial in camera.get_single_config("serialnumber").get_value():
                return camera
            camera.exit()
        raise failure

    def _configure(self, gp: Any, camera: Any) -> None:
        wanted = dict(self.settings)
        with suppress(gp.GPhoto2Error):  # a camera with one place to store has no such setting
            targets = list(camera.get_single_config("capturetarget").get_choices())
            for choice in targets:
                if choice != _SONY_BOTH and ("ram" if _SONY_BOTH in targets else self.capture_target) in choice.lower():
                    wanted.setdefault("capturetarget", choice)
        for name, value in wanted.items():
            try:
                widget = camera.get_single_config(name)
            except gp.GPhoto2Error as error:
                if error.code != gp.GP_ERROR_BAD_PARAMETERS:
                    raise
                raise CameraError(f"The camera has no setting '{name}'. See `gphoto2 --list-config`.") from error
            if widget.get_type() in (gp.GP_WIDGET_RADIO, gp.GP_WIDGET_MENU):
                choices = list(widget.get_choices())
                if value not in choices:
                    raise CameraError(f"The camera's '{name}' cannot be '{value}'. Choose from: {', '.join(choices)}.")
            try:
                typed = type(widget.get_value())(value)
            except (TypeError, ValueError) as error:
                raise CameraError(f"The camera's '{name}' takes a number, not '{value}'.") from error
            if typed != widget.get_value():
                widget.set_value(typed)
                camera.set_single_config(name, widget)

    def _shoot(self, gp: Any, camera: Any, keep: Callable[[Shot], None]) -> None:
        first = camera.capture(gp.GP_CAPTURE_IMAGE)
        files = [(first.folder, first.name)]
        for _ in range(MAX_EVENTS):  # with RAW+JPEG, the other file is only named here
            kind, added = camera.wait_for_event(EVENT_WAIT_MS)
            if kind == gp.GP_EVENT_TIMEOUT:
                break
            if kind == gp.GP_EVENT_FILE_ADDED and (added.folder, added.name) not in files:
                files.append((added.folder, added.name))
        jpegs = [file for file in files if file[1].lower().endswith((".jpg", ".jpeg"))]
        if not jpegs:
            raise CameraError(f"The camera made {first.name} but no JPEG. Set its image quality to JPEG or RAW+JPEG.")
        newest = jpegs[-1]  # a Sony first hands over what an interrupted shot left in its RAM
        download = camera.file_get(*newest, gp.GP_FILE_TYPE_NORMAL)
        keep(Shot(bytes(download.get_data_and_size()), metadata={"file": newest[1]}))
        for file in files:  # or the card fills up in mid-season
            with suppress(gp.GPhoto2Error):  # files in RAM vanish by themselves
                camera.file_delete(*file)


def _warn_of_a_filling_card(gp: Any, camera: Any) -> None:
    """Some Sonys accept a new target and ignore it."""
    with suppress(gp.GPhoto2Error):
        if camera.get_single_config("capturetarget").get_value() == _SONY_BOTH:
            log.warning(
                "The camera keeps a copy of each photo on its card, which will fill up. "
                "In its PC Remote settings, set Still Img. Save Dest. to PC Only."
            )
