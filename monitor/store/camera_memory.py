"""Keeps what a camera's driver found, such as its exposure, focus or certificate, from one shot to the next."""

import logging
from dataclasses import dataclass
from pathlib import Path

from monitor.files.writing import write_durably
from monitor.store.archive import folder_name

log = logging.getLogger(__name__)

CAMERAS_FOLDER = "cameras"


@dataclass(frozen=True)
class CameraMemory:
    """Plain files, so that a shot needs no database, and deleting one has its camera start afresh."""

    data_folder: Path
    read_only: bool = False

    def path_of(self, camera: str) -> Path:
        return self.data_folder / CAMERAS_FOLDER / f"{folder_name(camera)}.json"

    def recall(self, camera: str) -> str | None:
        try:
            return self.path_of(camera).read_text(encoding="utf-8", errors="replace")
        except (FileNotFoundError, NotADirectoryError):
            return None

    def remember(self, camera: str, text: str | None) -> None:
        if text is not None and not self.read_only and text != self.recall(camera):
            write_durably(self.path_of(camera), text.encode())
            log.info("%s found new settings. They are kept in %s.", camera, self.path_of(camera))
