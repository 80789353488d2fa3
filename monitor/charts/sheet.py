"""A chart with its title and legend, as an SVG file that stands alone."""

from xml.etree.ElementTree import Element, tostring

from monitor.charts.axes import FONT, FONT_PX
from monitor.charts.model import INK, Chart
from monitor.charts.svg import LETTER_PX, WIDTH, add, draw

MAKER = "Vinepulse"  # marks our pictures, so that a command replaces no other
SVG_MARK = f"<!-- {MAKER} -->".encode()
_EDGE_PX = 14  # the margin at either side
_TITLE_PX = 34  # the height of the title's row
_KEY_ROW_PX = 20  # and of each row of the legend


def chart_svg(chart: Chart) -> bytes:
    """The file's content. Its words stay text, so that a drawing program can change them."""
    drawing, sheet = draw(chart), Element("svg")
    left_px = _EDGE_PX + drawing.margin_px
    add(sheet, "rect", width="100%", height="100%", fill="white")
    add(sheet, "text", chart.title, x=left_px, y=_TITLE_PX - 8, font_size=16, font_weight=600, fill=INK)
    add(sheet, "svg", x=left_px, y=_TITLE_PX, width=WIDTH, overflow="visible").append(drawing.root)
    del drawing.root.attrib["aria-label"]  # the title is written out
    x_px, y_px = 0.0, _TITLE_PX + drawing.height_px + 4
    for name, sample in drawing.keys.items():
        width_px = 32 + LETTER_PX * len(name)
        if x_px and x_px + width_px > WIDTH:
            x_px, y_px = 0, y_px + _KEY_ROW_PX
        key = add(sheet, "g", transform=f"translate({left_px + x_px} {y_px})")
        key.append(sample)
        add(key, "text", name, x=21, y=10, fill=INK)
        x_px += width_px
    return svg_of(sheet, left_px + WIDTH + _EDGE_PX, y_px + _KEY_ROW_PX + 4)


def svg_of(sheet: Element, width_px: float, height_px: float) -> bytes:
    width, height = f"{width_px:.0f}", f"{height_px:.0f}"
    sheet.attrib |= {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
    sheet.attrib |= {"color": "#27384a", "font-family": FONT, "font-size": str(FONT_PX)}
    sheet.set("xmlns", "http://www.w3.org/2000/svg")
    return SVG_MARK + tostring(sheet, "unicode").encode()
