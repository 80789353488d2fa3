"""Reads any CSV file as text cells. Errors call the file "it", so the caller names it."""

import io
import re
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from monitor.errors import InputError

MAX_FILE_MB = 100
MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000
TOO_LARGE = f"it has more than {MAX_COLUMNS} columns or {MAX_CELLS:,} cells. Split it into smaller files."
SAVE_AS_CSV = "From a spreadsheet, save it as CSV."


class NotTextError(InputError):
    pass


class OpenQuoteError(InputError):
    """The quotes may yet make sense with another separator."""


def read_lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_MB * 10**6 + 1)
    if len(content) > MAX_FILE_MB * 10**6:
        raise InputError(f"it is larger than {MAX_FILE_MB} MB. Split it into smaller files.")
    readable = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.5)
    text = next((one for one in readable if one.encoding == "utf_8"), readable.best())  # it is seldom valid by chance
    if text is None:
        raise NotTextError(f"it is not a text file. {SAVE_AS_CSV}")
    return re.sub("[\0\x1a]", "", str(text)).splitlines()  # loggers leave NULs where the power failed


def split_cells(lines: list[str], separator: str) -> pd.DataFrame:
    """Every line, titles and blank ones too. Rows are numbered from 1 and columns from 0."""
    width = 1 + max((line.count(separator) for line in lines), default=0)
    if width > 3 * MAX_COLUMNS or width * len(lines) > 3 * MAX_CELLS:  # some may be quoted, or spare
        raise InputError(TOO_LARGE)
    text = "\n".join([separator * width, *lines, ""])  # pandas takes the width from the first line
    try:
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            names=range(width + 1),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise OpenQuoteError(
            f"it is not a CSV table ({str(error).strip()}). Look for a quote that is not closed."
        ) from error
    return grid.iloc[1:]
