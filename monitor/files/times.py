"""Reads times as loggers and spreadsheets write them. Cells are Series of text, indexed by line number."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.files.cells import refuse
from monitor.measure.photo_files import DateOrder

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d\d?)|(?:19|20)\d\d[01]\d[0-3]\d"
    rf"|{_DAY}[-/. ]*{_MONTH}[-/, ]*(?:\d{{4}}|\d\d)|{_MONTH}[- ]{_DAY},?[- ]\d{{4}}|\d{{4}}[- ]{_MONTH}[- ]\d\d?"
)
# One digit is a minute only after a colon or before seconds: 4.5 may be half past four.
_CLOCK = (
    r"(?P<hour>\d{1,2})(?:(?:(?P<dash>-)|[:.h])?(?P<minute>\d\d|(?<=:)\d|(?<=[.-])\d(?=[.-]\d))"
    r"(?:(?(dash)-|[:.])?(?P<second>(?:\d\d|(?<!\d)\d)(?:[.,]\d+)?))?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<offset>Z|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|UTC|GMT)?"
)
TIME = re.compile(rf"(?:[a-z]{{3,9}},? )??(?P<date>{_DATE})(?:(?:[T_-]|,? +(?:at )?){_CLOCK})?", re.IGNORECASE)
CLOCK = re.compile(rf"(?=\d\d?:){_CLOCK}", re.IGNORECASE)
NUMERIC_TIME = re.compile(r"[2-7]\d{4}(?:[.,]\d+)?|\d{9,10}(?:[.,]\d+)?|\d{12,14}|1\d{15}(?:\d{3})?")
# From 2008 to 2046, which few other numbers fit
UNIX_TIME = re.compile(r"(?:1[2-9]|2[0-3])\d{8}(?:[.,]\d+|(?:\d{3}){1,3})?")
OFFSET = re.compile(r"\b(?:UTC|GMT)(?: ?[+-]\d\d?(?::?\d\d)?)?", re.IGNORECASE)

_SPREADSHEET_EPOCH_DAYS = 25569  # a spreadsheet's number for 1 January 1970
_OLDER_BY_YEARS = 10  # a short year seldom comes first, so that order is no rival if it makes a file so much older
# Where the year, the month and the day stand.
_PLACES = {DateOrder.DAY_FIRST: (2, 1, 0), DateOrder.MONTH_FIRST: (2, 0, 1), DateOrder.YEAR_FIRST: (0, 1, 2)}


def read_times(cells: "pd.Series[str]", order: DateOrder | None) -> tuple[pd.DataFrame, str]:
    """The wall-clock `time` and its `offset_s` (NaN if not given), and a remark on how the dates were read."""
    if cells.str.fullmatch(NUMERIC_TIME).all():
        return _numeric_times(cells), ""
    parts = cells.str.extract(f"^(?:{TIME.pattern})$", flags=re.IGNORECASE)
    refuse(cells, parts["date"].isna(), "is not a date and time. Write it like 2026-07-01 05:00")
    dates, remark = _read_dates(parts["date"], order)
    hour, minute, second = (
        parts[name].str.replace(",", ".").astype(float).fillna(0) for name in ("hour", "minute", "second")
    )
    half = parts["half"].str.lower()
    refuse(cells, (hour > 24) | (minute > 59) | (second > 61) | ((hour > 12) & (half == "a")), "is not a time of day")
    hour = hour.where(half.isna(), hour % 12 + 12 * (half == "p"))
    times = dates + pd.to_timedelta(3600 * hour + 60 * minute + second, unit="s")
    if hour.min() in (1, 2, 3) and hour.max() in (11, 12) and times.duplicated().mean() > 0.3:
        refuse(cells, times.duplicated(), "comes twice, and no hour is past 12. Add AM and PM, or use a 24-hour clock")
    offsets_s = parts["offset"].map({text: offset_s(text) for text in parts["offset"].dropna().unique()})
    return pd.DataFrame({"time": times, "offset_s": offsets_s.astype(float)}), remark


def offset_s(text: str) -> float:
    """Of `Z`, `UTC`, `+02:00` or `GMT-7`."""
    found = re.search(r"([+-])(\d\d?):?(\d\d)?$", text)
    return float(f"{found[1]}1") * (3600 * int(found[2]) + 60 * int(found[3] or 0)) if found else 0.0


def skips_no_hour(clock: pd.DataFrame, timezone: ZoneInfo) -> bool:
    """Whether it has a time in the hour that spring skips, as a logger that ignores summer time has."""
    wall = pd.DatetimeIndex(clock["time"][clock["offset_s"].isna()])
    return bool(wall.tz_localize(timezone, ambiguous=np.ones(len(wall), bool), nonexistent="NaT").hasnans)


def repeats_no_hour(clock: pd.DataFrame, timezone: ZoneInfo) -> bool:
    """Whether it passes only once through the hour that autumn repeats."""
    wall = pd.DatetimeIndex(clock["time"][clock["offset_s"].isna()])
    in_that_hour = wall[wall.tz_localize(timezone, ambiguous="NaT", nonexistent="shift_forward").isna()]
    return len(in_that_hour) > 0 and in_that_hour.is_unique and in_that_hour.is_monotonic_increasing


def standard_offset_s(timezone: ZoneInfo, year: int) -> float:
    offsets = (datetime(year, month, 1, tzinfo=timezone).utcoffset() or timedelta() for month in (1, 7))
    return min(offsets).total_seconds()


def epoch_seconds(clock: pd.DataFrame, timezone: ZoneInfo) -> NDArray[np.float64]:
    """Seconds since 1970 for each row of `read_times`. A time without an offset is read in `timezone`.

    In the hour that autumn repeats, a time's second appearance is the later one, unless the newest row is first.
    """
    wall, epoch = pd.DatetimeIndex(clock["time"]), pd.Timestamp(0, tz="UTC")
    is_second = wall.duplicated(keep="last" if wall[0] > wall[-1] else "first")
    local_s = (wall.tz_localize(timezone, ambiguous=~is_second, nonexistent="NaT") - epoch).total_seconds().to_numpy()
    stated_s = (wall.tz_localize("UTC") - epoch).total_seconds().to_numpy() - clock["offset_s"].to_numpy()
    return np.where(np.isnan(stated_s), local_s, stated_s)


def _numeric_times(cells: "pd.Series[str]") -> pd.DataFrame:
    """A spreadsheet's day numbers, Unix seconds down to nanoseconds, or digits such as 202607010500."""
    if cells.str.fullmatch(r"(?:19|20)\d{10}(?:\d\d)?").all():
        return read_times(cells.str[:8] + " " + cells.str[8:], None)[0]
    numbers = cells.str.replace(",", ".").astype(float)
    is_serial = numbers < 1e5
    seconds = numbers.mask(is_serial, (numbers - _SPREADSHEET_EPOCH_DAYS) * 86400)
    for _finer_unit in ("ms", "us", "ns"):
        seconds = seconds.mask(seconds >= 1e11, seconds / 1000)
    refuse(cells, seconds > 7e9, "is not a date")
    return pd.DataFrame({"time": pd.to_datetime(seconds.round(), unit="s"), "offset_s": np.where(is_serial, np.nan, 0)})


def _read_dates(cells: "pd.Series[str]", order: DateOrder | None) -> tuple["pd.Series[pd.Timestamp]", str]:
    """Reads the dates in every order that is left open, and takes the one in which the days follow each other."""
    texts = cells.unique()
    readings = {
        one: pd.to_datetime(pd.Series([_iso(text, one) for text in texts], texts), format="%Y-%m-%d", errors="coerce")
        for one in ([order] if order else DateOrder)
    }
    steps_days = {one: _usual_step_days(dates) for one, dates in readings.items()}
    most_read = max(dates.count() for dates in readings.values())
    # A mistyped date must be reported, and not hand the file to an order that happens to accept it.
    possible = [
        one
        for one, dates in readings.items()
        if dates.count() == most_read or (dates.count() > 0.8 * most_read and steps_days[one] < 2)
    ]
    best = min(possible, key=lambda one: (steps_days[one] >= 2, -readings[one].count(), steps_days[one]))
    chosen = readings[best]
    refuse(cells, cells.map(chosen).isna(), "is not a date, or not in the same order as the others")
    others = [one for one in possible if readings[one].notna().all() and not readings[one].equals(chosen)]
    if not others:
        return cells.map(chosen), ""
    example = str(chosen.index[chosen != readings[others[0]]][0])
    # 01/07 to 12/07 is twelve days running one way, and one day of every month the other. No series steps by years.
    limit_days = 1.3 * steps_days[best] if steps_days[best] < 2 else max(steps_days[best], 300)
    rivals = [one for one in others if steps_days[one] <= limit_days]
    if rivals == [DateOrder.YEAR_FIRST] and chosen.min().year - readings[rivals[0]].min().year >= _OLDER_BY_YEARS:
        remark = (
            f"{example} was read as {chosen[example]:%d %B %Y}. If the year comes first, choose that order of dates."
        )
        return cells.map(chosen), remark
    if rivals:
        options = " or ".join(f"{one} ({readings[one][example]:%d %B %Y})" for one in (best, *rivals))
        question = f"can be read in more than one way. Choose the order of dates: {options}"
        refuse(cells, cells == example, question, "--date-order", best)
    remark = f"{example} was read as {chosen[example]:%d %B %Y}: only that order spaces the days evenly."
    return cells.map(chosen), remark


def _iso(text: str, order: DateOrder) -> str:
    """The date as year-month-day, or an empty text. A year of four digits or a month's name overrules `order`."""
    parts = re.findall(rf"\d+|{_MONTH}", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text.lower()))
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = DateOrder.YEAR_FIRST
    elif not parts[0].isdigit():
        order = DateOrder.MONTH_FIRST
    elif not parts[1].isdigit() and (order == DateOrder.MONTH_FIRST or len(parts[2]) == 4):
        order = DateOrder.DAY_FIRST
    year, month, day = (parts[place] for place in _PLACES[order])
    if len(year) == 2:
        year = f"{19 if year >= '69' else 20}{year}"
    month = month if month.isdigit() else str(_MONTHS.index(month[:3]) + 1)
    return f"{year}-{month}-{day}" if 1900 <= int(year) <= 2200 and len(day) <= 2 else ""


def _usual_step_days(dates: "pd.Series[pd.Timestamp]") -> float:
    """The usual step between distinct dates, as a geometric mean, which a few long gaps hardly move."""
    days = np.unique(dates.dropna().to_numpy().astype("datetime64[D]")).astype(float)
    return float(np.exp(np.log(np.diff(days)).mean())) if len(days) > 1 else np.inf
