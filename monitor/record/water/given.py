"""How much water did a zone get in a period?"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from monitor.readings import Note
from monitor.record.snapshot import Snapshot
from monitor.record.water.notes import as_note
from monitor.record.water.timers import extra_waterings, runs_of, shots_of, timers_of


class WaterGiven(NamedTuple):
    waterings: int
    minutes: float | None  # None unless each watering has them, since a part must not pass for the total
    litres: float | None
    is_assumed: bool  # it includes the shots of a timer that does not report


def water_given(snapshot: Snapshot, zone: str, start: datetime, end: datetime) -> WaterGiven:
    """A timer's shots and all other waterings. `end` must not lie in the future."""
    shots, timers = shots_of(snapshot, zone, start, end), timers_of(snapshot, zone)
    waterings = [*shots, *(as_note(row) for row in extra_waterings(snapshot, zone) if start <= row.time < end)]

    def litres_of(watering: Note) -> float | None:
        timer = timers.at(watering.time_s)
        if watering.litres is None and watering.minutes and timer and timer.litres_per_minute:
            return watering.minutes * timer.litres_per_minute
        return watering.litres

    return WaterGiven(
        waterings=len(waterings),
        minutes=_total([one.minutes for one in waterings]),
        litres=_total([litres_of(one) for one in waterings]),
        is_assumed=not set(shots) <= set(runs_of(snapshot, zone)),
    )


def known_since(snapshot: Snapshot, zone: str, start: datetime) -> datetime | None:
    """From when on after `start` the zone's water is on record. None if it has no timer, and no watering was noted."""
    noted_s = [note.time_s for note in runs_of(snapshot, zone)]
    timed_s = next((since_s for since_s, timer in timers_of(snapshot, zone).periods if timer), None)
    if timed_s is None:
        return start if noted_s else None
    is_complete = any(time_s < timed_s for time_s in noted_s) or timed_s <= start.timestamp()
    return start if is_complete else datetime.fromtimestamp(timed_s, start.tzinfo)


def _total(amounts: Sequence[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if len(known) == len(amounts) else None
