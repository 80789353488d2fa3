"""What one camera sees in a year: a bunch of discs beside the printed marker, and rendered canes in winter."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from monitor.measure.scale_marker import CELLS, marker_pattern
from tests.fakes import discs
from tests.fakes.grower import canes
from tests.fakes.painted import PaintedSeason

ZONE = ZoneInfo("Europe/Paris")
JUNE, NEXT_JUNE = (datetime(year, 6, 1, tzinfo=ZONE) for year in (2025, 2026))
DECEMBER, APRIL = datetime(2025, 12, 1, tzinfo=ZONE), datetime(2026, 4, 1, tzinfo=ZONE)
FRAME_PX, BUNCH_AREA_PX, CELL_PX, MM_PER_PX = (480, 160), 290, 12, 0.5
BUMP = np.array([[1.02, 0, 45], [0, 1.02, 5]])  # sideways, and nearer: 4 % of area
MARKER_MM = CELLS * CELL_PX * MM_PER_PX


def june(day):
    return JUNE + timedelta(days=day)


FIRST_SEASON = PaintedSeason(JUNE, growth_pct_per_day=1.2, dry_from_day=8.25, dry_until_day=11.4)
SECOND_SEASON = PaintedSeason(NEXT_JUNE, growth_pct_per_day=1.2)
BUMPED, LENS_COVERED, LENS_CLEARED, COLOURING, PICKED = map(june, (14.55, 17.3, 18.3, 23, 26.55))


def true_size_pct(time):
    return (FIRST_SEASON if time < NEXT_JUNE else SECOND_SEASON).size_pct(time)


class Scene:
    def __call__(self, conditions):
        time, shot = conditions.time, int(conditions.time.timestamp())
        if DECEMBER <= time < APRIL:
            return canes(shot).rgb
        rgb = np.zeros((*FRAME_PX[::-1], 3), np.uint8)
        if not PICKED <= time < NEXT_JUNE:
            bunch = discs.draw(true_size_pct(time), shot)
            if COLOURING <= time < PICKED:
                bunch[..., 0] = 1.25 * bunch[..., 1]
            rgb[20:140, 20:220] = bunch[:, ::-1] if time >= NEXT_JUNE else bunch
        marker = cv2.GaussianBlur(np.pad(marker_pattern(CELL_PX), CELL_PX, constant_values=255), (0, 0), 0.8)
        rgb[30 : 30 + len(marker), 300 : 300 + len(marker)] = 20 + 0.8 * marker[..., None]
        if time >= BUMPED:
            rgb = cv2.warpAffine(rgb, BUMP, FRAME_PX)
        return rgb // 20 if LENS_COVERED <= time < LENS_CLEARED else rgb


def measure(rgb):
    """Stands in for the networks."""
    measurement = discs.measure(rgb[:, :BUNCH_AREA_PX])
    berries = measurement.berries
    colours = rgb[berries.y_px.astype(int), berries.x_px.astype(int)]
    quality = "dark" if rgb.max() < 50 else "ok"
    return replace(measurement, berries=replace(berries, colour_rgb=colours), quality=quality)
