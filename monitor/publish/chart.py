"""How the days' readings and the advice look on a chart, for a bunch and for a logger's series alike."""

from collections.abc import Mapping, Sequence
from datetime import timedelta, tzinfo

import numpy as np

from monitor.charts.model import GREY, INK, Band, Chart, Line, Mark, Panel, Span
from monitor.irrigation.dawns import midnight_s
from monitor.irrigation.day import Day
from monitor.irrigation.decide import THIRSTY_STRESS
from monitor.irrigation.verdict import Cause, State
from monitor.readings import HOUR_S, Note, Readings

STATE_COLOURS: dict[str, str] = {
    State.LEARNING: "#8fb8de",
    State.OK: "#4c9f70",
    State.WATCH: "#f2b134",
    State.IRRIGATE: "#d1383d",
    State.RIPENING: "#8e5ea2",
    State.UNKNOWN: "#c4c4c4",
}
_ALERT_STATES = {
    "reminder": "irrigate",
    "valve": "irrigate",
    "wet-soil": "watch",
    "rebound": "watch",
    "recovered": "ok",
}
COLOURS = STATE_COLOURS | {kind: STATE_COLOURS[state] for kind, state in _ALERT_STATES.items()}
_DAWN_COLOUR = "#d9741a"
_STRESS_COLOUR = "#a5574b"
_PLAN_COLOUR = "#5b6fd6"
_STRESS_HEIGHT_PX = 80
_PREDAWN_S = 1.5 * HOUR_S  # before dawn, where its dot is drawn
_MIDDAY_S = 7 * HOUR_S  # after dawn
_MOST_DAWNS = 45  # more dots would hide the curve


def day_spans(days: Sequence[Day], timezone: tzinfo) -> list[Span]:
    return [
        Span(
            day.state,
            midnight_s(day.date, timezone),
            midnight_s(day.date + timedelta(1), timezone),
            STATE_COLOURS[day.state],
            strip=True,
            text=f"{day.date:%-d %b}, {day.state}: {day.reason}",
        )
        for day in days
        if day.cause != Cause.BEFORE_DAWN
    ]


def dawn_lines(days: Sequence[Day]) -> list[Line]:
    """The size before each dawn, and the highest so far. The deficit is the distance between them."""
    dawns = np.array([(day.dawn.timestamp() - _PREDAWN_S, day.predawn, day.deficit) for day in days], float)
    times_s, predawn, deficit = dawns.reshape(-1, 3).T
    peak = Line("peak", times_s, predawn + deficit, _DAWN_COLOUR, "steps")
    return [Line("before dawn", times_s, predawn, _DAWN_COLOUR, "dots"), peak] if len(days) <= _MOST_DAWNS else [peak]


def stress_panels(days: Sequence[Day]) -> list[Panel]:
    """Each midday's stress and its interval, against a watered vine's range or the plan. Empty without an estimate."""
    rows = [(day.dawn.timestamp() + _MIDDAY_S, day.stress, day.stress_low, day.stress_high) for day in days]
    times_s, stress, low, high = np.array(rows, float).reshape(-1, 4).T
    if np.isnan(stress).all():
        return []
    planned = np.array([day.band.shown if day.band else (np.nan, np.nan) for day in days]).T
    is_unplanned = np.isnan(planned[0])
    watered_low, watered_high = (np.where(is_unplanned, end, np.nan) for end in (1.0, THIRSTY_STRESS))
    aims = [
        Band("watered", times_s, watered_low, watered_high, STATE_COLOURS[State.OK]),
        Band("plan", times_s, planned[0], planned[1], _PLAN_COLOUR),
    ]
    bands = [
        *(band for band in aims if not np.isnan(band.low).all()),
        Band("90 % interval", times_s, low, high, _STRESS_COLOUR),
    ]
    line = Line("stress", times_s, stress, _STRESS_COLOUR)
    return [Panel("Stress, times a watered vine's", "", [line], bands, height_px=_STRESS_HEIGHT_PX, least_range=1)]


def stem_panels(days: Sequence[Day], read: Mapping[str, Sequence[tuple[float, float]]], of: str = "") -> list[Panel]:
    """The calibrated potential, and the times and values that were `read`, by their names. Empty without either."""
    rows = [(day.dawn.timestamp() + _MIDDAY_S, day.stem_mpa, day.stem_mpa_low, day.stem_mpa_high) for day in days]
    times_s, stem, low, high = np.array(rows, float).reshape(-1, 4).T
    lines = [dots(name, own, colour) for (name, own), colour in zip(read.items(), (INK, GREY), strict=False) if own]
    bands = []
    if not np.isnan(stem).all():
        lines.insert(0, Line("stem potential", times_s, stem, _STRESS_COLOUR))
        bands.append(Band("90 % interval", times_s, low, high, _STRESS_COLOUR))
    title = f"Water potential of {of}" if of else "Water potential"
    return [Panel(title, "MPa", lines, bands, height_px=_STRESS_HEIGHT_PX, least_range=0.5)] if lines else []


def dots(name: str, read: Sequence[tuple[float, float]], colour: str = INK) -> Line:
    """Readings by hand, each as a time and a value."""
    return Line(name, [time_s for time_s, _ in read], [value for _, value in read], colour, "dots")


def series_chart(series: dict[str, tuple[Readings, list[Day]]], notes: Sequence[Note], timezone: tzinfo) -> Chart:
    """A panel for each of a logger's series."""
    marks = [Mark("diary", note.time_s, label=note.kind) for note in notes]
    panels = [
        Panel(
            name,
            lines=[Line("size", (hourly := sizes.hourly()).times_s, hourly.values), *dawn_lines(days)],
            spans=day_spans(days, timezone),
            marks=marks,
        )
        for name, (sizes, days) in series.items()
    ]
    for name, (_, days) in series.items():
        read = [(score.time_s, score.stem_mpa) for day in days for score in day.scores]
        panels += stem_panels(days, {"bagged leaf": read}, name)
    dates = [day.date for _, days in series.values() for day in days]
    span_s = midnight_s(min(dates), timezone), midnight_s(max(dates) + timedelta(1), timezone)
    return Chart("Size, in the file's unit", *span_s, timezone, panels)
