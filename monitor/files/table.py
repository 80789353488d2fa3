"""Finds a logger's table among the cells of a CSV file, and checks that each has its heading and its time."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
from monitor.files.times import CLOCK, NUMERIC_TIME, TIME, UNIX_TIME

_SAMPLED_ROWS = 300  # from which the table's form is judged
_LONGEST_TIME = 60  # characters
_TIME_WORD = re.compile(r"time|dat[aeou]|zeit|fecha|heure|hora|epoch|^ts$", re.IGNORECASE)
_CLOCK_WORD = re.compile(r"(?:time|hour|hr|hhmm|uhrzeit|zeit|stunde|heure|hora)(?![a-z])", re.IGNORECASE)
_NOTES_WORD = re.compile(r"note|remark|comment", re.IGNORECASE)
_BRACKETED_TIME = re.compile(r"[(\[](\d{1,4}[-/.]\w{1,9}[-/.]\d{2,4}[^()\[\]]{0,30}|\d{10,13}|\d\d?:\d\d:\d\d)[)\]]")
_MOST_ROWS_ABOVE = 3


@dataclass(frozen=True)
class Heading:
    """What stands over a column."""

    name: str  # with the column's number if an earlier one has the same
    written: str
    above: tuple[str, ...] = ()  # the first half of a heading, or a logger's rows of ports and sensor types
    below: tuple[str, ...] = ()  # units
    needs_above: bool = False  # to be told from the others

    @property
    def title(self) -> str:
        return f"{self.above[0]} {self.written}" if self.needs_above else self.name

    @property
    def spellings(self) -> list[str]:
        parts = [(self.name,), (self.written,), (*self.above, self.written), (self.written, *self.below[:1])]
        return [" ".join(one) for one in (*parts, *((upper, self.written) for upper in self.above))]

    @property
    def unit_texts(self) -> list[str]:
        """The likeliest place of a unit comes first."""
        return [*(f"({text})" for text in self.below), self.written, *reversed(self.above)]


@dataclass(frozen=True)
class Table:
    """Text cells, indexed by line number."""

    time_header: str
    times: "pd.Series[str]"
    cells: pd.DataFrame
    has_header: bool = True
    headings: dict[str, Heading] = field(default_factory=dict)  # of `cells`
    remarks: list[str] = field(default_factory=list)


def read_table(path: Path, time_column: str | None = None) -> Table:
    """Reads a file's table. Below, `time_at` is the position of its column of times, and lines count from 1."""
    lines = [_BRACKETED_TIME.sub(r"\1", normalize("NFKC", line)) for line in read_lines(path)]
    time_word = _TIME_WORD
    if time_column:
        time_word = re.compile(f"^{re.escape(' '.join(normalize('NFKC', time_column).split()))}$", re.IGNORECASE)
    separator, time_at, pattern = _find_times(lines, time_word)
    return _table(_grid(lines, separator), lines, separator, time_at, pattern, time_word)


def _grid(lines: list[str], separator: str) -> pd.DataFrame:
    return split_cells(lines, separator).map(lambda cell: " ".join(cell.split()).removeprefix("'"))


def _find_times(lines: list[str], time_word: re.Pattern[str]) -> tuple[str, int, re.Pattern[str]]:
    """The separator, the position and the kind of time that give the most rows with a time beside another cell."""
    sample, best = list(islice(filter(str.strip, lines), _SAMPLED_ROWS)), (0, "", 0, TIME)
    for separator in ";\t|, ":
        if separator == " " and best[0] > 2:  # the last resort, as any table has spaces
            break
        with suppress(OpenQuoteError):  # quotes that only make sense with another separator
            grid = _grid([*sample, 'end"'], separator)  # the sample may stop within quotes
            grid = grid[(grid != "").sum(axis="columns") > 1]
            for pattern in (TIME, NUMERIC_TIME, UNIX_TIME):
                for time_at in range(grid.shape[1]):
                    cells = [cell for cell in grid[time_at] if 0 < len(cell) <= _LONGEST_TIME]
                    count = _count_times(cells, pattern, time_word)
                    if count > 1.5 * best[0]:  # an earlier choice stands unless this one is clearly better
                        best = (count, separator, time_at, pattern)
    if not best[0] and time_word is not _TIME_WORD:
        raise InputError("it has no column of dates under the heading that was given for its times.")
    if not best[0]:
        cause = {0: "it is empty", 1: "it has only one line"}.get(len(sample), "no row has both a date and a reading")
        raise InputError(f"{cause}. It needs a column of dates and times, then one column per sensor. {SAVE_AS_CSV}")
    return best[1:]


def _count_times(cells: list[str], pattern: re.Pattern[str], time_word: re.Pattern[str]) -> int:
    """How many of a column's cells, heading included, are times.

    Bare digits count only under a heading that says so, or as Unix times that differ, which a serial number does not.
    """
    if any(map(time_word.search, cells)):
        return sum(map(bool, map(pattern.fullmatch, cells)))
    if time_word is not _TIME_WORD or pattern is NUMERIC_TIME:
        return 0
    times = list(filter(pattern.fullmatch, cells))
    if pattern is UNIX_TIME:
        return len(times) if len(set(times)) > 1 else 0
    return sum(not cell.isdigit() for cell in times)


def _table(
    grid: pd.DataFrame,
    lines: list[str],
    separator: str,
    time_at: int,
    pattern: re.Pattern[str],
    time_word: re.Pattern[str],
) -> Table:
    """Separates a file's cells into the header, the rows around it and the data, and gives each column its heading."""
    grid = grid[(grid != "").any(axis="columns")]
    timed = grid[time_at].str[:_LONGEST_TIME].str.fullmatch(pattern).astype(bool)
    header_line = _header_line(grid.head(2 * _SAMPLED_ROWS), time_at, timed, time_word)
    first_line = int(timed.index[timed & (timed.index > header_line)][0])
    body = grid.loc[first_line:]
    # Anything that starts like a date is kept, so that a mistyped one is reported. A last line may be cut off.
    untimed = body[~timed.loc[first_line:]]
    mistyped = untimed[time_at].str.match(r"\d") & ((untimed != "").sum(axis="columns") > 1)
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
            rows, width = _rejoin_clock(rows, header, time_at, width)
        cell_count = width if separator == " " else 1 + max(line.count(separator) for line in lines[first_line - 1 :])
        if cell_count > len(header) >= width - 1 and _has_row_names(rows, header, time_at, lines[header_line - 1]):
            header, shift = ["", *header], 1
            remarks.append("The rows start with a name that has no heading, as R writes them.")
        _require_a_heading_for_each_cell(rows, header, time_at, cell_count)
    if len(skipped):
        remarks.append(f"Skipped {len(skipped)} lines without a time, first line {skipped.index[0]}.")

    above = _rows_above(grid, lines, header_line, separator, time_at, width)
    below = grid.loc[header_line + 1 : first_line - 1].to_numpy().tolist() if header_line else []
    padding = [""] * shift
    headings = _headings(header, [padding + row for row in above], [padding + row for row in below], time_at, width)
    names = list(headings)
    cells = rows.iloc[:, :width].set_axis(names, axis="columns").astype(str)
    if header and not header[0] and time_at:
        cells.pop(names[0])
    time_header, times = _whole_times(cells, names[time_at], pattern)
    return Table(time_header, times, cells, bool(header), {str(name): headings[str(name)] for name in cells}, remarks)


def _rows_above(
    grid: pd.DataFrame, lines: list[str], header_line: int, separator: str, time_at: int, width: int
) -> list[list[str]]:
    """The rows over the header that belong to it. Unlike a title, each is full or has nothing over the times."""
    rows: list[list[str]] = []
    for line in range(header_line - 1, header_line - 1 - _MOST_ROWS_ABOVE, -1):
        if line not in grid.index:
            break
        row = _aligned(lines[line - 1], lines[header_line - 1]) if separator == " " else list(grid.loc[[line]].iloc[0])
        row = [*row, *[""] * width][:width]
        if row[time_at] and not all(row[1:]):
            break
        rows.insert(0, row)
    return rows


def _aligned(upper: str, header: str) -> list[str]:
    """Splits a line above the header by position, since an empty cell leaves no trace where spaces separate them."""
    middles = [sum(word.span()) / 2 for word in re.finditer(r"\S+", header)]
    row = [""] * len(middles)
    for word in re.finditer(r"\S+", upper):
        distances = [abs(middle - sum(word.span()) / 2) for middle in middles]
        nearest = distances.index(min(distances))
        row[nearest] = f"{row[nearest]} {word[0]}".strip()
    return row


def _headings(
    header: list[str], above: list[list[str]], below: list[list[str]], time_at: int, width: int
) -> dict[str, Heading]:
    headings: dict[str, Heading] = {}
    has_two_lines = bool(above) and not above[-1][time_at]
    for position in range(width):
        written = (header[position] if position < len(header) else "") or f"column {position + 1}"
        name = f"{written} ({position + 1})" if written in headings else written
        upper, lower = (tuple(row[position] for row in rows if row[position]) for rows in (above, below))
        heading = Heading(name, written, upper, lower, bool(upper) and (has_two_lines or header.count(written) > 1))
        is_taken = any(heading.title == other.title for other in headings.values())
        headings[name] = replace(heading, needs_above=False) if is_taken else heading
    return headings


def _width(rows: pd.DataFrame) -> int:
    """Up to the last cell that holds anything."""
    return int((rows != "").any().to_numpy().nonzero()[0].max()) + 1


def _header_line(top: pd.DataFrame, time_at: int, timed: "pd.Series[bool]", time_word: re.Pattern[str]) -> int:
    """The header's line, or 0 if there is none. Titles and a logger's rows of units may stand around it.

    Of the lines above the data that are about as wide as it, the fullest that names the time wins, or else the last.
    """
    is_data = timed.loc[top.index].tolist()
    # A title may hold a date too, so the data starts where times come in a run.
    first = next((row for row in range(len(top)) if all(is_data[row : row + 3])), is_data.index(True))
    above = {int(top.index[row]): _width(top.iloc[[row]]) for row in range(first) if not is_data[row]}
    width = _width(top.iloc[first : first + 20])
    fitting = [line for line, own in above.items() if own >= max(width - 1, 2)]
    fitting = fitting or [line for line, own in above.items() if own > 1][-1:]
    named = [line for line in fitting if time_word.search(top[time_at][line]) and top[time_at][line] != "TS"]
    named = named or [
        line for line in fitting if time_at and above[line] < width and _TIME_WORD.search(top[time_at - 1][line])
    ]
    return max(named, key=lambda line: (top.loc[[line]] != "").to_numpy().sum()) if named else max(fitting, default=0)


def _without_repeated_headers(skipped: pd.DataFrame, header: "pd.Series[str]") -> pd.DataFrame:
    """Drops the headers that joined files repeat. One that differs is refused, as readings would change sensor."""
    same = (skipped == header).all(axis="columns")
    other = ~same & (skipped.isin(set(header) - {""}).sum(axis="columns") > 1)
    if other.any():
        raise InputError(f"line {other.idxmax()} starts a table with other columns. Save each table by itself.")
    return skipped[~same]


def _rejoin_clock(rows: pd.DataFrame, header: list[str], time_at: int, width: int) -> tuple[pd.DataFrame, int]:
    """Joins a date to its clock again where spaces split them under one heading. Gives the rows and their width."""
    if sum(bool(_TIME_WORD.search(name)) for name in header) > 1 or not _mostly(rows[time_at + 1], CLOCK):
        return rows, width
    joined = rows.drop(columns=time_at + 1).set_axis(range(rows.shape[1] - 1), axis="columns")
    joined[time_at] = rows[time_at] + " " + rows[time_at + 1]
    return joined, width - 1


def _has_row_names(rows: pd.DataFrame, header: list[str], time_at: int, header_text: str) -> bool:
    """For a header that is one cell short: whether it is the first column that lacks a heading."""
    time_places = [place for place, name in enumerate(header) if _TIME_WORD.search(name)]
    if time_at - 1 in time_places and time_at not in time_places:
        return True
    if _width(rows) <= len(header) or not rows[0].is_unique:  # such as rows that only end in a separator
        return False
    if time_places:
        return time_at - 1 in time_places
    return bool(rows[0].str.isdigit().all()) if time_at else header_text.startswith('"')


def _require_a_heading_for_each_cell(rows: pd.DataFrame, header: list[str], time_at: int, cell_count: int) -> None:
    beyond = rows.iloc[:, len(header) :]
    # Unnamed remarks at the end move no heading, provided that the time stands under its own.
    in_place = time_at < len(header) and _TIME_WORD.search(header[time_at])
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
    lacks_clock = not dates.str.contains(r":|\d[ T]\d+[h.]\d\d" if pattern is TIME else r"[.,]|\d{6}").any()
    clock = next((str(own) for own, column in cells.items() if _mostly(column, CLOCK)), None)
    if clock is not None and not lacks_clock and not _CLOCK_WORD.match(clock):
        clock = None  # such as a duration
    if clock is None and lacks_clock and dates.duplicated().any():
        clock = next(filter(_CLOCK_WORD.match, map(str, cells)), None)
    if clock is not None:
        name, clocks = f"{name} {clock}", cells.pop(clock)
        if clocks.str.fullmatch(r"\d{1,6}").all() and (longest := clocks.str.len().max()) > 2:
            clocks = clocks.str.zfill(4 if longest <= 4 else 6)  # as a number, 00:30 is 30
        times = (dates + " " + clocks).str.strip() if lacks_clock else times
    half = next((str(own) for own, column in cells.items() if _mostly(column, r"(?i)[ap]\.? ?m\.?")), None)
    if half is not None:
        halves = cells.pop(half)
        if pattern is TIME and not times.str.contains(r"(?i)[ T](?:1[3-9]|2\d):|m\.?$").any():
            times = times + " " + halves.replace("", "without AM or PM")
    return name, times


def _mostly(column: "pd.Series[str]", pattern: str | re.Pattern[str]) -> bool:
    return bool(column.head(_SAMPLED_ROWS).str.fullmatch(pattern).mean() > 0.5)
