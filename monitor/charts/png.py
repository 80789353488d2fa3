"""Charts as pictures, for messages and files."""

import io
from pathlib import Path

import resvg_py
from font_source_sans_pro import font_files_ttf
from PIL import Image, PngImagePlugin

from monitor.charts.model import Chart
from monitor.charts.sheet import MAKER, SVG_MARK, chart_svg

CHART_SUFFIXES = (".png", ".svg")


def chart_file(chart: Chart, path: Path) -> bytes:
    """In the format that the path's suffix names, which is one of `CHART_SUFFIXES`."""
    return chart_svg(chart) if path.suffix.lower() == ".svg" else chart_png(chart)


def is_chart_file(path: Path) -> bool:
    """Whether Vinepulse drew it."""
    try:
        with path.open("rb") as file:
            if file.read(len(SVG_MARK)) == SVG_MARK:
                return True
        with Image.open(path) as picture:
            return bool(picture.info.get("Software") == MAKER)
    except (OSError, Image.DecompressionBombError):
        return False


def chart_png(chart: Chart) -> bytes:
    return png_of(chart_svg(chart))


def png_of(svg: bytes) -> bytes:
    """At twice the size, for a phone's screen. The font comes along, since a rig may have none."""
    plain = resvg_py.svg_to_bytes(
        svg.decode(),
        background="white",
        zoom=2,
        font_files=[font_files_ttf["SourceSansPro"], font_files_ttf["SourceSansProSemibold"]],
        sans_serif_family="Source Sans Pro",
    )
    file, info = io.BytesIO(), PngImagePlugin.PngInfo()
    info.add_text("Software", MAKER)
    Image.open(io.BytesIO(plain)).convert("RGB").save(file, "PNG", pnginfo=info)
    return file.getvalue()
