"""What became of each pressure reading, and does the rig give megapascals yet? Every outlet asks here."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from monitor.irrigation.calibration import Calibration, Score
from monitor.irrigation.day import Day
from monitor.record.berries.series import load_days
from monitor.record.snapshot import Bunch, Snapshot

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Pressure:
    time: datetime
    mpa: float
    is_bagged: bool
    score: Score | None  # of one that could be fitted
    is_left_out: bool

    def __str__(self) -> str:
        read = f"The chamber read {self.mpa:g} MPa"
        if not self.is_bagged:
            return f"{read} in a bare leaf, which is kept and not fitted."
        if not self.score:
            return f"{read}. It is kept, and fitted only if it is near midday on a day with a dawn, before veraison."
        said = "the rig said" if self.score.was_calibrated else "a typical vine with these berries would have"
        doubt = " It is far from the others, so it is left out. Check it for a slip." if self.is_left_out else ""
        return f"{read}, where {said} {self.score.expected.median:.2f} MPa.{doubt}"


def pressures(snapshot: Snapshot, bunch: Bunch) -> list[Pressure]:
    """Oldest first."""
    notes = [(note, mpa) for note in snapshot.notes_for(bunch) if (mpa := note.stem_mpa or note.leaf_mpa)]
    days = load_days(snapshot, bunch, (notes[0][0].time - _DAY).date()) if notes else []
    scores = {(score.time_s, score.stem_mpa): score for day in days for score in day.scores}
    # Later readings can clear a reading or cast doubt on it, so the last fit that knew of it counts.
    left_out = {reading: is_out for day in days if day.fit for reading, is_out in day.fit.verdicts()}
    return [
        Pressure(
            time=note.time,
            mpa=mpa,
            is_bagged=bool(note.stem_mpa),
            score=scores.get((note.time.timestamp(), mpa)),
            is_left_out=left_out.get((note.time.timestamp(), mpa), False),
        )
        for note, mpa in notes
    ]


def calibration_in_words(days: list[Day]) -> str:
    """As of the last of one season's days."""
    if days and days[-1].ripe:
        return "From veraison on, berries no longer show the stem's potential."
    fit = next((day.fit for day in reversed(days) if day.fit), Calibration())
    if not fit.is_ready:
        return fit.request
    day = next((day for day in reversed(days) if day.stem_mpa), None)
    if day is None:
        return "There are enough readings for megapascals, from the next dawn that can be read."
    return (
        f"Stem water potential at midday on {day.date:%-d %b}: {day.stem_mpa:.2f} MPa "
        f"({day.stem_mpa_low:.2f} to {day.stem_mpa_high:.2f}), by readings on {fit.days} days."
    )
