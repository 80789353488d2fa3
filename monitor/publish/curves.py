"""A bunch's or a berry's size with all that is drawn around it, for the page, the report and the alerts."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from astral import Observer, sun
from numpy.typing import ArrayLike

from monitor.charts.model import GREY, PALETTE, Band, Chart, Line, Mark, Panel, Span
from monitor.hand_readings import ByHand
from monitor.irrigation.day import Day
from monitor.irrigation.verdict import Cause
from monitor.measure.berries import OK
from monitor.publish.chart import COLOURS, dawn_lines, day_spans, dots, stem_panels, stress_panels
from monitor.publish.periods import DAY, Period
from monitor.publish.water_panels import WaterSeries, load_water
from monitor.readings import Floats
from monitor.record.berries.alerts import StoredAlert, alerts_between
from monitor.record.berries.series import Row, load_days
from monitor.record.diary import DiaryNote, words_of
from monitor.record.fruit.days import carried_pct
from monitor.record.fruit.sizes import sized_readings
from monitor.record.photos import history_of, zero_of
from monitor.record.setup import Setup
from monitor.record.snapshot import Bunch, Snapshot
from monitor.record.water.timers import routine_ids

BAND_SD = 2  # standard deviations of the noise, to each side of the curve
_MOST_NIGHTS = 63  # more would be a grey blur
_NIGHT_COLOUR = "#7488b8"


class CurvePoint(NamedTuple):
    time: datetime
    size_pct: float | None  # the index, plus `carried_pct`
    noise_pct: float | None
    segment: int
    quality: str
    photo_id: int
    width_mm: float | None = None
    mm_per_index_px: float | None = None
    carried_pct: float = 0  # from earlier segments, since the index starts again when the camera is aimed anew


@dataclass(frozen=True)
class Curve:
    """All that is stored about one bunch in one period."""

    bunch: Bunch
    period: Period
    points: Sequence[CurvePoint]
    days: Sequence[Day]
    notes: Sequence[DiaryNote]
    alerts: Sequence[StoredAlert]
    nights: Sequence[tuple[datetime, datetime]]
    water: WaterSeries
    unit: str | None = None  # "mm" or "pct", if one was asked for

    @property
    def has_scale(self) -> bool:
        return any(point.width_mm for point in self.used)

    @property
    def in_mm(self) -> bool:
        """Whether to draw widths. By default it does where that hides neither the newest photo nor most others."""
        scaled = [bool(point.width_mm) for point in self.used]
        by_default = any(scaled[-1:]) and 2 * sum(scaled) >= len(scaled)
        return {"mm": any(scaled), "pct": False}.get(self.unit or "", by_default)

    def as_shown(self, times_s: ArrayLike, sizes_pct: ArrayLike) -> Floats:
        """Converts sizes in 100 ln(area), such as the index, to a width or to true per cent."""
        ratios = np.exp(np.asarray(sizes_pct, float) / 100)
        if not self.in_mm:
            return np.asarray(100 * (ratios - 1))
        used = np.array([(point.time.timestamp(), point.size_pct, point.width_mm) for point in self.used], float)
        photo_times_s, photo_sizes_pct, widths_mm = used.T
        widths_at_zero_mm = widths_mm * np.exp(-photo_sizes_pct / 200)
        return np.asarray(np.interp(np.asarray(times_s, float), photo_times_s, widths_at_zero_mm) * np.sqrt(ratios))

    @property
    def used(self) -> list[CurvePoint]:
        return [point for point in self.points if point.quality == OK]

    @property
    def events(self) -> list[StoredAlert | DiaryNote]:
        events: list[StoredAlert | DiaryNote] = [*self.alerts, *self.notes]
        return sorted(events, key=lambda event: event.time)

    def line(self, name: str = "size") -> Line:
        """The usable points in 100 ln(area), as are the lines that `chart` draws beside them."""
        used = self.used
        return Line(
            name,
            [point.time.timestamp() for point in used],
            np.array([point.size_pct for point in used], float),
            breaks_s=[later.time.timestamp() for earlier, later in pairwise(used) if later.segment != earlier.segment],
            photo_ids=[point.photo_id for point in used],
        )

    def chart(self, beside: Sequence[Line] = (), shaded: Sequence[Span] = (), dawns: bool = True) -> Chart:
        """The chart that every outlet draws. A further quantity is a further panel in its list."""
        period = self.period
        title = f"Berry size of {self.bunch.name}, {period.first:%-d %b} to {period.last:%-d %b %Y}"
        panels = [self._size_panel([*(self._dawn_lines() if dawns else ()), *beside], shaded)]
        pressures = {"bagged leaf": self._read(ByHand.STEM), "bare leaf": self._read(ByHand.LEAF)}
        panels += [*stress_panels(self.days), *stem_panels(self.days, pressures), *self.water.panels()]
        return Chart(title, period.start.timestamp(), period.end.timestamp(), period.timezone, panels)

    def _dawn_lines(self) -> list[Line]:
        """The dawns and their peak, carried on and broken at a new segment as the curve is."""
        used, days = self.used, []
        for day in self.days:
            last_photo = bisect_right(used, day.dawn, key=lambda point: point.time) - 1
            if used and day.predawn is not None:
                day = replace(day, predawn=day.predawn + used[max(last_photo, 0)].carried_pct)
            days.append(day)
        breaks_s = self.line().breaks_s
        return [replace(line, breaks_s=breaks_s) for line in dawn_lines(days)]

    def _read(self, measure: ByHand) -> list[tuple[float, float]]:
        return [(note.time.timestamp(), value) for note in self.notes if (value := getattr(note, measure))]

    def _size_panel(self, beside: Sequence[Line], shaded: Sequence[Span]) -> Panel:
        size = self.line()
        noise = BAND_SD * np.array([point.noise_pct or 0 for point in self.used])
        low, high = (self.as_shown(size.times_s, size.values + side * noise) for side in (-1, 1))
        band = Band("noise", size.times_s, low, high, PALETTE[0], size.breaks_s)
        nights = [Span("night", dusk.timestamp(), dawn.timestamp(), _NIGHT_COLOUR) for dusk, dawn in self.nights]
        nights = nights if len(nights) <= _MOST_NIGHTS else []
        lines = [replace(line, values=self.as_shown(line.times_s, line.values)) for line in (size, *beside)]
        if self.in_mm and (widths := self._read(ByHand.CALLIPER)):
            lines.append(dots("calliper", widths))
        return Panel(
            *(("Width", "mm") if self.in_mm else ("Change in area", "%")),
            lines=lines,
            bands=[band] if noise.any() else [],
            spans=[*nights, *shaded, *day_spans(self.days, self.period.timezone)],
            marks=list(self._marks()),
            least_range=0.2 if self.in_mm else 2,
        )

    def _marks(self) -> Iterator[Mark]:
        for alert in self.alerts:
            colour = COLOURS.get(alert.kind, GREY)
            yield Mark("alert", alert.time.timestamp(), "triangle", colour, alert.kind, f"{alert.kind}. {alert.reason}")
        for note in self.notes:
            yield Mark("diary", note.time.timestamp(), label=note.kind, text=f"{note.kind} {words_of(note)}")
        for point in self.points:
            if point.quality != OK:
                text = f"left out, {point.quality}"
                yield Mark("left out", point.time.timestamp(), "tick", GREY, text=text, photo_id=point.photo_id)


def load_curve(snapshot: Snapshot, bunch: Bunch, period: Period, unit: str | None = None) -> Curve:
    zone, span = snapshot.zone_of(bunch), (period.start, period.end)
    carried = carried_pct(snapshot, bunch)
    shots = routine_ids(snapshot, zone)  # they are added up in a panel of their own
    alerts = [
        one
        for one in alerts_between(snapshot, *span)
        if one.bunch == bunch.name or one.zone == zone or (one.zone == bunch.camera and not one.bunch)
    ]
    notes = [note for note in snapshot.notes_for(bunch) if period.start <= note.time < period.end]
    return Curve(
        bunch=bunch,
        period=period,
        points=[_point(row, carried[row["segment"]]) for row in sized_readings(snapshot, bunch, *span)],
        days=[day for day in load_days(snapshot, bunch, period.first, period.last) if day.cause != Cause.BEFORE_DAWN],
        notes=[note for note in notes if note.id not in shots],
        alerts=[alert for alert in alerts if not alert.withdrawn],
        nights=list(_nights(period, snapshot.setup)),
        water=load_water(snapshot, bunch, period),
        unit=unit,
    )


def _point(reading: Row, carried_pct: float) -> CurvePoint:
    return CurvePoint(
        time=reading["time"],
        size_pct=None if reading["index_pct"] is None else reading["index_pct"] + carried_pct,
        noise_pct=reading["noise_pct"],
        segment=reading["segment"],
        quality=reading["quality"],
        photo_id=reading["photo_id"],
        width_mm=reading["width_mm"],
        mm_per_index_px=reading["mm_per_index_px"],
        carried_pct=carried_pct,
    )


def berry_chart(snapshot: Snapshot, of_bunch: Curve, berry: int) -> tuple[Curve, Chart]:
    """A berry's curve, and its chart beside the bunch's. In per cent, both start from its first trusted size.

    An excluded berry is still drawn, since the page says that it is.
    """
    bunch, period = of_bunch.bunch, of_bunch.period
    unwanted = berry in snapshot.excluded_berries(bunch.camera)
    own_zero_pct, bunch_zero_pct = zero_of(snapshot, bunch, berry)
    seen = {row["photo_id"]: row for row in history_of(snapshot, bunch.camera, berry, period.start, period.end)}
    points = [
        point._replace(
            size_pct=row["size_pct"] and row["size_pct"] - own_zero_pct,
            noise_pct=None,
            quality=row["as_tracked" if unwanted else "quality"] if point.quality == OK else point.quality,
            width_mm=point.mm_per_index_px and point.mm_per_index_px * row["width_px"],
        )
        for point in of_bunch.points
        if (row := seen.get(point.photo_id))
    ]
    bunch_zero_pct += points[0].carried_pct if points else 0
    curve, whole = replace(of_bunch, points=points), of_bunch.line("whole bunch")
    widths_mm = np.array([point.width_mm for point in of_bunch.used], float)
    values = widths_mm if curve.in_mm else curve.as_shown(whole.times_s, np.subtract(whole.values, bunch_zero_pct))
    chart, beside = curve.chart(dawns=False), replace(whole, values=values, colour=GREY, style="thin", photo_ids=())
    size = chart.panels[0]  # the stress is the whole bunch's, so it is left out
    return curve, replace(chart, panels=[replace(size, lines=[*size.lines, beside]), *curve.water.panels()])


def _nights(period: Period, setup: Setup) -> Iterator[tuple[datetime, datetime]]:
    for day in (period.first - DAY, *period.dates):
        if position := setup.site.position:
            place = Observer(*position)
            with suppress(ValueError):  # a polar day or night
                dusk = sun.sunset(place, day, period.timezone)
                dawns = (sun.sunrise(place, one, period.timezone) for one in (day, day + DAY))
                yield dusk, next(dawn for dawn in dawns if dawn > dusk)
        else:
            dusk = datetime.combine(day, time(), period.timezone) + timedelta(hours=setup.schedule.dark_from_hour)
            yield dusk, dusk + timedelta(hours=(setup.schedule.dark_until_hour - setup.schedule.dark_from_hour) % 24)
