"""Which columns and rows of a logger's table hold one sensor's readings. Where the file leaves that open, it asks."""

import re
from collections.abc import Mapping, Sequence
from unicodedata import normalize

import pandas as pd

from monitor.errors import InputError, QuestionError
from monitor.files.columns import listed, plain
from monitor.files.table import Table
from monitor.hand_readings import ByHand
from monitor.sensor_quality import Quantity
from monitor.sensor_units import MEASURES, Amount, Measure

ANY_VALUE = "*"
_MOST_LABELS = 200
_NAMES_SENSORS = re.compile(
    r"(?:entity|device|dev|sensor|probe|logger|node|station|serial|channel|port|topic|series|variable|parameter|field"
    r"|measurement|location|plot|valve|depth|unit|name|id)(?: ?(?:id|name|type|no|number|eui|cm|m|of measurement))?"
)
# Only for the example in a question. Nothing is read by these.
_SUGGESTS: dict[Measure, str] = {
    Quantity.TEMPERATURE: r"^(?!.*(?:soil|dew)).*temp",
    Quantity.HUMIDITY: r"hum|\brh\b",
    Quantity.SOIL_WATER: r"moist|water content|vwc",
    Quantity.SUCTION: r"^(?!.*(?:stem|leaf)).*potential|tension|suction|\bpsi\b|watermark",
    Amount.MINUTES: r"duration|run ?time",
    Amount.LITRES: r"\b(?:litre|liter|gallon)s\b",
    ByHand.STEM: r"stem.*(?:potential|bar|[mk]pa)|\bswp\b",
    ByHand.LEAF: r"leaf.*(?:potential|bar|[mk]pa)|\blwp\b",
    ByHand.CALLIPER: r"call?iper",
}


def seems_to_be(measure: Measure, name: str) -> bool:
    return bool(re.search(_SUGGESTS[measure], plain(name)))


def _spelling(heading: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", heading).casefold().replace("%", "pct"))


def columns_called(table: Table, heading: str) -> list[str]:
    """The columns with exactly this heading, or else those that differ only in case and punctuation.

    A heading may be given together with the lines above or below it.
    """
    for spelt in (lambda text: " ".join(normalize("NFKC", text).split()), _spelling):
        if found := [name for name, own in table.headings.items() if spelt(heading) in map(spelt, own.spellings)]:
            return found
    return []


def column_called(table: Table, heading: str) -> str:
    if not (found := columns_called(table, heading)):
        raise InputError(f"it has no column '{heading}'. Choose from: {_titles(table)}.")
    return found[0]


def chosen_columns(table: Table, headings: Mapping[Measure, str], remarks: list[str]) -> dict[Measure, str]:
    """Each measure's column: the one that the user names, or that bears its name. An empty heading leaves it out."""
    columns = {measure: column_called(table, heading) for measure, heading in headings.items() if heading}
    for measure in columns:
        first, *others = (table.headings[name].title for name in columns_called(table, headings[measure]))
        if others:
            remarks.append(f"For {measure} the first such column was taken: {first}. It also has: {listed(others)}.")
    for measure in MEASURES:
        found = [name for name in columns_called(table, measure) if name not in columns.values()]
        if found and measure not in headings:
            if len(found) > 1:
                question = f"it has {len(found)} columns for {measure}: {listed(found)}. Say which to take."
                raise QuestionError(question, "--column", f"{measure}={found[0]}")
            columns[measure] = found[0]
    if not columns:
        question = f"none of its columns ({_titles(table)}) is called {', '.join(MEASURES)}. Say which is which."
        likely = likely_columns(table) or dict(zip([Quantity.SOIL_WATER], _numeric_columns(table), strict=False))
        examples = (f"{measure}={table.headings[name].title}" for measure, name in likely.items())
        raise QuestionError(question, *(part for example in examples for part in ("--column", example)))
    return {measure: columns[measure] for measure in MEASURES if measure in columns}


def likely_columns(table: Table) -> dict[Measure, str]:
    """A first guess, for the user to check."""
    numeric = _numeric_columns(table)
    likely: dict[Measure, str] = {}
    for measure in MEASURES:
        free = (name for name in numeric if name not in likely.values())
        if name := next((name for name in free if seems_to_be(measure, table.headings[name].title)), None):
            likely[measure] = name
    if {"entity_id", "state"} <= table.headings.keys():  # Home Assistant's history
        entities = table.cells["entity_id"].unique()
        fitting = [one for one in reversed(Quantity) if any(seems_to_be(one, entity) for entity in entities)]
        return dict.fromkeys(fitting[:1], "state")
    return likely


def chosen_rows(table: Table, where: Sequence[tuple[str, str]], remarks: list[str]) -> "pd.Series[bool]":
    """Which rows have the given value under each heading. Several values for one heading mean any of them."""
    wanted: dict[str, list[str]] = {}
    for heading, value in where:
        wanted.setdefault(column_called(table, heading), []).append(normalize("NFKC", value).strip())
    rows = pd.Series(True, table.cells.index)
    for name, values in wanted.items():
        column = table.cells[name]
        if ANY_VALUE not in values:
            fitting = rows & column.str.casefold().isin([value.casefold() for value in values])
            if not fitting.any():
                choices = listed(column[rows].unique().tolist(), _MOST_LABELS)
                raise InputError(f"no row has '{values[0]}' under '{name}'. Choose from: {choices}.")
            if left_out := column[rows & ~fitting].unique().tolist():
                remarks.append(f"Left out the rows whose {name} is: {listed(left_out)}.")
            rows = fitting
    return rows


def labels_in(column: "pd.Series[str]") -> list[str]:
    """Its different values, if they could each name a sensor."""
    labels = [label for label in column.unique().tolist() if label]
    if not 1 < len(labels) <= min(_MOST_LABELS, len(column) - 1):
        return []
    has_decimals = any(re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", label) for label in labels)
    return [] if has_decimals and "depth" not in plain(column.name) else labels


def require_one_sensor(measure: Measure, values: "pd.Series[float]", others: pd.DataFrame) -> None:
    """Asks the user to choose if another column shows that the values come from several sensors.

    `values` are in time order, and `others` are the cells beside them that the user has said nothing of.
    """
    jumps = values.diff().abs().mean()
    for name, column in others.items():
        if not (labels := labels_in(column)):
            continue
        names_sensors = bool(_NAMES_SENSORS.fullmatch(plain(name)))
        is_text = not all(re.fullmatch(r"-?[\d.,]+", label) for label in labels)
        take_turns = (column != column.shift()).sum() > 1.5 * len(labels) and len(labels) <= len(column) / 2
        # Rows of several sensors jump from one to the other, and lie far closer within each label.
        groups_values = isinstance(measure, Quantity) and values.groupby(column).diff().abs().mean() < jumps / 3
        by_heading = names_sensors and (is_text or take_turns)
        by_values = take_turns and groups_values and len(labels) <= len(column) / 3
        if by_heading or by_values:
            example = next((label for label in labels if seems_to_be(measure, label)), labels[0])
            raise QuestionError(
                f"'{values.name}' holds several sensors, by its column '{name}': {listed(labels, _MOST_LABELS)}. "
                f"Choose one, or '{ANY_VALUE}' if they are all one sensor.",
                *("--where", f"{name}={example}"),
            )


def _numeric_columns(table: Table) -> list[str]:
    return [name for name in table.headings if table.cells[name].head(1000).str.match(r"-?\.?\d").any()]


def _titles(table: Table) -> str:
    return listed([heading.title for heading in table.headings.values()], _MOST_LABELS)
