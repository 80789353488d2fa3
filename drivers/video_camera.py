"""USB webcams and network streams, through OpenCV."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import cv2
from pydantic import Field, SecretStr

from drivers.devices import CameraError, Conditions, Shot
from drivers.settings import CameraDriver, Name
from drivers.snapshot_camera import NoSnapshotError, SnapshotCamera

_USUAL_FRAMES_PER_S = 25
STREAM_TIMEOUT_MS = 15_000
_NO_PICTURE = "The camera connected but sent no picture, or stopped. Check its cable or network, and its power."
_MANUAL_EXPOSURE = 1  # V4L2_EXPOSURE_MANUAL
_LARGEST = 10_000  # V4L2 answers with the nearest size that it has


class UsbCamera(CameraDriver):
    driver: Literal["usb"] = "usb"
    """A webcam."""
    device: Name = "/dev/video0"
    """Prefer a name under `/dev/v4l/by-id/`."""
    properties: dict[str, float] = Field(default_factory=dict)
    """OpenCV's `CAP_PROP_` names in order, such as `{auto_exposure: 1, exposure: 150, autofocus: 0}`."""
    skip_frames: int = Field(default=15, ge=0, le=1000)
    """How many are discarded before the photo."""

    def capture(self, conditions: Conditions, keep: Callable[[Shot], None]) -> None:
        video = cv2.VideoCapture(int(self.device) if self.device.isdigit() else self.device, cv2.CAP_V4L2)
        try:
            if not video.isOpened():
                raise CameraError(f"{self.device} cannot be opened. Check its cable, and that the user is in `video`.")
            video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            video.set(cv2.CAP_PROP_FRAME_WIDTH, _LARGEST)
            video.set(cv2.CAP_PROP_FRAME_HEIGHT, _LARGEST)
            for name, value in self.properties.items():
                code = getattr(cv2, f"CAP_PROP_{name.upper()}", None)
                if code is None or not video.set(code, value):
                    raise CameraError(f"{self.device} refuses {name} = {value:g}. See `v4l2-ctl --list-ctrls`.")
            shot = _settled_frame(video, self.skip_frames)
            is_manual = video.get(cv2.CAP_PROP_AUTO_EXPOSURE) == _MANUAL_EXPOSURE
            keep(replace(shot, exposure=1.0) if is_manual else shot)  # the same for every shot
        finally:
            video.release()


class StreamCamera(CameraDriver):
    driver: Literal["rtsp"] = "rtsp"
    """A network camera."""
    url: SecretStr
    """A [stream or snapshot address](rig.md#network-cameras). An attempt fails after 15 s without a frame."""
    skip_frames: int = Field(default=50, ge=0, le=1000)
    """How many are discarded before the photo."""

    def capture(self, conditions: Conditions, keep: Callable[[Shot], None]) -> None:
        if self.url.get_secret_value().lower().startswith(("http://", "https://")):
            settle_s = self.skip_frames / _USUAL_FRAMES_PER_S
            with suppress(NoSnapshotError):
                SnapshotCamera(url=self.url, settle_s=settle_s).capture(conditions, keep)
                return
        # Both libraries would print the address, password included.
        os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        timeouts = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            STREAM_TIMEOUT_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            STREAM_TIMEOUT_MS,
        ]
        asked_at = time.monotonic()
        video = cv2.VideoCapture(self.url.get_secret_value(), cv2.CAP_FFMPEG, timeouts)
        try:
            if not video.isOpened():
                raise CameraError("The stream cannot be opened. Check the camera's address, password and network.")
            if _timed_out(asked_at):
                raise CameraError(_NO_PICTURE)
            keep(_settled_frame(video, self.skip_frames))
        finally:
            video.release()


def _settled_frame(video: cv2.VideoCapture, skip_frames: int) -> Shot:
    """The frame after those skipped, which may predate the lamp, the first key frame or a settled exposure."""
    for _ in range(skip_frames + 1):
        asked_at = time.monotonic()
        if not video.grab() or _timed_out(asked_at):
            raise CameraError(_NO_PICTURE)
    decoded, bgr = video.retrieve()
    if not decoded:
        raise CameraError(_NO_PICTURE)
    return Shot(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes())


def _timed_out(asked_at: float) -> bool:
    """OpenCV can report success after a timeout, with an old frame from its decoder, and would then wait again."""
    return time.monotonic() - asked_at >= STREAM_TIMEOUT_MS / 1000
