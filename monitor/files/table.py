"""Finds a logger's table among the cells of a CSV file, and checks that each has its heading and its time."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from monitor.errors import InputError
from monitor.files.csv_cells import (
    MAX_CELLS,
    MAX_COLUMNS,
    SAVE_AS_CSV,
    TOO_LARGE,
    OpenQuoteError,
    read_lines,
    split_cells,
)
from monitor.files.times import CLOCK, NUMERIC_TIME, TIME

_SAMPLED_ROWS = 300
_LONGEST_TIME = 60
_TIME_WORD = re.compile(r"time|dat[aeou]|zeit|fecha|heure|hora|epoch|^ts$", re.IGNORECASE)
_CLOCK_WORD = re.compile(r"(?:time|hour|hr|hhmm|uhrzeit|zeit|stunde|heure|hora)(?![a-z])", re.IGNORECASE)
_NOTES_WORD = re.compile(r"note|remark|comment", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Text cells, indexed by line number."""

    time_header: str
    times: "pd.Series[str]"
    cells: pd.DataFrame
    has_header: bool = True
    units: dict[str, str] = field(default_factory=dict)  # what further heading rows say of each column
    remarks: list[str] = field(default_factory=list)


def read_table(path: Path) -> Table:
    lines = [normalize("NFKC", line) for line in read_lines(path)]
    separator, at, pattern = _find_times(lines)
    return _table(_grid(lines, separator), lines, separator, at, pattern)


def _grid(lines: list[str], separator: str) -> pd.DataFrame:
    return split_cells(lines, separator).map(lambda cell: " ".join(cell.split()).removeprefix("'"))


def _find_times(lines: list[str]) -> tuple[str, int, re.Pattern[str]]:
    """The separator, the position and the kind of time that give the most rows with a time beside another cell."""
    sample, best = list(islice(filter(str.strip, lines), _SAMPLED_ROWS)), (0, "", 0, TIME)
    for separator in ";\t|, ":
        if separator == " " and best[0] > 2:  # the last resort, as any table has spaces
            break
        with suppress(OpenQuoteError):  # quotes that only make sense with another separator
            grid = _grid([*sample, 'end"'], separator)  # the sample may stop within quotes
            grid = grid[(grid != "").sum(axis="columns") > 1]
            for pattern in (TIME, NUMERIC_TIME):
                for at in range(grid.shape[1]):
                    cells = [cell for cell in grid[at] if 0 < len(cell) <= _LONGEST_TIME]
                    # Bare digits are a time only under a heading that says so.
                    named = any(map(_TIME_WORD.search, cells))
                    if named or pattern is TIME:
                        count = sum(bool(pattern.fullmatch(cell)) and (named or not cell.isdigit()) for cell in cells)
                        best = (count, separator, at, pattern) if count > 1.5 * best[0] else best
    if not best[0]:
        cause = {0: "it is empty", 1: "it has only one line"}.get(len(sample), "no row has both a date and a reading")
        raise InputError(f"{cause}. It needs a column of dates and times, then one column per sensor. {SAVE_AS_CSV}")
    return best[1:]


def _table(grid: pd.DataFrame, lines: list[str], separator: str, at: int, pattern: re.Pattern[str]) -> Table:
    grid = grid[(grid != "").any(axis="columns")]
    timed = grid[at].str[:_LONGEST_TIME].str.fullmatch(pattern).astype(bool)
    header_line = _header_line(grid.head(2 * _SAMPLED_ROWS), at, timed)
    first_line = int(timed.index[timed & (timed.index > header_line)][0])
    body = grid.loc[first_line:]
    # Anything that starts like a date is kept, so that a mistyped one is reported. A last line may be cut off.
    untimed = body[~timed.loc[first_line:]]
    mistyped = untimed[at].str.match(r"\d") & ((untimed != "").sum(axis="columns") > 1)
    skipped = untimed[~mistyped.astype(bool) | (untimed.index == body.index[-1])]
    rows = body.drop(index=skipped.index)
    width = _width(rows)
    if width > MAX_COLUMNS or width * len(rows) > MAX_CELLS:
        raise InputError(TOO_LARGE)

    header, remarks, shift = [], [], 0
    if header_line:
        written = grid.loc[[header_line]]
        header = written.iloc[0, : _width(written)].tolist()
        skipped = _without_repeated_headers(skipped, written.iloc[0])
        if separator == " " and width > len(header):
            rows, width = _rejoin_clock(rows, header, at, width)
        cell_count = width if separator == " " else 1 + max(line.count(separator) for line in lines[first_line - 1 :])
        if cell_count > len(header) >= width - 1 and _has_row_names(rows, header, at, lines[header_line - 1]):
            header, shift = ["", *header], 1
            remarks.append("The rows start with a name that has no heading, as R writes them.")
        _require_a_heading_for_each_cell(rows, header, at, cell_count)
    if len(skipped):
        remarks.append(f"Skipped {len(skipped)} lines without a time, first line {skipped.index[0]}.")

    names: list[str] = []
    for position in range(width):
        name = (header[position] if position < len(header) else "") or f"column {position + 1}"
        names.append(f"{name} ({position + 1})" if name in names else name)
    described = grid.loc[header_line + 1 : first_line - 1] if header_line else grid[:0]
    above = grid[grid.index == header_line - 1]
    if described.empty and (above.iloc[:, 1:width] != "").all(axis=None):  # a logger's row of sensor types
        described = above
    units = {name: " ".join(described[position]) for position, name in enumerate(names[shift:])}
    cells = rows.iloc[:, :width].set_axis(names, axis="columns").astype(str)
    if header and not header[0] and at:
        cells.pop(names[0])
    time_header, times = _whole_times(cells, names[at], pattern)
    return Table(time_header, times, cells, bool(header), units, remarks)


def _width(rows: pd.DataFrame) -> int:
    """Up to the last cell that holds anything."""
    return int((rows != "").any().to_numpy().nonzero()[0].max()) + 1


def _header_line(top: pd.DataFrame, at: int, timed: "pd.Series[bool]") -> int:
    """0 if there is no header. Titles and a logger's rows of units may stand around it."""
    is_data = timed.loc[top.index].tolist()
    # A title may hold a date too, so the data starts where times come in a run.
    first = next((row for row in range(len(top)) if all(is_data[row : row + 3])), is_data.index(True))
    above = {int(top.index[row]): _width(top.iloc[[row]]) for row in range(first) if not is_data[row]}
    width = _width(top.iloc[first : first + 20])
    fitting = [line for line, own in above.items() if own >= max(width - 1, 2)]
    fitting = fitting or [line for line, own in above.items() if own > 1][-1:]
    named = [line for line in fitting if _TIME_WORD.search(top[at][line]) and top[at][line] != "TS"]
    named = named or [line for line in fitting if at and above[line] < width and _TIME_WORD.search(top[at - 1][line])]
    return max(named, key=lambda line: (top.loc[[line]] != "").to_numpy().sum()) if named else max(fitting, default=0)


def _without_repeated_headers(skipped: pd.DataFrame, header: "pd.Series[str]") -> pd.DataFrame:
    """Joined files repeat their header. If it changes on the way, readings would go to the wrong sensor."""
    same = (skipped == header).all(axis="columns")
    other = ~same & (skipped.isin(set(header) - {""}).sum(axis="columns") > 1)
    if other.any():
        raise InputError(f"line {other.idxmax()} starts a table with other columns. Save each table by itself.")
    return skipped[~same]


def _rejoin_clock(rows: pd.DataFrame, header: list[str], at: int, width: int) -> tuple[pd.DataFrame, int]:
    """Where spaces separate the cells, they also split a date from its clock, though the two share a heading."""
    if sum(bool(_TIME_WORD.search(name)) for name in header) > 1 or not _mostly(rows[at + 1], CLOCK):
        return rows, width
    joined = rows.drop(columns=at + 1).set_axis(range(rows.shape[1] - 1), axis="columns")
    joined[at] = rows[at] + " " + rows[at + 1]
    return joined, width - 1


def _has_row_names(rows: pd.DataFrame, header: list[str], at: int, header_text: str) -> bool:
    """For a header that is one cell short: whether it is the first column that lacks a heading."""
    time_places = [place for place, name in enumerate(header) if _TIME_WORD.search(name)]
    if at - 1 in time_places and at not in time_places:
        return True
    if _width(rows) <= len(header) or not rows[0].is_unique:  # such as rows that only end in a separator
        return False
    if time_places:
        return at - 1 in time_places
    return bool(rows[0].str.isdigit().all()) if at else header_text.startswith('"')


def _require_a_heading_for_each_cell(rows: pd.DataFrame, header: list[str], at: int, cell_count: int) -> None:
    beyond = rows.iloc[:, len(header) :]
    # Unnamed remarks at the end move no heading, provided that the time stands under its own.
    in_place = at < len(header) and _TIME_WORD.search(header[at])
    for _, column in beyond.loc[:, (beyond != "").any()].items():
        unnamed = column.str.fullmatch(r"[-\d.,]+") if in_place else column != ""
        if unnamed.any():
            line = unnamed.idxmax()
            raise InputError(
                f"line {line} has {_width(rows.loc[[line]])} cells, but the header names {len(header)}. "
                "Name every column; with decimal commas, separate the cells by semicolons."
            )
    if not all(map(_NOTES_WORD.search, header[cell_count:])):
        raise InputError(
            f"the header names {len(header)} columns, but no row has more than {cell_count} cells. "
            "Remove the headings that have no column."
        )


def _whole_times(cells: pd.DataFrame, name: str, pattern: re.Pattern[str]) -> tuple[str, "pd.Series[str]"]:
    """The heading and the times. Takes date, clock and AM or PM out of `cells`, however many columns they fill."""
    times = cells.pop(name)
    # A spreadsheet writes a date as its midnight.
    dates = times.str.replace(r"[ T](?:0?0:00(?::00)?|12:00(?::00)? ?AM)$", "", regex=True)
    bare = not dates.str.contains(r":|\d[ T]\d+[h.]\d\d" if pattern is TIME else r"[.,]|\d{6}").any()
    clock = next((str(own) for own, column in cells.items() if _mostly(column, CLOCK)), None)
    if clock is None and bare and dates.duplicated().any():
        clock = next(filter(_CLOCK_WORD.match, map(str, cells)), None)
    if clock is not None:
        name, clocks = f"{name} {clock}", cells.pop(clock)
        if clocks.str.fullmatch(r"\d{1,6}").all() and (longest := clocks.str.len().max()) > 2:
            clocks = clocks.str.zfill(4 if longest <= 4 else 6)  # as a number, 00:30 is 30
        times = (dates + " " + clocks).str.strip() if bare else times
    half = next((str(own) for own, column in cells.items() if _mostly(column, r"(?i)[ap]\.? ?m\.?")), None)
    if half is not None:
        halves = cells.pop(half)
        if pattern is TIME and not times.str.contains(r"(?i)[ T](?:1[3-9]|2\d):|m\.?$").any():
            times = times + " " + halves.replace("", "without AM or PM")
    return name, times


def _mostly(column: "pd.Series[str]", pattern: str | re.Pattern[str]) -> bool:
    return bool(column.head(_SAMPLED_ROWS).str.fullmatch(pattern).mean() > 0.5)
