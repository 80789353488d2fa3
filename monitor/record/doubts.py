"""Finds the photos whose time is not believed, from the order in which they came.

The doubt is derived, so it lifts as soon as later photos show that the clock is right again.
"""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Integer, cast, func, select

from monitor.record import chains
from monitor.record.chains import Chain
from monitor.record.snapshot import Snapshot, reading, writing
from monitor.store.database import Store
from monitor.store.record_tables import DoubtRow
from monitor.store.staleness import RecordPart
from monitor.store.tables import BEGINNING, ClockState, PhotoRow

CLOCK_WRONG = "clock wrong"
BELIEVED = PhotoRow.id.not_in(select(DoubtRow.photo_id))
_LEAP = timedelta(days=1)  # chosen: a clock that goes back by more than this had leapt ahead


class ShotTime(NamedTuple):
    photo_id: int
    time_s: int  # since 1970
    clock: str | None  # a `ClockState`


def doubt_times(store: Store, camera: str) -> None:
    """Brings the camera's rows of `DoubtRow` up to date."""
    if not (change := chains.find_change(store, Chain(RecordPart.CLOCK, camera))):
        return
    with reading(store) as snapshot:
        trusted = snapshot.setup.schedule.trust_clock
        # Shots that carry on in order from the latest time of all change nothing, so the rest need not be read.
        after = change.through if change.through and change.through < change.since else BEGINNING
        shots = _shots(snapshot, camera, after)
        if after > BEGINNING and doubted_shots(shots, trusted=trusted):
            after, shots = BEGINNING, _shots(snapshot, camera, BEGINNING)
    doubted = doubted_shots(shots, trusted=trusted)
    through = None
    if shots and shots[-1].photo_id not in doubted and shots[-1].time_s == max(shot.time_s for shot in shots):
        through = datetime.fromtimestamp(shots[-1].time_s, UTC)
    with writing(store) as snapshot:
        known = select(DoubtRow.photo_id).filter_by(camera=camera).where(DoubtRow.time > after)
        for photo_id in doubted ^ set(snapshot.session.scalars(known)):
            _toggle_doubt(snapshot, snapshot.session.get_one(PhotoRow, photo_id))
        chains.finish(snapshot.session, change, through)


def _shots(snapshot: Snapshot, camera: str, after: datetime) -> list[ShotTime]:
    shots = select(PhotoRow.id, cast(func.strftime("%s", PhotoRow.time), Integer), PhotoRow.clock)
    shots = shots.where(PhotoRow.camera == camera, PhotoRow.time > after, PhotoRow.clock.is_not(None))
    return sorted(map(ShotTime._make, snapshot.session.connection().execute(shots)))


def doubted_shots(shots: Sequence[ShotTime], *, trusted: bool) -> set[int]:
    """The ids of the photos whose time is not believed. `shots` are in the order in which they were taken."""
    candidates = [shot for shot in shots if trusted or shot.clock != ClockState.UNSET]
    believed = _longest_rising(candidates)
    if believed and (last := candidates[-1]) != believed[-1] and last.clock == ClockState.SET:
        # A set clock that carries on from earlier photos, far short of the later ones, has come back from a leap.
        ahead_s = min((shot.time_s for shot in believed if shot.time_s > last.time_s), default=last.time_s)
        if believed[0].time_s < last.time_s < ahead_s - _LEAP.total_seconds():
            believed = _longest_rising([shot for shot in candidates if shot.time_s <= last.time_s])
    return {shot.photo_id for shot in shots} - {shot.photo_id for shot in believed}


def _longest_rising(shots: Sequence[ShotTime]) -> list[ShotTime]:
    """The most shots that can all have the right time. Of equally many, those that came first.

    This is the longest non-decreasing subsequence, found by patience sorting from the end.
    """
    heads: list[int] = []
    lengths = []  # of the longest run that starts at each shot, from the last shot to the first
    for _, time_s, _ in reversed(shots):
        place = bisect_right(heads, -time_s)
        heads[place : place + 1] = [-time_s]
        lengths.append(place + 1)
    chosen: list[ShotTime] = []
    for shot, length in zip(shots, reversed(lengths), strict=True):
        if length == len(heads) - len(chosen) and (not chosen or shot.time_s >= chosen[-1].time_s):
            chosen.append(shot)
    return chosen


def _toggle_doubt(snapshot: Snapshot, photo: PhotoRow) -> None:
    session = snapshot.session
    if doubt := session.get(DoubtRow, photo.id):
        session.delete(doubt)
    else:
        session.add(DoubtRow(photo_id=photo.id, camera=photo.camera, time=photo.time))
