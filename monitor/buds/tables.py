"""Reads the two CSV formats of the paper's authors: bud positions, and ready-made histograms."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from monitor.errors import InputError
from monitor.files.csv_cells import NotTextError, read_lines, split_cells

_TITLE_ROWS = 50
_TRUTHS = dict.fromkeys(("true", "1", "1.0", "yes", "bud", "vrai", "wahr", "verdadero"), True) | dict.fromkeys(
    ("false", "0", "0.0", "no", "nonbud", "non-bud", "faux", "falsch", "falso"), False
)


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]  # by header, reduced to lower-case letters and digits

    def number(self, column: str) -> float:
        text = "".join(self.cells[column].split())
        if re.fullmatch(r"[1-9][.,]\d{3}", text):
            raise InputError(f"{self.place}: {text} may be thousands or decimals. Save without thousands separators.")
        try:
            if math.isfinite(number := float(text.replace(",", "."))) and number >= 0:
                return number
        except ValueError:
            pass
        raise InputError(f"{self.place}: {column} is '{text[:40]}', but must be a number, 0 or more.")

    def truth(self, column: str) -> bool:
        text = self.cells.get(column, "true").lower()
        if text not in _TRUTHS:
            raise InputError(f"{self.place}: {column} is '{text[:40]}', but must be TRUE or FALSE.")
        return _TRUTHS[text]


def read_rows(path: Path, columns: Sequence[str]) -> list[Row] | None:
    """The rows below the header that has all these columns, or None if there is no such header."""
    try:
        found = _find_table(read_lines(path), columns)
    except NotTextError:
        return None
    except InputError as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if found is None:
        return None
    header, body = found
    rows = []
    for line, *texts in body.itertuples():
        place, cells = f"{path}, line {line}", [text.strip().removeprefix("'") for text in texts]
        if any(cells[len(header) :]):
            raise InputError(f"{place} has more cells than the header. With decimal commas, separate by ';'.")
        if sum(map(bool, cells)) > 1 and _names(cells) != header:  # not empty, a remark or the header again
            rows.append(Row(place, dict(zip(header, cells, strict=False))))
    return rows


def _find_table(lines: list[str], columns: Sequence[str]) -> tuple[list[str], pd.DataFrame] | None:
    """The header, and the cells below it."""
    for separator in ",;\t|":
        titles = split_cells([*lines[:_TITLE_ROWS], 'end"'], separator)  # closes any quote that they stop within
        for line, *texts in titles.itertuples():
            if set(columns) <= set(header := _names(texts)):
                return header, split_cells(lines, separator).loc[line + 1 :]
    return None


def _names(cells: list[str]) -> list[str]:
    """Up to the last one that is not empty."""
    names = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names
