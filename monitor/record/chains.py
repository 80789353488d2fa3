"""Keeps the work of an update in proportion to what has changed.

Each part of the record is a chain for each camera, bunch or vine, derived in time order. A changed row leaves a mark on
the chains that it bears on (`store/staleness.py`). The update derives what is marked, and then removes the marks.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select, update
from sqlalchemy.orm import Session

from monitor.errors import StoreError
from monitor.store.database import Store
from monitor.store.record_tables import ChainRow, Derived, StaleRow, is_current
from monitor.store.staleness import RecordPart
from monitor.store.tables import BEGINNING, END

# Every update asks these of every chain, and building a query takes longer than running it.
_CHAIN = select(ChainRow).filter_by(part=bindparam("part"), name=bindparam("name"), bunch=bindparam("bunch"))
_OWN_MARKS = StaleRow.chain_id == bindparam("chain"), StaleRow.since > bindparam("after")
_ABOUT = StaleRow.subject_id, StaleRow.zoning, StaleRow.note_kind
_MERGED_MARKS = (
    select(func.max(StaleRow.id), func.min(StaleRow.since), func.max(StaleRow.until), *_ABOUT)
    .where(*_OWN_MARKS)
    .group_by(*_ABOUT)
)
_REMOVE_MARKS = delete(StaleRow).where(*_OWN_MARKS, StaleRow.id <= bindparam("last_mark"))
_UPDATE_CHAIN = update(ChainRow).filter_by(id=bindparam("chain"))


class Chain(NamedTuple):
    part: RecordPart
    name: str
    bunch: str = ""


class StaleMark(NamedTuple):
    """A period in which something that a chain is derived from has changed. The fields are those of `StaleRow`."""

    since: datetime
    until: datetime
    subject_id: str | None
    zoning: int | None
    note_kind: str | None


@dataclass(frozen=True)
class Change:
    """The marks that one chain has waiting."""

    marks: Sequence[StaleMark]
    through: datetime | None  # the newest photo that the chain had read before
    chain_id: int
    after: datetime  # marks up to this time must wait
    last_mark_id: int  # later marks were left meanwhile, and stay

    @property
    def since(self) -> datetime:
        return min(mark.since for mark in self.marks)


def find_chain(session: Session, chain: Chain) -> ChainRow | None:
    return session.scalar(_CHAIN, chain._asdict())


def find_change(store: Store, chain: Chain, *, look_back: bool = True) -> Change | None:
    """What has made the chain stale, or None. Call before reading what the chain is derived from.

    Without `look_back`, marks before the chain's end must wait.
    """
    with store.reading() as session:
        if row := find_chain(session, chain):
            return _change(session, row, look_back)
    with store.writing() as session:  # from now on it is told of changes
        session.add(row := ChainRow(**chain._asdict()))
        session.flush()
        session.add(StaleRow(chain_id=row.id, since=BEGINNING, until=END))
        return _change(session, row, look_back)


def _change(session: Session, chain: ChainRow, look_back: bool) -> Change | None:
    after = chain.through if chain.through and not look_back else BEGINNING - timedelta(1)
    rows = session.execute(_MERGED_MARKS, {"chain": chain.id, "after": after}).all()
    if not rows:
        return None
    return Change(
        marks=[StaleMark(*row[1:]) for row in rows],
        through=chain.through,
        chain_id=chain.id,
        after=after,
        last_mark_id=max(mark_id for mark_id, *_ in rows),
    )


def finish(session: Session, change: Change, through: datetime | None, control: str | None = None) -> None:
    """Removes the change's marks. Call in the transaction that writes what was derived."""
    require_own_record(session)
    session.flush()
    run = session.connection().execute
    run(_UPDATE_CHAIN, {"chain": change.chain_id, "through": through, "control": control})
    run(_REMOVE_MARKS, {"chain": change.chain_id, "after": change.after, "last_mark": change.last_mark_id})


def postpone(session: Session, change: Change, after: datetime) -> None:
    """Leaves the chain stale after that time. Call with `finish`, if that part has not been derived."""
    session.add(StaleRow(chain_id=change.chain_id, since=after + timedelta.resolution, until=END))


def require_own_record(session: Session) -> None:
    if not is_current(session.connection()):
        raise StoreError("Another version of Vinepulse is using this data too. Restart the one that was not upgraded.")


def drop(session: Session, chain: Chain) -> None:
    """Forgets the chain. If it is derived again, that is from the beginning."""
    if row := find_chain(session, chain):
        session.execute(delete(StaleRow).filter_by(chain_id=row.id))
        session.delete(row)


def replace_rows(
    session: Session, table: type[Derived], within: Iterable[ColumnElement[bool]], rows: Iterable[Mapping[str, Any]]
) -> bool:
    """Replaces the rows that meet the conditions `within`, and returns whether any differed.

    Only those that differ are written, which spares the memory card and InfluxDB.
    """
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
