"""A camera's photos with their dates: as a short animation for the report, and as a video.

The video is WebM, the one format that browsers play and that OpenCV can write.
"""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from monitor.errors import PhotoError, StoreError
from monitor.measure.berries import OK
from monitor.measure.photos import read_photo
from monitor.publish.periods import Period
from monitor.record.photos import Photo, photos_between
from monitor.record.progress import Progress
from monitor.record.snapshot import Snapshot, reading
from monitor.store.database import Store
from monitor.web.pictures import decoding, shrunk

LONGEST_SIDE_PX = 1080
LEAST_SIDE_PX = 480
MOST_FRAMES = 750  # a month of hourly photos; more would flicker between day and night
_AIMED_LENGTH_S = 20
ANIMATION_BYTES = 600_000  # 0.8 MB in the report, which stays far below the 10 MB that strict mail servers take
ANIMATION_FRAMES = 30  # each costs the reading of a photo, while the page waits
_ANIMATION_PX = 480
_FRAME_MS = 200
_LAST_FRAME_MS = 1500
_DAILY_FROM_DAYS = 7  # fewer days are shown with their nights
_WEBP_QUALITY = 60


@dataclass(frozen=True)
class Animation:
    camera: str
    frames: int
    webp: bytes


def animate(store: Store, cameras: Sequence[str], period: Period) -> Animation | None:
    """Animates the camera with the most photos left in the archive. None without two that can be read."""
    with reading(store) as snapshot:
        kept = {camera: _usable_photos(snapshot, camera, period) for camera in cameras}
    for camera, photos in sorted(kept.items(), key=lambda one: -len(one[1])):
        daily = _one_a_day(photos, period)
        photos = daily if len(daily) >= _DAILY_FROM_DAYS else photos
        chosen = np.linspace(0, len(photos) - 1, min(len(photos), ANIMATION_FRAMES)).round().astype(int)
        frames: list[Image.Image] = []
        for photo in (photos[place] for place in chosen):
            if image := _read(photo, _ANIMATION_PX):
                size_px = frames[0].size if frames else _scaled(image, _ANIMATION_PX / max(image.size))
                frames.append(_dated(ImageOps.pad(image, size_px), photo.time.astimezone(period.timezone)))
        if len(frames) > 1:
            return Animation(camera, len(frames), _webp(frames))
    return None


def _webp(frames: Sequence[Image.Image]) -> bytes:
    """Encodes the frames, and shrinks them until they fit `ANIMATION_BYTES`, as leaves or a noisy sensor need."""
    durations_ms, scale = [*[_FRAME_MS] * (len(frames) - 1), _LAST_FRAME_MS], 1.0
    while True:
        first, *rest = (frame.resize(_scaled(frame, scale)) for frame in frames)
        file = io.BytesIO()
        first.save(file, "WEBP", save_all=True, append_images=rest, duration=durations_ms, quality=_WEBP_QUALITY)
        if file.tell() <= ANIMATION_BYTES:
            return file.getvalue()
        scale *= 0.9 * np.sqrt(ANIMATION_BYTES / file.tell())


def _scaled(image: Image.Image, scale: float) -> tuple[int, int]:
    return max(round(scale * image.width), 1), max(round(scale * image.height), 1)


def write_time_lapse(store: Store, camera: str, period: Period, destination: Path, progress: Progress) -> int:
    """Writes the video, and returns the number of frames. With none, no file is written."""
    with reading(store) as snapshot:
        photos = _usable_photos(snapshot, camera, period)
    photos = photos if len(photos) <= MOST_FRAMES else _one_a_day(photos, period)
    frames_per_s = int(np.clip(len(photos) / _AIMED_LENGTH_S, 2, 24))
    destination.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=destination.parent, prefix=".vinepulse-") as scratch:
        partial, writer = Path(scratch, destination.name), cv2.VideoWriter()
        size_px, count = None, 0
        for photo in progress(photos, f"Filming {camera}"):
            if (image := _read(photo, LONGEST_SIDE_PX)) is None:
                continue
            if size_px is None:
                scale = max(LEAST_SIDE_PX / max(image.size), 1)
                size_px = (2 * round(image.width * scale / 2 + 0.1), 2 * round(image.height * scale / 2 + 0.1))
                with _muted():
                    writer.open(str(partial), cv2.VideoWriter.fourcc(*"VP80"), frames_per_s, size_px)
            frame = _dated(ImageOps.pad(image, size_px), photo.time.astimezone(period.timezone))
            writer.write(cv2.cvtColor(np.asarray(frame), cv2.COLOR_RGB2BGR))
            count += 1
        writer.release()
        if count:
            if round(cv2.VideoCapture(str(partial)).get(cv2.CAP_PROP_FRAME_COUNT)) != count:  # OpenCV raises nothing
                raise StoreError(f"{destination} could not be written. Check the disk's space, or add --no-video.")
            partial.replace(destination)
    return count


def _usable_photos(snapshot: Snapshot, camera: str, period: Period) -> list[Photo]:
    return [one for one in photos_between(snapshot, period.start, period.end, camera) if one.quality == OK and one.path]


def _one_a_day(photos: Sequence[Photo], period: Period) -> list[Photo]:
    """Each day's photo nearest mid-afternoon, which thinning keeps too."""

    def day_of(photo: Photo) -> date:
        return photo.time.astimezone(period.timezone).date()

    def off_s(photo: Photo) -> float:
        return abs((photo.time - datetime.combine(day_of(photo), time(15), period.timezone)).total_seconds())

    best = {day_of(photo): photo for photo in sorted(photos, key=off_s, reverse=True)}
    return [best[day] for day in sorted(best)]


def _read(photo: Photo, longest_px: int) -> Image.Image | None:
    try:
        file = photo.file
        with decoding:
            return Image.fromarray(shrunk(read_photo(file), longest_px)) if file else None
    except PhotoError:
        return None


def _dated(frame: Image.Image, moment: datetime) -> Image.Image:
    size_px, draw = max(frame.size) // 24, ImageDraw.Draw(frame)
    font = ImageFont.load_default(size_px)
    draw.rectangle((0, 0, 10 * size_px, 1.6 * size_px), "black")
    draw.text((size_px / 2, 0.8 * size_px), f"{moment:%d %b %Y  %H:%M}", "white", font, anchor="lm")
    return frame


@contextmanager
def _muted() -> Iterator[None]:
    """Silences standard error, where OpenCV prints a false alarm about the codec's tag for every WebM file."""
    with Path(os.devnull).open("w") as nowhere, os.fdopen(os.dup(2), "w") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
