"""Stored photos at a size for a screen, and the outlines that are drawn over them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags

from monitor.errors import PhotoError
from monitor.measure.berries import NOT_DRAWN, OK
from monitor.measure.photos import open_photo, open_photo_file, read_photo
from monitor.record.berries.series import Row
from monitor.record.photos import Photo, berries_in
from monitor.record.snapshot import Snapshot

PREVIEW_PX = 1600
_SMALLEST_PX = 240
_CLOSE_UP_PX = 420
decoding = threading.Lock()  # one large photo in memory at a time, as the daemon needs the rest


@dataclass(frozen=True)
class OutlinedPhoto:
    photo: Photo
    berries: Sequence[Row]  # trusted ones last, so that they lie on top
    size_px: tuple[int, int]
    file: Path | None

    def drawn(self, chosen: int | None = None) -> list[Row]:
        """The outlines that are plausibly berries, and the one at the `chosen` position in any case."""
        return [berry for berry in self.berries if berry["quality"] not in NOT_DRAWN or berry["position"] == chosen]


def outlined(snapshot: Snapshot, photo: Photo) -> OutlinedPhoto:
    """A photo with its berries' outlines, which it keeps when its file is gone or damaged."""
    berries = sorted(berries_in(snapshot, photo), key=lambda berry: berry["quality"] == OK)
    try:
        if file := photo.file:
            return OutlinedPhoto(photo, berries, upright_size(file), file)
    except PhotoError:
        pass
    corners = [(berry["x_px"] + berry["major_px"], berry["y_px"] + berry["major_px"]) for berry in berries]
    width, height = np.max([(160, 90), *corners], axis=0)
    return OutlinedPhoto(photo, berries, (round(width), round(height)), None)


def upright_size(path: Path) -> tuple[int, int]:
    with open_photo_file(path) as file, open_photo(file) as image:
        size = image.size
        turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return size[::-1] if turned and image.format != "TIFF" else size  # Pillow turns a TIFF's size itself


def jpeg_of(file: Path, longest_px: int = PREVIEW_PX, most_bytes: float = np.inf) -> bytes:
    """The photo as a JPEG, made smaller until it fits into `most_bytes`."""
    with decoding:
        rgb = shrunk(read_photo(file), longest_px)
    while len(jpeg := preview_jpeg(rgb, longest_px)) > most_bytes and longest_px > _SMALLEST_PX:
        longest_px = round(0.85 * longest_px)
    return jpeg


def preview_jpeg(rgb: NDArray[np.uint8], longest_px: int = PREVIEW_PX) -> bytes:
    bgr = cv2.cvtColor(shrunk(rgb, longest_px), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def close_up(rgb: NDArray[np.uint8], x_px: float, y_px: float, length_px: float) -> NDArray[np.uint8]:
    """A square around a berry, three of its lengths wide. What lies beyond the photo is black."""
    scale = _CLOSE_UP_PX / (3 * length_px)
    middle_px = (_CLOSE_UP_PX - 1) / 2
    matrix = np.array([[scale, 0, middle_px - scale * x_px], [0, scale, middle_px - scale * y_px]])
    return np.asarray(cv2.warpAffine(rgb, matrix, (_CLOSE_UP_PX, _CLOSE_UP_PX)), np.uint8)


def shrunk(rgb: NDArray[np.uint8], longest_px: int) -> NDArray[np.uint8]:
    scale = min(longest_px / max(rgb.shape[:2]), 1)
    size_px = [max(round(side * scale), 1) for side in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size_px, interpolation=cv2.INTER_AREA), np.uint8)
