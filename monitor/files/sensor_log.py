"""Readings of the air and the soil from a logger's file, waterings from a controller's, and readings by hand."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from monitor.errors import InputError, QuestionError
from monitor.files.cells import unit_in_cells
from monitor.files.columns import listed
from monitor.files.hand_columns import as_taken_by_hand
from monitor.files.log_columns import (
    chosen_columns,
    chosen_rows,
    column_called,
    columns_called,
    require_one_sensor,
)
from monitor.files.sensors import FileOptions, numbers_in, read_clock
from monitor.files.table import Table
from monitor.files.times import epoch_seconds
from monitor.files.watering_columns import is_like_a_total
from monitor.hand_readings import ByHand
from monitor.readings import Floats, Readings
from monitor.sensor_quality import OK, Quantity, qualities
from monitor.sensor_units import (
    UNITS,
    Amount,
    Measure,
    Unit,
    likelier_unit,
    other_unit,
    stated_unit,
    suction_kpa,
    unit_names,
)

_WRITTEN_BY_EXPORT = ("vpd_kpa", "quality")
_UNIT_COLUMNS = ("unit", "units", "unit_of_measurement")
_REPEATED_AT_MOST = 0.1  # of the times


@dataclass(frozen=True)
class LogChoices:
    """What the user says of a file."""

    headings: Mapping[Measure, str] = field(default_factory=dict)  # those that differ from the measures' own names
    units: Mapping[Measure, Unit] = field(default_factory=dict)
    where: Sequence[tuple[str, str]] = ()  # a heading, and the value that a row must have under it


@dataclass(frozen=True)
class SensorLog:
    readings: dict[str, dict[Measure, Readings]]  # by the file's `zone`, which may be empty
    understood: list[str]  # each column's unit and range, for the user to check
    remarks: list[str]


def read_sensor_log(
    table: Table, how: FileOptions, choices: LogChoices, names: Mapping[Measure, str] | None = None
) -> SensorLog:
    """Each zone's readings in their stored units.

    Errors call the file "it", so the caller names it. `names` are words for the measures in `understood`.
    """
    remarks: list[str] = []
    rows = chosen_rows(table, choices.where, remarks)
    cells = table.cells[rows]
    clock, time_remarks = read_clock(table, how, rows)
    remarks += time_remarks
    columns = chosen_columns(table, choices.headings, remarks)
    zone_column = next(iter(columns_called(table, "zone")), None)
    zones = cells[zone_column] if zone_column else pd.Series("", cells.index)
    settled = {*columns.values(), zone_column, *_WRITTEN_BY_EXPORT}
    settled |= {column_called(table, heading) for heading, _ in choices.where}
    if others := [name for name in table.headings if name not in settled]:
        remarks.append(f"Not imported: {listed([table.headings[name].title for name in others])}.")

    texts = cells[list(dict.fromkeys(columns.values()))]
    if Amount.MINUTES in columns:
        texts = texts.assign(**{columns[Amount.MINUTES]: _in_seconds(texts[columns[Amount.MINUTES]])})
    numbers = numbers_in(texts, how, remarks, may_count_rows=False)
    log = SensorLog({}, [], remarks)
    for zone, lines in zones.groupby(zones, sort=False).groups.items():
        times_s = pd.Series(epoch_seconds(clock.loc[lines], how.timezone).round(), lines).sort_values(kind="stable")
        for measure, name in columns.items():
            if name not in numbers or (values := numbers.loc[times_s.index, name].dropna()).empty:
                continue
            require_one_sensor(measure, values, cells.loc[values.index, others])
            heading = table.headings[name]
            beside = _units_beside(table, values.index) if len(columns) == 1 else []
            unit_texts = [f"({unit_in_cells(texts.loc[values.index, name])})", *beside, *heading.unit_texts]
            unit_texts += [value for _, value in choices.where if stated_unit(measure, [value])]
            unit = choices.units.get(measure) or _unit_of(measure, heading.title, unit_texts, values.to_numpy())
            readings = _converted(measure, unit, times_s[values.index].to_numpy(), values, remarks)
            if isinstance(measure, ByHand):
                readings = as_taken_by_hand(measure, readings, how.timezone, remarks)
                if not len(readings):
                    continue
            log.readings.setdefault(str(zone), {})[measure] = readings
            understood = _understood(measure, f"{zone} {heading.title}".strip(), unit, readings, remarks)
            log.understood.append(f"{names[measure] if names else measure} is {understood}")
    if not log.readings:
        raise InputError("it holds no readings.")
    return log


def _in_seconds(durations: "pd.Series[str]") -> "pd.Series[str]":
    """A controller may write twenty minutes as 0:20:00."""
    is_clock = durations.str.fullmatch(r"\d{1,2}:\d\d:\d\d")
    seconds = pd.to_timedelta(durations.where(is_clock, "0:00:00"), errors="coerce").dt.total_seconds()
    return durations.mask(is_clock, seconds.map("{:.0f} s".format))


def _units_beside(table: Table, lines: "pd.Index[int]") -> list[str]:
    names = [name for heading in _UNIT_COLUMNS for name in columns_called(table, heading)]
    return [f"({table.cells.loc[lines[0], name]!s})" for name in names]


def _unit_of(measure: Measure, title: str, unit_texts: list[str], numbers: Floats) -> Unit:
    """The unit that the file states, or else the stored one. The numbers can raise a question, but never decide."""
    stated, stored = stated_unit(measure, unit_texts), UNITS[measure][0]
    choose = f"Say which unit it has: {unit_names(measure)}."
    if isinstance(measure, ByHand):
        return stated or stored
    if isinstance(measure, Amount):
        if is_like_a_total(numbers):
            question = f"'{title}' never falls, like a meter's total. If each row is one watering, confirm its unit."
            raise QuestionError(question, "--unit", f"{measure}={(stated or stored).name}")
        return stated or stored
    if not stated and (other := other_unit(measure, unit_texts)):
        raise InputError(f"'{title}' is in {other.name}, so it does not hold {measure}. Check the column and its unit.")
    if likelier := likelier_unit(measure, stated, numbers):
        question = f"'{title}' runs from {numbers.min():g} to {numbers.max():g}, which is unlikely in "
        raise QuestionError(f"{question}{(stated or stored).name}. {choose}", "--unit", f"{measure}={likelier.name}")
    return stated or stored


def _converted(
    measure: Measure, unit: Unit, times_s: Floats, values: "pd.Series[float]", remarks: list[str]
) -> Readings:
    clashes = values.groupby(times_s).nunique() > 1
    if clashes.mean() > _REPEATED_AT_MOST and not isinstance(measure, ByHand):  # one time may have several leaves
        raise InputError(
            f"'{values.name}' has several readings for one time. Keep one sensor's rows, or add a `zone` column."
        )
    if clashes.any():
        remarks.append(f"{values.name}: {clashes.sum()} times have several readings. Their median is used.")
    readings = Readings.tidy(times_s, unit.convert(np.asarray(values, np.float64)))
    return Readings(readings.times_s, suction_kpa(readings.values)) if measure == Quantity.SUCTION else readings


def _understood(measure: Measure, title: str, unit: Unit, readings: Readings, remarks: list[str]) -> str:
    """One line on how a column was read. Readings that will not be used add a remark."""
    if isinstance(measure, Amount):
        values = readings.values[readings.values > 0]
    elif isinstance(measure, ByHand):
        values = readings.values
    else:
        judged = qualities(measure, readings)
        values = readings.values[judged == OK]
        for quality, count in Counter(judged[judged != OK].tolist()).items():
            remarks.append(f"{title}: {count} readings are {quality}. They are kept, but never used.")
        if measure == Quantity.SUCTION and (readings.values < 0).any():
            remarks.append(f"{title} changes its sign, as a failing probe does. Check the probe.")
    span = f"{values.min():.5g} to {values.max():.5g} {UNITS[measure][0].name}" if len(values) else "nothing usable"
    return f"'{title}', read in {unit.name}: {span}."
