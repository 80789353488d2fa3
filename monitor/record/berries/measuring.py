"""Measures the stored photos that have no numbers yet. Each is read by itself, so the work can stop at any point."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from monitor.errors import PhotoError
from monitor.measure.berries import Berries, Measurement
from monitor.measure.examining import Examiner, Finding, Measurer, examine_in_turn
from monitor.measure.frame_checks import Cues
from monitor.measure.memory import OutOfMemoryError
from monitor.measure.scale import Scale
from monitor.record.berries.views import kind_and_size
from monitor.record.progress import Progress
from monitor.record.snapshot import reading
from monitor.store.bud_tables import OF_BERRIES
from monitor.store.database import Store
from monitor.store.measurements import save_measurement
from monitor.store.tables import IN_TIME_ORDER, PhotoRow
from monitor.values import dump, load

MeasurerLoader = Callable[[Path | None], Measurer]

UNMEASURED = Measurement(Berries.empty(), "unreadable", "")
_NEWEST_DURING_IMPORT = 6  # photos; chosen


def load_measurer(weights: Path | None) -> Measurer:
    from models.networks import Networks
    from monitor.measure.pipeline import measure_photo

    return partial(measure_photo, networks=Networks.load(weights))


@dataclass(frozen=True)
class StoredPhoto:
    id: int
    name: str
    path: str | None
    scale: Scale | None  # to look for in it


@dataclass(frozen=True)
class Meter:
    """Measures stored photos. The `measurer` reads one, and the `examiner` spreads many over cores or a cluster."""

    measurer: Measurer
    examiner: Examiner = examine_in_turn

    def measure_waiting(self, store: Store, camera: str, progress: Progress, *, look_back: bool = True) -> list[str]:
        """Measures the photos that wait, or without `look_back` the newest. Returns a line for each that failed."""
        photos = photos_of(store, camera, PhotoRow.model.is_(None))
        if not look_back:
            photos = photos[-_NEWEST_DURING_IMPORT:]
        problems = []
        for photo, finding in self.examine(store, photos, progress):
            measurement, cues = (UNMEASURED, None) if isinstance(finding, PhotoError) else finding
            if isinstance(finding, OutOfMemoryError):
                problems.append(f"{photo.name}: {finding}. It is stored, so `vinepulse reprocess` can try again")
            elif isinstance(finding, PhotoError):
                problems.append(f"{photo.name}: {finding}")
            with store.writing() as session:
                if (row := session.get(PhotoRow, photo.id)) and row.model is None:  # or another process was quicker
                    store_measurement(session, row, measurement, cues, photo.scale)
        return problems

    def examine(
        self, store: Store, photos: Sequence[StoredPhoto], progress: Progress
    ) -> Iterator[tuple[StoredPhoto, Finding]]:
        for scale, group in groupby(photos, lambda photo: photo.scale):
            alike = list(group)
            paths = [store.archive.folder / (photo.path or "") for photo in alike]
            with closing(self.examiner(paths, self.measurer, scale)) as findings:
                yield from zip(progress(alike, "Measuring"), findings, strict=False)


def photos_of(store: Store, camera: str, condition: ColumnElement[bool]) -> list[StoredPhoto]:
    photos = select(*IN_TIME_ORDER, PhotoRow.id, PhotoRow.path, PhotoRow.model).filter_by(camera=camera)
    with reading(store) as snapshot:
        # Sorted here, or SQLite would go through all the camera's photos by time to find the few that wait.
        rows = sorted(snapshot.session.execute(photos.where(OF_BERRIES, condition)))
        sight = snapshot.views(camera).to_sight
        return [StoredPhoto(row.id, row.name, row.path, sight(row.time, first_look=not row.model)) for row in rows]


def store_measurement(
    session: Session, photo: PhotoRow, measurement: Measurement, cues: Cues | None, scale: Scale | None
) -> None:
    if scale:
        photo.scale, photo.scale_mm = kind_and_size(scale)
    elif cues and photo.cues:  # no setting says what to look for, so the earlier sighting stands
        before = load(Cues, photo.cues)
        cues = replace(cues, reference=before.reference, mm_per_px=before.mm_per_px)
    save_measurement(session, photo, measurement, dump(cues) if cues else None)
