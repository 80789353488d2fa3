"""Decides which of a table's columns are sizes: by heading, then by the daily cycle. Where neither tells, it asks."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from enum import StrEnum
from functools import cached_property

import numpy as np

from monitor.errors import InputError
from monitor.files.daily_peak import hours_apart, peak_hour
from monitor.readings import HOUR_S, Readings

# Chosen values
_DAWN_H = 5.0  # the hour at which a size usually peaks
_AFTERNOON_H = 16.5  # and a temperature
_NEAR_H = 4.0  # a peak this close to one of them counts as at it
_OPPOSITE_H = 8.0  # peaks further apart cannot be of one kind
_UNLIKE_SPREAD = 300  # sensors of one kind, in one unit, stay well within this ratio
_MOST_LISTED = 12


class ColumnRole(StrEnum):
    SIZE = "size"
    VPD = "VPD"
    OTHER = "not a size"
    HUMIDITY = "humidity"
    TEMPERATURE = "temperature"
    LENGTH = "length"
    UNKNOWN = "unknown"  # the heading names none of these


_MAY_BE_SIZES = (ColumnRole.SIZE, ColumnRole.LENGTH, ColumnRole.UNKNOWN)


def words(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(patterns)})(?![a-z])")


def plain(name: Hashable) -> str:
    """`AirTC_Avg` becomes `air tc avg`."""
    return re.sub(r"[^\w\u00b0%]+|_", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))).strip().lower()


_TEMPERATURE = (
    r"[a-z]*temp(?:[e\u00e9]rat[a-z]*|c|f|air|avg)?|t ?air|air ?tc?|tmp|tavg|tmean|tmin|tmax|celsius|deg ?[cf]"
)
_NAMES_A_PEAK = words("(?:cum|run|running)?max(?:imum)?|peak|highest")
# The first that matches a heading decides.
_HEADINGS = [
    (ColumnRole.OTHER, words("twd|gro|mds|water deficit")),  # worked out from a size, and in its unit
    (ColumnRole.OTHER, words("^watered (?:minutes|litres)$", "^calliper mm$")),  # from the diary
    (ColumnRole.SIZE, words("diam[a-z\u00e8\u00e9]*|dendro[a-z]*(?!.*(?:temp|batt|volt))|radius|size|area|[u\u03bc]m")),
    (ColumnRole.SIZE, words("circumference|girth|durchmesser|umfang|displacement|index pct")),
    (ColumnRole.VPD, words("vpd[a-z]*")),
    (
        ColumnRole.OTHER,
        words(
            "batt[a-z]*|volt[a-z]*|record|rain[a-z]*|precip[a-z]*|rad|radiation|solar|par|ppfd|lux|light|wind[a-z]*",
            "t?soil[a-z]*|boden[a-z]*|suelo|suolo|du sol|moisture|vwc?|s?wc|sm|theta|water content|potential",
            "wetness|sap ?flow|pressure|co2|rssi|signal|dew ?point|lat|latitude|lon|longitude|year|month|doy|hour",
            "minute|noise|flags?|quality|[hkm] ?pa|c?m ?3 c?m ?3|[dm] ?s c?m|w m ?2|ppm|^(?:day|no|nr|row|id|)$",
        ),
    ),
    (ColumnRole.HUMIDITY, words("rh", "hum", "[a-z]*humid[a-z\u00e9]*", "humedad", "umidit.", "[a-z]*feucht[a-z]*")),
    (ColumnRole.TEMPERATURE, words(_TEMPERATURE, r"(?<=\u00b0)[cf]", "^t[ac]?(?: c)?$")),
    (ColumnRole.OTHER, re.compile(r"(?<!\d)%")),  # but 50% names a treatment
    (ColumnRole.LENGTH, words(r"(?<!\d)mm|(?<!\d)(?<!\d )cm")),  # 10cm is a probe's depth
]


def role_of(heading: str, unit: str = "") -> ColumnRole:
    texts = [plain(heading), *filter(None, [plain(unit)])]
    return next((role for text in texts for role, pattern in _HEADINGS if pattern.search(text)), ColumnRole.UNKNOWN)


@dataclass(frozen=True, eq=False)
class Column:
    sensor: str  # empty in a wide table
    heading: str
    role: ColumnRole
    readings: Readings
    timezone: tzinfo

    @property
    def name(self) -> str:
        return f"{self.sensor} {self.heading}".strip()

    @cached_property
    def peak_h(self) -> float | None:
        return peak_hour(self.readings, self.timezone)

    @cached_property
    def spread(self) -> float:
        return float(np.ptp(np.percentile(self.readings.values, [25, 75])))

    def peaks_near(self, hour: float, within_h: float) -> bool:
        return self.peak_h is not None and hours_apart(self.peak_h, hour) < within_h

    def __str__(self) -> str:
        low, high = self.readings.values.min(), self.readings.values.max()
        peak = "" if self.peak_h is None else f", peaks at about {round(self.peak_h) % 24:02}:00"
        return f"{self.name} ({low:.5g} to {high:.5g}{peak})"


def listed(items: Sequence[object], most: int = _MOST_LISTED) -> str:
    more = len(items) - most
    return ", ".join(map(str, items[:most])) + (f" and {more} more" if more > 0 else "")


def chosen_sizes(columns: list[Column], chosen: Sequence[str]) -> list[Column]:
    """The columns that the user names as sizes, which overrules every check."""
    headings = {column.heading.casefold(): column.heading for column in columns}
    if missing := [name for name in chosen if name.casefold() not in headings]:
        raise InputError(f"it has no column '{missing[0]}'. Choose from: {', '.join(headings.values())}.")
    return [column for column in columns if column.heading.casefold() in map(str.casefold, chosen)]


def find_sizes(columns: list[Column], has_header: bool) -> tuple[list[Column], list[str]]:
    """The sizes, and each other column with the reason why it is none."""
    sizes = [column for column in columns if column.role in _MAY_BE_SIZES]
    others = list(
        dict.fromkeys(f"{column.heading} ({column.role})" for column in columns if column.role not in _MAY_BE_SIZES)
    )

    def leave_out(unlikely: list[Column], why: str) -> None:
        others.extend(dict.fromkeys(f"{column.name} ({why})" for column in unlikely))
        gone = set(unlikely)
        sizes[:] = [column for column in sizes if column not in gone]

    if not has_header:  # a thermometer on another zone's clock, or a hygrometer, peaks at dawn too
        if len(sizes) > 1:
            leave_out([column for column in sizes if not np.ptp(column.readings.values)], "never changes")
        if len({column.heading for column in sizes}) > 1:
            raise _ask_for_columns("it has no header to say which column holds the sizes", sizes)
    if any(map(_is_named_a_size, sizes)):
        unnamed = [column for column in sizes if column.role == ColumnRole.UNKNOWN]
        leave_out(unnamed, "its heading names no size, as others do")
    for is_unlikely, why in ((_is_running_total, "never falls, like a total"), (_is_code, "holds a few codes")):
        if len(unlikely := [column for column in sizes if is_unlikely(column)]) < len(sizes):
            leave_out(unlikely, why)
    leave_out(_peaking_by_day(sizes, columns), "peaks by day, and a size is largest near dawn")
    if not sizes:
        raise _ask_for_columns(f"none of its columns is taken for a size: {listed(others)}", columns)
    peaks_h = {round(column.peak_h) for column in sizes if column.peak_h is not None}
    if any(hours_apart(one_h, other_h) > _OPPOSITE_H for one_h in peaks_h for other_h in peaks_h):
        raise _ask_for_columns("its columns peak at opposite times of day, so they cannot all be sizes", sizes)
    spreads = [one.spread for one in sizes if one.role == ColumnRole.UNKNOWN and one.peak_h is not None and one.spread]
    if spreads and max(spreads) > _UNLIKE_SPREAD * min(spreads):
        raise _ask_for_columns("its columns vary by such different amounts that they may not all be sizes", sizes)
    return sizes, others


def _is_named_a_size(column: Column) -> bool:
    return column.role == ColumnRole.SIZE or (column.role == ColumnRole.LENGTH and column.peaks_near(_DAWN_H, _NEAR_H))


def _is_running_total(column: Column) -> bool:
    """Whether it never falls, like a total or a running maximum. The latter may stand still throughout."""
    readings, steps = column.readings, np.diff(column.readings.values)
    if _NAMES_A_PEAK.search(plain(column.name)) and (steps >= 0).all():
        return True
    dense = len(steps) > 48 and np.median(np.diff(readings.times_s)) <= 4 * HOUR_S
    return bool(dense and steps.min() == 0 < steps.max())


def _is_code(column: Column) -> bool:
    """Whether it holds codes, such as a valve's 0 and 1. One value alone may be a stuck sensor, so it is kept."""
    values = column.readings.values
    return len(values) > 48 and np.isin(values, range(4)).all().item() and np.ptp(values) > 0


def _peaking_by_day(sizes: list[Column], columns: list[Column]) -> list[Column]:
    """Those of `sizes` that peak in the afternoon, as a temperature does.

    A logger may keep UTC far from Greenwich. So a column that peaks opposite to the air's warmth is kept, and the
    afternoon is narrower unless some size shows, by peaking near dawn, that the clock is local.
    """
    air = [column for column in columns if column.role in (ColumnRole.TEMPERATURE, ColumnRole.VPD, ColumnRole.HUMIDITY)]
    warmest_hours = (one.peak_h + 12 * (one.role == ColumnRole.HUMIDITY) for one in air if one.peak_h is not None)
    warmest_h = next(warmest_hours, None)
    clock_is_local = any(column.peaks_near(_DAWN_H, _NEAR_H) for column in sizes)
    return [
        column
        for column in sizes
        if column.peaks_near(_AFTERNOON_H, 6 if clock_is_local else _NEAR_H)
        and (warmest_h is None or column.peaks_near(warmest_h, _OPPOSITE_H))
    ]


def _ask_for_columns(doubt: str, columns: list[Column]) -> InputError:
    likely = [column for column in columns if column.peaks_near(_DAWN_H, _NEAR_H) and column.role == ColumnRole.UNKNOWN]
    example = f", such as --column '{likely[0].heading}'" if len(likely) == 1 else ""
    return InputError(f"{doubt}. It holds {listed(columns)}. Name each size with --column{example}.")
