"""Keeps the work of an update in proportion to what has changed.

Each part of the record is a chain, derived in time order. One that has a checkpoint for each week goes back to the last
checkpoint before the earliest change. A change to the diary or the settings is found by comparing the chain's basis
with the one that it was derived from. A photo that comes, goes or changes leaves a mark.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select, update
from sqlalchemy.orm import Session

from monitor.errors import StoreError
from monitor.store.record_tables import ChainRow, CheckpointRow, Derived, StaleRow, is_current
from monitor.store.tables import BEGINNING, END

Basis = Mapping[str, tuple[datetime, datetime]]  # each fact in words, and the times between which it lies
ALWAYS = BEGINNING, END


def of_clock(camera: str) -> str:
    return json.dumps(["clock", camera])


def of_seasons(camera: str) -> str:
    return json.dumps(["seasons", camera])


def of_camera(camera: str) -> str:
    return json.dumps(["camera", camera])


def of_days(camera: str, bunch: str) -> str:
    return json.dumps(["days", camera, bunch])


def of_vine(vine: str) -> str:
    return json.dumps(["vine", vine])


@dataclass(frozen=True)
class Change:
    chain: str
    since: datetime
    until: datetime
    marks: Sequence[int]


def mark_stale(session: Session, chain: str, time: datetime) -> None:
    session.execute(insert(StaleRow).values(chain=chain, time=time))


def find_change(session: Session, chain: str, basis: Basis, *, look_back: bool = True) -> Change | None:
    """Without `look_back`, the marks before the chain's end are left for later."""
    known = session.get(ChainRow, chain)
    after = known.through if known and known.through and not look_back else BEGINNING - timedelta(1)
    marks = session.scalars(select(StaleRow).filter_by(chain=chain).where(StaleRow.time > after)).all()
    spans = [(mark.time, END) for mark in marks] if known else [ALWAYS]
    before = json.loads(known.basis) if known else {}
    spans += [span for fact, span in basis.items() if fact not in before]
    spans += [(_time(start_s), _time(end_s)) for fact, (start_s, end_s) in before.items() if fact not in basis]
    if not spans:
        return None
    return Change(chain, min(start for start, _ in spans), max(end for _, end in spans), [mark.id for mark in marks])


def checkpoint_before(session: Session, chain: str, time: datetime) -> CheckpointRow | None:
    earlier = select(CheckpointRow).filter_by(chain=chain).where(CheckpointRow.time < time)
    return session.scalar(earlier.order_by(CheckpointRow.week.desc()).limit(1))


def week_of(time: datetime) -> int:
    return (time - BEGINNING) // timedelta(weeks=1)


def save_checkpoints(
    session: Session, chain: str, after: datetime, until: datetime, states: Iterable[tuple[datetime, str]]
) -> None:
    """Replaces those that lie after `after`, up to `until`."""
    outdated = delete(CheckpointRow).filter_by(chain=chain)
    session.execute(outdated.where(CheckpointRow.time > after, CheckpointRow.time <= until))
    for time, state in states:
        session.merge(CheckpointRow(chain=chain, week=week_of(time), time=time, state=state))


def finish(session: Session, change: Change, basis: Basis, through: datetime | None = None) -> None:
    """Call in the transaction that writes what was derived."""
    if not is_current(session.connection()):
        raise StoreError("Another version of Vinepulse is using this data too. Restart the one that was not upgraded.")
    spans = {fact: (start.timestamp(), end.timestamp()) for fact, (start, end) in basis.items()}
    session.merge(ChainRow(chain=change.chain, basis=json.dumps(spans), through=through))
    for first in range(0, len(change.marks), 10_000):  # SQLite limits the values in one statement
        session.execute(delete(StaleRow).where(StaleRow.id.in_(change.marks[first : first + 10_000])))


def drop(session: Session, chain: str) -> None:
    for table in (ChainRow, CheckpointRow, StaleRow):
        session.execute(delete(table).filter_by(chain=chain))


def replace_rows(
    session: Session, table: type[Derived], within: Iterable[ColumnElement[bool]], rows: Iterable[Mapping[str, Any]]
) -> bool:
    """Whether any differ. Only those are written, which spares the memory card, and InfluxDB the rest."""
    columns = table.__table__.columns
    keys = [column.name for column in columns if column.primary_key]
    stored = {
        tuple(row[key] for key in keys): row for row in session.execute(select(*columns).where(*within)).mappings()
    }
    new, changed = [], []
    for values in rows:
        row = {column.name: values.get(column.name) for column in columns}
        if (old := stored.pop(tuple(row[key] for key in keys), None)) is None:
            new.append(row)
        elif dict(old) != row:
            changed.append(row)
    for key in stored:
        session.execute(delete(table).filter_by(**dict(zip(keys, key, strict=True))))
    for statement, batch in ((insert(table).execution_options(render_nulls=True), new), (update(table), changed)):
        if batch:
            session.execute(statement, batch)
    return bool(stored or new or changed)


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
