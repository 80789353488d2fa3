"""Tracks a camera's series as far as it is stale, and dates new regions and scales by its views."""

from datetime import datetime

from sqlalchemy import func, select

from monitor.measure.berries import OK
from monitor.readings import NoteKind
from monitor.record import chains
from monitor.record.berries.views import SCALE
from monitor.record.chains import Chain
from monitor.record.progress import Progress
from monitor.record.snapshot import Snapshot, reading, writing
from monitor.store.database import Store
from monitor.store.record_tables import TrackedRow
from monitor.store.staleness import RecordPart
from monitor.store.tables import END, PhotoRow, ViewSettingRow


def track_camera(store: Store, camera: str, progress: Progress, *, look_back: bool = True) -> None:
    """Tracks what is stale, and dates new boxes and scales by the first usable photo after them.

    Tracking pauses at that photo, so that later ones are tracked only once.
    """
    with reading(store) as snapshot:
        is_dating = not all(row.settled for row in snapshot.views(camera).settings)
        pauses = _pauses_for_dating(snapshot, camera) if is_dating else []
    for until in pauses:
        _catch_up(store, camera, progress, look_back, until)
        if _date_settings(store, camera):
            break
    _catch_up(store, camera, progress, look_back, END)


def has_measurements(snapshot: Snapshot, camera: str) -> bool:
    measured = select(PhotoRow.id).filter_by(camera=camera).where(PhotoRow.model.is_not(None))
    return snapshot.session.scalar(measured.limit(1)) is not None


def _catch_up(store: Store, camera: str, progress: Progress, look_back: bool, until: datetime) -> None:
    chain = Chain(RecordPart.TRACKING, camera)
    with reading(store) as snapshot:
        if not (chains.find_chain(snapshot.session, chain) or has_measurements(snapshot, camera)):
            return
    if change := chains.find_change(store, chain, look_back=look_back):
        from monitor.record.berries.retracking import track_again  # slow to load, and a note does not need it

        track_again(store, camera, change, progress, until)


def _pauses_for_dating(snapshot: Snapshot, camera: str) -> list[datetime]:
    """At the first photo that may date every new setting; and at the end, in case tracking finds that one unusable."""
    entered = max(row.after for row in snapshot.views(camera).settings if not row.settled)
    later = select(func.min(PhotoRow.time)).filter_by(camera=camera, measured_quality=OK).where(PhotoRow.time > entered)
    first = snapshot.session.scalar(later)
    return [first, END] if first else [END]


def _date_settings(store: Store, camera: str) -> bool:
    """Returns whether all the dates are final."""
    with writing(store) as snapshot:
        settings = snapshot.views(camera).settings
        for row in settings:
            if not row.settled:
                _date_setting(snapshot, row)
        return all(row.settled for row in settings)


def _date_setting(snapshot: Snapshot, row: ViewSettingRow) -> None:
    """A setting is for the view of its day, unless the very next photo shows a new one: then it was meant for that."""
    session, views = snapshot.session, snapshot.views(row.camera)
    usable = (
        select(TrackedRow)
        .filter_by(camera=row.camera, quality=OK)
        .where(func.json_array_length(TrackedRow.berries) > 0)
    )
    before = session.scalar(usable.where(TrackedRow.time <= row.after).order_by(TrackedRow.time.desc()).limit(1))
    after = session.scalar(usable.where(TrackedRow.time > row.after).order_by(TrackedRow.time).limit(1))
    if row.starts is None:
        # Between two imports, a scale that was asked for is an answer, whatever the next import shows.
        asked = row.kind == SCALE and views.is_outdated(row.after) and row.camera not in snapshot.setup.live_cameras
        row.settled = asked and not any(time > row.after for time in views.noted(views, NoteKind.MOVED))
        row.starts = views.start_of(row.after if row.settled else after.time if after else END)
    if after and not row.settled:
        from monitor.record.berries.retracking import shows_another_view

        row.starts, row.settled = max(row.starts, views.start_of(after.time)), True
        if before and shows_another_view(snapshot, before.photo_id, after.photo_id):
            row.starts = after.time
    row.starts = max(row.starts, views.put_up_at(row))
