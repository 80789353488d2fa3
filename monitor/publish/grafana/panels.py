"""Grafana's JSON for the few kinds of panel and variable that the dashboards use."""

from collections.abc import Mapping, Sequence
from typing import Any

Json = dict[str, Any]

SOURCE_UID = "vinepulse"
_SOURCE = {"type": "influxdb", "uid": "${source}"}
_GRID_WIDTH = 24
_LEGEND = {"displayMode": "list", "placement": "bottom", "showLegend": True, "calcs": []}
_TOOLTIP = {"mode": "multi", "sort": "none"}


def query(text: str, alias: str = "") -> Json:
    """An InfluxQL query. Without an alias it gives one table; with one, a series for each group."""
    shape = {"resultFormat": "time_series", "alias": alias} if alias else {"resultFormat": "table"}
    return {"rawQuery": True, "query": text, **shape}


def override(name_pattern: str, **properties: object) -> Json:
    """A property named `custom_x` is Grafana's `custom.x`."""
    return {
        "matcher": {"id": "byRegexp", "options": f"/{name_pattern}/"},
        "properties": [{"id": name.replace("_", "."), "value": value} for name, value in properties.items()],
    }


def named_values(names: Mapping[int, tuple[str, str]]) -> list[Json]:
    """From each value to its text and colour."""
    shown = {str(value): {"text": text, "color": colour} for value, (text, colour) in names.items()}
    return [{"type": "value", "options": shown}]


def fixed_colour(colour: str) -> Json:
    return {"mode": "fixed", "fixedColor": colour}


def _panel(kind: str, title: str, queries: Sequence[Json], size: tuple[int, int], options: Json, **look: Any) -> Json:
    overrides, about = look.pop("overrides", []), look.pop("about", "")
    return {
        "type": kind,
        "title": title,
        "description": about,
        "datasource": _SOURCE,
        "gridPos": dict(zip("wh", size, strict=True)),
        "targets": [{"refId": chr(ord("A") + n), "datasource": _SOURCE, **one} for n, one in enumerate(queries)],
        "options": options,
        "fieldConfig": {"defaults": look, "overrides": overrides},
    }


def chart(title: str, *queries: Json, size: tuple[int, int] = (12, 8), gap_h: float = 6, **look: Any) -> Json:
    """A panel of lines over time, which break where no point has come for `gap_h`."""
    custom = {"drawStyle": "line", "showPoints": "auto", "insertNulls": gap_h * 3_600_000} | look.pop("custom", {})
    return _panel("timeseries", title, queries, size, {"legend": _LEGEND, "tooltip": _TOOLTIP}, custom=custom, **look)


def tiles(title: str, *queries: Json, size: tuple[int, int], **look: Any) -> Json:
    """One tile for each series, showing its very last value."""
    options = {
        "reduceOptions": {"calcs": ["last"], "values": False},
        "textMode": "value_and_name",
        "colorMode": "background",
        "graphMode": "none",
        "justifyMode": "auto",
        "orientation": "auto",
        "wideLayout": True,
        "showPercentChange": False,
        "percentChangeColorMode": "standard",
    }
    return _panel("stat", title, queries, size, options, **look)


def timeline(title: str, *queries: Json, size: tuple[int, int], **look: Any) -> Json:
    options = {"showValue": "auto", "rowHeight": 0.9, "mergeValues": True, "tooltip": _TOOLTIP}
    return _panel("state-timeline", title, queries, size, options | {"legend": _LEGEND | {"showLegend": False}}, **look)


def table(title: str, text: str, size: tuple[int, int] = (12, 7), **look: Any) -> Json:
    custom = {"align": "auto", "inspect": True, "cellOptions": {"type": "auto", "wrapText": True}}
    return _panel("table", title, [query(text)], size, {"frameIndex": 0, "showHeader": True}, custom=custom, **look)


def variable(name: str, text: str, *, several: bool = False) -> Json:
    choice = {"multi": True, "includeAll": True, "current": {"text": "All", "value": "$__all"}} if several else {}
    return {
        "type": "query",
        "name": name,
        "label": name.capitalize(),
        "datasource": _SOURCE,
        "query": text,
        "refresh": 2,  # with the time range
        "sort": 7,  # row-2 before row-10
        "allowCustomValue": False,
        **choice,
    }


def dashboard(name: str, title: str, days: int, variables: Sequence[Json], panels: Sequence[Json]) -> Json:
    """Lays the panels out in rows, in their order."""
    placed, x, y, row_height = [], 0, 0, 0
    for number, panel in enumerate(panels, 1):
        size = panel["gridPos"]
        if x + size["w"] > _GRID_WIDTH:
            x, y, row_height = 0, y + row_height, 0
        placed.append(panel | {"id": number, "gridPos": size | {"x": x, "y": y}})
        x, row_height = x + size["w"], max(row_height, size["h"])
    source = {"type": "datasource", "name": "source", "label": "Source", "query": "influxdb"}
    link = {"title": "Vinepulse", "type": "dashboards", "tags": ["vinepulse"], "icon": "", "tooltip": ""}
    return {
        "uid": f"vinepulse-{name}",
        "title": f"Vinepulse: {title}",
        "tags": ["vinepulse"],
        "schemaVersion": 39,
        "timezone": "browser",
        "time": {"from": f"now-{days}d", "to": "now"},
        "refresh": "5m",  # or a screen on the wall would show one morning's advice for ever
        "graphTooltip": 1,
        "links": [link | {"asDropdown": False, "targetBlank": False, "includeVars": False, "keepTime": True}],
        "annotations": {"list": []},
        "templating": {"list": [source | {"current": {"text": "Vinepulse", "value": SOURCE_UID}}, *variables]},
        "panels": placed,
    }
