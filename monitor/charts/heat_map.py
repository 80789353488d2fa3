"""A grid of shares against two percentages."""

from xml.etree.ElementTree import Element

import numpy as np
from leather import Axis, Linear

from monitor.charts.axes import Floats
from monitor.charts.png import png_of
from monitor.charts.sheet import svg_of
from monitor.charts.svg import add

_SIDE_PX = 400


def heat_map_png(shares: Floats, title: str, across: str, up: str) -> bytes:
    """`shares` has rows from the bottom up, and NaN where there is none."""
    sheet, cell_px = Element("svg"), _SIDE_PX / len(shares)
    add(sheet, "text", title, x=14, y=22)
    add(sheet, "text", up, x=14, y=46)
    add(sheet, "text", across, x=50 + _SIDE_PX / 2, y=_SIDE_PX + 100, text_anchor="middle")
    plot = add(sheet, "g", transform="translate(50 60)")
    for side in ("left", "bottom"):
        plot.append(Axis(list(range(0, 101, 20))).to_svg(_SIDE_PX, _SIDE_PX, Linear(0, 100), side))
    for row, column in np.argwhere(np.isfinite(shares)):
        share, x, y = shares[row, column], column * cell_px, _SIDE_PX - (row + 1) * cell_px
        add(plot, "rect", x=x, y=y, width=cell_px, height=cell_px, fill=f"hsl(207, 70%, {92 - 65 * share:.0f}%)")
        colour, middle_x, middle_y = "white" if share > 0.6 else "black", x + cell_px / 2, y + cell_px / 2 + 4
        add(plot, "text", f"{100 * share:.0f}", x=middle_x, y=middle_y, text_anchor="middle", fill=colour)
    return png_of(svg_of(sheet, _SIDE_PX + 110, _SIDE_PX + 114))
