"""Answers that the browser saves as files."""

from flask import Response, abort, request

from monitor.charts.model import Chart
from monitor.charts.sheet import chart_svg


def saved_as(name: str) -> dict[str, str]:
    """The headers that make a browser save the answer. `name` must hold none of the user's own words."""
    return {"Content-Disposition": f"attachment; filename={name}"}


def wants_svg() -> bool:
    """Whether the page's chart is asked for in place of the page, by `links.save_chart`."""
    return request.args.get("save") == "svg"


def svg_file(chart: Chart | None, name: str) -> Response:
    return Response(chart_svg(chart or abort(404)), mimetype="image/svg+xml", headers=saved_as(f"{name}.svg"))
