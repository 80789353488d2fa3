"""Axes, which leather draws. Times are placed in per cent of the width, so that one drawing fits every screen."""

import math
from datetime import UTC, datetime, timedelta
from xml.etree.ElementTree import Element

import numpy as np
from leather import Axis, Linear, theme
from leather.scales import Scale
from numpy.typing import ArrayLike, NDArray

from monitor.charts.model import INK, Chart

Floats = NDArray[np.float64]
FONT, FONT_PX = "system-ui, sans-serif", 12
_MOST_TIME_TICKS = 10  # a narrow screen shows every other one
_ROW_PX = 22  # that a value's label needs

theme.tick_font_family, theme.tick_font_size, theme.label_color = FONT, FONT_PX, INK
theme.tick_color = theme.zero_color = "#88888833"


class TimeScale(Scale):  # type: ignore[misc]
    """Its ticks follow the local calendar: hours, midnights, or the firsts of months."""

    def __init__(self, chart: Chart) -> None:
        self.start_s, self.end_s, self._timezone = chart.start_s, chart.end_s, chart.timezone

    def share(self, times_s: ArrayLike) -> Floats:
        """From 0 at the left to 1 at the right."""
        return np.asarray(np.interp(np.asarray(times_s, float), (self.start_s, self.end_s), (0, 1)))

    def project(self, value: datetime, *_: object) -> str:
        return f"{self.share(value.timestamp()):.2%}"

    def ticks(self) -> list[datetime]:
        start, end = (datetime.fromtimestamp(one, UTC).astimezone(self._timezone) for one in (self.start_s, self.end_s))
        days = (end - start) / timedelta(1)
        step = timedelta(hours=3 if days < 1.5 else 6 if days < 2.5 else 24)
        moments = [start.replace(hour=0, minute=0) + number * step for number in range(math.ceil((end - start) / step))]
        moments = [one for one in moments if one.day == 1 or days < 120]
        moments = [one for one in moments if 0 <= (one - start) / (end - start) < 0.96]
        return moments[:: math.ceil(len(moments) / _MOST_TIME_TICKS) or 1]

    def format_tick(self, value: datetime, *_: object) -> str:
        if value.hour > 1:
            return f"{value:%H:%M}"
        over_a_year = self.end_s - self.start_s > timedelta(400).total_seconds()
        return f"{value:%b %Y}" if over_a_year else f"{value:%-d %b}"

    def axis(self, height_px: float) -> Element:
        drawn: Element = Axis().to_svg(0, height_px, self, "bottom")
        drawn.set("class", "dates crowded" if len(drawn) > _MOST_TIME_TICKS / 2 else "dates")
        return drawn


class ValueScale(Scale):  # type: ignore[misc]
    """It holds the values with a small margin, where leather's own would reach out to the next round number."""

    def __init__(self, values: Floats, least_range: float, top_px: float, height_px: float) -> None:
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 0)
        least_drawable = max(1e-6 * max(abs(low), abs(high)), 1e-9 if high > low else 1)
        half = 0.53 * max(high - low, least_range, least_drawable)  # a margin of 3 % at either end
        self.low, self.high = (low + high) / 2 - half, (low + high) / 2 + half
        self._bottom_px, self._height_px = top_px + height_px, height_px

    def y_px(self, values: ArrayLike) -> Floats:
        shares = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return np.asarray(self._bottom_px - self._height_px * shares)

    def project(self, value: float, *_: object) -> float:
        return round(float(self.y_px(value)), 1)

    def ticks(self) -> list[float]:
        inside = [float(one) for one in Linear(self.low, self.high).ticks() if self.low <= one <= self.high]
        return inside[:: math.ceil(len(inside) * _ROW_PX / self._height_px) or 1]

    def format_tick(self, value: float, *_: object) -> str:
        return f"{value:z.7g}"

    def axis(self) -> Element:
        drawn: Element = Axis().to_svg("100%", 0, self, "left")
        return drawn
