"""Gives stored measurements their place in a camera's series: identities, bunch index and scale.

It needs no file. The work is done in memory and swapped in at the end, so readers go on with the old series meanwhile.
"""

import json
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import select

from monitor.measure.berries import OK, Measurement
from monitor.measure.frame_checks import Cues, flag
from monitor.record import chains
from monitor.record.berries.numbering import Sightings, identities_of, number_berries, save_numbers, tracking_basis
from monitor.record.doubts import CLOCK_WRONG
from monitor.record.fruit.gauging import gauge_bunches
from monitor.record.progress import Progress
from monitor.record.snapshot import EXCLUDED, Snapshot, reading, writing
from monitor.store.bud_tables import OF_BERRIES
from monitor.store.database import Store
from monitor.store.measurements import from_json, load_berries, load_measurement
from monitor.store.record_tables import BunchRow, DoubtRow, TrackedRow
from monitor.store.tables import BEGINNING, END, IN_TIME_ORDER, PhotoRow
from monitor.tracking.bunch import MOVED
from monitor.tracking.camera import CameraState, Step, track_photo
from monitor.tracking.gauge import Gauge
from monitor.tracking.identity import NO_IDENTITY
from monitor.tracking.regions import Region
from monitor.values import dump, load

log = logging.getLogger(__name__)

SAME_TIME = "same time as another photo"
NOT_TRACKED = "could not be followed"


@dataclass(frozen=True)
class _Place:
    """Where a series stands after one photo."""

    time: datetime = BEGINNING
    state: CameraState = field(default_factory=CameraState)
    unrecognised_since: datetime | None = None
    gauges: dict[str, Gauge] = field(default_factory=dict)


@dataclass
class _Draft:
    photos: list[dict[str, Any]] = field(default_factory=list)
    bunches: list[dict[str, Any]] = field(default_factory=list)
    sightings: list[Sightings] = field(default_factory=list)
    checkpoints: list[tuple[datetime, str]] = field(default_factory=list)


def track_again(store: Store, camera: str, change: chains.Change, progress: Progress) -> None:
    """From the last checkpoint before the change."""
    with reading(store) as snapshot:
        checkpoint = chains.checkpoint_before(snapshot.session, change.chain, change.since)
        start = load(_Place, checkpoint.state) if checkpoint else _Place()
        measured = select(PhotoRow.id).filter_by(camera=camera).where(PhotoRow.model.is_not(None), OF_BERRIES)
        photo_ids = snapshot.session.scalars(measured.where(PhotoRow.time > start.time).order_by(*IN_TIME_ORDER)).all()
        wanted = {row.berry for row in snapshot.exclusions if row.subject == camera and row.berry is not None}
        identities, label = identities_of(snapshot.session, camera, wanted), f"Following the berries of {camera}"
        draft = _draft(snapshot, camera, start, progress(photo_ids, label), identities)
        numbers = number_berries(snapshot.session, camera, start.state.next_identity, draft.sightings)
        found = {number: identity for identity, number in numbers.of_identity.items() if number in wanted}
        if found != {number: identity for number, identity in identities.items() if identity in numbers.of_identity}:
            draft = _draft(snapshot, camera, start, progress(photo_ids, label), found)  # now that they are known
        exclusions, settings = snapshot.exclusions, snapshot.views(camera).settings
    with writing(store) as snapshot:
        session = snapshot.session
        names = {row["bunch"] for row in draft.bunches} | set(snapshot.distinct(BunchRow.bunch, camera=camera))
        for table, rows in ((TrackedRow, draft.photos), (BunchRow, draft.bunches)):
            chains.replace_rows(session, table, (table.camera == camera, table.time > start.time), rows)
        save_numbers(session, camera, start.state.next_identity, numbers, draft.sightings)
        for name in names:
            chains.mark_stale(session, chains.of_days(camera, name), start.time)
        chains.save_checkpoints(session, change.chain, start.time, END, draft.checkpoints)
        through = draft.checkpoints[-1][0] if draft.checkpoints else start.time
        chains.finish(session, change, tracking_basis(session, camera, exclusions, settings), through)


def shows_another_view(snapshot: Snapshot, before: int, after: int) -> bool:
    """From two photos alone, so whatever regions are drawn on them."""
    state = CameraState()
    for photo in (snapshot.session.get_one(PhotoRow, photo_id) for photo_id in (before, after)):
        step = track_photo(state, photo.time, load_measurement(snapshot.session, photo), _cues(photo))
        state = step.state
    return step.view_changed or _is_unrecognised(step)


def _draft(
    snapshot: Snapshot, camera: str, place: _Place, photo_ids: Iterable[int], excluded: dict[int, int]
) -> _Draft:
    """`excluded` gives the identity behind each number that an exclusion names."""
    session, views, draft, start = snapshot.session, snapshot.views(camera), _Draft(), place
    doubted = set(session.scalars(select(DoubtRow.photo_id).filter_by(camera=camera)))
    unwanted = {row.photo_id for row in snapshot.exclusions if row.berry is None}
    for photo_id in photo_ids:
        photo = session.get_one(PhotoRow, photo_id)
        berries, numbers = load_berries(session, photo_id)
        quality = EXCLUDED if photo_id in unwanted else photo.measured_quality or ""
        measurement = Measurement(berries, quality, photo.model or "")
        reason = CLOCK_WRONG if photo_id in doubted else SAME_TIME if photo.time == place.time else quality
        step = None
        if photo.cues and reason == quality:
            left_out = {excluded[one] for one in snapshot.excluded_berries(camera, photo_id) if one in excluded}
            step, reason = _step(place, photo, measurement, views.regions_at(photo.time), left_out), NOT_TRACKED
        row: dict[str, Any] = {"photo_id": photo_id, "camera": camera, "time": photo.time}
        if step is None:
            outlines = [(None, own, False) for own in flag(berries, berries.trusted, reason).quality.tolist()]
            draft.photos.append(row | {"quality": reason, "unrecognised": False, "berries": json.dumps(outlines)})
            continue
        if place is not start and chains.week_of(photo.time) != chains.week_of(place.time):
            draft.checkpoints.append((place.time, dump(place)))
        gauges, readings = gauge_bunches(place.gauges, photo.time, step, left_out)
        place, judged = _advance(place, photo, step)
        place = replace(place, gauges=gauges)
        draft.photos.append(row | judged)
        draft.bunches += [row | one for one in readings]
        draft.sightings.append(Sightings(photo_id, photo.time, step.identities, numbers))
    if place is not start:
        draft.checkpoints.append((place.time, dump(place)))
    return draft


def _step(
    place: _Place, photo: PhotoRow, measurement: Measurement, regions: Sequence[Region], excluded: Collection[int]
) -> Step | None:
    former, cues = from_json(photo.former) if photo.former else None, _cues(photo)
    try:
        return track_photo(
            place.state, photo.time, measurement, cues, regions, photo.lamp_on, former, frozenset(excluded)
        )
    except Exception:  # one odd photo must not hold up the rest of the season
        log.exception("Following %s failed; please report this", photo.name)
        return None


def _cues(photo: PhotoRow) -> Cues:
    """The tracker is told of a ball in its own diameters, so that correcting that size cannot move the index."""
    cues = load(Cues, photo.cues or "")
    return replace(cues, mm_per_px=cues.mm_per_px and cues.mm_per_px / (photo.scale_mm or 1))


def _advance(place: _Place, photo: PhotoRow, step: Step) -> tuple[_Place, dict[str, Any]]:
    """The next place, and the photo's own columns."""
    unrecognised = _is_unrecognised(step)
    began = (place.unrecognised_since or photo.time) if unrecognised or step.view_changed else None
    since = (
        began if unrecognised else None if any(one.quality == OK for one in step.bunches) else place.unrecognised_since
    )
    numbered = (step.identities != NO_IDENTITY) | (step.quality == EXCLUDED)
    outlines = zip(step.bunch_names.tolist(), step.berries.quality.tolist(), numbered.tolist(), strict=True)
    return _Place(photo.time, step.state, since), {
        "quality": step.quality,
        "reference": step.scale or None,
        "mm_per_px": step.mm_per_px and step.mm_per_px * (photo.scale_mm or 1),
        "view_began": began,
        "unrecognised": unrecognised,
        "berries": json.dumps([(bunch or None, *rest) for bunch, *rest in outlines]),
    }


def _is_unrecognised(step: Step) -> bool:
    qualities = {one.quality for one in step.bunches}
    return MOVED in qualities and OK not in qualities
