"""The tables that `export` and the page's downloads write."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from monitor.irrigation.day import (
    ADVICE_COLUMNS,
    CURVE_COLUMNS,
    CYCLE_COLUMNS,
    DOSE_COLUMNS,
    PHASE_COLUMNS,
    STEM_COLUMNS,
    STRESS_COLUMNS,
)
from monitor.irrigation.days import read_day_by_day, read_days
from monitor.measure.berries import OK
from monitor.measure.table import ADDED_COLUMNS, MEASURE_COLUMNS
from monitor.readings import Readings, Series
from monitor.record import diary
from monitor.record.berries.alerts import alerts_between
from monitor.record.berries.series import Row, day_settings, load_days, load_series
from monitor.record.buds.counts import BUD_NUMBERS, counts_between, surveys_between
from monitor.record.fruit import tables as fruit
from monitor.record.fruit.berries import CLEAN_COLUMNS, SUSPECT_COLUMNS
from monitor.record.fruit.days import bunch_days
from monitor.record.fruit.precision import PRECISION_COLUMNS, in_mm, precision_of
from monitor.record.fruit.sizes import SIZE_COLUMNS
from monitor.record.fruit.trials import GROUP_COLUMNS, PLACE_COLUMNS, group_days, place_of
from monitor.record.photos import Photo, berries_in, gaps_between, photos_between, readings_in
from monitor.record.snapshot import EXCLUDED, Bunch, Snapshot
from monitor.record.water.requests import request_rows
from monitor.record.water.sensors import climate, sensor_rows
from monitor.record.water.waterings import watering_rows
from monitor.store.tables import BEGINNING, END

_NO_SIZES: Row = dict.fromkeys(SIZE_COLUMNS)
_NO_PLACE: Row = dict.fromkeys(PLACE_COLUMNS)


class ExportTable(NamedTuple):
    contents: str
    columns: Sequence[str]
    rows: Callable[[Snapshot], Iterable[Mapping[str, object]]]


def rows_between(
    table: ExportTable, snapshot: Snapshot, start: datetime, end: datetime
) -> Iterable[Mapping[str, object]]:
    """The table's rows between two local midnights. A row without a time, such as an excluded berry, is always in."""

    def is_within(row: Mapping[str, Any]) -> bool:
        if "date" in table.columns:
            return bool(start.date() <= (row["date"] or row["after"]) < end.date())
        first, last = row.get("time") or row.get("from"), row.get("time") or row.get("to")
        return first is None or last is None or bool(first < end and last >= start)

    for long in (_berries, _bunches):  # too long to be sifted row by row
        if table.rows is long:
            return long(snapshot, start, end)
    return filter(is_within, table.rows(snapshot))


def _photo(photo: Photo) -> Row:
    return vars(photo) | {"photo": photo.name, "file": photo.path, "view": photo.camera}


def _placed(snapshot: Snapshot, rows: Iterable[Row]) -> Iterator[Row]:
    """Adds the zone, vine and group of each row's bunch. A stray berry has none."""
    for row in rows:
        yield row | (place_of(snapshot, Bunch(row["camera"], row["bunch"])) if row["bunch"] else _NO_PLACE)


def _berries(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Row]:
    photos = photos_between(snapshot, start, end)
    return _placed(snapshot, (_photo(photo) | row for photo in photos for row in berries_in(snapshot, photo)))


def _bunches(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Row]:
    photos = photos_between(snapshot, start, end)
    return _placed(snapshot, (_photo(photo) | row for photo in photos for row in readings_in(snapshot, photo)))


def _by_name(snapshot: Snapshot) -> list[Bunch]:
    return sorted(snapshot.bunches, key=lambda bunch: bunch.name)


def _days(snapshot: Snapshot) -> Iterator[Row]:
    for bunch in _by_name(snapshot):
        seen = {day.date: day for day in bunch_days(snapshot, bunch)}
        own = {"series": bunch.name, "camera": bunch.camera} | place_of(snapshot, bunch)
        widths_mm = defaultdict(list)
        for note in snapshot.notes_for(bunch):
            if note.calliper_mm:
                widths_mm[snapshot.date_of(note.time, bunch.camera)].append(note.calliper_mm)
        for day in load_days(snapshot, bunch):
            sizes = seen[day.date].figures if day.date in seen else _NO_SIZES
            by_hand = {"chamber_mpa": [one.stem_mpa for one in day.scores], "calliper_mm": widths_mm[day.date]}
            medians = {name: median(values) if values else None for name, values in by_hand.items()}
            yield sizes | vars(day) | own | precision_of(snapshot, bunch, day, seen.get(day.date)) | medians


def _phases(snapshot: Snapshot) -> Iterator[Row]:
    for bunch in _by_name(snapshot):
        for step in read_day_by_day(load_series(snapshot, bunch), day_settings(snapshot, bunch)):
            yield from step.phase_rows(bunch.name)


def _berry_days(snapshot: Snapshot) -> Iterator[Row]:
    """Each berry's daily cycle, from its first size. An excluded berry keeps its numbers; an excluded day has none."""
    for bunch in _by_name(snapshot):
        series, settings = load_series(snapshot, bunch), day_settings(snapshot, bunch)
        unwanted, sightings = snapshot.excluded_berries(bunch.camera), defaultdict(list)
        clean = fruit.berry_day_sizes(snapshot, bunch)
        for photo in photos_between(snapshot, camera=bunch.camera):
            for row in berries_in(snapshot, photo):
                if row["bunch"] == bunch.name and row["as_tracked"] == OK and row["berry"] and row["size_pct"]:
                    kept = row["quality"] == OK or row["berry"] in unwanted
                    sightings[row["berry"]].append((photo.time.timestamp(), row["size_pct"] if kept else np.nan))
        for berry, seen in sorted(sightings.items()):
            times_s, sizes = np.array(seen).T
            kept = np.isfinite(sizes) & np.isin(times_s, series.sizes.times_s)
            sizes -= sizes[kept.argmax()]
            own = Series(Readings(times_s[kept], sizes[kept]), flagged_s=times_s[~kept], breaks_s=series.breaks_s)
            left_out = {datetime.fromtimestamp(time_s, settings.timezone).date() for time_s in own.flagged_s}
            for day in read_days(replace(own, notes=series.notes), replace(settings, cycle_only=True)):
                quality = OK if day.min is not None else EXCLUDED if day.date in left_out else "not seen"
                row = vars(day) | bunch.key | {"berry": berry, "quality": EXCLUDED if berry in unwanted else quality}
                row |= clean.get((berry, day.date), dict.fromkeys(fruit.BERRY_DAY_MEDIANS))
                yield row | place_of(snapshot, bunch) | {"growth_mm": in_mm(day.growth, row["width_mm"])}


def _views(snapshot: Snapshot) -> Iterator[Row]:
    return (_photo(one.photo) | one.row for one in surveys_between(snapshot))


def _buds(snapshot: Snapshot) -> Iterator[Row]:
    return (_photo(one.photo) | bud for one in surveys_between(snapshot) for bud in one.bud_rows)


TABLES = {
    "days": ExportTable(
        "Each day's advice, stress, shrinkage, growth and deficit",
        (
            *(*ADVICE_COLUMNS, "camera", *SIZE_COLUMNS, "soil_water_pct", "soil_kpa"),
            *(*STRESS_COLUMNS, *DOSE_COLUMNS, *PLACE_COLUMNS, *PRECISION_COLUMNS, *STEM_COLUMNS),
            *("chamber_mpa", "calliper_mm"),
        ),
        _days,
    ),
    "bunches": ExportTable(
        "The curve: each bunch's size in each photo",
        (
            *("time", "camera", "bunch", "berries", "index_pct", "noise_pct", "quality"),
            *("segment", "spacing_pct", "light_bias_pct", "note", "reference", "photo", "model", *SIZE_COLUMNS),
            *PLACE_COLUMNS,
        ),
        _bunches,
    ),
    "berries": ExportTable(
        "Every berry in every photo",
        (*MEASURE_COLUMNS, "camera", "bunch", "size_pct", *ADDED_COLUMNS, *PLACE_COLUMNS),
        _berries,
    ),
    "berry-sizes": ExportTable(
        "Each berry's size, corrected, without doubted outlines",
        (*CLEAN_COLUMNS, *PLACE_COLUMNS, "area_sd_pct"),
        lambda snapshot: _placed(snapshot, fruit.clean_rows(snapshot)),
    ),
    "suspects": ExportTable("Outlines that do not fit their berry's history", SUSPECT_COLUMNS, fruit.suspect_rows),
    "groups": ExportTable("Each group's daily means, with intervals between vines", GROUP_COLUMNS, group_days),
    "ripening": ExportTable(
        "When 10, 50 and 90 % of each bunch had coloured", fruit.RIPENING_COLUMNS, fruit.ripening_rows
    ),
    "berry-ripening": ExportTable(
        "When each berry began to colour", fruit.BERRY_RIPENING_COLUMNS, fruit.berry_ripening_rows
    ),
    "damage": ExportTable("Berries that shrivelled or vanished", fruit.DAMAGE_COLUMNS, fruit.damage_rows),
    "alerts": ExportTable(
        "Every alert, with its reason",
        ("time", "zone", "kind", "reason", "withdrawn"),
        lambda snapshot: map(vars, alerts_between(snapshot)),
    ),
    "diary": ExportTable(
        "Your notes, and your readings by hand",
        ("time", "subject", "kind", "text", "id", "minutes", "litres", "stem_mpa", "leaf_mpa", "calliper_mm"),
        lambda snapshot: map(vars, snapshot.notes),
    ),
    "exclusions": ExportTable(
        "What you have left out, and why",
        ("id", "subject", "berry", "photo", "time", "from", "to", "reason"),
        diary.exclusions,
    ),
    "photos": ExportTable(
        "Each photo, and whether it could be used",
        ("time", "camera", "photo", "quality", "reference", "mm_per_px", "lamp_on", "model", "file"),
        lambda snapshot: map(_photo, photos_between(snapshot)),
    ),
    "gaps": ExportTable("The photos that were missed, and why", ("time", "camera", "reason"), gaps_between),
    "climate": ExportTable("Temperature and humidity", ("time", "temperature_c", "humidity_pct", "vpd_kpa"), climate),
    "sensors": ExportTable(
        "Each zone's air and soil, and whether a reading is believed",
        ("time", "zone", "temperature_c", "humidity_pct", "soil_water_pct", "soil_kpa", "vpd_kpa", "quality"),
        sensor_rows,
    ),
    "waterings": ExportTable(
        "Each watering besides a timer's shots, its rebound and how long it lasted",
        ("time", "zone", "minutes", "litres", "result", "rebound_pct", "lasted_days", "thirst_returned", "arrived"),
        watering_rows,
    ),
    "requests": ExportTable(
        "What the controller was asked to do",
        ("time", "zone", "id", "minutes", "expires", "sent", "answered"),
        request_rows,
    ),
    "phases": ExportTable("Shrinking, recovering or growing, hour by hour", PHASE_COLUMNS, _phases),
    "berry-days": ExportTable(
        "Each berry's own daily cycle",
        (
            *("date", "camera", "bunch", "berry", *CYCLE_COLUMNS, *CURVE_COLUMNS, "quality", *fruit.BERRY_DAY_COLUMNS),
            *(*PLACE_COLUMNS, "growth_mm", "area_sd_pct"),
        ),
        _berry_days,
    ),
    "vines": ExportTable(
        "Buds on each vine",
        ("time", "vine", "buds", "views", "counted_views", "complete", "note", "marked_views", "keep", "to_prune"),
        counts_between,
    ),
    "views": ExportTable(
        "Buds in each winter photo",
        ("time", "vine", "view", "photo", "buds", "quality", "message", "model", "marked", "hidden"),
        _views,
    ),
    "buds": ExportTable(
        "Where each bud is", ("photo", "vine", *BUD_NUMBERS, "bud", "time", "view", "model", "marked", "hidden"), _buds
    ),
}
