"""A camera that something else triggers, and whose photos arrive in a folder. The files are only ever read."""

import logging
import time
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from drivers.devices import CameraError, Conditions, Shot

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WatchedFolder:
    folder: Path
    find_photos: Callable[[Path], Iterable[Path]]
    read_photo: Callable[[Path], bytes | None]  # None unless the file holds a whole photo
    receipts: Container[str]  # of the files already taken
    quiet_s: float  # a file must stay unchanged this long

    def waiting(self) -> dict[Path, str]:
        """The files that are not taken yet, with their receipts."""
        try:
            receipts = {path: self._receipt(path) for path in self.find_photos(self.folder)}
        except OSError as error:
            raise CameraError(f"The folder {self.folder} cannot be read: {error.strerror}. Is it mounted?") from error
        return {path: receipt for path, receipt in receipts.items() if receipt and receipt not in self.receipts}

    def capture(self, conditions: Conditions, keep: Callable[[Shot], None]) -> None:
        if not (new := self.waiting()):
            raise CameraError(f"No new photo has arrived in {self.folder}. Check the camera and its trigger.")
        time.sleep(self.quiet_s)
        unfinished = []
        for path, receipt in new.items():
            content = self.read_photo(path)
            if content is not None and self._receipt(path) == receipt:
                keep(Shot(content, original=path, receipt=receipt))
            else:
                unfinished.append(path.name)
        if unfinished:
            problem = f"Unfinished or damaged in {self.folder}: {', '.join(unfinished[:5])}. Tried again next time."
            if len(unfinished) == len(new):
                raise CameraError(problem)
            log.warning("%s", problem)

    def _receipt(self, path: Path) -> str | None:
        try:
            status = path.stat()
        except FileNotFoundError:  # uploaders rename their files when done
            return None
        return f"{str(path.relative_to(self.folder))!a} {status.st_size} {status.st_mtime_ns}"
