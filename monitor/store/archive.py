"""The photo files of a data folder: photos/CAMERA/UTC-DAY/UTC-TIME_HASH.jpg."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from monitor.files.writing import write_durably

_STAMP = "%Y-%m-%dT%H%M%SZ"
_LABEL = ".camera"
_SUFFIX_BY_START = {b"\xff\xd8": ".jpg", b"\x89P": ".png"}
SUFFIXES = (*_SUFFIX_BY_START.values(), ".heic", ".tif")


@dataclass(frozen=True)
class Archive:
    data_folder: Path

    @property
    def folder(self) -> Path:
        return self.data_folder / "photos"

    def path_for(self, camera: str, time: datetime, content: bytes) -> str:
        """Where a photo belongs, relative to the archive, so that the data folder can be moved."""
        return archive_path(camera, time, digest(content), suffix_of(content))

    def put(self, path: str, content: bytes) -> None:
        write_durably(self.folder / path, content)

    def label(self, camera: str, vine: str = "") -> None:
        """Writes the camera's name into its folder, if the folder's own name differs. A rebuild reads it there."""
        if folder_name(camera) != camera and not (path := self.folder / folder_name(camera) / _LABEL).exists():
            write_durably(path, json.dumps([camera, vine]).encode())

    def labelled(self, path: str) -> list[str] | None:
        """The camera of a photo, and its vine if it was uploaded for the bud survey."""
        with suppress(OSError, ValueError):
            return list(json.loads((self.folder / path.partition("/")[0] / _LABEL).read_bytes()))
        return None

    def files(self) -> Iterator[str]:
        for folder, _, names in os.walk(self.folder):
            within = Path(folder).relative_to(self.folder)
            yield from (f"{within}/{name}" for name in names if len(within.parts) == 2 and is_archive_name(name))

    def has_photo(self, camera: str, start: datetime, end: datetime) -> bool:
        """Whether a file was taken from `start` up to `end`, which lie in one UTC day. Needs no database."""
        first, last = (f"{time.astimezone(UTC):{_STAMP}}" for time in (start, end))
        day = self.folder / folder_name(camera) / first.partition("T")[0]
        return any(first <= file.name < last for file in day.glob("[0-9]*"))


def suffix_of(content: bytes) -> str:
    """The file ending that fits the photo's first bytes, whatever it was called."""
    return ".heic" if content[4:8] == b"ftyp" else _SUFFIX_BY_START.get(content[:2], ".tif")


def archive_path(camera: str, time: datetime, sha256: str, suffix: str) -> str:
    utc = time.astimezone(UTC)
    return f"{folder_name(camera)}/{utc:%Y-%m-%d}/{utc:{_STAMP}}_{sha256[:12]}{suffix}"


def is_archive_name(name: str) -> bool:
    return re.fullmatch(r"\d{4}-\d\d-\d\dT\d{6}Z_[0-9a-f]{12}\.[a-z]+", name) is not None


def time_in(path: str) -> datetime:
    return datetime.fromisoformat(Path(path).name.partition("_")[0])


def folder_name(camera: str) -> str:
    """A name that is safe on any file system, and differs for every camera."""
    plain = re.sub(r"[^a-z0-9]+", "-", camera.lower()).strip("-")[:40]
    return plain if plain == camera else f"{plain}_{digest(camera.encode())[:8]}"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def printable(name: str) -> str:
    """Replaces the bytes of a file name that are not text, which SQLite refuses."""
    return name.encode(errors="replace").decode()
