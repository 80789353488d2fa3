"""The grower's marks, which count and which training reads: a copy of each photo, with a LabelMe file beside it."""

import io
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.errors import TrainingDataError
from monitor.config.winter import BUDS_FOLDER
from monitor.errors import InputError
from monitor.files.writing import write_durably
from monitor.store.archive import SUFFIXES, digest, suffix_of
from monitor.store.journal import keep_file

NAME_LENGTH = 16  # of the start of a photo's digest, which names its files
_NAME = "[0-9a-f]" * NAME_LENGTH
_LABELS = {False: "bud", True: "hidden bud"}
_TO_LABELME_PX = 0.5  # its origin is the first pixel's corner


class BudMark(NamedTuple):
    x_px: float
    y_px: float
    diameter_px: float
    hidden: bool = False  # it counts, and teaches nothing


@dataclass(frozen=True)
class BudLabels:
    data_folder: Path

    @property
    def folder(self) -> Path:
        return self.data_folder / BUDS_FOLDER / "labels"

    def photos(self) -> list[Path]:
        """In the order they were added."""
        files = (path for path in self.folder.glob(f"{_NAME}.*") if path.suffix != ".json")
        return sorted(files, key=lambda path: (path.stat().st_mtime_ns, path))

    def find(self, sha256: str) -> Path | None:
        """By its digest, or the start of it that names the file."""
        paths = (self.folder / f"{sha256[:NAME_LENGTH]}{suffix}" for suffix in SUFFIXES)
        return next((path for path in paths if path.is_file()), None) if sha256.isalnum() else None

    def add(self, content: bytes) -> Path:
        """Keeps a copy, which outlives the archive's. A photo that is here already keeps its marks."""
        from monitor.measure.photos import open_photo  # like those below: `status` and a note should not wait for it

        with open_photo(io.BytesIO(content)):  # refuses what is no photo
            path = self.folder / f"{digest(content)[:NAME_LENGTH]}{suffix_of(content)}"
        if not path.exists():
            keep_file(path)
            write_durably(path, content)
        return path

    def remove(self, sha256: str) -> None:
        if photo := self.find(sha256):
            for file in (photo.with_suffix(".json"), photo):
                keep_file(file)
                file.unlink(missing_ok=True)

    def is_left_out(self, photo: Path) -> bool:
        from monitor.buds.corpus import is_left_out

        return is_left_out(photo)

    def leave_out(self, photo: Path, left_out: bool) -> None:
        """Takes a marked photo out of training, or back in. Its marks stay, and are still its count."""
        self._write(photo, json.loads(photo.with_suffix(".json").read_bytes()), left_out)

    def version(self, sha256: str) -> str:
        """Differs after every change to a photo's marks. Empty while it has none."""
        with suppress(FileNotFoundError):
            file = (self.folder / f"{sha256[:NAME_LENGTH]}.json").stat()
            return f"{file.st_mtime_ns}-{file.st_ino}-{file.st_size}"
        return ""

    def versions(self) -> dict[str, str]:
        """Of every photo that is marked, by its name."""
        return {
            path.stem: version for path in self.folder.glob(f"{_NAME}.json") if (version := self.version(path.stem))
        }

    def read(self, photo: Path) -> list[BudMark] | None:
        """The photo's marks, or None if it has not been marked."""
        from models.training.label_files import read_shapes
        from monitor.buds.corpus import HIDDEN_LABELS, circle_of

        labels = {_LABELS[False], *HIDDEN_LABELS}
        try:
            shapes = read_shapes(self.folder, [photo], labels).get(photo)
        except (TrainingDataError, OSError) as error:
            raise InputError(f"The marks of a photo cannot be read, so mark it again. {error}") from error
        if shapes is None:
            return None
        circles = [(circle_of(one).tolist(), one.label) for one in shapes if one.label in labels]
        return [BudMark(x, y, diameter, label in HIDDEN_LABELS) for (x, y, diameter), label in circles]

    def read_if_intact(self, photo: Path) -> list[BudMark] | None:
        """As `read`, but None also if its file is damaged."""
        with suppress(InputError):
            return self.read(photo)
        return None

    def marks(self) -> dict[Path, NDArray[np.float64]]:
        """The visible buds of each photo that training learns from, as (N, 3): x_px, y_px, diameter_px."""
        return {
            photo: np.reshape([mark[:3] for mark in marks if not mark.hidden], (-1, 3))
            for photo in self.photos()
            if not self.is_left_out(photo) and (marks := self.read(photo)) is not None
        }

    def mark(
        self, photo: Path, size_px: tuple[int, int], buds: Iterable[Sequence[float]] | NDArray[np.float64]
    ) -> None:
        """Writes the photo's marks. Each of `buds` holds the fields of a `BudMark`; none says that it shows no bud."""
        shapes = []
        for x_px, y_px, diameter_px, *hidden in buds:
            x, y = float(x_px) + _TO_LABELME_PX, float(y_px) + _TO_LABELME_PX
            points = [[x, y], [x + float(diameter_px) / 2, y]]
            shapes.append({"label": _LABELS[any(hidden)], "shape_type": "circle", "points": points, "flags": {}})
        image = {"imagePath": photo.name, "imageData": None, "imageWidth": size_px[0], "imageHeight": size_px[1]}
        self._write(photo, {"version": "5.0.0", "flags": {}, "shapes": shapes, **image}, self.is_left_out(photo))

    def _write(self, photo: Path, content: dict[str, object], left_out: bool) -> None:
        from monitor.buds.corpus import LEFT_OUT_FLAG

        content["flags"] = {LEFT_OUT_FLAG: True} if left_out else {}
        keep_file(photo.with_suffix(".json"))
        write_durably(photo.with_suffix(".json"), json.dumps(content, indent=1).encode())
