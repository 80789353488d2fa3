"""Reads a number that was typed into a form."""

import re

# A phone's keypad may have only a comma. With three digits after it, it could mean thousands, so that is refused.
_DECIMAL = re.compile(r"\d{1,9}(?:\.\d{1,9}|,\d\d?)?")


def parse_decimal(text: str, *, signed: bool = False) -> float | None:
    """The number in a text such as `7.5` or `7,5`, or None if it is anything else."""
    digits = text.removeprefix("-") if signed else text
    return float(text.replace(",", ".")) if _DECIMAL.fullmatch(digits) else None
