"""Are figures being derived again? An outlet that does not wait for the update asks here, and says so."""

from datetime import timedelta

from sqlalchemy import func, select

from monitor.record.berries.tracking import has_measurements
from monitor.record.chains import Chain
from monitor.record.snapshot import Snapshot
from monitor.store.bud_tables import OF_BERRIES, SurveyRow
from monitor.store.record_tables import ChainRow, StaleRow
from monitor.store.staleness import RecordPart
from monitor.store.tables import PhotoRow

_ROUTINE = timedelta(days=1)  # chosen: each new photo makes so much of the past stale for a moment


def pending_notice(snapshot: Snapshot) -> str | None:
    """A sentence on whose numbers are being worked out. None while the record lacks at most its newest photos."""
    cameras = [camera for camera in snapshot.fixed_cameras if has_measurements(snapshot, camera)]
    chains = [
        *(Chain(RecordPart.TRACKING, camera) for camera in cameras),
        *(Chain(RecordPart.DAYS, bunch.camera, bunch.name) for bunch in snapshot.bunches),
        *(Chain(RecordPart.BUDS, vine) for vine in snapshot.distinct(SurveyRow.vine)),
    ]
    settled = _settled_chains(snapshot)
    names = sorted({chain.name for chain in chains if chain not in settled})
    return f"The numbers of {', '.join(names)} are being worked out. Look again soon." if names else None


def _settled_chains(snapshot: Snapshot) -> set[Chain]:
    stale_since = select(func.min(StaleRow.since)).where(StaleRow.chain_id == ChainRow.id).scalar_subquery()
    settled = set()
    for row, since in snapshot.session.execute(select(ChainRow, stale_since)):
        slack = timedelta() if row.part == RecordPart.TRACKING else _ROUTINE
        if since is None or (row.through and since > row.through - slack):
            settled.add(Chain(RecordPart(row.part), row.name, row.bunch))
    return settled


def unmeasured_photos(snapshot: Snapshot) -> dict[str, int]:
    """How many wait to be measured, for each of the rig's cameras that has any."""
    waiting = select(PhotoRow.camera, func.count()).where(PhotoRow.model.is_(None), OF_BERRIES)
    waiting = waiting.where(PhotoRow.camera.in_(snapshot.setup.live_cameras)).group_by(PhotoRow.camera)
    return {row[0]: row[1] for row in snapshot.session.execute(waiting)}
