"""Charts of whole days: one bunch's season with another behind it, several bunches, and the groups of a trial."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import cycle, pairwise

import numpy as np

from monitor.charts.model import GREY, PALETTE, Band, Chart, Line, Mark, Panel
from monitor.config.advice import TargetSettings
from monitor.readings import DAY_S
from monitor.record.berries.series import Row
from monitor.record.fruit.days import BunchDay
from monitor.record.fruit.ripening import colour_dates

QUANTITIES = {
    "width_mm": Panel("Width", "mm", least_range=0.5),
    "length_mm": Panel("Length", "mm", least_range=0.5),
    "volume_mm3": Panel("Volume", "mm³"),
    "area_change_pct": Panel("Change in area", "%", least_range=2),
    "coloured_pct": Panel("Coloured berries", "%", least_range=20),
    "shrinkage": Panel("Daily shrinkage", "% of area", least_range=1),
    "growth": Panel("Growth from dawn to dawn", "% of area", least_range=1),
    "deficit": Panel("Deficit", "% of area", least_range=1),
    "stress": Panel("Stress", "times a watered vine's", least_range=1),
}
_TARGET_COLOUR = PALETTE[1]
_RIPE_COLOUR = PALETTE[2]
_LOOK_AHEAD = timedelta(days=21)  # into what the earlier season did next


@dataclass(frozen=True)
class EarlierSeason:
    """An earlier season, to be drawn `shift` later."""

    name: str
    days: Sequence[BunchDay]
    shift: timedelta


def season_chart(
    name: str, days: Sequence[BunchDay], timezone: tzinfo, target: TargetSettings | None, behind: EarlierSeason | None
) -> Chart:
    """A bunch's daily size and colour, with its target and an earlier season. `days` must not be empty."""
    size = "width_mm" if any(day.figures["width_mm"] for day in days) else "area_change_pct"
    first, last = days[0].date, days[-1].date
    lines = {one: _lines("this season", days, one, timezone, PALETTE[0]) for one in (size, "coloured_pct")}
    ends = [last]
    if behind:
        earlier = [replace(day, date=day.date + behind.shift) for day in behind.days]
        for quantity, own in lines.items():
            own[:0] = [replace(line, style="thin") for line in _lines(behind.name, earlier, quantity, timezone, GREY)]
        ends.append(min(earlier[-1].date, last + _LOOK_AHEAD))
    marks = []
    if target and size == "width_mm":
        if due := target.due(last):
            ends.append(due)
            marks.append(Mark("target date", _noon_s(due, timezone), colour=_TARGET_COLOUR))
        span_s = [_noon_s(day, timezone) for day in (first, max(ends))]
        lines[size].append(Line("target", span_s, [target.width_mm] * 2, _TARGET_COLOUR, "dashed"))
    panels = [replace(QUANTITIES[size], lines=lines[size], marks=marks)]
    if any(np.nanmax(line.values) > 0 for line in lines["coloured_pct"]):
        passed = [
            Mark("10, 50 and 90 % colour", _noon_s(one.date, timezone), colour=_RIPE_COLOUR, label=f"{level} %")
            for level, one in colour_dates(days).items()
            if one.after
        ]
        panels.append(replace(QUANTITIES["coloured_pct"], lines=lines["coloured_pct"], marks=passed, height_px=110))
    return _chart(f"The season of {name}", [first, *ends], timezone, panels)


def bunches_chart(days: Mapping[str, Sequence[BunchDay]], quantities: Iterable[str], timezone: tzinfo) -> Chart | None:
    """A line for each bunch, in a panel for each quantity that any has."""
    panels = []
    for quantity in quantities:
        colours = zip(days.items(), cycle(PALETTE), strict=False)
        if lines := [line for (name, own), colour in colours for line in _lines(name, own, quantity, timezone, colour)]:
            panels.append(replace(QUANTITIES[quantity], lines=lines))
    dates = [day.date for own in days.values() for day in own]
    return _chart("The bunches, day by day", dates, timezone, panels) if panels else None


def groups_chart(rows: Sequence[Row], quantities: Iterable[str], timezone: tzinfo) -> Chart | None:
    """Each group's mean and interval, from the rows of `group_days`."""
    colours = dict(zip(sorted({row["group"] for row in rows}), cycle(PALETTE), strict=False))
    series, panels = defaultdict(list), []
    for row in rows:
        series[row["quantity"], row["group"]].append(row)
    for quantity in quantities:
        lines, bands = [], []
        for group, colour in colours.items():
            if own := series[quantity, group]:
                times_s = [_noon_s(row["date"], timezone) for row in own]
                mean, low, high = (np.array([row[end] for row in own], float) for end in ("mean", "low", "high"))
                fewest, most = (bound(row["vines"] for row in own) for bound in (min, max))
                vines = f"{fewest} to {most} vines" if fewest < most else f"{most} vine{'s' * (most > 1)}"
                # A mean of other vines is another mean.
                breaks_s = [_noon_s(b["date"], timezone) for a, b in pairwise(own) if a["vines"] != b["vines"]]
                lines.append(Line(f"{group} ({vines})", times_s, mean, colour, breaks_s=breaks_s))
                bands.append(Band("", times_s, low, high, colour, breaks_s))
        panels += [replace(QUANTITIES[quantity], lines=lines, bands=bands)] if lines else []
    title = "The groups' means, with 95 % intervals between vines"
    return _chart(title, [row["date"] for row in rows], timezone, panels) if panels else None


def _lines(name: str, days: Sequence[BunchDay], quantity: str, timezone: tzinfo, colour: str) -> list[Line]:
    """One line, or none without a value."""
    known = [day for day in days if day.figures[quantity] is not None]
    times_s, segments = [_noon_s(day.date, timezone) for day in known], [day.readings[-1]["segment"] for day in known]
    breaks_s = np.array(times_s)[1:][np.diff(segments) != 0] if quantity == "area_change_pct" else ()
    values = np.array([day.figures[quantity] for day in known], float)
    return [Line(name, times_s, values, colour, breaks_s=breaks_s)] if known else []


def _chart(title: str, dates: Sequence[date], timezone: tzinfo, panels: Sequence[Panel]) -> Chart:
    start_s, end_s = _noon_s(min(dates), timezone) - DAY_S / 2, _noon_s(max(dates), timezone) + DAY_S / 2
    return Chart(title, start_s, end_s, timezone, panels)


def _noon_s(day: date, timezone: tzinfo) -> float:
    return datetime.combine(day, time(12), timezone).timestamp()
