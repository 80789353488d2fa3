"""Readings of the air and the soil from a logger's file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from monitor.errors import InputError
from monitor.files.columns import listed
from monitor.files.sensors import FileOptions, numbers_in, read_clock
from monitor.files.table import Table, read_table
from monitor.files.times import epoch_seconds
from monitor.readings import Readings
from monitor.sensor_quality import OK, Quantity, is_possible, qualities

_ZONE = "zone"
_WRITTEN_BY_EXPORT = ("vpd_kpa", "quality")
_WARMEST_USUAL_C = 45
_REPEATED_AT_MOST = 0.1  # of the times


@dataclass(frozen=True)
class SensorLog:
    readings: dict[str, dict[Quantity, Readings]]  # by the file's `zone`, which may be empty
    remarks: list[str]


def read_sensor_log(path: Path, how: FileOptions, headings: Mapping[Quantity, str]) -> SensorLog:
    """`headings` are those that differ from the quantities' own names."""
    try:
        table = read_table(path)
        clock, remarks = read_clock(table, how)
        return SensorLog(_read(table, clock, how, headings, remarks), remarks)
    except InputError as error:
        raise InputError(f"{path} cannot be imported: {error}") from error


def _spelling(heading: object) -> str:
    return re.sub(r"[\W_]", "", str(heading).casefold().replace("%", "pct"))


def _read(
    table: Table, clock: pd.DataFrame, how: FileOptions, headings: Mapping[Quantity, str], remarks: list[str]
) -> dict[str, dict[Quantity, Readings]]:
    cells = table.cells
    columns = _columns(cells, headings)
    zones = next((cells[name] for name in cells if _spelling(name) == _ZONE), pd.Series("", cells.index))
    known = (*columns.values(), zones.name, *_WRITTEN_BY_EXPORT)
    if others := [name for name in cells if name not in known]:
        remarks.append(f"Not imported: {listed(others)}.")
    numbers = numbers_in(cells[list(dict.fromkeys(columns.values()))], how, remarks, may_count_rows=False)
    found: dict[str, dict[Quantity, Readings]] = {}
    for zone, lines in zones.groupby(zones, sort=False).groups.items():
        times_s = epoch_seconds(clock.loc[lines], how.timezone).round()
        for quantity, name in columns.items():
            if name in numbers and (values := numbers.loc[lines, name]).count():
                own = _tidied(quantity, name, times_s, values)
                found.setdefault(str(zone), {})[quantity] = own
                for quality, count in zip(*np.unique(qualities(quantity, own), return_counts=True), strict=True):
                    if quality != OK:
                        remarks.append(f"{name}: {count} readings are {quality}. They are kept, but never used.")
    return found


def _columns(cells: pd.DataFrame, headings: Mapping[Quantity, str]) -> dict[Quantity, str]:
    columns, names = {}, list(map(str, cells))
    for quantity in Quantity:
        wanted = _spelling(headings.get(quantity, quantity))
        # The table reader puts a number after a heading that comes again.
        fitting = [name for name in names if wanted in map(_spelling, (name, re.sub(r" \(\d+\)$", "", name)))]
        if len(fitting) > 1:
            raise InputError(f"it has {len(fitting)} columns for {quantity}. Give each its own heading.")
        if fitting:
            columns[quantity] = fitting[0]
        elif quantity in headings:
            raise InputError(f"it has no column '{headings[quantity]}'. Choose from: {listed(names)}.")
    if not columns:
        raise InputError(
            f"none of its columns ({listed(names)}) is called {', '.join(Quantity)}. "
            "Rename them, or say which is which, as in --column 'soil_kpa=Probe 1'."
        )
    return columns


def _tidied(quantity: Quantity, name: str, times_s: np.ndarray, values: "pd.Series[float]") -> Readings:
    values = values.abs() if quantity == Quantity.SUCTION else values
    if (values.groupby(times_s).nunique() > 1).mean() > _REPEATED_AT_MOST:
        raise InputError(
            f"'{name}' has several readings for one time. Import each sensor by itself, or add a `zone` column."
        )
    readings = Readings.tidy(times_s, np.asarray(values, np.float64))
    possible = readings.values[is_possible(quantity, readings.values)]
    if quantity == Quantity.TEMPERATURE and np.median(readings.values) > _WARMEST_USUAL_C:
        raise InputError(f"'{name}' is mostly over {_WARMEST_USUAL_C}, so it may be in Fahrenheit. Give Celsius.")
    if quantity in (Quantity.HUMIDITY, Quantity.SOIL_WATER) and len(possible) and possible.max() <= 1:
        raise InputError(f"'{name}' is never over 1, so it may be a fraction. Give per cent.")
    return readings
