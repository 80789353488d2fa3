"""The dashboards, in the InfluxQL that InfluxDB 1, 2 and 3 share."""

from monitor.irrigation.decide import THIRSTY_STRESS
from monitor.irrigation.verdict import State
from monitor.publish.chart import STATE_COLOURS
from monitor.publish.grafana.panels import (
    Json,
    chart,
    dashboard,
    fixed_colour,
    named_values,
    override,
    query,
    table,
    tiles,
    timeline,
    variable,
)
from monitor.publish.influx_schema import LEVELS, WITHDRAWN

_SILENT = -1  # fills a stretch of time that has no point
_SILENT_AFTER = "3h"
_REMEMBERED = "90d"  # how long a silent rig stays listed
_GREY = STATE_COLOURS[State.UNKNOWN]
_ALARM = "dark-orange"
_DUSK = "#7f8fb0"
_RECENT = f"time >= now() - {_SILENT_AFTER} AND time < now()"
_LATELY = f"time >= now() - {_REMEMBERED} AND time < now()"
_EVER = "time > now() - 3650d"  # InfluxDB 3 would look at one day only
_NO_WORD = f"No word from the rig for {_SILENT_AFTER}"
_NO_SCALE = "Needs a size reference."
_LEVELS = {level: (str(name), STATE_COLOURS.get(name, _GREY)) for level, name in enumerate(LEVELS)}


def _chosen(*tags: str) -> str:
    """A condition that each of these tags has a value that is chosen in the dashboard's variables."""
    return " AND ".join(f'"{tag}" =~ /^${{{tag}:regex}}$/' for tag in tags)


_SITES = _chosen("site")
_RIG = _chosen("site", "rig")
_BUNCH = _chosen("site", "rig", "bunch")


def _history(measurement: str, field: str, where: str, rest: str = "", select: str = "") -> str:
    """A query on the chosen time range that leaves out the points whose `field` is withdrawn.

    InfluxDB 3 knows no word boundary in a regular expression.
    """
    columns, valid = select or f'"{field}"', f'"{WITHDRAWN}" !~ /(^| ){field}( |$)/'
    return f'SELECT {columns} FROM "{measurement}" WHERE {where} AND {valid} AND $timeFilter {rest}'.strip()


def _present(measurement: str, field: str, where: str, tags: str) -> str:
    """A query whose last row covers just the last few hours, so that what has gone quiet reads as silent."""
    return (
        f'SELECT last("{field}") FROM "{measurement}" WHERE {where} AND {_LATELY} '
        f"GROUP BY time({_SILENT_AFTER}, now()), {tags} fill({_SILENT})"
    )


def _tag_values(tag: str, measurement: str, where: str = "", *, several: bool = False) -> Json:
    condition = f"{where} AND {_EVER}" if where else _EVER
    return variable(tag, f'SHOW TAG VALUES FROM "{measurement}" WITH KEY = "{tag}" WHERE {condition}', several=several)


def _advice_now(where: str, tags: str, alias: str, size: tuple[int, int]) -> Json:
    return tiles(
        "Advice now",
        query(_present("advice", "level", where, tags), alias),
        size=size,
        about="The present advice, whatever time range is chosen.",
        mappings=named_values(_LEVELS | {_SILENT: ("rig silent", _ALARM)}),
        color=fixed_colour(_ALARM),
        noValue=_NO_WORD,
    )


def _by_bunch(measurement: str, field: str) -> Json:
    return query(_history(measurement, field, _BUNCH, 'GROUP BY "camera", "bunch"'), "$tag_bunch")


def _daily(title: str, field: str, about: str) -> Json:
    line = {"showPoints": "always", "pointSize": 6, "axisSoftMin": 0}
    return chart(title, _by_bunch("day", field), size=(8, 8), gap_h=36, unit="percent", about=about, custom=line)


def _stress() -> Json:
    about = f"Midday tension as a multiple of a watered vine's. Over {THIRSTY_STRESS} on a usual day is thirst."
    line = {"showPoints": "always", "pointSize": 6, "axisSoftMin": 1, "axisSoftMax": 2}
    return chart("Stress", _by_bunch("day", "stress"), size=(24, 6), gap_h=36, decimals=1, about=about, custom=line)


def _curve() -> Json:
    nights = _history("photo", "night", _RIG, "GROUP BY time(10m) fill(none)", 'max("night")')
    notes = _history("diary", "text", _RIG, 'GROUP BY time(1h), "subject", "kind" fill(none)', 'count("text")')
    apart = {"custom_axisPlacement": "hidden", "min": 0, "decimals": 0}
    shade = {"custom_lineInterpolation": "stepAfter", "custom_lineWidth": 0, "custom_fillOpacity": 15, "max": 1}
    return chart(
        "Berry size",
        _by_bunch("bunch", "season_change_pct"),
        query(nights, "night time"),
        query(notes, "diary: $tag_kind ($tag_subject)"),
        size=(24, 11),
        unit="percent",
        about="Berry area against the start of the season. Nights are shaded, and diary entries are dots.",
        overrides=[
            override(
                "^night time$", **apart, **shade, custom_showPoints="never", unit="bool", color=fixed_colour(_DUSK)
            ),
            override("^diary: ", **apart, custom_drawStyle="points", custom_pointSize=12, unit="none"),
        ],
    )


def _air_and_water() -> list[Json]:
    """The panels of air, soil and waterings. They are as wide as the curve, so that they line up under it."""

    def by_zone(field: str, alias: str) -> Json:
        return query(_history("sensors", field, _RIG, 'GROUP BY "zone"'), f"$tag_zone{alias}")

    def given(field: str) -> Json:
        return query(_history("diary", field, _RIG, 'GROUP BY "subject"'), f"$tag_subject: {field}")

    soil = by_zone("soil_water_pct", ": water"), by_zone("soil_kpa", ": suction")
    suction = override(": suction$", unit="pressurekpa", custom_axisPlacement="right")
    dots = {"drawStyle": "points", "pointSize": 10, "showPoints": "always"}
    return [
        chart("Vapour pressure deficit", by_zone("vpd_kpa", ""), size=(24, 5), unit="pressurekpa", noValue="No sensor"),
        chart("Soil", *soil, size=(24, 5), unit="percent", overrides=[suction], noValue="No probe"),
        chart("Waterings", given("minutes"), given("litres"), size=(24, 4), min=0, custom=dots, noValue="No amounts"),
    ]


def _buds() -> Json:
    def counts(complete: int, alias: str) -> Json:
        return query(_history("bud_count", "buds", f'{_RIG} AND "complete" = {complete}', 'GROUP BY "vine"'), alias)

    return chart(
        "Buds per vine",
        counts(1, "$tag_vine"),
        counts(0, "$tag_vine (views missing)"),
        gap_h=72,
        decimals=0,
        min=0,
        about="The winter survey: a vine's views are summed. Hidden buds are missed.",
        noValue="No bud survey in this time range",
        custom={"lineInterpolation": "stepAfter", "showPoints": "always"},
    )


def _irrigation() -> Json:
    states = _history("day", "level", _BUNCH, f'GROUP BY time(1d), "zone" fill({_SILENT})', 'max("level")')
    why = f'SELECT last("reason") AS "why" FROM "advice" WHERE {_RIG} AND {_RECENT} GROUP BY "zone"'
    panels = [
        _advice_now(_RIG, '"zone"', "$tag_zone", (9, 6)),
        table("Why", why, (15, 6), noValue=_NO_WORD),
        timeline(
            "State of each zone",
            query(states, "$tag_zone"),
            size=(24, 5),
            about="Each UTC day shows the most urgent of the zone's chosen bunches at that day's dawn.",
            mappings=named_values(_LEVELS | {_SILENT: ("no data", "transparent")}),
            color=fixed_colour(_GREY),
        ),
        _stress(),
        _curve(),
        *_air_and_water(),
        chart(
            "Width", _by_bunch("bunch", "width_mm"), unit="suffix: mm", about="Of the median berry.", noValue=_NO_SCALE
        ),
        chart("Coloured berries", _by_bunch("bunch", "coloured_pct"), unit="percent", min=0, max=100),
        _daily("Daily shrinkage", "shrinkage", "The morning's maximum less the minimum that follows."),
        _daily("Growth", "growth", "From dawn to dawn."),
        _daily("Deficit", "deficit", "How far the size before dawn lies below its highest so far."),
        table("Diary", _history("diary", "text", _RIG, "ORDER BY time DESC", '"subject", "kind", "text"')),
        table("Alerts", _history("alert", "reason", _RIG, "ORDER BY time DESC", '"subject", "kind", "reason"')),
        _buds(),
    ]
    return dashboard("irrigation", "irrigation", 14, _one_rig(several_bunches=True), panels)


def _one_rig(*, several_bunches: bool) -> list[Json]:
    return [
        _tag_values("site", "photo"),
        _tag_values("rig", "photo", _SITES),
        _tag_values("bunch", "bunch", _RIG, several=several_bunches),
    ]


def _berries() -> Json:
    own = f'{_BUNCH} AND "berry" = ${{berry:raw}}'

    def of_berry(title: str, field: str, unit: str, about: str = "") -> Json:
        sizes = query(_history("berry", field, own), title)
        return chart(f"Berry $berry: {title}", sizes, size=(8, 8), unit=unit, about=about)

    every = _history("berry", "area_px2", f'{_BUNCH} AND "berry" >= 0', select='"area_px2", "berry"')
    numbered = "Berry ${__field.labels.berry}"  # or the data source gives every line the same name
    flagged = _history("flagged_berry", "quality", own, "ORDER BY time DESC LIMIT 200", '"quality", "x_px", "y_px"')
    panels = [
        chart("Area of every trusted berry", query(every), size=(24, 11), unit="suffix: px²", displayName=numbered)
        | {"transformations": [{"id": "partitionByValues", "options": {"fields": ["berry"], "keepFields": False}}]},
        of_berry("area", "area_px2", "suffix: px²"),
        of_berry("width", "width_mm", "suffix: mm", _NO_SCALE),
        of_berry("length", "length_mm", "suffix: mm", _NO_SCALE),
        of_berry("hue", "hue_deg", "degree", "About 90 is green, 0 red, and 240 to 300 blue-black."),
        of_berry("outline seen", "visible", "percentunit"),
        chart("Berries in the index", _by_bunch("bunch", "berries"), size=(8, 8), min=0, decimals=0),
        table("Berry $berry: measurements not trusted", flagged, (24, 8), noValue="None"),
    ]
    berry = variable("berry", _history("berry", "berry", _BUNCH, select='distinct("berry")'))
    return dashboard("berries", "single berries", 7, [*_one_rig(several_bunches=False), berry], panels)


def _groups() -> Json:
    def means(title: str, measurement: str, field: str, unit: str, across: str = "mean") -> Json:
        """Each vine's daily mean first, so that a vine with two bunches or more photos counts once."""
        where, vines = f'{_SITES} AND "group" =~ /./', 'GROUP BY time(1d), "group", "site", "rig", "vine" fill(none)'
        each = _history(measurement, field, where, vines, f'mean("{field}") AS "of_vine"')
        text = f'SELECT {across}("of_vine") FROM ({each}) WHERE $timeFilter GROUP BY time(1d), "group" fill(none)'
        about = "Over the group's vines on all rigs of the chosen sites, for each UTC day."
        return chart(
            title, query(text, "$tag_group"), gap_h=36, unit=unit, about=about, noValue="No group has this figure"
        )

    panels = [
        means("Width", "bunch", "width_mm", "suffix: mm"),
        means("Standard deviation of width between vines", "bunch", "width_mm", "suffix: mm", "stddev"),
        means("Coloured berries", "bunch", "coloured_pct", "percent"),
        means("Daily shrinkage", "day", "shrinkage", "percent"),
        means("Deficit", "day", "deficit", "percent"),
        means("Vines measured", "bunch", "area_change_pct", "none", "count"),
    ]
    return dashboard("groups", "groups of a trial", 60, [_tag_values("site", "photo", several=True)], panels)


def _health() -> Json:
    rigs, name = '"site", "rig"', "$tag_site ($tag_rig)"

    def each_rig(measurement: str, worst: str, field: str) -> Json:
        window = f"GROUP BY time(1h), {rigs} fill(none)"
        return query(_history(measurement, field, _SITES, window, f'{worst}("{field}")'), name)

    def latest(select: str, when: str) -> str:
        return f'SELECT {select} FROM "health" WHERE {_SITES} AND {when} GROUP BY {rigs}'

    usable = _history("photo", "usable", _SITES, f'GROUP BY time(1d), {rigs}, "camera" fill(0)', 'mean("usable")')
    noise = _history("bunch", "noise_pct", _SITES, f'GROUP BY {rigs}, "camera", "bunch"')
    newest = "ORDER BY time DESC LIMIT 200"
    unusable = _history("photo", "quality", f'{_SITES} AND "usable" = 0', newest, '"site", "camera", "quality"')
    panels = [
        tiles(
            "Rigs",
            query(_present("health", "problems", _SITES, rigs), name),
            size=(12, 7),
            about=f"Problems now. A rig is silent after {_SILENT_AFTER}, and is listed for {_REMEMBERED} more.",
            mappings=named_values({_SILENT: ("silent", "red"), 0: ("no problems", STATE_COLOURS[State.OK])}),
            color=fixed_colour(_ALARM),
            unit="suffix: to fix",
            noValue="No rig has reported",
        ),
        _advice_now(_SITES, f'{rigs}, "zone"', "$tag_site: $tag_zone", (12, 7)),
        table("Problems now", latest('last("summary") AS "problems"', _RECENT), (14, 7), noValue="No rig is reporting"),
        table("Last heard", latest('last("disk_free_gb") AS "GB free"', _LATELY), (10, 7), decimals=1),
        chart("Usable photos each day", query(usable, "$tag_site: $tag_camera"), gap_h=36, unit="percentunit", min=0),
        chart("Noise of the bunch index", query(noise, "$tag_site: $tag_bunch"), unit="percent", min=0),
        chart("Free disk space", each_rig("health", "min", "disk_free_gb"), unit="decgbytes", min=0),
        chart("Days waiting for delivery", each_rig("delivery", "max", "waiting_days"), decimals=0, min=0),
        table("Flagged and missed photos", unusable, noValue="None"),
        table("Alerts", _history("alert", "reason", _SITES, newest, '"site", "subject", "kind", "reason"')),
    ]
    site = variable("site", f'SHOW TAG VALUES FROM "health", "photo" WITH KEY = "site" WHERE {_EVER}', several=True)
    return dashboard("health", "rig health", 14, [site], panels)


def dashboards() -> list[Json]:
    return [_irrigation(), _berries(), _health(), _groups()]
