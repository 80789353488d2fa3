"""Where a bunch stands now: its size against the target, its colour, and what has lately gone wrong."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from monitor.config.advice import TargetSettings
from monitor.fruit.damage import SHRIVEL_DAYS, SHRIVELLED
from monitor.fruit.pace import Pace, recent_pace
from monitor.readings import Readings
from monitor.record.berries.series import Row
from monitor.record.fruit.berries import outlines_of
from monitor.record.fruit.days import BunchDay, bunch_days
from monitor.record.fruit.ripening import DamagedBerry, damaged_berries
from monitor.record.fruit.sizes import usable_readings
from monitor.record.snapshot import Bunch, Snapshot
from monitor.store.tables import END

# These limits are all chosen.
NEWS_LASTS = timedelta(days=7)  # for so long damage is mentioned
_LOOK_BACK = 2 * NEWS_LASTS + timedelta(days=SHRIVEL_DAYS)
_CURRENT_FOR = timedelta(days=2)  # a size changes slowly, so a night without photos does not outdate it
_SPREAD_PHOTOS = 6  # about so many of the last day give each berry's width
_SPREAD = (0.1, 0.9)  # the quantiles between which "eight in ten" lie
_MOST_NAMED = 5  # damaged berries; more are only counted
_ABOUT_AS_FAST = 0.2  # of the needed pace, to either side


@dataclass(frozen=True)
class FruitSummary:
    """A bunch's size, pace, colour and damage, on the day of its last usable photo."""

    bunch: Bunch
    width_mm: float | None  # that day's, as the season's chart and `export days` give it
    length_mm: float | None
    day: date
    current: bool
    coloured_pct: float | None
    widths_mm: Sequence[float]  # of each berry lately in view
    pace: Pace | None  # of the width, in mm
    target: TargetSettings | None
    damage: Sequence[DamagedBerry]  # of the last week

    @property
    def due(self) -> date | None:
        return self.target.due(self.day) if self.target else None

    @property
    def needed_mm_per_day(self) -> float | None:
        if not (self.target and self.width_mm and self.due and self.due > self.day):
            return None
        return max(self.target.width_mm - self.width_mm, 0) / (self.due - self.day).days

    @property
    def size_text(self) -> str:
        if not self.width_mm:
            return "There is no scale, so the target width cannot be checked." if self.target else ""
        size = f"{self.width_mm:.1f} mm wide and {self.length_mm:.1f} mm long"
        text = f"The median berry is {size}." if self.current else f"On {self.day} the median berry was {size}."
        if len(self.widths_mm) >= 5:
            are = "are" if self.current else "were"
            low, high = np.quantile(self.widths_mm, _SPREAD)
            text += f" Eight in ten of the {len(self.widths_mm)} in view {are} {low:.1f} to {high:.1f} mm wide."
        return text

    @property
    def pace_text(self) -> str:
        if not self.current:
            return self._past_pace_text
        pace, target, needed = self.pace, self.target, self.needed_mm_per_day
        now = pace and f"Pace over the last {pace.days} days: {pace.per_day:+z.2f} ± {pace.margin:.2f} mm a day."
        if not (target and self.width_mm):
            return now or ""
        goal, short_mm = f"{target.width_mm:g} mm", target.width_mm - self.width_mm
        share = f"{100 * np.mean(np.greater_equal(self.widths_mm, target.width_mm)):.0f}" if self.widths_mm else "0"
        if short_mm <= 0:
            wanted = f"It has reached the target of {goal}, as have {share} % of the berries."
        elif needed is None:
            wanted = f"It is {short_mm:.1f} mm short of the target of {goal}" + (
                f", which was for {self.due:%-d %B}." if self.due else "."
            )
        else:
            wanted = f"It needs {needed:.2f} mm a day to reach {goal} by {self.due:%-d %B}"
            if pace:
                wanted += f", so {_compared(pace, needed)}. This is no forecast: berries pause before ripening"
                wanted += ", swell again, and then stop"
            wanted += "."
        return f"{now or 'The pace needs four days of photos.'} {wanted}"

    @property
    def _past_pace_text(self) -> str:
        pace, target, sentences = self.pace, self.target, []
        if pace:
            sentences.append(f"Pace over {pace.days} days: {pace.per_day:+z.2f} ± {pace.margin:.2f} mm a day.")
        if target and self.width_mm:
            short_mm = target.width_mm - self.width_mm
            outcome = f"was {short_mm:.1f} mm short of" if short_mm > 0 else "had reached"
            sentences.append(f"It {outcome} the target of {target.width_mm:g} mm.")
        return " ".join(sentences)

    @property
    def colour_text(self) -> str:
        if (self.coloured_pct or 0) < 5:
            return ""
        return f"{self.coloured_pct:.0f} % of the berries {'have' if self.current else 'had'} changed colour."

    @property
    def damage_text(self) -> str:
        return " ".join(damage_sentences(self.damage))

    @property
    def sentences(self) -> list[str]:
        return list(filter(None, (self.size_text, self.pace_text, self.colour_text, self.damage_text)))


def _compared(pace: Pace, needed_mm_per_day: float) -> str:
    """A wide margin makes the comparison unsure. It does not make two paces alike."""
    gap = pace.per_day - needed_mm_per_day
    if abs(gap) <= _ABOUT_AS_FAST * needed_mm_per_day:
        return "it is now growing about as fast as that"
    how = "faster" if gap > 0 else "slower"
    if abs(gap) <= pace.margin:
        return f"it seems to be growing {how} than that, but the days were too uneven to be sure"
    return f"it is now growing {how} than that"


def damage_sentences(damage: Sequence[DamagedBerry]) -> Iterator[str]:
    by_kind = defaultdict(list)
    for one in damage:
        by_kind[one.kind].append(one.berry)
    for kind, numbers in by_kind.items():
        several = len(numbers) > 1
        named = f"{'Berries' if several else 'Berry'} {', '.join(map(str, sorted(numbers)))}"
        named = f"{len(numbers)} berries" if len(numbers) > _MOST_NAMED else named
        what = "shrivelled" if kind == SHRIVELLED else "vanished or been covered, while the neighbours stayed in view"
        yield f"{named} {'have' if several else 'has'} {what}. Look at the bunch."


def present_width_mm(snapshot: Snapshot, bunch: Bunch, now: datetime) -> float | None:
    """The last day's median width. None without a scale, or without a usable photo in the last two days."""
    latest = next(usable_readings(snapshot, bunch, now - _CURRENT_FOR, newest_first=True), None)
    if not (latest and latest["width_mm"]):
        return None
    midnight = snapshot.midnight_of(snapshot.date_of(latest["time"], bunch.camera), bunch.camera)
    return bunch_days(snapshot, bunch, midnight)[-1].figures["width_mm"]


def zone_width_mm(snapshot: Snapshot, zone: str, now: datetime) -> float | None:
    """The mean of its bunches' present widths."""
    widths_mm = [width for bunch in snapshot.zones.get(zone, ()) if (width := present_width_mm(snapshot, bunch, now))]
    return float(np.mean(widths_mm)) if widths_mm else None


def fruit_summary(snapshot: Snapshot, bunch: Bunch, now: datetime | None, end: datetime = END) -> FruitSummary | None:
    """Sums up the photos before `end`. None if none of them is usable."""
    if not (latest := next(usable_readings(snapshot, bunch, end=end, newest_first=True), None)):
        return None
    today = snapshot.date_of(latest["time"], bunch.camera)
    days = bunch_days(snapshot, bunch, snapshot.midnight_of(today - _LOOK_BACK, bunch.camera), end)
    shares = [share for day in days[-2:] if (share := day.figures["coloured_pct"]) is not None]
    recent = [row for day in days for row in day.readings if row["segment"] == latest["segment"]]
    scale = latest["mm_per_index_px"]
    return FruitSummary(
        bunch=bunch,
        width_mm=days[-1].figures["width_mm"] if scale else None,
        length_mm=days[-1].figures["length_mm"] if scale else None,
        day=today,
        current=now is not None and now - latest["time"] <= _CURRENT_FOR,
        coloured_pct=shares[-1] if shares else None,
        widths_mm=_widths_mm(snapshot, bunch, recent, scale) if scale else (),
        pace=_pace(recent, scale) if scale else None,
        target=snapshot.setup.zone_of(bunch.name).target,
        damage=_lately_damaged(snapshot, bunch, days, latest["time"]),
    )


def _pace(readings: Sequence[Row], mm_per_index_px: float) -> Pace | None:
    """How fast the width grows. All photos get today's scale, so that correcting it is not taken for growth."""
    times_s, widths_px = np.array([(row["time"].timestamp(), row["width_px"]) for row in readings]).T
    return recent_pace(Readings(times_s, mm_per_index_px * widths_px))


def _widths_mm(snapshot: Snapshot, bunch: Bunch, readings: Sequence[Row], mm_per_index_px: float) -> list[float]:
    """Each berry's median over the last day, brought up to the last photo by the bunch's index."""
    day = [row for row in readings if readings[-1]["time"] - row["time"] < timedelta(days=1)]
    stride = max(len(day) // _SPREAD_PHOTOS, 1)
    day = day[::-stride][::-1]  # counted from the end, so that the last photo is among them
    outlines = outlines_of(snapshot, bunch, day)
    since_pct = np.array([day[-1]["index_pct"] - row["index_pct"] - row["correction_pct"] for row in day])
    widths_mm = mm_per_index_px * outlines.berries.minor_px * np.exp(since_pct[outlines.photo] / 200)
    return sorted(float(np.median(widths_mm[rows])) for rows in outlines.of_each_berry(outlines.berries.trusted))


def _lately_damaged(snapshot: Snapshot, bunch: Bunch, days: Sequence[BunchDay], last: datetime) -> list[DamagedBerry]:
    return [one for one in damaged_berries(snapshot, bunch, days) if last - one.after.time <= NEWS_LASTS]
