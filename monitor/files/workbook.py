"""Table rows as an Excel workbook, in which times are times and text is text in any language's spreadsheet."""

import io
import math
from collections.abc import Iterable, Mapping
from datetime import date, datetime, tzinfo
from numbers import Real
from tempfile import TemporaryDirectory
from typing import Any

from monitor.errors import InputError

MOST_ROWS = 1_048_575  # a sheet's limit, less the heading
# The widths of columns
_COLUMN_LETTERS = 10
_TIME_LETTERS = 17
_MEANING_LETTERS = 120


def workbook(name: str, meanings: Mapping[str, str], rows: Iterable[Mapping[str, object]], timezone: tzinfo) -> bytes:
    """`meanings` has the columns in order. A spreadsheet knows no offsets, so times are local to `timezone`."""
    from xlsxwriter import Workbook  # few pages need it

    file = io.BytesIO()
    with TemporaryDirectory() as scratch, Workbook(file, {"constant_memory": True, "tmpdir": scratch}) as book:
        sheet, heading = book.add_worksheet(name), book.add_format({"bold": True})
        as_time, as_date = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd hh:mm", "yyyy-mm-dd"))
        sheet.freeze_panes(1, 0)
        for place, column in enumerate(meanings):
            sheet.write_string(0, place, column, heading)
            least = _TIME_LETTERS if column in ("time", "dawn") else _COLUMN_LETTERS
            sheet.set_column(place, place, max(len(column), least) + 2)
        for number, row in enumerate(rows, 1):
            if number > MOST_ROWS:
                raise InputError(f"A sheet holds {MOST_ROWS:,} rows. Choose fewer days, or take the CSV file.")
            for place, column in enumerate(meanings):
                match value := row[column]:
                    case None | "":
                        pass
                    case datetime():
                        sheet.write_datetime(number, place, value.astimezone(timezone).replace(tzinfo=None), as_time)
                    case date():
                        sheet.write_datetime(number, place, value, as_date)
                    case bool():
                        sheet.write_boolean(number, place, value)
                    case Real():
                        if math.isfinite(value):
                            sheet.write_number(number, place, float(f"{value:.8g}"))  # as in the CSV
                    case _:
                        _write_text(sheet, number, place, str(value))
        _explain(book.add_worksheet("columns"), meanings, timezone)
    return file.getvalue()


def _write_text(sheet: Any, number: int, place: int, text: str) -> None:
    """Never as a formula or a link. XlsxWriter would pass text within <r> tags on as its own markup."""
    sheet.write_string(number, place, f" {text}" if text.startswith("<r>") else text)


def _explain(sheet: Any, meanings: Mapping[str, str], timezone: tzinfo) -> None:
    sheet.set_column(0, 0, max(map(len, meanings)) + 2)
    sheet.set_column(1, 1, _MEANING_LETTERS)
    for number, (column, meaning) in enumerate(meanings.items()):
        sheet.write_string(number, 0, column)
        sheet.write_string(number, 1, "When, in local time" if column == "time" else meaning)
    sheet.write_string(len(meanings) + 1, 0, f"Times are in {timezone}.")
