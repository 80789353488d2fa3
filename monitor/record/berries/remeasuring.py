"""Measures a camera's stored photos again."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise

from sqlalchemy import delete

from monitor.errors import PhotoError
from monitor.measure.frame_checks import Cues
from monitor.record.berries.measuring import Meter, StoredPhoto, photos_of, store_measurement
from monitor.record.progress import Progress
from monitor.store.database import Store
from monitor.store.guards import UPDATE_JOB
from monitor.store.measurements import from_json, load_measurement, to_json
from monitor.store.record_tables import TrackedRow
from monitor.store.tables import PhotoRow
from monitor.store.turns import PHOTOS_A_TRANSACTION, in_turns
from monitor.values import dump, load


@dataclass
class Remeasured:
    measured: int = 0
    gone: int = 0
    problems: list[str] = field(default_factory=list)


def remeasure(store: Store, camera: str, meter: Meter, progress: Progress) -> Remeasured:
    """New numbers wait in a scratch file until all are measured, and then replace the old ones. Update afterwards.

    They are stored in parts, the newest first. Each part bridges from the old numbers before it, so a power cut in
    between leaves a series without a step.
    """
    photos = photos_of(store, camera, PhotoRow.model.is_not(None))
    kept = {photo.id: photo for photo in photos if photo.path}
    outcome = Remeasured(gone=len(photos) - len(kept))
    predecessors = {photo.id: earlier.id for earlier, photo in pairwise(photos)}
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=store.folder) as scratch:
        follows_old_numbers, last_measured, part_offsets = False, None, []
        for photo, finding in meter.examine(store, list(kept.values()), progress):
            if isinstance(finding, PhotoError):
                outcome.problems.append(f"{photo.name}: {finding}")
                continue
            measurement, cues = finding
            if outcome.measured % PHOTOS_A_TRANSACTION == 0:
                part_offsets.append(scratch.tell())
                follows_old_numbers |= outcome.measured > 0
            follows_old_numbers |= predecessors.get(photo.id) != last_measured
            print(json.dumps([photo.id, to_json(measurement), dump(cues), follows_old_numbers]), file=scratch)
            outcome.measured, last_measured = outcome.measured + 1, photo.id
            follows_old_numbers &= not measurement.berries.trusted.any()  # a dark photo bridges nothing
        with store.lock(UPDATE_JOB, wait=True):
            for offset in in_turns(reversed(part_offsets)):
                scratch.seek(offset)
                _store_part(store, kept, list(islice(iter(scratch.readline, ""), PHOTOS_A_TRANSACTION)))
    return outcome


def _store_part(store: Store, photos: Mapping[int, StoredPhoto], lines: Iterable[str]) -> None:
    with store.writing() as session:
        for photo_id, measurement_json, cues_json, bridges in map(json.loads, lines):
            row, measurement = session.get_one(PhotoRow, photo_id), from_json(measurement_json)
            if bridges and row.cues and row.model != measurement.model:
                row.former = to_json(load_measurement(session, row))
            store_measurement(session, row, measurement, load(Cues, cues_json), photos[photo_id].scale)
            session.execute(delete(TrackedRow).filter_by(photo_id=photo_id))  # it speaks of the old outlines
