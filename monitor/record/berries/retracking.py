"""Gives stored measurements their place in a camera's series: identities, bunch index and scale.

It needs no file. The work is done in memory and stored at the end, so readers go on with the old series meanwhile.
"""

import json
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.measure.berries import OK, Berries, Measurement
from monitor.measure.frame_checks import Cues, flag
from monitor.record import chains
from monitor.record.berries.checkpoints import save_checkpoints, state_before, week_of
from monitor.record.berries.numbering import Label, Numbering
from monitor.record.doubts import CLOCK_WRONG
from monitor.record.fruit.gauging import gauge_bunches
from monitor.record.progress import Progress
from monitor.record.snapshot import EXCLUDED, Snapshot, reading
from monitor.store.bud_tables import OF_BERRIES
from monitor.store.database import Store
from monitor.store.measurements import from_json, load_berries, load_measurement, save_first_numbers
from monitor.store.record_tables import BunchRow, DoubtRow, NumberRow, TrackedRow
from monitor.store.tables import BEGINNING, END, IN_TIME_ORDER, PhotoRow
from monitor.store.turns import PHOTOS_A_TRANSACTION, in_turns
from monitor.tracking.bunch import MOVED
from monitor.tracking.camera import CameraState, TrackedPhoto, track_photo
from monitor.tracking.gauge import Gauge
from monitor.tracking.identity import NO_IDENTITY
from monitor.tracking.regions import Region
from monitor.values import dump, load

log = logging.getLogger(__name__)

SAME_TIME = "same time as another photo"
NOT_TRACKED = "could not be followed"


@dataclass(frozen=True)
class _SeriesState:
    """Where a series stands after one photo."""

    time: datetime = BEGINNING
    state: CameraState = field(default_factory=CameraState)
    unrecognised_since: datetime | None = None
    gauges: dict[str, Gauge] = field(default_factory=dict)


@dataclass(frozen=True)
class _PhotoRows:
    """One photo's rows. Its numbers are known only once all the photos have been seen."""

    photo: dict[str, Any]
    bunches: list[dict[str, Any]]
    bunch_names: Sequence[str | None]  # these four have an entry for each outline
    qualities: Sequence[str]
    labels: Sequence[Label | None]
    first_numbers: Sequence[int | None]

    @property
    def numbers(self) -> Sequence[int | None]:
        if self.photo["quality"] == EXCLUDED:  # it is not tracked, but the grower may look a berry up in it
            return self.first_numbers
        return [label.number if label else None for label in self.labels]


@dataclass
class _Draft:
    numbering: Numbering
    photos: list[_PhotoRows] = field(default_factory=list)
    checkpoints: list[tuple[datetime, str]] = field(default_factory=list)


def track_again(store: Store, camera: str, change: chains.Change, progress: Progress, pause_at: datetime) -> None:
    """Tracks from the last checkpoint before the change. Photos after `pause_at` stay stale, unless they have rows."""
    last_time = pause_at if change.through and change.through < pause_at else END
    with reading(store) as snapshot:
        checkpoint = state_before(snapshot.session, camera, change.since)
        start = load(_SeriesState, checkpoint) if checkpoint else _SeriesState()
        measured = select(PhotoRow.id).filter_by(camera=camera).where(PhotoRow.model.is_not(None), OF_BERRIES)
        due = measured.where(PhotoRow.time > start.time, PhotoRow.time <= last_time)
        photo_ids = snapshot.session.scalars(due.order_by(*IN_TIME_ORDER)).all()
        description = f"Following the berries of {camera}"
        draft = _draft(snapshot, camera, start, progress(photo_ids, description), {})
        # Older photos may show a berry that was excluded in later ones. Only now is it known which berry that is.
        if known := draft.numbering.excluded_too_late:
            draft = _draft(snapshot, camera, start, progress(photo_ids, description), known)
        draft.numbering.number_the_rest()
    times = [one.photo["time"] for one in draft.photos]
    parts = list(pairwise([start.time, *times[PHOTOS_A_TRANSACTION::PHOTOS_A_TRANSACTION], END]))
    for after, until in in_turns(parts):
        with store.writing() as session:
            chains.require_own_record(session)
            _save_photos(session, camera, after, until, draft.photos)
            if until == END:
                _save_state(session, camera, start.time, draft)
                chains.finish(session, change, draft.checkpoints[-1][0] if draft.checkpoints else start.time)
                if last_time < END:
                    chains.postpone(session, change, last_time)


def _save_photos(session: Session, camera: str, after: datetime, until: datetime, photos: Sequence[_PhotoRows]) -> None:
    photo_rows, bunch_rows, first_shown = [], [], []
    for one in photos:
        if after < one.photo["time"] <= until:
            numbers = one.numbers
            outlines = list(zip(one.bunch_names, one.qualities, numbers, strict=True))
            photo_rows.append(one.photo | {"berries": json.dumps(outlines)})
            bunch_rows += one.bunches
            first_shown += [
                (number, one.photo["photo_id"], position)
                for position, number in enumerate(numbers)
                if number and not one.first_numbers[position]
            ]
    for table, rows in ((TrackedRow, photo_rows), (BunchRow, bunch_rows)):
        chains.replace_rows(session, table, (table.camera == camera, table.time > after, table.time <= until), rows)
    save_first_numbers(session, first_shown)


def _save_state(session: Session, camera: str, after: datetime, draft: _Draft) -> None:
    labels = [vars(label) | {"camera": camera} for label in draft.numbering.new_labels]
    chains.replace_rows(session, NumberRow, (NumberRow.camera == camera, NumberRow.first_seen > after), labels)
    save_checkpoints(session, camera, after, draft.checkpoints)


def shows_another_view(snapshot: Snapshot, before: int, after: int) -> bool:
    """Whether the camera moved between two photos, judged by those alone, whatever regions are drawn on them."""
    state = CameraState()
    for photo in (snapshot.session.get_one(PhotoRow, photo_id) for photo_id in (before, after)):
        step = track_photo(state, photo.time, load_measurement(snapshot.session, photo), _cues(photo))
        state = step.state
    return step.view_changed or _is_unrecognised(step)


def _draft(
    snapshot: Snapshot, camera: str, start: _SeriesState, photo_ids: Iterable[int], known: dict[int, int]
) -> _Draft:
    """Tracks the photos in memory. `known` gives some identities their numbers beforehand."""
    session, series = snapshot.session, start
    draft = _Draft(Numbering(snapshot, camera, start.time, start.state.remembered, known))
    doubted = set(session.scalars(select(DoubtRow.photo_id).filter_by(camera=camera)))
    for photo_id in photo_ids:
        before, photo = series, session.get_one(PhotoRow, photo_id)
        fault = None
        if photo_id in doubted:
            fault = CLOCK_WRONG
        elif photo.time == series.time:
            fault = SAME_TIME
        series, tracked = _follow(snapshot, draft.numbering, before, photo, fault)
        draft.photos.append(tracked)
        if before is not start and week_of(series.time) != week_of(before.time):
            draft.checkpoints.append((before.time, dump(before)))
    if series is not start:
        draft.checkpoints.append((series.time, dump(series)))
    return draft


def _follow(
    snapshot: Snapshot, numbering: Numbering, series: _SeriesState, photo: PhotoRow, fault: str | None
) -> tuple[_SeriesState, _PhotoRows]:
    """The series after one more photo, and that photo's rows. A photo with a `fault` of its time is not tracked."""
    berries, first_numbers = load_berries(snapshot.session, photo.id)
    is_excluded = any(row.photo_id == photo.id and row.berry is None for row in snapshot.exclusions)
    quality = EXCLUDED if is_excluded else photo.measured_quality or ""
    if fault or not photo.cues:
        return series, _untracked(photo, berries, fault or quality)

    views = snapshot.views(photo.camera)
    before = _with_reference_of(series, photo.time, views.replacements.values())
    track = partial(
        _step, before, photo, Measurement(berries, quality, photo.model or ""), views.regions_at(photo.time)
    )
    excluded_numbers = snapshot.excluded_berries(photo.camera, photo.id)
    left_out = numbering.identities_of(excluded_numbers)
    if (step := track(left_out)) is None:
        return series, _untracked(photo, berries, NOT_TRACKED)

    remembered = step.state.remembered
    labels = [
        None if identity == NO_IDENTITY else numbering.label(photo.time, identity, number, remembered)
        for identity, number in zip(step.identities.tolist(), first_numbers, strict=True)
    ]
    if (found := numbering.identities_of(excluded_numbers)) != left_out:  # an excluded berry is new in this photo
        step, left_out = track(found) or step, found

    gauges, readings = gauge_bunches(before.gauges, photo.time, step, left_out)
    series, judged = _advance(series, photo, step)
    tracked = _PhotoRows(
        photo=_key_of(photo) | judged,
        bunches=[_key_of(photo) | one for one in readings],
        bunch_names=[name or None for name in step.bunch_names.tolist()],
        qualities=step.berries.quality.tolist(),
        labels=labels,
        first_numbers=first_numbers,
    )
    return replace(series, gauges=gauges), tracked


def _untracked(photo: PhotoRow, berries: Berries, reason: str) -> _PhotoRows:
    nothing = [None] * len(berries)
    return _PhotoRows(
        photo=_key_of(photo) | {"quality": reason, "unrecognised": False},
        bunches=[],
        bunch_names=nothing,
        qualities=flag(berries, berries.trusted, reason).quality.tolist(),
        labels=nothing,
        first_numbers=nothing,
    )


def _key_of(photo: PhotoRow) -> dict[str, Any]:
    return {"photo_id": photo.id, "camera": photo.camera, "time": photo.time}


def _with_reference_of(series: _SeriesState, time: datetime, replacements: Iterable[datetime]) -> _SeriesState:
    """A new ball or marker must not be compared with the old one. The drift that the old one showed is kept."""
    if not any(series.time < replaced_at <= time for replaced_at in replacements):
        return series
    gauges = {bunch: replace(gauge, last_scaled=None) for bunch, gauge in series.gauges.items()}
    return replace(series, state=replace(series.state, drift=series.state.drift.after_movement()), gauges=gauges)


def _step(
    series: _SeriesState,
    photo: PhotoRow,
    measurement: Measurement,
    regions: Sequence[Region],
    excluded: Collection[int],
) -> TrackedPhoto | None:
    former, cues = from_json(photo.former) if photo.former else None, _cues(photo)
    try:
        return track_photo(
            series.state, photo.time, measurement, cues, regions, photo.lamp_on, former, frozenset(excluded)
        )
    except Exception:  # one odd photo must not hold up the rest of the season
        log.exception("Following %s failed; please report this", photo.name)
        return None


def _cues(photo: PhotoRow) -> Cues:
    """The tracker is told of a ball in its own diameters, so that correcting that size cannot move the index."""
    cues = load(Cues, photo.cues or "")
    return replace(cues, mm_per_px=cues.mm_per_px and cues.mm_per_px / (photo.scale_mm or 1))


def _advance(series: _SeriesState, photo: PhotoRow, step: TrackedPhoto) -> tuple[_SeriesState, dict[str, Any]]:
    """The series after this step, and the photo's own columns."""
    unrecognised = _is_unrecognised(step)
    began = (series.unrecognised_since or photo.time) if unrecognised or step.view_changed else None
    since = series.unrecognised_since
    if unrecognised:
        since = began
    elif any(one.quality == OK for one in step.bunches):
        since = None
    return _SeriesState(photo.time, step.state, since), {
        "quality": step.quality,
        "reference": step.scale or None,
        "mm_per_px": step.mm_per_px and step.mm_per_px * (photo.scale_mm or 1),
        "view_began": began,
        "unrecognised": unrecognised,
    }


def _is_unrecognised(step: TrackedPhoto) -> bool:
    qualities = {one.quality for one in step.bunches}
    return MOVED in qualities and OK not in qualities
