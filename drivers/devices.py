"""What the daemon asks of a camera and of a lamp."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol


class DeviceError(Exception):
    """Broken or missing hardware. The message says what to check, and holds no secret."""


class CameraError(DeviceError):
    pass


class LightError(DeviceError):
    pass


@dataclass(frozen=True)
class Conditions:
    """The moment at which a photo is asked for."""

    time: datetime
    dark: bool
    lamp_on: bool | None  # None when no lamp is known of, or its state is not
    memory: str | None = None  # what this camera last asked to have remembered


@dataclass(frozen=True)
class Shot:
    content: bytes  # a whole JPEG, PNG or TIFF file
    metadata: Mapping[str, Any] = field(default_factory=dict)  # as the camera reports it; fit for JSON
    original: Path | None = None  # the user's own file, when something else took the photo
    receipt: str | None = None  # names that file's version, so that it is taken once
    memory: str | None = None  # settings that the camera found, to be handed back for every later shot
    exposure: float | None = None  # time times gain, in any unit of this camera's; None where the driver cannot tell


class Camera(Protocol):
    """Holds no connection between photos and can be pickled, because each capture runs in a new process."""

    def capture(self, conditions: Conditions, keep: Callable[[Shot], None]) -> None:
        """Hands at least one shot to `keep`, or raises `CameraError`. Once `keep` returns, the shot is on disk."""


class Light(Protocol):
    """A lamp's relay or plug. Making one switches nothing on."""

    def switch(self, on: bool) -> None:
        """Returns once the device has confirmed the state, or raises `LightError` within a bounded time."""

    def close(self) -> None:
        """Lets go of the device, which keeps its state. Closing twice is harmless."""


def import_library(name: str, remedy: str, failure: type[DeviceError]) -> Any:
    """Imports a device's optional library. The real cause is shown, as it is often another package's fault."""
    try:
        return import_module(name)
    except Exception as error:  # a binary module built for another numpy raises ValueError
        raise failure(f"{name} cannot be loaded ({type(error).__name__}: {error}). {remedy}") from error
