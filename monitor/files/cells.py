"""Reads numbers as loggers and spreadsheets write them. Cells are Series of text, indexed by line number."""

import pandas as pd

from monitor.errors import InputError, QuestionError
from monitor.sensor_units import NO_READING

_NUMBER = (
    r"^(?P<sign>[-+(\u2212\u2013]?) ?(?P<digits>[\d.,' ]{0,40}\d[.,]?(?:[eE][-+]?\d+)?)(?P<after>[-)]?)"
    r" ?(?P<unit>%|c?m3/c?m3|\u00b0?[^\W\d]{1,4}2?)?$"
)
_GROUPED = r"-?[1-9]\d{0,2}(?:,\d{3})+"


def number_texts(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Each cell reduced to a minus sign, digits, points and commas. Empty where a cell holds no number."""
    decorated = ~cells.str.fullmatch(r"-?[\d.,]*")
    parts = cells[decorated].str.extract(_NUMBER).fillna("")
    units = parts["unit"][parts["unit"] != ""].str.casefold()
    if units.nunique() > 1:
        refuse(cells[units.index], units != units.iloc[0], f"is not in {units.iloc[0]}, as the cells above it are")
    minus = pd.Series("-", parts.index).where((parts["sign"] + parts["after"]).str.strip("+") != "", "")
    return cells.mask(decorated, minus + parts["digits"].str.replace("[' ]", "", regex=True))


def unit_in_cells(cells: "pd.Series[str]") -> str:
    """The unit written after the numbers, or an empty text. `number_texts` has checked that there is only one."""
    units = cells[~cells.str.fullmatch(r"-?[\d.,]*")].str.extract(_NUMBER)["unit"].dropna()
    return "" if units.empty else str(units.iloc[0])


def uses_decimal_comma(digits: "pd.Series[str]") -> bool:
    """Whether commas mark decimals. The whole table is judged, since one cell such as 1,234 can be read either way."""
    ending_in_comma = digits[digits.str.contains(r",[^.,]*$")]
    if ending_in_comma.empty:
        return False
    if not ending_in_comma.str.fullmatch(_GROUPED).all():
        return True
    ending_in_point = digits[digits.str.contains(r"\.[^.,]*$")]
    refuse(
        ending_in_comma,
        pd.Series(ending_in_point.empty, ending_in_comma.index),
        "could hold a decimal comma or a thousands comma. Say whether its decimal mark is a comma or a point",
        "--decimal-comma",
    )
    return False


def read_numbers(digits: "pd.Series[str]", decimal_comma: bool) -> "pd.Series[float]":
    """NaN where there is no number, or a logger's code for none."""
    if decimal_comma:
        grouped = digits.str.fullmatch(r"-?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?")
        # A column with points and never a comma was not written with thousands points.
        if digits.str.contains(",").any() or (grouped | ~digits.str.contains(".", regex=False)).all():
            digits = digits.where(~grouped, digits.str.replace(".", ""))
        digits = digits.str.replace(",", ".")
    else:
        digits = digits.str.replace(r",(?=\d{3}(?!\d))", "", regex=True)
    numbers = pd.to_numeric(digits, errors="coerce").astype(float)
    return numbers.where((numbers.abs() < 1e15) & ~numbers.isin(NO_READING))


def refuse(cells: "pd.Series[str]", bad: "pd.Series[bool]", why: str, *answer: str) -> None:
    """Raises if any cell is bad. `answer` holds options that would settle the matter."""
    if bad.any():
        message = f"line {cells[bad].index[0]}: '{cells[bad].iloc[0][:40]}' {why}."
        raise QuestionError(message, *answer) if answer else InputError(message)
