"""What Vinepulse writes to InfluxDB. A field keeps its type for good, and no tag takes new values as time passes."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

from influxdb_client import Point

from monitor.irrigation.day import CURVE_COLUMNS, CYCLE_COLUMNS, DOSE_COLUMNS, STEM_COLUMNS, STRESS_COLUMNS
from monitor.irrigation.verdict import State
from monitor.record.fruit.sizes import SIZE_COLUMNS
from monitor.store.influx_cursor import PointKey, Tags

WITHDRAWN = "withdrawn"  # a field of every point: those of its fields that no longer hold, and could not be deleted
RESTING = "resting"
# A state's place here is its `level`, so that the highest among a zone's bunches is the zone's.
LEVELS = (RESTING, State.RIPENING, State.LEARNING, State.OK, State.UNKNOWN, State.WATCH, State.IRRIGATE)

_SERIES_REMEMBERED = 4096
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ALTERED_IN_TAGS = re.compile(r"[\\\x00-\x1f]")


class Schema(NamedTuple):
    tags: tuple[str, ...]  # besides `site` and `rig`
    fields: Mapping[str, type]


def _schema(tags: str = "", floats: str = "", integers: str = "", texts: str = "") -> Schema:
    kinds = ((floats, float), (integers, int), (texts, str))
    return Schema(tuple(tags.split()), {name: kind for names, kind in kinds for name in names.split()})


# Identities never stop growing, so a berry's is a field. `slot` only keeps apart the points of one moment.
_BERRY = _schema(
    "camera bunch slot",
    "x_px y_px major_px minor_px angle_deg area_px2 area_sd_pct visible area_mm2 diameter_mm volume_mm3 size_pct "
    "width_mm length_mm hue_deg",
    "berry red green blue",
    "quality",
)
_OF_THE_ADVICE = (*CYCLE_COLUMNS, *CURVE_COLUMNS, *STRESS_COLUMNS, *DOSE_COLUMNS, *STEM_COLUMNS)
# Made from the store, and kept in step with it.
HISTORY = {
    "berry": _BERRY,
    "flagged_berry": _BERRY,
    "bunch": _schema(
        "camera bunch group vine",
        " ".join(("index_pct noise_pct spacing_pct light_bias_pct season_change_pct", *SIZE_COLUMNS)),
        "berries segment",
        "quality",
    ),
    "photo": _schema("camera", "mm_per_px", "usable lamp_on night", "quality reference model reason"),
    "day": _schema(
        "camera bunch zone group vine",
        " ".join((*_OF_THE_ADVICE, "vpd_kpa soil_water_pct soil_kpa")),
        "level",
        "date state reason",
    ),
    "alert": _schema("subject kind slot", texts="reason"),
    "diary": _schema("subject kind slot", "minutes litres", texts="text"),
    "climate": _schema(floats="temperature_c humidity_pct vpd_kpa"),
    "sensors": _schema("zone", "temperature_c humidity_pct vpd_kpa soil_water_pct soil_kpa"),
    "bud": _schema("camera vine slot", "x_px y_px diameter_px score", "marked hidden"),
    "bud_view": _schema("camera vine", integers="buds marked hidden", texts="quality model"),
    "bud_count": _schema("vine", integers="buds views counted_views marked_views complete keep to_prune", texts="note"),
}
# True of the moment at which they are written.
PRESENT = {
    "advice": _schema("zone", integers="level", texts="state reason"),
    "health": _schema(floats="disk_free_gb", integers="problems", texts="summary"),
    "delivery": _schema(integers="waiting_days", texts="place since last_run"),
}
SCHEMAS = HISTORY | PRESENT

Fields = dict[str, float | int | str]
Sample = tuple[PointKey, Fields]


def nanoseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1) * 1000


class Origin(NamedTuple):
    site: str
    rig: str

    def sample(self, measurement: str, time: datetime, values: Mapping[str, Any]) -> Sample:
        """Takes from `values` what the measurement declares. None and NaN are left out."""
        schema = SCHEMAS[measurement]
        fields: Fields = {}
        for name, kind in schema.fields.items():
            if (value := values.get(name)) is None:
                continue
            if kind is str:
                fields[name] = " ".join(str(value).split())
            elif math.isfinite(value):
                fields[name] = kind(value)
        return PointKey(measurement, nanoseconds(time), _tags(self, schema.tags, *map(values.get, schema.tags))), fields


@lru_cache(_SERIES_REMEMBERED)
def _tags(origin: Origin, names: tuple[str, ...], *values: object) -> Tags:
    tags = origin._asdict() | {name: str(value) for name, value in zip(names, values, strict=True) if value is not None}
    return tuple(sorted((name, _ALTERED_IN_TAGS.sub(lambda odd: quote(odd[0]), text)) for name, text in tags.items()))


def line_of(key: PointKey, fields: Fields, held: frozenset[str] = frozenset()) -> str:
    """A point in InfluxDB's line protocol. It withdraws the other fields that the server has `held`."""
    # Text is escaped by the client. Numbers need no escaping, and the client takes three times as long over them.
    texts, numbers = [(WITHDRAWN, " ".join(sorted(held.difference(fields))))], []
    for name, value in fields.items():
        if isinstance(value, str):
            texts.append((name, value))
        else:
            numbers.append(f",{name}={value}i" if isinstance(value, int) else f",{name}={value!r}")
    return f"{_start_of_line(key.measurement, key.tags, tuple(texts))}{''.join(numbers)} {key.time_ns}"


@lru_cache(_SERIES_REMEMBERED)
def _start_of_line(measurement: str, tags: Tags, texts: Tags) -> str:
    point = Point.from_dict({"measurement": measurement, "tags": dict(tags), "fields": dict(texts)})
    return str(point.to_line_protocol())
