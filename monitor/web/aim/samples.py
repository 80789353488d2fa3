"""The photo by which a camera is aimed: a test shot, the newest file in its folder, or the newest stored photo."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from flask import current_app

from drivers.devices import DeviceError
from monitor.capture.station import MountedCamera, Station
from monitor.config.cameras import FolderSettings, ViewSettings
from monitor.errors import InputError, PhotoError
from monitor.measure.berries import OK, Measurement
from monitor.measure.daylight import DaylightMap
from monitor.measure.photo_files import find_photos
from monitor.measure.photos import decode_photo, read_photo_bytes, read_whole_photo
from monitor.record.photos import measurement_of, newest_photos, readings_in
from monitor.record.snapshot import Snapshot
from monitor.web.context import page
from monitor.web.pictures import decoding

TEST_SHOT = "Test shot"
STORED = "The newest photo"
DROPPED = "The newest photo in its folder"


@dataclass(frozen=True)
class AimPhoto:
    origin: str
    time: datetime
    read: Callable[[], bytes]
    measurement: Measurement
    daylight: DaylightMap | None = None


def sample_of(camera: str) -> AimPhoto | None:
    if dropped := _newest_in_folder(camera):
        return dropped
    samples = filter(None, (_in_memory().get(camera), _newest_stored(camera)))
    return max(samples, key=lambda one: one.time, default=None)


def triggered_camera(camera: str) -> tuple[Station, MountedCamera] | None:
    """The camera and its station, if the daemon triggers it. Triggering a watched folder would use up its photos."""
    stations = daemon.stations if (daemon := page().daemon) else ()
    pairs = ((station, one) for station in stations for one in station.cameras if one.settings.name == camera)
    return next((pair for pair in pairs if not isinstance(pair[1].settings, FolderSettings)), None)


def folder_of(camera: str) -> Path | None:
    view = page().config.view_of(camera)
    return view.path if page().daemon and isinstance(view, FolderSettings) else None


def take_test_shot(camera: str) -> None:
    if not (found := triggered_camera(camera)):
        raise InputError("A test shot needs `vinepulse run`, and a camera that it triggers.")
    station, mounted = found
    try:
        content, daylight = station.test_shot(mounted)
        _measure(camera, TEST_SHOT, page().clock.now(), content, daylight)
    except (DeviceError, PhotoError) as error:
        raise InputError(f"{camera} gave no test shot. {error}") from error


def unreadable_file(camera: str) -> str | None:
    """What to say if the newest file in the camera's folder is no whole photo. Call after `sample_of`."""
    known, (arrived, path) = _in_memory().get(camera), _newest_file(camera) or (None, None)
    if path and not (known and known.time == arrived) and not read_whole_photo(path):
        return f"{path.name} cannot be read. Unless it is still being copied, it is damaged: put it there again."
    return None


def note_aim(view: ViewSettings, *, is_good: bool) -> None:
    _aims()[view.name, view.bunches, view.reference] = is_good


def is_well_aimed(snapshot: Snapshot, view: ViewSettings) -> bool:
    """Whether these marks worked when they were last judged, or else in the newest stored photo."""
    if (judged := _aims().get((view.name, view.bunches, view.reference))) is not None:
        return judged
    photo = next((one for one in newest_photos(snapshot, view.name, page().clock.now()) if one.quality), None)
    if photo is None:
        return False
    return photo.reference in (None, OK) and all(row["quality"] != "no berries" for row in readings_in(snapshot, photo))


def _aims() -> dict[object, bool]:
    aims: dict[object, bool] = current_app.extensions.setdefault("aims", {})
    return aims


def _newest_file(camera: str) -> tuple[datetime, Path] | None:
    """The newest file in the camera's watched folder, and when it arrived."""
    with suppress(OSError):  # a file may be renamed meanwhile
        files = find_photos(folder, page().store.archive.folder.resolve()) if (folder := folder_of(camera)) else []
        # A copy may keep the photo's own `mtime`.
        return max(((datetime.fromtimestamp(path.stat().st_ctime, UTC), path) for path in files), default=None)
    return None


def _newest_in_folder(camera: str) -> AimPhoto | None:
    """The newest photo in a watched folder, measured at once, also before the daemon has taken it in."""
    if newest := _newest_file(camera):
        (arrived, path), known = newest, _in_memory().get(camera)
        if not (known and known.time == arrived) and (content := read_whole_photo(path)):
            with suppress(PhotoError):
                _measure(camera, DROPPED, arrived, content)
    return _in_memory().get(camera) if folder_of(camera) else None


def _measure(camera: str, origin: str, time: datetime, content: bytes, daylight: DaylightMap | None = None) -> None:
    if daemon := page().daemon:
        with decoding:
            measurement = daemon.measurer(decode_photo(content))
        _in_memory()[camera] = AimPhoto(origin, time, lambda: content, measurement, daylight)


def _in_memory() -> dict[str, AimPhoto]:
    """Each camera's last photo for aiming. They live in memory only, so none can enter the series."""
    samples: dict[str, AimPhoto] = current_app.extensions.setdefault("samples", {})
    return samples


def _newest_stored(camera: str) -> AimPhoto | None:
    with page().reading() as snapshot:
        photos = newest_photos(snapshot, camera, page().clock.now())
        photo = next((one for one in photos if one.quality and one.path), None)
        if not (photo and (file := photo.file)):
            return None
        return AimPhoto(STORED, photo.time, lambda: read_photo_bytes(file), measurement_of(snapshot, photo))
