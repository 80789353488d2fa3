"""Raspberry Pi camera modules, through picamera2.

Exposure, white balance and focus all move a berry's apparent edge, so no photo is taken on automatic. What the
configuration leaves out is found by the camera once, remembered, and set by hand from then on.
"""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from drivers.devices import CameraError, Conditions, Shot, import_library
from drivers.settings import CameraDriver

log = logging.getLogger(__name__)

MAX_FRAMES = 10  # settings land within a few frames, or never
FRAME_WAIT_S = 10.0
FOCUS_WAIT_S = 60.0  # a user of picamera2 reported 25 s for a Camera Module 3 on a plain scene
USUAL_FOCUS_MM = 400.0
METERING_FRAMES = 20  # automatic exposure and white balance have settled by then
LONGEST_FOUND_US = 100_000  # a bunch may sway, so beyond this the gain rises instead
# Metering for the average burns out a lit bunch on a black night. By day, what is bright may only be the roof.
MAX_HALVINGS = {"day": 1, "night": 4}
NOTABLE_CHANGE = 1.25  # of an exposure; less is left alone
FIRST_DAY = timedelta(days=1)  # in which a camera has seen both noon and its lamp alone
CLIPPED_LEVEL = 250  # of 255
BLOWN_SHARE = 0.02  # of the middle of the picture, that may be clipped
UNLIT_LEVEL = 60  # highlights below this show that there was nothing to meter
FADED_RATIO = 0.85  # of the highlights' level when the exposure was found
_AF_MODE_MANUAL = 0
# Metadata that must match its control: relative and absolute tolerance. Sensors round to whole lines and gain steps.
_TOLERANCES = {
    "ExposureTime": (0.02, 40.0),
    "AnalogueGain": (0.05, 0.0),
    "ColourGains": (0.02, 0.0),
    "LensPosition": (0.02, 0.05),
}


@dataclass(frozen=True)
class Profile:
    exposure_ms: float
    gain: float = 1.0  # raised to the lowest that the sensor has
    colour_gains: tuple[float, float] = (2.0, 1.8)  # red, blue

    def __post_init__(self) -> None:
        if min(self.exposure_ms, *self.colour_gains) <= 0 or self.gain < 1:  # to libcamera, 0 means automatic
            raise ValueError("exposure_ms and colour_gains must be above 0, and gain at least 1")

    @property
    def light_ms(self) -> float:
        return self.exposure_ms * self.gain


class _Lock(BaseModel):
    """The exposure and white balance that were found for one light, and are kept."""

    profile: Profile
    highlights: float  # this and `clipped` are of the photo that it was found with
    clipped: float
    since: datetime


class _Memory(BaseModel):
    camera_id: str
    dioptres: float | None = None
    locks: dict[str, _Lock] = Field(default_factory=dict)  # for "day" and "night"


@dataclass(frozen=True)
class _Frame:
    rgb: NDArray[np.uint8]  # (height, width, 3)
    reported: Mapping[str, Any]

    @property
    def exposure(self) -> float | None:
        time_us, gain = self.reported.get("ExposureTime"), self.reported.get("AnalogueGain")
        return float(time_us * gain) if time_us and gain else None

    @property
    def _middle(self) -> NDArray[np.uint8]:
        """The brightest channel where the bunch hangs. The sky at the picture's edge may burn out."""
        height, width = self.rgb.shape[:2]
        return np.asarray(self.rgb[height // 4 : -height // 4 : 4, width // 4 : -width // 4 : 4].max(axis=2))

    @property
    def clipped(self) -> float:
        return float(np.mean(self._middle >= CLIPPED_LEVEL))

    @property
    def highlights(self) -> float:
        return float(np.quantile(self._middle, 1 - BLOWN_SHARE))


class PiCamera(CameraDriver):
    driver: Literal["picamera2"] = "picamera2"
    """A Raspberry Pi camera, which [finds its own settings](rig.md#pi-camera) unless they are given."""
    day: Profile | None = None
    """`{exposure_ms: 8, gain: 1, colour_gains: [2.0, 1.8]}`; a gain below the sensor's lowest is raised to it."""
    night: Profile | None = None
    """The same for the dark. If only `day` is given, that is used."""
    focus_mm: float | None = Field(default=None, gt=0)
    """From lens to bunch, on a module with a focus motor. It is 400 if only `day` is given."""
    mains_hz: float = Field(default=50, ge=50, le=60)
    """Exposures of one flicker period or more are rounded to whole periods."""
    id: str | None = None
    """Part of libcamera's Id, if several are attached. Their numbers change when another is plugged in."""
    deadline_s: float = Field(default=110, gt=0, le=600)
    """The time for one attempt. It is long, because the first photo may search for its focus for a minute."""

    def capture(self, conditions: Conditions, keep: Callable[[Shot], None]) -> None:
        remedy = "Install it with apt and give the environment access to it: see docs/raspberry-pi.md."
        library = import_library("picamera2", remedy, CameraError)
        try:
            attached = library.Picamera2.global_camera_info()
            position = self._position_among([camera["Id"] for camera in attached])
            memory = _recalled(conditions.memory, attached[position]["Id"])
            with library.Picamera2(position) as camera:  # it takes the place in that list, not the entry's Num
                # In picamera2's naming, BGR888 gives arrays in R, G, B order.
                camera.configure(camera.create_still_configuration(main={"format": "BGR888"}))
                try:
                    frame = self._frame(_OpenCamera(camera, 1e6 / (2 * self.mains_hz)), memory, conditions)
                except TimeoutError as error:
                    camera.cancel_all_and_flush()
                    raise CameraError(
                        "The Pi camera stopped sending frames. Check its ribbon cable and power."
                    ) from error
        except RuntimeError as error:
            raise CameraError(
                f"The Pi camera failed: {error}. Check its cable, and that nothing else uses it."
            ) from error
        found = memory.model_dump_json(indent=2) if memory.locks or memory.dioptres is not None else None
        jpeg = simplejpeg.encode_jpeg(frame.rgb, quality=95)
        keep(Shot(jpeg, metadata=frame.reported, memory=found, exposure=frame.exposure))

    def _position_among(self, ids: list[str]) -> int:
        matching = [position for position, one in enumerate(ids) if (self.id or "") in one]
        if not ids:
            raise CameraError("No Pi camera is attached. Check its ribbon cable with `rpicam-hello --list-cameras`.")
        if len(matching) != 1:
            raise CameraError(f"Set the camera's `id` to one of: {', '.join(ids)}.")
        return matching[0]

    def _frame(self, sensor: "_OpenCamera", memory: _Memory, conditions: Conditions) -> _Frame:
        """Adds to `memory` whatever it had to find."""
        dioptres = self._dioptres(sensor, memory)
        if given := (conditions.dark and self.night) or self.day:
            return sensor.locked_frame(given, dioptres)
        return _frame_as_found(sensor, dioptres, memory.locks, conditions)

    def _dioptres(self, sensor: "_OpenCamera", memory: _Memory) -> float:
        """One focus serves day and night, because focusing changes the magnification."""
        if self.focus_mm or self.day or "LensPosition" not in sensor.limits:
            return 1000 / (self.focus_mm or USUAL_FOCUS_MM)
        if memory.dioptres is None:
            memory.dioptres = sensor.found_dioptres()
        if memory.dioptres is None:  # a guess that a later shot corrected would put a step into the series
            raise CameraError(
                "The Pi camera cannot find its focus. Check that the bunch is lit and in the middle of the picture, "
                "or set `focus_mm`."
            )
        return memory.dioptres


def _frame_as_found(sensor: "_OpenCamera", dioptres: float, locks: dict[str, _Lock], conditions: Conditions) -> _Frame:
    """A frame at the remembered exposure. If there is none, or it no longer fits, meters one and updates `locks`.

    The day's exposure is for the brightest sun, so it only shortens. The night's is for the lamp alone. That one may
    have been found at dusk, so it lengthens on the first day. Later this would hide a failing lamp.
    """
    light = "night" if conditions.dark else "day"
    lock, kept_colours = locks.get(light), None
    if lock:
        frame = sensor.locked_frame(lock.profile, dioptres)
        first_day = abs(conditions.time - lock.since) < FIRST_DAY
        faded = first_day and frame.highlights < FADED_RATIO * lock.highlights
        blown = frame.clipped > lock.clipped + BLOWN_SHARE
        if not (faded if conditions.dark else blown):
            return frame
        kept_colours = None if first_day else lock.profile.colour_gains
    profile, fresh = sensor.metered_frame(dioptres, kept_colours, MAX_HALVINGS[light])
    usable = fresh.highlights >= UNLIT_LEVEL
    if lock:
        longer = profile.light_ms / lock.profile.light_ms
        if not usable or (longer if conditions.dark else 1 / longer) < NOTABLE_CHANGE:
            return frame
    if usable:
        since = lock.since if lock else conditions.time
        locks[light] = _Lock(profile=profile, highlights=fresh.highlights, clipped=fresh.clipped, since=since)
    return fresh


def _recalled(text: str | None, camera_id: str) -> _Memory:
    try:
        if text is not None and (memory := _Memory.model_validate_json(text)).camera_id == camera_id:
            return memory
    except ValidationError:
        log.warning("The Pi camera's saved exposure and focus cannot be read, so it finds them again.")
    return _Memory(camera_id=camera_id)


class _OpenCamera:
    """A configured camera. Only now are its limits those of the mode in use."""

    def __init__(self, camera: Any, flicker_us: float) -> None:
        self._camera, self._flicker_us = camera, flicker_us
        self.limits = {name: bounds[:2] for name, bounds in camera.camera_controls.items()}

    def found_dioptres(self) -> float | None:
        self._settle_on_automatic()
        try:
            focused = self._camera.autofocus_cycle(wait=FOCUS_WAIT_S)
        except TimeoutError:
            self._camera.cancel_all_and_flush()
            focused = False
        metadata = self._camera.capture_metadata(wait=FRAME_WAIT_S)  # times out too if the fault is not the focus
        return float(metadata["LensPosition"]) if focused else None

    def metered_frame(
        self, dioptres: float, colour_gains: tuple[float, float] | None, max_halvings: int
    ) -> tuple[Profile, _Frame]:
        metered = self._settle_on_automatic()
        light_us = metered["ExposureTime"] * metered["AnalogueGain"] * metered.get("DigitalGain", 1)
        colour_gains = colour_gains or metered.get("ColourGains", Profile.colour_gains)
        for halvings in range(max_halvings + 1):
            profile = replace(self._profile_for(light_us / 2**halvings), colour_gains=colour_gains)
            if (frame := self.locked_frame(profile, dioptres)).clipped <= BLOWN_SHARE:
                break
        return profile, frame

    def _profile_for(self, light_us: float) -> Profile:
        """The least gain that gives this product of exposure and gain."""
        least_gain, most_gain = self.limits["AnalogueGain"]
        exposure_us = max(min(light_us / least_gain, LONGEST_FOUND_US), self.limits["ExposureTime"][0])
        exposure_us = exposure_us // self._flicker_us * self._flicker_us or exposure_us
        return Profile(exposure_us / 1000, min(max(light_us / exposure_us, least_gain), most_gain))

    def _settle_on_automatic(self) -> Mapping[str, Any]:
        self._restart(
            {"ExposureTime": 0, "AnalogueGain": 0, "FrameDurationLimits": (100, LONGEST_FOUND_US), "AwbEnable": True}
        )
        frames: list[Mapping[str, Any]] = [
            self._camera.capture_metadata(wait=FRAME_WAIT_S) for _ in range(METERING_FRAMES)
        ]
        return frames[-1]

    def locked_frame(self, profile: Profile, dioptres: float) -> _Frame:
        controls = self._restart(self._controls(profile, dioptres))
        for _ in range(MAX_FRAMES):
            request = self._camera.capture_request(wait=FRAME_WAIT_S, flush=True)  # no frame from before the lamp
            try:
                metadata = request.get_metadata()
                reported = {name: metadata.get(name) for name in _TOLERANCES if name in controls}
                wrong = [name for name, value in reported.items() if not _agrees(name, value, controls[name])]
                if not wrong:
                    return _Frame(request.make_array("main"), reported)
            finally:
                request.release()
        details = ", ".join(f"{name} is {reported[name]}, not {controls[name]}" for name in wrong)
        raise CameraError(f"The Pi camera did not hold its settings: {details}. Choose values within its range.")

    def _controls(self, profile: Profile, dioptres: float) -> dict[str, Any]:
        exposure_us = profile.exposure_ms * 1000
        if exposure_us >= self._flicker_us:  # whole periods leave no bands; a shorter exposure is for sunlight
            exposure_us = round(exposure_us / self._flicker_us) * self._flicker_us
        frame_us = max(100_000, round(exposure_us * 1.1))  # the frame's length caps the exposure
        least_gain, most_gain = self.limits.get("AnalogueGain", (1, math.inf))
        if profile.gain > most_gain:
            raise CameraError(f"This Pi camera's gain goes up to {most_gain:.3g}. Lower `gain`.")
        return {
            "ExposureTime": round(exposure_us),
            "AnalogueGain": max(profile.gain, least_gain),
            "FrameDurationLimits": (frame_us, frame_us),
            "AwbEnable": False,
            "ColourGains": profile.colour_gains,
            "AfMode": _AF_MODE_MANUAL,
            "LensPosition": dioptres,
        }

    def _restart(self, wanted: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the controls that this camera has. Set while it runs, they would land many frames later."""
        controls = {name: value for name, value in wanted.items() if name in self.limits}
        self._camera.stop()
        self._camera.set_controls(controls)
        self._camera.start()
        return controls


def _agrees(name: str, reported: Any, wanted: Any) -> bool:
    if reported is None:
        return False
    relative, absolute = _TOLERANCES[name]
    pairs = zip(reported, wanted, strict=True) if isinstance(wanted, tuple) else [(reported, wanted)]
    return all(math.isclose(value, target, rel_tol=relative, abs_tol=absolute) for value, target in pairs)
