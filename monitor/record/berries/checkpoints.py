"""The tracker's state at the end of each week, from which a series is taken up again."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from monitor.store.record_tables import CheckpointRow
from monitor.store.tables import BEGINNING


def week_of(time: datetime) -> int:
    return (time - BEGINNING) // timedelta(weeks=1)


def state_before(session: Session, camera: str, time: datetime) -> str | None:
    earlier = select(CheckpointRow.state).filter_by(camera=camera).where(CheckpointRow.time < time)
    return session.scalar(earlier.order_by(CheckpointRow.week.desc()).limit(1))


def save_checkpoints(session: Session, camera: str, after: datetime, states: Iterable[tuple[datetime, str]]) -> None:
    """Replaces those that lie after `after`."""
    session.execute(delete(CheckpointRow).filter_by(camera=camera).where(CheckpointRow.time > after))
    for time, state in states:
        session.merge(CheckpointRow(camera=camera, week=week_of(time), time=time, state=state))
