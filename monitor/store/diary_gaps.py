"""After a loss or a restore the diary may lack a watering or a picking. No water is requested until it is checked."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from monitor.store.advice_tables import DiaryGapRow, NoteRow


def open_gaps(session: Session) -> list[DiaryGapRow]:
    """Those that the grower has not confirmed, the oldest first."""
    confirmed = select(NoteRow.id).where(NoteRow.id == DiaryGapRow.checked_by).exists()
    return list(session.scalars(select(DiaryGapRow).where(~confirmed).order_by(DiaryGapRow.time)))


def note_gap(session: Session, now: datetime) -> None:
    session.add(DiaryGapRow(time=now))
