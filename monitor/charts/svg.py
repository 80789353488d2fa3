"""Draws a chart as SVG that needs no script and no style sheet, and fills whatever width it is given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from monitor.charts.axes import FONT, FONT_PX, Floats, TimeScale, ValueScale
from monitor.charts.model import INK, Band, Chart, Line, Mark, Panel, Span
from monitor.charts.runs import MOST_POINTS, runs_of

WIDTH = 640  # of the shapes, which are stretched to the page; their strokes are not
LETTER_PX = 0.55 * FONT_PX
_NARROW_PX = 290  # a phone's
# The heights of a panel's parts, from the top
_HEADING_PX = 22
_ROW_PX = 18  # each row of marks
_TICKS_PX = 12
_STRIP_PX = 14
_DATES_PX = 26
_SYMBOLS = {"triangle": "M-6-5h12L0 6z", "diamond": "M0-6l6 6L0 6l-6-6z", "tick": "M-.6-4h1.2v8h-1.2z"}
_STROKES = {"solid": 1.7, "thin": 1.1, "dashed": 1.4, "steps": 1.1, "dots": 5}
_SHADE_OPACITY = 0.13
_BAND_OPACITY = 0.28


class TapTarget(NamedTuple):
    """Something that can be tapped."""

    share: float  # of the width
    y_px: float
    text: str
    photo_id: int | None


@dataclass
class Drawing:
    root: Element
    height_px: float = 0
    margin_px: float = 0  # that the values' labels take, left of the drawing
    keys: dict[str, Element] = field(default_factory=dict)  # by name, a sample that is 16 by 12 px
    targets: list[TapTarget] = field(default_factory=list)

    @property
    def svg(self) -> str:
        return tostring(self.root, "unicode")

    @property
    def legend(self) -> dict[str, str]:
        return {name: tostring(sample, "unicode") for name, sample in self.keys.items()}


def add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    """Adds a child element. `font_size` becomes `font-size`, and control characters, which XML cannot hold, spaces."""
    named = {name.rstrip("_").replace("_", "-"): str(value) for name, value in attributes.items()}
    element = SubElement(parent, tag, named)
    element.text = text and "".join(letter if letter.isprintable() else " " for letter in text)
    return element


def draw(chart: Chart) -> Drawing:
    root = Element("svg", {"width": "100%", "overflow": "visible", "font-family": FONT, "font-size": str(FONT_PX)})
    drawing = Drawing(root)
    for panel in chart.panels:
        drawing.height_px += _PanelDrawer(chart, panel, drawing).draw(dated=panel is chart.panels[-1])
    root.attrib |= {"height": f"{drawing.height_px:g}", "role": "img", "aria-label": chart.title}
    return drawing


def sparkline(chart: Chart, height_px: int = 44) -> str:
    """The first line and the strip under it, with no axis."""
    panel, time = chart.panels[0], TimeScale(chart)
    root = Element("svg", {"width": "100%", "height": str(height_px), "role": "img", "aria-label": chart.title})
    shapes = _stretched(root, height_px)
    for line in panel.lines[:1]:
        scale = ValueScale(_shown_values(chart, [line]), panel.least_range, 1, height_px - 9)
        _stroke(shapes, line, chart, scale)
    for span in (span for span in panel.spans if span.strip):
        _block(shapes, span, time, height_px - 5, 5)
    return tostring(root, "unicode")


class _PanelDrawer:
    def __init__(self, chart: Chart, panel: Panel, drawing: Drawing) -> None:
        self._chart, self._panel, self._drawing, self._time = chart, panel, drawing, TimeScale(chart)
        self._top_px = drawing.height_px
        self._group = add(drawing.root, "svg", y=f"{self._top_px:g}", overflow="visible", class_="panel")

    def draw(self, dated: bool) -> float:
        """From the top: the heading, rows of marks, the lines, ticks, the strip and the dates. Returns the height."""
        chart, panel = self._chart, self._panel
        marks = sorted((m for m in panel.marks if chart.start_s <= m.time_s <= chart.end_s), key=lambda m: m.time_s)
        triangles, diamonds, ticks = ([mark for mark in marks if mark.shape == shape] for shape in _SYMBOLS)
        spans = [span for span in panel.spans if span.end_s > chart.start_s and span.start_s < chart.end_s]
        rows = [row for row in (triangles, diamonds) if row]
        values = _shown_values(chart, [*panel.lines, *panel.bands])
        lines_px = panel.height_px if panel.lines or panel.bands else 0
        lines_top_px = _ROW_PX * len(rows)
        strip_top_px = lines_top_px + lines_px + _TICKS_PX * bool(ticks)
        height_px = strip_top_px + _STRIP_PX * any(span.strip for span in spans)

        add(self._group, "text", panel.heading, y=_HEADING_PX - 7, fill=INK, font_weight=600)
        self._group = add(self._group, "svg", y=_HEADING_PX, overflow="visible")
        self._top_px += _HEADING_PX
        self._group.append(dates := self._time.axis(height_px))
        if not dated:
            for tick in dates:
                tick.remove(tick[1])  # its label; the grid line stays
        scale = ValueScale(values, panel.least_range, lines_top_px, lines_px or 1)
        if len(values):
            self._group.append(axis := scale.axis())
            letters = max((len(text) for text in axis.itertext()), default=0)
            self._drawing.margin_px = max(self._drawing.margin_px, round(10 + LETTER_PX * letters))
        shapes = _stretched(self._group, height_px)
        behind = add(shapes, "g")
        for line in panel.lines:
            self._line(shapes, line, scale)
        for band in panel.bands:
            self._band(behind, band, scale)
        for span in spans:
            if span.strip:
                self._span(behind, span, top_px=strip_top_px + 2, height_px=_STRIP_PX - 2)
            else:
                self._span(behind, span, top_px=0, height_px=strip_top_px)
        for number, row in enumerate(rows):
            self._marks(row, (number + 0.5) * _ROW_PX)
        self._marks(ticks[:: 4 * len(ticks) // MOST_POINTS + 1], strip_top_px - _TICKS_PX / 2)
        return _HEADING_PX + height_px + (_DATES_PX if dated else 8)

    def _line(self, shapes: Element, line: Line, scale: ValueScale) -> None:
        if (path := _stroke(shapes, line, self._chart, scale)) is None:
            return
        self._key(line.name, "path", **path.attrib | {"d": "M8 6h.01" if line.style == "dots" else "M1 6h14"})
        times_s, values = np.asarray(line.times_s, float), np.asarray(line.values, float)
        # Beside a line that leads to photos, another would only take its taps.
        if line.photo_ids or not any(other.photo_ids for other in self._panel.lines):
            for at in np.concatenate(runs_of(line, self._chart)):
                text = f"{self._when(times_s[at])}: {line.name} {values[at]:z.2f} {self._panel.unit}"
                self._target(times_s[at], scale.y_px(values[at]), text, line.photo_ids[at] if line.photo_ids else None)

    def _band(self, shapes: Element, band: Band, scale: ValueScale) -> None:
        x, low, high = WIDTH * self._time.share(band.times_s), scale.y_px(band.low), scale.y_px(band.high)
        runs = runs_of(band, self._chart)
        if outline := "".join(_path([*x[run], *x[run[::-1]]], [*high[run], *low[run[::-1]]]) + "z" for run in runs):
            add(shapes, "path", d=outline, fill=band.colour, opacity=_BAND_OPACITY, class_="band")
            self._key(band.name, "rect", width=16, height=12, rx=2, fill=band.colour, opacity=_BAND_OPACITY)

    def _span(self, shapes: Element, span: Span, top_px: float, height_px: float) -> None:
        opacity = 1 if span.strip else _SHADE_OPACITY
        _block(shapes, span, self._time, top_px, height_px).set("opacity", str(opacity))
        self._key(span.name, "rect", width=16, height=12, rx=2, fill=span.colour, opacity=1 if span.strip else 0.25)
        if span.text:
            self._target((span.start_s + span.end_s) / 2, top_px + height_px / 2, span.text)

    def _marks(self, marks: Sequence[Mark], y_px: float) -> None:
        before = 0.0
        for mark in marks:
            share, outline = float(self._time.share(mark.time_s)), _SYMBOLS[mark.shape]
            place = add(self._group, "svg", x=f"{share:.2%}", y=y_px, overflow="visible", class_=mark.shape)
            add(place, "path", d=outline, fill=mark.colour)
            needed_px = 18 + LETTER_PX * len(mark.label)
            if mark.label and (share - before) * WIDTH > needed_px:
                wide = "" if (share - before) * _NARROW_PX > needed_px else "wide"
                add(place, "text", mark.label, x=-9, y=4, text_anchor="end", fill=INK, class_=wide)
            before = share
            self._key(mark.name, "path", d=outline, transform="translate(8 6)", fill=mark.colour)
            self._target(mark.time_s, y_px, f"{self._when(mark.time_s)}: {mark.text or mark.name}", mark.photo_id)

    def _key(self, name: str, tag: str, **attributes: object) -> None:
        """Adds a sample to the legend, unless the name has one."""
        if name and name not in self._drawing.keys:
            self._drawing.keys[name] = Element("svg", width="16", height="12")
            add(self._drawing.keys[name], tag, None, **attributes).attrib.pop("class", None)

    def _target(self, time_s: float, y_px: float | Floats, text: str, photo_id: int | None = None) -> None:
        share, y_px = round(float(self._time.share(time_s)), 4), round(float(self._top_px + y_px), 1)
        self._drawing.targets.append(TapTarget(share, y_px, text.strip(), photo_id))

    def _when(self, time_s: float) -> str:
        return f"{datetime.fromtimestamp(time_s, UTC).astimezone(self._chart.timezone):%-d %b, %H:%M}"


def _shown_values(chart: Chart, lines: Iterable[Line | Band]) -> Floats:
    parts = [
        np.asarray(values, float)[run]
        for line in lines
        for run in runs_of(line, chart)
        for values in ([line.values] if isinstance(line, Line) else [line.low, line.high])
    ]
    return np.concatenate([np.empty(0), *parts])


def _stretched(parent: Element, height_px: float) -> Element:
    """Adds a layer that is `WIDTH` units wide, whatever its width on the page."""
    box = {"viewBox": f"0 0 {WIDTH} {height_px or 1}", "preserveAspectRatio": "none"}
    return add(parent, "svg", None, width="100%", height=height_px or 1, overflow="visible", **box)


def _stroke(shapes: Element, line: Line, chart: Chart, scale: ValueScale) -> Element | None:
    x, y, runs = WIDTH * TimeScale(chart).share(line.times_s), scale.y_px(line.values), runs_of(line, chart)
    if not runs:
        return None
    if line.style == "dots":
        outline = "".join(_path(x[[at]], y[[at]]) for at in np.concatenate(runs))
    elif line.style == "steps":
        outline = "".join(_path([*x[run].repeat(2)[1:], x[run[-1]]], y[run].repeat(2)) for run in runs)
    else:
        outline = "".join(_path(x[run], y[run]) for run in runs)
    pen = {"stroke_width": _STROKES[line.style], "stroke_linecap": "round", "stroke_linejoin": "round"}
    pen |= {"stroke_dasharray": "5 4" if line.style == "dashed" else "none", "vector_effect": "non-scaling-stroke"}
    return add(shapes, "path", None, d=outline, fill="none", stroke=line.colour, class_=f"line {line.style}", **pen)


def _block(shapes: Element, span: Span, time: TimeScale, top_px: float, height_px: float) -> Element:
    left, right = WIDTH * time.share([span.start_s, span.end_s])
    width = right - left - (span.strip and right - left > 8)  # a slit parts the days while they are few
    return add(shapes, "rect", x=f"{left:.1f}", y=top_px, width=f"{width:.1f}", height=height_px, fill=span.colour)


def _path(x: Iterable[float], y: Iterable[float]) -> str:
    """SVG path data through the points. A point that stands alone becomes a dot."""
    points = [f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True)]
    return f"M{' '.join(points)}{'h.01' * (len(points) == 1)}"
