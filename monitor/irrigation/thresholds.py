"""The soil threshold that the berries propose: where the probe stood when they first showed thirst."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median

from monitor.irrigation.day import Day
from monitor.irrigation.soil import DRYING, SoilLevel
from monitor.irrigation.verdict import Cause, State
from monitor.sensor_quality import SOIL


@dataclass(frozen=True)
class Proposal:
    threshold: SoilLevel
    dates: tuple[date, ...]  # of the dawns that it rests on

    def __str__(self) -> str:
        dates = ", ".join(map(str, self.dates))
        return f"The berries first showed thirst at {self.threshold} (on {dates})."


def propose_threshold(days: Sequence[Day]) -> Proposal | None:
    """The median over the dry spells that came to `irrigate`, of the reading at the first dawn of each."""
    onsets: list[Day] = []
    onset = None
    for day in days:
        if day.ripe or day.soil != DRYING:
            onset = onset if day.state == State.UNKNOWN else None
        elif day.cause != Cause.DEEP_DIP:  # whose dawn was still well
            onset = onset or day
            onsets += [onset] if day.state == State.IRRIGATE and onset not in onsets else []
    for quantity in SOIL:
        if known := [day for day in onsets if getattr(day, quantity) is not None]:
            value = round(median(getattr(day, quantity) for day in known), 1)
            return Proposal(SoilLevel(quantity, value), tuple(day.date for day in known))
    return None
