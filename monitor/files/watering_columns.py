"""The waterings in a file of sizes, and what tells a meter's total from them."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from monitor.errors import InputError
from monitor.files.columns import Column, plain
from monitor.readings import DAY_S, Floats, Note, NoteKind
from monitor.sensor_units import Amount

_HEADINGS = {
    Amount.MINUTES: re.compile(r"watered ?min(?:ute)?s?\b"),
    Amount.LITRES: re.compile(r"watered ?(?:l|litres?|liters?)\b"),
}
_RISES_OF_A_TOTAL = 4  # amounts that rise so often and never fall are more likely a meter's total
_EVERY_ROW = 0.9  # of the rows; a column that fills more has a figure in nearly every one
_MOST_MINUTES = DAY_S / 60


def amount_in(heading: str) -> Amount | None:
    return next((amount for amount, pattern in _HEADINGS.items() if pattern.match(plain(heading))), None)


def is_like_a_total(amounts: Floats) -> bool:
    steps = np.diff(amounts)
    return bool((steps >= 0).all() and (steps > 0).sum() >= _RISES_OF_A_TOTAL)


def waterings_in(columns: Sequence[Column], remarks: list[str]) -> tuple[Note, ...]:
    """The waterings in one sensor's columns, which must be in minutes and litres. A row of 0 is no watering."""
    given: dict[Amount, dict[float, float]] = {amount: {} for amount in Amount}
    for column in columns:
        if amount := amount_in(column.heading):
            _refuse_the_impossible(column, amount, max(len(one.readings) for one in columns))
            own = column.readings[column.readings.values > 0]
            given[amount] |= zip(own.times_s.tolist(), own.values.tolist(), strict=True)
            remarks.append(f"{column.name} gives {len(own)} waterings.")
        elif plain(column.heading).startswith("watered"):
            remarks.append(f"{column.name} is not read as waterings. Call it {' or '.join(Amount)}.")
    minutes, litres = given[Amount.MINUTES], given[Amount.LITRES]
    times_s = sorted(minutes | litres)
    return tuple(Note(at_s, NoteKind.WATERED, minutes.get(at_s), litres.get(at_s), is_logged=True) for at_s in times_s)


def _refuse_the_impossible(column: Column, amount: Amount, row_count: int) -> None:
    times_s, values = column.readings.times_s, column.readings.values
    # A timer's shots may be raised day by day, but a meter's total has a figure in every row.
    if is_like_a_total(values) and len(values) > _EVERY_ROW * row_count:
        raise InputError(
            f"{column.name} never falls, like a meter's total. Give each watering's own amount in its row."
        )
    is_wrong = (values < 0) | (values > (_MOST_MINUTES if amount == Amount.MINUTES else np.inf))
    if is_wrong.any():
        when = datetime.fromtimestamp(times_s[is_wrong][0], column.timezone)
        raise InputError(
            f"{column.name} is {values[is_wrong][0]:g} on {when:%Y-%m-%d at %H:%M}, which no watering can be."
        )
