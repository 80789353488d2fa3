"""Bud photos with their numbered marks, for the page and the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from monitor.buds.counting import ViewCount, VineCount
from monitor.errors import PhotoError
from monitor.record.buds.counts import Surveyed, surveyed
from monitor.record.buds.labels import BudLabels, BudMark
from monitor.record.snapshot import Snapshot
from monitor.web.pictures import jpeg_of, upright_size


@dataclass(frozen=True)
class BudPicture:
    file: Path
    size_px: tuple[int, int]
    marks: Sequence[BudMark]
    marked_by_grower: bool  # the marks are the grower's

    def jpeg(self) -> bytes:
        return jpeg_of(self.file)


@dataclass(frozen=True)
class ShownSurvey(Surveyed):
    picture: BudPicture | None = None  # None once the file is gone


def picture_of(file: Path | None, marks: Sequence[BudMark], *, marked_by_grower: bool) -> BudPicture | None:
    try:
        return BudPicture(file, upright_size(file), marks, marked_by_grower) if file else None
    except PhotoError:
        return None


def shown(snapshot: Snapshot, one: Surveyed) -> ShownSurvey:
    """Adds the photo's picture: from the copy that a marked photo has, since that is never thinned."""
    file = BudLabels(snapshot.store.folder).find(one.photo.sha256) or one.photo.file
    marks = [BudMark(x, y, size, hidden) for (x, y, size, _), hidden in zip(one.buds.tolist(), one.hidden, strict=True)]
    return ShownSurvey(**vars(one), picture=picture_of(file, marks, marked_by_grower=one.marked))


def views_with_photos(snapshot: Snapshot, count: VineCount) -> list[tuple[ViewCount, ShownSurvey | None]]:
    """Each view of a count, with the photo that best shows it."""
    photos = (surveyed(snapshot, view.photo_id) if view.photo_id else None for view in count.views)
    return [(view, shown(snapshot, one) if one else None) for view, one in zip(count.views, photos, strict=True)]
