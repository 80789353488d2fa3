"""Size series from a user's table, long or wide, with the air's humidity where the table has it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import groupby
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.errors import InputError, QuestionError
from monitor.files.cells import number_texts, read_numbers, uses_decimal_comma
from monitor.files.columns import Column, ColumnRole, chosen_sizes, find_sizes, listed, plain, role_of, words
from monitor.files.csv_cells import MAX_COLUMNS
from monitor.files.hand_columns import as_taken_by_hand
from monitor.files.table import Heading, Table, read_table
from monitor.files.times import (
    OFFSET,
    epoch_seconds,
    offset_s,
    read_times,
    repeats_no_hour,
    skips_no_hour,
    standard_offset_s,
)
from monitor.files.watering_columns import amount_in, waterings_in
from monitor.hand_readings import ByHand
from monitor.measure.photo_files import DateOrder
from monitor.readings import DAY_S, HOUR_S, Note, NoteKind, Readings, Series, vapour_pressure_deficit_kpa
from monitor.sensor_quality import Quantity
from monitor.sensor_units import stated_unit

MAX_SENSOR_DAYS = 400_000

_AIR = {ColumnRole.TEMPERATURE: Quantity.TEMPERATURE, ColumnRole.HUMIDITY: Quantity.HUMIDITY}
_NAMES_SENSORS = words(
    "device|sensor|logger|node|channel|id|name|series|variable|tree|stem|plant|vine|bunch|berry|fruit"
)
_NAMES_TIMES = words("time|hours?|hr|minutes?|min|seconds?|am ?pm")


@dataclass(frozen=True)
class FileOptions:
    """How to read a file where it could be read in two ways."""

    timezone: ZoneInfo
    columns: Sequence[str] = ()  # the sizes; by default they are found by heading and daily cycle
    date_order: DateOrder | None = None
    decimal_comma: bool | None = None
    standard_time: bool = False  # the logger ignores summer time


@dataclass(frozen=True)
class SeriesFile:
    series: dict[str, Series]
    understood: str  # the times and the sizes, for the user to check
    remarks: list[str]  # what was assumed or left out


def read_series_file(path: Path, how: FileOptions) -> SeriesFile:
    try:
        table = read_table(path)
        clock, remarks = read_clock(table, how)
        return _read(table, clock, how, remarks)
    except QuestionError as error:
        raise InputError(f"{path} cannot be analysed: {error} For example, add {' '.join(error.answer)}.") from error
    except InputError as error:
        raise InputError(f"{path} cannot be analysed: {error}") from error


def read_clock(table: Table, how: FileOptions, rows: "pd.Series[bool] | None" = None) -> tuple[pd.DataFrame, list[str]]:
    """The rows' times as `read_times` gives them, and all the remarks so far."""
    clock, date_remark = read_times(table.times if rows is None else table.times[rows], how.date_order)
    if stated := OFFSET.search(table.time_header.replace("_", " ")):
        clock["offset_s"] = clock["offset_s"].fillna(offset_s(stated[0]))
    remarks = [*table.remarks, *filter(None, [date_remark])]
    if clock["offset_s"].notna().all():
        return clock, remarks
    if how.standard_time or skips_no_hour(clock, how.timezone):
        clock["offset_s"] = clock["offset_s"].fillna(standard_offset_s(how.timezone, clock["time"].max().year))
        return clock, [*remarks, f"The logger keeps standard time, so its times are read in that of {how.timezone}."]
    remarks.append(f"Times without an offset are read in {how.timezone}.")
    if repeats_no_hour(clock, how.timezone):
        remarks.append("No hour comes twice in autumn. If the logger keeps standard time, summer is an hour early.")
    return clock, remarks


def read_series_frame(frame: pd.DataFrame, how: FileOptions) -> SeriesFile:
    """Reads numbers that are indexed by time as if they stood in a file."""
    times, names = frame.index, pd.Index(map(str, frame.columns))
    if not isinstance(times, pd.DatetimeIndex) or times.hasnans:
        raise InputError("Every row needs its time as the index. Use `pd.to_datetime` and `set_index`.")
    if frame.empty or not names.is_unique or not all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        raise InputError("Every column must hold the readings of one sensor, as numbers, under a name of its own.")
    clock = {"time": times.tz_convert(None), "offset_s": 0.0} if times.tz else {"time": times, "offset_s": np.nan}
    cells = frame.astype(str).where(frame.notna(), "").set_axis(names, axis="columns").reset_index(drop=True)
    try:
        return _read(Table("", pd.Series(dtype=str), cells), pd.DataFrame(clock), replace(how, decimal_comma=False), [])
    except InputError as error:
        raise InputError(f"The table cannot be analysed: {error}") from error


def _read(table: Table, clock: pd.DataFrame, how: FileOptions, remarks: list[str]) -> SeriesFile:
    """Splits the table into one column for each sensor and heading, picks the sizes, and gives them air and notes."""
    keys = _sensor_columns(table.cells, clock["time"], how.columns)
    _refuse_times_as_sensors(table.cells[keys], clock["time"])
    numbers = numbers_in(table.cells.drop(columns=keys), how, remarks)
    headings = list(map(str, numbers))
    # With one column of numbers, it is the key column that holds the headings, the air's among them.
    keys_are_headings = bool(keys) and len(headings) == 1
    described = {heading: table.headings.get(heading, Heading(heading, heading)) for heading in headings}
    roles = {name: role_of(name, " ".join(own.below or own.above[-1:])) for name, own in described.items()}
    # An offset other than 0 tells the hour at the site better than a zone that may only be this machine's.
    stated_s = clock["offset_s"].iloc[-1]
    local = timezone(timedelta(seconds=stated_s)) if 0 < abs(stated_s) < DAY_S else how.timezone
    columns, repeats = [], 0
    for sensor, lines in _lines_by_sensor(table.cells[keys]):
        times_s = epoch_seconds(clock.loc[lines], how.timezone)
        repeats += len(times_s) - len(np.unique(times_s))
        for heading, values in zip(headings, numbers.loc[lines].to_numpy().T, strict=True):
            column = Column(sensor, heading, roles[heading], Readings.tidy(times_s, values), local)
            if keys_are_headings and heading.casefold() not in map(str.casefold, how.columns):
                column = replace(column, sensor="", heading=sensor, role=role_of(sensor, heading))
            column = _in_stored_unit(column, [*described[heading].unit_texts, column.heading])
            if len(column.readings):
                columns.append(column)
    if repeats:
        remarks.append(f"{repeats} rows repeat the time of another. Their median is used.")

    if how.columns:
        sizes = chosen_sizes(columns, how.columns)
    else:
        sizes, others = find_sizes([one for one in columns if not amount_in(one.heading)], table.has_header)
        if others:
            remarks.append(f"Not judged as sizes: {listed(others)}. --column overrules this.")
    if sum(np.ptp(column.readings.times_s) for column in sizes) > MAX_SENSOR_DAYS * DAY_S:
        raise InputError(f"it spans more than {MAX_SENSOR_DAYS:,} sensor-days. Check its dates, or split it.")
    notes = _pressures(sizes, columns, remarks)
    for sensor, own in groupby(columns, lambda column: column.sensor):
        notes[sensor] = waterings_in(list(own), remarks) + notes.get(sensor, ())
    return SeriesFile(dict(_series(sizes, columns, notes)), _understood(sizes, len(table.cells), local), remarks)


def _in_stored_unit(column: Column, unit_texts: list[str]) -> Column:
    measure = _AIR.get(column.role) or amount_in(column.heading)
    # Only a unit in brackets overrules the one in a watering's own heading.
    texts = unit_texts if column.role in _AIR else re.findall(r"[(\[].*?[)\]]", " ".join(unit_texts))
    if measure and (unit := stated_unit(measure, texts)):
        return replace(column, readings=Readings(column.readings.times_s, unit.convert(column.readings.values)))
    return column


def _understood(sizes: list[Column], row_count: int, local: tzinfo) -> str:
    ends_s = [time_s for column in sizes for time_s in column.readings.times_s[[0, -1]]]
    first, last = (f"{datetime.fromtimestamp(end(ends_s), local):%d %B %Y %H:%M}" for end in (min, max))
    steps_s = np.diff(max((column.readings for column in sizes), key=len).times_s)
    spacing = ""
    if len(steps_s):
        step_s = float(np.median(steps_s))
        evenly = "every" if np.mean(np.abs(steps_s - step_s) < 0.25 * step_s) > 0.7 else "unevenly, about every"
        spacing = f", {evenly} " + (f"{step_s / HOUR_S:.2g} h" if step_s >= HOUR_S else f"{step_s / 60:.2g} min")
    return f"Read {row_count} rows from {first} to {last} ({local}){spacing}. Sizes: {listed(sizes)}."


def _lines_by_sensor(keys: pd.DataFrame) -> Iterator[tuple[str, "pd.Index[int]"]]:
    if keys.columns.empty:
        yield "", keys.index
        return
    for key, rows in keys.apply(_usual_spelling).groupby(list(keys), sort=False):
        yield re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(map(str, key))), rows.index


def _usual_spelling(labels: "pd.Series[str]") -> "pd.Series[str]":
    """Replaces rare spellings of a label by the usual one, so that a stray `East` among `east` is no new sensor."""
    counts = labels.value_counts()
    usual = {str(label).casefold().rstrip("."): label for label in reversed(counts.index)}
    meant = {label: usual[str(label).casefold().rstrip(".")] for label in counts.index}
    return labels.replace({label: other for label, other in meant.items() if counts[label] < 0.1 * counts[other]})


def _refuse_times_as_sensors(keys: pd.DataFrame, times: "pd.Series[pd.Timestamp]") -> None:
    """Refuses a key column that may be a part of the time, which would also tell apart rows of the same date."""
    only_dates = (times == times.dt.normalize()).all()
    for name, column in keys.items():
        counts_hours = only_dates and column.str.match(r"\d").all()
        if not _NAMES_SENSORS.search(plain(name)) and (counts_hours or _NAMES_TIMES.search(plain(name))):
            raise InputError(
                f"its column '{name}' could name sensors or be a part of the time. Call it 'sensor', "
                "or write each time in one cell, like 2026-07-01 05:00."
            )


def _sensor_columns(cells: pd.DataFrame, times: "pd.Series[pd.Timestamp]", chosen: Sequence[str]) -> list[str]:
    """In a long table, the key columns, which say what sensor a row is from.

    Columns of a few labels are taken one by one, while many rows share their time and the next tells them apart.
    Failing that, one whose heading names sensors is taken.
    """
    labels = [
        str(name)
        for name, column in cells.items()
        if name not in chosen
        and column.nunique() <= min(len(column) / 3, MAX_COLUMNS)
        and (column != "").mean() > 0.9
        and not column.str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*").any()
    ]
    keys: list[str] = []
    while len(keys) < len(cells.columns) - 1:

        def repeats(more: list[str]) -> int:
            return int(cells[keys + more].assign(**{"": times}).duplicated().sum())

        named = [name for name in labels if _NAMES_SENSORS.search(plain(name)) and not keys]
        best = min(labels, key=lambda name: (repeats([name]), name not in named, -cells[name].nunique()), default=None)
        if best is not None and repeats([]) > 0.3 * len(cells) and repeats([best]) < 0.8 * repeats([]):
            keys.append(best)
        elif named := [name for name in named if _labels_sensors(cells[name], times)]:
            keys.append(max(named, key=lambda name: cells[name].nunique()))
        else:
            break
    return keys


def _labels_sensors(column: "pd.Series[str]", times: "pd.Series[pd.Timestamp]") -> bool:
    """Whether a column holds labels, and not whole-number sizes. A label is text, or occurs throughout the file."""
    if not column.str.fullmatch(r"-?[\d.,]*").all():
        return True
    spans = times.groupby(column).agg(lambda own: own.max() - own.min())
    return bool(column.nunique() <= len(column) / 50 and spans.median() > 0.5 * (times.max() - times.min()))


def numbers_in(
    cells: pd.DataFrame, how: FileOptions, remarks: list[str], *, may_count_rows: bool = True
) -> pd.DataFrame:
    """The columns that hold readings, as numbers. With `may_count_rows`, one that goes 1, 2, 3 is left out."""
    texts = {name: number_texts(column) for name, column in cells.items()}
    texts = {name: own for name, own in texts.items() if (own != "").any()}
    if not texts:
        raise InputError("no column of readings was found beside the times.")
    comma = how.decimal_comma
    if comma is None:
        comma = uses_decimal_comma(pd.concat(list(texts.values())))
    numbers = {}
    for name in cells:
        values = read_numbers(texts[name], comma) if name in texts else pd.Series(np.nan, cells.index)
        unread = cells[name][values.isna()]
        odd = unread[unread.str.contains(r"\d")]
        counts_rows = may_count_rows and len(values) > 3 and (values.diff().iloc[1:] == 1).mean() > 0.99
        if len(odd) >= values.count() or counts_rows:
            remarks.append(f"Left out {name}: it holds no readings.")  # text, nothing, or the row's number
            continue
        if len(odd):
            remarks.append(
                f"{name}: {len(odd)} cells taken as gaps, first '{odd.iloc[0][:20]}' on line {odd.index[0]}."
            )
        numbers[name] = values
    if not numbers:
        raise InputError("no column of readings was found beside the times.")
    return pd.DataFrame(numbers, index=cells.index)


def _pressures(sizes: list[Column], columns: list[Column], remarks: list[str]) -> dict[str, tuple[Note, ...]]:
    """The pressure chamber's readings as notes, by sensor."""
    notes = {}
    for column in columns:
        if column.heading.casefold() == ByHand.STEM:
            readings = as_taken_by_hand(ByHand.STEM, column.readings, column.timezone, remarks)
            pairs = zip(readings.times_s.tolist(), readings.values.tolist(), strict=True)
            notes[column.sensor] = tuple(Note(time_s, NoteKind.PRESSURE, stem_mpa=mpa) for time_s, mpa in pairs)
            if sum(size.sensor == column.sensor for size in sizes) > 1:
                remarks.append(f"{column.name} is taken to hold for every size. If it is one vine's, give --column.")
    return notes


def _series(
    sizes: list[Column], columns: list[Column], notes: dict[str, tuple[Note, ...]]
) -> Iterator[tuple[str, Series]]:
    judged = set(sizes)
    by_role = {(one.sensor, one.role): one.readings for one in reversed(columns) if one not in judged}
    one_heading = len({column.heading for column in sizes}) == 1
    for column in sizes:
        roles = ColumnRole.TEMPERATURE, ColumnRole.HUMIDITY, ColumnRole.VPD
        air = (by_role.get((column.sensor, role), Readings()) for role in roles)
        series = replace(_with_air(column.readings, *air), notes=notes.get(column.sensor, ()))
        yield column.sensor if column.sensor and one_heading else column.name, series


def _with_air(sizes: Readings, temperature: Readings, humidity: Readings, vpd: Readings) -> Series:
    """The series, with VPD worked out if the file has none. Temperatures too high to be Celsius give no VPD."""
    if not len(vpd) and len(temperature) and len(humidity) and np.median(temperature.values) < 45:
        celsius = np.interp(humidity.times_s, temperature.times_s, temperature.values).clip(-60, 70)
        vpd = Readings(humidity.times_s, vapour_pressure_deficit_kpa(celsius, humidity.values.clip(0, 100)))
    return Series(sizes, humidity_pct=humidity, vpd_kpa=vpd)
