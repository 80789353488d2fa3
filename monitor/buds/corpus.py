"""Reads marked buds: LabelMe, YOLO, folders of patches, and the CSV of the paper's corpus."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from models.ellipses import Floats
from models.training.label_files import Shape, plain_label, read_shapes, stray_labels
from monitor.buds.tables import read_rows
from monitor.errors import InputError, PhotoError
from monitor.measure.photo_files import find_photos
from monitor.measure.photos import read_photo

BUD_LABELS = frozenset({"bud", "buds", "bourgeon", "bourgeons", "yema", "yemas", "gemma", "gemme", "knospe", "knospen"})
HIDDEN_LABELS = frozenset({"hidden bud", "hidden_bud", "hidden-bud"})
LEFT_OUT_FLAG = "not for training"  # among the flags of a LabelMe file
_NON_BUD_FOLDER = re.compile(r"(no[nt]?[-_ ]?buds?|backgrounds?|neg(atives?)?|others?)")
_BUD_FOLDER = re.compile(r"buds?|pos(itives?)?")
_THUMBNAIL_PX = 48
_SAME_VIEW_CORRELATION = 0.8  # between the fine detail of two thumbnails
_CORPUS_COLUMNS = ("imageorigin", "xbudcenter", "ybudcenter", "radio")


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo with all its buds marked; everything else in it is non-bud."""

    path: Path
    buds: Floats  # (N, 3): x_px, y_px, diameter_px
    outlines: Sequence[Floats | None] = ()  # one for each bud, if any was drawn as a polygon
    others: Sequence[Shape] = ()  # marked non-buds; the label is their category
    view: str = ""  # photos of one view are never split between training and testing; see `with_views`
    hidden: Floats = field(default_factory=lambda: np.empty((0, 3)))  # like `buds`, but neither bud nor non-bud

    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    def pixels(self) -> NDArray[np.uint8]:
        rgb = _read(self.path)
        size, (centres, diameters) = rgb.shape[1::-1], np.hsplit(self.buds, [2])
        if not ((centres > -1) & (centres < size) & (diameters > 0) & (diameters < 2 * max(size))).all():
            raise InputError(
                f"A bud is marked outside {self.path}, which is {size[0]} x {size[1]} px. "
                "Was the photo resized or turned after it was marked?"
            )
        return rgb


@dataclass(frozen=True)
class Patch:
    """A file that is one bud, tightly cut, or holds none."""

    path: Path
    is_bud: bool
    category: str = ""

    def pixels(self) -> NDArray[np.uint8]:
        return _read(self.path)


@dataclass(frozen=True)
class Corpus:
    photos: Sequence[LabelledPhoto] = ()
    patches: Sequence[Patch] = ()
    remarks: list[str] = field(default_factory=list)  # on what was left out


def read_corpus(source: Path, label: str | None = None) -> Corpus:
    """Reads the marks in a folder, or in a corpus CSV with its photos in or below its folder. `label` marks a bud."""
    folder = source if source.is_dir() else source.parent
    files, remarks = [path for path in find_photos(folder) if not is_left_out(path)], list[str]()
    tables = sorted(folder.glob("[!.]*.[cC][sS][vV]")) if source.is_dir() else [source]
    photos = {photo.path: photo for table in tables for photo in _listed_in(table, files, remarks)}
    patches = []
    if source.is_dir():
        photos |= {photo.path: photo for photo in _drawn_in(folder, files, label, remarks)}
        patches = _patches_in(folder, [path for path in files if path not in photos])
    if not any(len(photo.buds) for photo in photos.values()) and not any(patch.is_bud for patch in patches):
        raise InputError(
            " ".join(remarks)
            or f"{source} holds no marked buds. It needs photos with LabelMe .json files beside them, YOLO images/ "
            "and labels/, patches in bud/ and nonbud/, or a CSV with imageOrigin, xBudCenter, yBudCenter and radio."
        )
    if unmarked := len(files) - len(photos) - len(patches):
        remarks.append(f"Photos without labels, left out: {unmarked}. An empty label file marks a photo without buds.")
    return Corpus(list(photos.values()), patches, remarks)


def with_views(photos: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
    """Names each photo's view, unless it has one. Copies, and a fixed camera's repeats, are told by their thumbnails.

    `views.number_views` also copes with a camera that moved, but is too slow for every pair of a large corpus.
    """
    details = np.zeros((len(photos), _THUMBNAIL_PX**2), np.float32)
    for detail, photo in zip(details, photos, strict=True):
        green = photo.pixels()[..., 1]
        thumbnail = cv2.resize(green, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA).astype(np.float32)
        detail += (thumbnail - cv2.GaussianBlur(thumbnail, (0, 0), 2)).ravel()
        detail /= np.linalg.norm(detail) + 1e-6
    views = connected_components(details @ details.T > _SAME_VIEW_CORRELATION, directed=False)[1]
    return [replace(photo, view=photo.view or f"view {view}") for photo, view in zip(photos, views, strict=True)]


def is_left_out(photo: Path) -> bool:
    """Whether the grower has taken it out of training. A damaged label file is reported where its marks are read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return bool(json.loads(photo.with_suffix(".json").read_bytes())["flags"][LEFT_OUT_FLAG])
    return False


def circle_of(shape: Shape) -> Floats:
    corner, opposite = shape.box.reshape(2, 2)
    return np.array([*(corner + opposite) / 2, np.mean(opposite - corner)])


def hidden_among(shapes: Iterable[Shape]) -> Floats:
    return np.reshape([circle_of(shape) for shape in shapes if shape.label in HIDDEN_LABELS], (-1, 3))


def _photo(path: Path, buds: Sequence[Shape], others: Sequence[Shape]) -> LabelledPhoto:
    distinct = {tuple(circle_of(bud).round(2)): bud for bud in buds}
    outlines = [bud.points if bud.is_outline and not bud.is_circle else None for bud in distinct.values()]
    non_buds = [shape for shape in others if shape.label not in HIDDEN_LABELS]
    return LabelledPhoto(path, np.reshape(list(distinct), (-1, 3)), outlines, non_buds, hidden=hidden_among(others))


def _drawn_in(folder: Path, files: list[Path], label: str | None, remarks: list[str]) -> list[LabelledPhoto]:
    """The photos that have LabelMe or YOLO labels."""
    sought = {plain_label(label)} if label else BUD_LABELS
    marked = read_shapes(folder, files, sought | HIDDEN_LABELS)
    if stray := stray_labels(folder, find_photos(folder)):
        remarks.append(stray)
    labels = {shape.label for shapes in marked.values() for shape in shapes} - HIDDEN_LABELS
    wanted = labels if len(labels) == 1 and not label else labels & sought
    if not label and set(filter(str.isdigit, labels)) == {"0"}:  # YOLO's only class, beside LabelMe files
        wanted = wanted | {"0"}
    if labels and not wanted:
        raise InputError(f"{folder} uses the labels {', '.join(sorted(labels))}. Say which marks buds, with --label.")
    if labels - wanted:
        remarks.append(f"These labels count as non-bud: {', '.join(sorted(labels - wanted))}.")
    return [
        _photo(path, [one for one in shapes if one.label in wanted], [one for one in shapes if one.label not in wanted])
        for path, shapes in marked.items()
    ]


def _listed_in(table: Path, files: list[Path], remarks: list[str]) -> list[LabelledPhoto]:
    """The photos that a corpus CSV lists."""
    shapes, named = defaultdict[str, list[Shape]](list), defaultdict(list)
    for row in read_rows(table, _CORPUS_COLUMNS) or ():
        x, y, radius = map(row.number, _CORPUS_COLUMNS[1:])
        if not radius or not row.cells["imageorigin"]:
            raise InputError(f"{row.place} needs a photo in imageOrigin and a radius above 0 in radio.")
        box = np.array([[x - radius, y - radius], [x + radius, y + radius]])
        label = "bud" if row.truth("class") else row.cells.get("category", "").lower()
        shapes[PureWindowsPath(row.cells["imageorigin"]).name.lower()].append(Shape(label, box, is_outline=False))
    for path in files:
        if not _patch_folder(path.relative_to(table.parent)):  # the corpus numbers its patches like its photos
            named[path.name.lower()].append(path)
    if twice := next((named[name] for name in shapes if len(named[name]) > 1), None):
        raise InputError(f"{table} could mean {twice[0]} or {twice[1]}. Keep only the whole photos beside it.")
    if missing := [name for name in shapes if not named[name]]:
        remarks.append(
            f"{len(missing)} of the {len(shapes)} photos that {table} names, such as {missing[0]}, are missing. "
            f"Put them in or below {table.parent}."
        )
    return [
        _photo(path, [one for one in marks if one.label == "bud"], [one for one in marks if one.label != "bud"])
        for name, marks in shapes.items()
        for path in named[name]
    ]


def _patches_in(folder: Path, files: list[Path]) -> list[Patch]:
    patches = [Patch(path, *kind) for path in files if (kind := _patch_folder(path.relative_to(folder)))]
    # A folder called buds/ with no counterpart holds photos of buds, not patches.
    return [] if all(patch.is_bud for patch in patches) else patches


def _patch_folder(path: Path) -> tuple[bool, str] | None:
    """Whether the file lies in a folder of buds, and its category, or None if it is no patch."""
    folders = [part.lower() for part in path.parent.parts]
    if any(map(_NON_BUD_FOLDER.fullmatch, folders)):
        return False, "" if _NON_BUD_FOLDER.fullmatch(folders[-1]) else folders[-1]
    return (True, "") if folders and _BUD_FOLDER.fullmatch(folders[-1]) else None


def _read(path: Path) -> NDArray[np.uint8]:
    try:
        return read_photo(path)
    except PhotoError as error:
        raise PhotoError(f"{path}: {error}.") from error
