"""A bunch's seasons, and its figures for each day."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from sqlalchemy import func, select

from monitor.irrigation.days import DAYLIGHT_S
from monitor.measure.berries import OK
from monitor.record.berries.series import Row, load_days, season_starts
from monitor.record.fruit.sizes import SIZE_COLUMNS, true_pct, usable_readings
from monitor.record.snapshot import Bunch, Snapshot
from monitor.store.record_tables import BunchRow
from monitor.store.tables import BEGINNING, END

DAILY_COLUMNS = (*SIZE_COLUMNS, "shrinkage", "growth", "deficit", "stress")
_LONGEST_JOIN = timedelta(days=1)  # chosen: a green berry gains up to a few per cent of area in that time
_DAY = timedelta(days=1)
_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class BunchSeason:
    bunch: Bunch
    start: datetime
    end: datetime  # just after its last reading


@dataclass(frozen=True)
class BunchDay:
    date: date
    figures: dict[str, float | None]  # by `DAILY_COLUMNS`
    readings: list[Row]  # the usable ones
    in_like_light: list[Row]  # those of them that colour is judged by
    lacks_growth: bool = False  # its change in area lacks that of a long gap before a new segment


def seasons_of(snapshot: Snapshot, bunch: Bunch) -> list[BunchSeason]:
    """The seasons that have sizes, oldest first, each from its first reading."""
    sized = select(func.min(BunchRow.time), func.max(BunchRow.time)).filter_by(**bunch.key)
    sized = sized.where(BunchRow.width_px.is_not(None))
    seasons = []
    for start, end in pairwise([*season_starts(snapshot, bunch), END]):
        first, last = snapshot.session.execute(sized.where(BunchRow.time >= start, BunchRow.time < end)).one()
        if first:
            seasons.append(BunchSeason(bunch, first, last + _INSTANT))
    return seasons


def last_season_days(snapshot: Snapshot, bunch: Bunch, start: datetime, end: datetime) -> list[BunchDay]:
    """The period's days of the last season that it reaches into, since another season's berries are other berries."""
    seasons = [one for one in seasons_of(snapshot, bunch) if one.start < end and start < one.end]
    return bunch_days(snapshot, bunch, max(seasons[-1].start, start), end) if seasons else []


def daily_values(days: Sequence[BunchDay], column: str) -> dict[date, float]:
    """Those of one of `DAILY_COLUMNS` that are known, and can be compared with each other."""
    if column == "area_change_pct":
        days = [day for day in days if not day.lacks_growth]
    return {day.date: value for day in days if (value := day.figures[column]) is not None}


def bunch_days(snapshot: Snapshot, bunch: Bunch, start: datetime = BEGINNING, end: datetime = END) -> list[BunchDay]:
    """The bunch's days that have a usable photo. A size is the day's median.

    Colour is judged well within daylight, as for the advice, unless most days have no photo then.
    """
    timezone, by_date = snapshot.timezone(bunch.camera), defaultdict(list)
    for row in usable_readings(snapshot, bunch, start, end):
        by_date[row["time"].astimezone(timezone).date()].append(row)
    days = {day.date: day for day in load_days(snapshot, bunch, start.date() - _DAY, end.date() + _DAY)}
    lit = {
        day: [row for row in rows if DAYLIGHT_S[0] <= (row["time"] - days[day].dawn).total_seconds() < DAYLIGHT_S[1]]
        for day, rows in by_date.items()
        if day in days
    }
    days_with_daylight = sum(1 for rows in lit.values() if rows)
    if days_with_daylight < len(by_date) / 2:
        lit = by_date
    found, carried = [], _carried_over(snapshot, bunch)
    for day, rows in by_date.items():
        figures = {name: getattr(days.get(day), name, None) for name in DAILY_COLUMNS}
        for name in SIZE_COLUMNS:
            judged = lit.get(day, []) if name == "coloured_pct" else rows
            known = [row[name] for row in judged if row[name] is not None]
            figures[name] = median(known) if known else None
        figures["area_change_pct"] = median(
            true_pct(row["index_pct"] + carried[row["segment"]].index_pct) for row in rows
        )
        lacks_growth = any(carried[row["segment"]].lacks_growth for row in rows)
        found.append(BunchDay(day, figures, rows, lit.get(day, []), lacks_growth))
    return found


class _Carried(NamedTuple):
    index_pct: float = 0.0
    lacks_growth: bool = False


def _carried_over(snapshot: Snapshot, bunch: Bunch) -> dict[int, _Carried]:
    """What each segment adds to its index, so that it goes on from where the season's last one ended.

    The index starts at zero again when the camera is aimed anew, which would look like shrinkage.
    """
    sized = (BunchRow.quality == OK, BunchRow.width_px.is_not(None))
    spans = select(BunchRow.segment, func.min(BunchRow.time), func.max(BunchRow.time)).filter_by(**bunch.key)
    segments = snapshot.session.execute(spans.where(*sized).group_by(BunchRow.segment)).all()
    carried = {segment: _Carried() for segment, *_ in segments}
    starts = season_starts(snapshot, bunch) if len(segments) > 1 else []
    last: Row | None = None
    for segment, begins, ends in sorted(segments, key=lambda one: one[1]):
        first = next(usable_readings(snapshot, bunch, begins, ends + _INSTANT), None)
        if first and last and not any(last["time"] < start <= first["time"] for start in starts):
            before = carried[last["segment"]]
            carried[segment] = _Carried(
                before.index_pct + last["index_pct"] - first["index_pct"],
                before.lacks_growth or first["time"] - last["time"] > _LONGEST_JOIN,
            )
        last = next(usable_readings(snapshot, bunch, begins, ends + _INSTANT, newest_first=True), last)
    return carried


def carried_pct(snapshot: Snapshot, bunch: Bunch) -> defaultdict[int, float]:
    """By segment, what to add to `index_pct` so that the curve goes on across a new aim, as the daily figures do."""
    return defaultdict(float, {segment: one.index_pct for segment, one in _carried_over(snapshot, bunch).items()})
